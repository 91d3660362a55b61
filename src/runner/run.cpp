#include "qualify/runner/run.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "qualify/client/url.hpp"
#include "qualify/evidence/causes.hpp"
#include "qualify/evidence/encoding.hpp"
#include "qualify/evidence/layout.hpp"
#include "qualify/gate/decide.hpp"
#include "qualify/host/lock.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/host/observe.hpp"
#include "qualify/runner/places.hpp"
#include "qualify/steps/kinds.hpp"
#include "signals.hpp"
#include "trial.hpp"

namespace qualify::runner {
namespace {

constexpr std::size_t nonce_bytes = 16;

std::string fit_for_a_file_name(std::string name) {
  constexpr std::size_t longest = 64;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
  name.erase(0, name.find_first_not_of('-'));
  return name.empty() ? "run" : name.substr(0, longest);
}

// Two runs that stop and start one incumbent would each take the other's doing for a fault.
std::optional<host::ResourceLock> lock_incumbent(const campaign::LoadedCampaign& loaded) {
  const campaign::Profile* incumbent = loaded.campaign.profile(campaign::incumbent_name);
  if (incumbent == nullptr || incumbent->launch != campaign::Launch::service) {
    return std::nullopt;
  }
  const client::ServerUrl url = client::parse_server_url(loaded.access(*incumbent).url);
  const std::string name = fmt::format("{}-{}", url.loopback ? "localhost" : url.host, url.port);
  return std::optional<host::ResourceLock>(std::in_place,
                                           state_folder() / "locks" / fit_for_a_file_name(name),
                                           "campaign " + campaign::in_quotes(loaded.campaign.name));
}

// The decision is made as `gate` makes it, from the files, and then sealed with them.
std::optional<gate::Decision> decide_and_seal(Recorder& recorder, int signal, Progress& progress) {
  const evidence::BundleWriter& bundle = recorder.bundle();
  progress.begin("Deciding");
  try {
    if (recorder.lost_evidence()) {
      recorder.record(evidence::FailureObserved{"", evidence::cause::file_error,
                                                "some of the evidence could not be written"});
    }
    recorder.record(evidence::RunEnded{signal});
    gate::Decision decision =
        gate::decide(gate::Run(bundle.folder()), {.about_to_be_sealed = true});
    bundle.write(evidence::layout::decision, gate::to_json_text(decision));
    bundle.seal(signal == 0);
    return decision;
  } catch (const std::exception& error) {
    progress.warn(fmt::format("the run has no decision: {}", error.what()));
    return std::nullopt;
  }
}

}  // namespace

RunResult run_campaign(const campaign::LoadedCampaign& loaded, const evidence::PrivateKey& key,
                       const RunOptions& options, Progress& progress) {
  const std::optional<host::ResourceLock> lock = lock_incumbent(loaded);
  const std::tm now = fmt::gmtime(std::time(nullptr));
  const campaign::RunFacts facts{evidence::to_hex(evidence::random_bytes(nonce_bytes)),
                                 fmt::format("{:%FT%TZ}", now),
                                 host::own_executable({digest_cache_file()}), options.smoke};
  const std::string salt = evidence::to_hex(evidence::random_bytes(nonce_bytes));
  RunResult result{!options.out.empty()
                       ? options.out
                       : options.store / fmt::format("{}-{:%Y%m%d-%H%M%S}-{:.4}",
                                                     fit_for_a_file_name(loaded.campaign.name), now,
                                                     facts.nonce)};

  catch_signals();
  Recorder recorder(
      {result.bundle, campaign::make_plan(loaded, facts, salt, steps::step_kinds()), key},
      progress);
  for (const auto& [digest, bytes] : loaded.inputs) {
    recorder.bundle().write(evidence::layout::input(digest), bytes);
  }
  recorder.write_private(
      "run.json",
      evidence::pretty_json({{"campaign_file", std::filesystem::absolute(loaded.source.file)},
                             {"host", host::host_name()},
                             {"salt", salt}}));
  Stage stage{loaded, campaign::read_plan(evidence::Bundle(result.bundle), steps::step_kinds()),
              salt, recorder, progress};
  Trial trial(stage);
  trial.run();

  result.signal = caught_signal();
  result.decision = decide_and_seal(recorder, result.signal, progress);
  // With evidence lost, the gate cannot see a restoration that did take place.
  const bool judged_not_back = result.decision && !recorder.lost_evidence() &&
                               result.decision->blocked_by(gate::reason::restoration_incomplete);
  if (trial.incumbent_down() || judged_not_back) {
    result.call_for_help = trial.advice();
  }
  return result;
}

}  // namespace qualify::runner
