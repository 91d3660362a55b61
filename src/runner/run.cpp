#include "qualify/runner/run.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "guardian.hpp"
#include "qualify/client/url.hpp"
#include "qualify/evidence/encoding.hpp"
#include "qualify/evidence/errors.hpp"
#include "qualify/evidence/layout.hpp"
#include "qualify/gate/forecast.hpp"
#include "qualify/host/lock.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/host/observe.hpp"
#include "qualify/protocol/shell.hpp"
#include "qualify/runner/places.hpp"
#include "qualify/runner/store.hpp"
#include "qualify/steps/kinds.hpp"
#include "seal.hpp"
#include "signals.hpp"
#include "trial.hpp"

namespace qualify::runner {
namespace {

constexpr std::size_t nonce_bytes = 16;

// "localhost-8000", or nothing if the run leaves its incumbent alone.
std::string incumbent_address(const campaign::LoadedCampaign& loaded) {
  const campaign::Profile* incumbent = loaded.campaign.profile(campaign::incumbent_name);
  if (incumbent == nullptr || incumbent->launch != campaign::Launch::service) {
    return "";
  }
  const client::ServerUrl url = client::parse_server_url(loaded.access(*incumbent).url);
  return fit_for_a_file_name(fmt::format("{}-{}", url.loopback ? "localhost" : url.host, url.port));
}

// Two runs that stop and start one incumbent would each take the other's doing for a fault.
std::optional<host::ResourceLock> claim_incumbent(const std::string& address,
                                                  const std::string& campaign) {
  if (address.empty()) {
    return std::nullopt;
  }
  std::optional<host::ResourceLock> lock(std::in_place, state_folder() / "locks" / address,
                                         "campaign " + campaign::in_quotes(campaign));
  for (const Undo& undo : pending_undos()) {
    if (undo.incumbent_address == address && !undo.ended) {
      throw evidence::InputError(
          "an earlier run on this incumbent was killed; first finish its restoration:\n  " +
          protocol::shell_line({"qualify", "restore", undo.bundle}));
    }
  }
  return lock;
}

void require_room(const campaign::LoadedCampaign& loaded, const std::filesystem::path& bundle) {
  const std::uint64_t needed = gate::forecast(loaded.campaign, loaded.inputs, {}).disk_bytes +
                               evidence::layout::reserved_bytes;
  const std::uint64_t free = host::free_disk_bytes(bundle);
  if (free < needed) {
    throw evidence::InputError(fmt::format(
        "the run needs about {} KiB in {}, and {} KiB are free; make room, or use --out",
        needed / 1024, bundle.string(), free / 1024));
  }
}

}  // namespace

RunResult run_campaign(const campaign::LoadedCampaign& loaded, const RunOptions& options,
                       Progress& progress) {
  const evidence::PrivateKey key = evidence::PrivateKey::load(options.key_file);
  const std::string address = incumbent_address(loaded);
  const std::optional<host::ResourceLock> lock = claim_incumbent(address, loaded.campaign.name);
  const std::tm now = fmt::gmtime(std::time(nullptr));
  campaign::RunFacts facts{evidence::to_hex(evidence::random_bytes(nonce_bytes)),
                           fmt::format("{:%FT%TZ}", now),
                           host::own_executable({digest_cache_file()}), options.smoke};
  facts.earlier = earlier_runs(options.store, loaded.campaign.name, progress);
  const std::string name = fmt::format("{}-{:%Y%m%d-%H%M%S}-{:.4}",
                                       fit_for_a_file_name(loaded.campaign.name), now, facts.nonce);
  RunResult result{options.out.empty() ? options.store / name : options.out};
  require_room(loaded, result.bundle);
  const Undo undo = begin_undo({.nonce = facts.nonce,
                                .bundle = bundle_key(result.bundle),
                                .key_file = std::filesystem::absolute(options.key_file),
                                .folder = loaded.folder,
                                .campaign = loaded.data.json().dump(),
                                .incumbent_address = address,
                                .salt = evidence::to_hex(evidence::random_bytes(nonce_bytes))});

  catch_signals();
  Recorder recorder(
      evidence::BundleWriter(
          result.bundle, campaign::make_plan(loaded, facts, undo.salt, steps::step_kinds()), key),
      progress);
  enter_in_store(options.store, result.bundle, std::nullopt, progress);
  for (const auto& [digest, bytes] : loaded.inputs) {
    recorder.bundle().write(evidence::layout::input(digest), bytes);
  }
  recorder.write_private(
      "run.json",
      evidence::pretty_json({{"campaign_file", std::filesystem::absolute(loaded.source.file)},
                             {"host", host::host_name()},
                             {"salt", undo.salt}}));
  recorder.bundle().reserve_room();
  Stage stage{loaded, campaign::read_plan(evidence::Bundle(result.bundle), steps::step_kinds()),
              undo, recorder, progress};
  const Guardian guardian(stage);
  Trial trial(stage);
  trial.run();

  result.signal = caught_signal();
  result.decision = decide_and_seal(recorder, result.signal, progress);
  result.call_for_help = trial.conclude(result.decision);
  enter_in_store(options.store, result.bundle, result.decision, progress);
  return result;
}

}  // namespace qualify::runner
