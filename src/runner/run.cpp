#include "qualify/runner/run.hpp"

#include <fmt/chrono.h>

#include <nlohmann/json.hpp>

#include "carry_out.hpp"
#include "claims.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/host/observe.hpp"
#include "qualify/runner/places.hpp"
#include "qualify/runner/signals.hpp"
#include "qualify/runner/store.hpp"
#include "qualify/steps/kinds.hpp"
#include "restoration/guardian.hpp"

namespace qualify::runner {
namespace {

constexpr std::size_t nonce_bytes = 16;

}  // namespace

RunResult run_campaign(const campaign::LoadedCampaign& loaded, const RunOptions& options,
                       Progress& progress) {
  const bundle::PrivateKey key = bundle::PrivateKey::load(options.key_file);
  const std::list<host::ResourceLock> locks = claim_resources(loaded);
  const std::tm now = fmt::gmtime(std::time(nullptr));
  campaign::RunFacts facts{to_hex(bundle::random_bytes(nonce_bytes)), host::timestamp(),
                           host::own_executable({digest_cache_file()}), options.smoke};
  facts.earlier = earlier_runs(options.store, loaded.campaign.name, progress);
  const std::string name = fmt::format("{}-{:%Y%m%d-%H%M%S}-{:.4}",
                                       fit_for_a_file_name(loaded.campaign.name), now, facts.nonce);
  const fs::path bundle = options.out.empty() ? options.store / name : options.out;
  require_room(loaded, bundle);
  const Undo undo = undo_for(loaded, bundle, options.key_file, facts.nonce,
                             to_hex(bundle::random_bytes(nonce_bytes)));

  catch_signals();
  Recorder recorder(
      bundle::BundleWriter(bundle,
                           campaign::make_plan(loaded, facts, undo.salt, steps::step_kinds()), key),
      progress);
  enter_in_store(options.store, bundle, std::nullopt, progress);
  for (const auto& [digest, bytes] : loaded.inputs) {
    recorder.bundle().write(bundle::layout::input(digest), bytes);
  }
  recorder.write_private("run.json",
                         pretty_json({{"campaign_file", fs::absolute(loaded.source.file)},
                                      {"host", host::host_name()},
                                      {"salt", undo.salt},
                                      {"store", fs::absolute(options.store)}}));
  recorder.bundle().reserve_room();
  RunContext context{loaded, campaign::read_plan(bundle::Bundle(bundle), steps::step_kinds()), undo,
                     recorder, progress};
  warn_of_earlier_failure(context.plan, progress);
  const Guardian guardian(context);
  return carry_out(context, options.store);
}

}  // namespace qualify::runner
