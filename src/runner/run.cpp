#include "qualify/runner/run.hpp"

#include <fmt/chrono.h>

#include <nlohmann/json.hpp>

#include "baseline/baseline.hpp"
#include "claims.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/decide/forecast.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/host/observe.hpp"
#include "qualify/runner/places.hpp"
#include "qualify/runner/signals.hpp"
#include "qualify/runner/store.hpp"
#include "qualify/steps/kinds.hpp"
#include "restoration/restore.hpp"
#include "trial.hpp"

namespace qualify::runner {
namespace {

constexpr std::size_t nonce_bytes = 16;

}  // namespace

RunResult run_campaign(const campaign::LoadedCampaign& loaded, const RunOptions& options,
                       Progress& progress) {
  return run_steered(loaded, options, progress, [](RunContext&) {});
}

RunResult run_steered(const campaign::LoadedCampaign& loaded, const RunOptions& options,
                      Progress& progress, const std::function<void(RunContext&)>& steer) {
  const bundle::PrivateKey key = bundle::PrivateKey::load(options.key_file);
  const std::list<host::ResourceLock> locks = claim_resources(loaded);
  const std::tm now = fmt::gmtime(std::time(nullptr));
  campaign::RunFacts facts{to_hex(bundle::random_bytes(nonce_bytes)), host::timestamp(),
                           host::own_executable({digest_cache_file()}), options.smoke};
  facts.budget = options.budget;
  facts.is_recording = options.record;
  facts.errand = options.errand;
  facts.baseline = check_baseline(loaded);
  if (facts.is_trial()) {
    facts.earlier = earlier_runs(options.store, loaded.campaign.name, progress);
  }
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
  if (facts.is_trial()) {
    enter_in_store(options.store, bundle, std::nullopt, progress);
  }
  campaign::for_each_input_file(loaded, undo.salt, [&](const auto& file, std::string_view bytes) {
    recorder.bundle().write(file, bytes);
  });
  fs::path campaign_file = loaded.source.file;
  if (options.keep_campaign) {
    recorder.write_private(bundle::layout::kept_campaign, loaded.source.text);
    campaign_file = bundle / bundle::layout::private_folder / bundle::layout::kept_campaign;
  }
  recorder.write_private(
      bundle::layout::run_facts,
      pretty_json({{"campaign_file", campaign_file.empty() ? "" : fs::absolute(campaign_file)},
                   {"folder", loaded.folder},
                   {"host", host::host_name()},
                   {"salt", undo.salt},
                   {"store", fs::absolute(options.store)}}));
  recorder.bundle().reserve_room();
  RunContext context{loaded, campaign::read_plan(bundle::Bundle(bundle), steps::step_kinds()), undo,
                     recorder, progress};
  warn_of_earlier_failure(context.plan, progress);
  steer(context);
  const Guardian guardian(context);
  return carry_out(context, options.store, options);
}

void require_room(const campaign::LoadedCampaign& loaded, const fs::path& bundle) {
  const std::uint64_t needed = decide::forecast(loaded.campaign, loaded.inputs, {}).disk_bytes +
                               bundle::layout::reserved_bytes;
  const std::uint64_t free = host::free_disk_bytes(bundle);
  if (free < needed) {
    throw InputError(
        "the run needs about {} KiB in {}, and {} KiB are free; make room, or use --out",
        needed / 1024, bundle.string(), free / 1024);
  }
}

Undo undo_for(const campaign::LoadedCampaign& loaded, const fs::path& bundle,
              const fs::path& key_file, std::string nonce, std::string salt) {
  return begin_undo({.nonce = std::move(nonce),
                     .bundle = bundle_key(bundle),
                     .key_file = fs::absolute(key_file),
                     .folder = loaded.folder,
                     .campaign = loaded.data.json().dump(),
                     .incumbent_address = incumbent_address(loaded),
                     .salt = std::move(salt)});
}

RunResult carry_out(RunContext& context, const fs::path& store, const RunOptions& options) {
  std::optional<double>& budget = context.plan.campaign.budget;
  budget = budget && options.budget ? options.budget : budget;  // a resumed run may be given more
  context.budget.begin(options.began, budget);
  Trial trial(context);
  trial.run();

  RunResult result{.bundle = context.recorder.bundle().folder(), .signal = caught_signal()};
  result.decision = end_and_seal(context.recorder, result.signal, context.progress);
  result.switched = context.undo.switched;
  result.call_for_help = trial.conclude(result.decision);
  if (!context.recorder.bundle_is_gone() && context.plan.run.is_trial()) {
    enter_in_store(store, result.bundle, result.decision, context.progress);
  }
  return result;
}

std::optional<decide::Decision> end_and_seal(Recorder& recorder, int signal, Progress& progress) {
  progress.begin("Deciding");
  if (recorder.bundle_is_gone()) {
    progress.warn(fmt::format("the run has no decision: {} was deleted or moved while it ran",
                              recorder.bundle().folder().string()));
    return std::nullopt;
  }
  try {
    if (recorder.lost_evidence()) {
      recorder.record(bundle::FailureObserved{"", bundle::cause::file_error,
                                              "some of the evidence could not be written"});
    }
    recorder.record(bundle::RunEnded{signal});
    return decide::decide_and_seal(recorder.bundle(), steps::step_kinds());
  } catch (const std::exception& error) {
    progress.warn(fmt::format("the run has no decision: {}", error.what()));
    return std::nullopt;
  }
}

}  // namespace qualify::runner
