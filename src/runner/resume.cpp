
#include "claims.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/identity.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/decide/decide.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/runner/origin.hpp"
#include "qualify/runner/places.hpp"
#include "qualify/runner/run.hpp"
#include "qualify/runner/signals.hpp"
#include "qualify/runner/store.hpp"
#include "restoration/restore.hpp"
#include "serving/server.hpp"
#include "trial.hpp"

namespace qualify::runner {
namespace {

[[noreturn]] void refuse_to_resume(const fs::path& bundle, std::string_view problem) {
  throw InputError("{} cannot be resumed: {}", bundle.string(), problem);
}

fs::path latest_run(const campaign::LoadedCampaign& loaded, const fs::path& store,
                    Progress& progress) {
  std::vector<decide::RunRecord> runs = stored_runs(store, loaded.campaign.name, progress);
  std::erase_if(runs, [](const decide::RunRecord& record) { return record.run.smoke; });
  if (runs.empty()) {
    throw InputError("{} holds no run of this campaign to resume; name the run's folder",
                     store.string());
  }
  return store / runs.back().folder;
}

// Its plan cannot name a run that came after it, so resuming it would get around that failure.
void require_no_later_failure(const decide::StoredRun& run, const fs::path& store,
                              Progress& progress) {
  bool later = false;
  for (const decide::RunRecord& record : stored_runs(store, run.plan.campaign.name, progress)) {
    if (later &&
        has(record.run.judged, campaign::judged_as::failed, &campaign::CandidateResult::outcome)) {
      refuse_to_resume(run.bundle.folder(),
                       fmt::format("run {} of this campaign has failed since; begin a new run",
                                   record.run.short_name()));
    }
    later = later || record.run.nonce == run.plan.run.nonce;
  }
}

void require_unfinished(const decide::StoredRun& run) {
  const fs::path& bundle = run.bundle.folder();
  if (run.plan.run.errand) {
    refuse_to_resume(bundle, "it is no trial; give its command again");
  }
  if (!run.bundle.seal_sha256()) {
    refuse_to_resume(bundle,
                     "it was killed on another machine, or by another user. There, run\n  " +
                         shell_line({"qualify", "restore", bundle.string()}));
  }
  if (!decide::can_be_resumed(run.plan.campaign, run.timeline)) {
    refuse_to_resume(bundle, run.timeline.failures.empty()
                                 ? "it ran to its end"
                                 : "it ended in a failure that stands; begin a new run");
  }
  if (!run.bundle.attestations().empty()) {
    refuse_to_resume(bundle, "it has been reviewed as it is; begin a new run");
  }
  for (const auto& [key, receipt] : run.timeline.receipts) {
    const campaign::Step& step = *run.plan.campaign.step(receipt.step);
    if (step.kind->must_be_unbroken && !decide::regrade(run, step, receipt.profile)->finished) {
      refuse_to_resume(bundle,
                       fmt::format("step {} was cut short, and shows nothing unless it runs in one "
                                   "piece; begin a new run",
                                   step.id));
    }
  }
}

void require_same_plan(const decide::StoredRun& run, const campaign::LoadedCampaign& loaded) {
  if (run.plan.run.harness != host::own_executable({digest_cache_file()})) {
    refuse_to_resume(run.bundle.folder(),
                     "another build of qualify began it, of version " + run.bundle.version());
  }
  if (run.plan.campaign_digest != loaded.digest()) {
    refuse_to_resume(run.bundle.folder(), "the campaign, or a file of cases, has changed since");
  }
}

// All that can be seen without starting anything. `context` records nothing.
void require_same_identities(RunContext& context) {
  for (const campaign::Profile& profile : context.plan.campaign.profiles) {
    if (!profile.serves()) {
      continue;
    }
    Server server(context, profile);
    const bundle::Identity* frozen =
        context.earlier->timeline.identity(profile.name, bundle::moment::frozen);
    const std::vector<std::string> changes =
        frozen == nullptr ? std::vector<std::string>()
                          : bundle::identity_differences(*frozen, server.freeze());
    if (!changes.empty()) {
      refuse_to_resume(context.earlier->bundle.folder(),
                       fmt::format("{} has changed: {}", profile.name, fmt::join(changes, "; ")));
    }
    try {
      if (context.first_looks.contains(profile.name) &&
          (profile.needs_restoration() || profile.launch == campaign::Launch::attached)) {
        server.bring_up();
      }
    } catch (const TrialFailure& failure) {
      refuse_to_resume(context.earlier->bundle.folder(), failure.what());
    }
  }
}

void require_same_host(RunContext& context) {
  if (const auto* snapshot = context.earlier->timeline.snapshot(bundle::moment::before)) {
    if (const std::vector<std::string> changes = lasting_changes(context, *snapshot);
        !changes.empty()) {
      refuse_to_resume(context.earlier->bundle.folder(), joined(changes, "; "));
    }
  }
}

void warn_of_memory_gates(const decide::StoredRun& run, Progress& progress) {
  const campaign::Campaign& campaign = run.plan.campaign;
  if (!campaign.gates_memory_in_use()) {
    return;
  }
  for (const campaign::Profile& profile : campaign.profiles) {
    if (profile.role == campaign::Role::candidate &&
        run.timeline.identity(profile.name, bundle::moment::before) != nullptr &&
        run.timeline.identity(profile.name, bundle::moment::after) == nullptr) {
      progress.warn(fmt::format(
          "the probes of {} were interrupted, so no gate on its memory can pass", profile.name));
    }
  }
}

}  // namespace

campaign::LoadedCampaign campaign_to_resume(const fs::path& bundle) {
  const RunOrigin origin = origin_of(bundle);
  campaign::LoadedCampaign loaded =
      campaign::load_campaign(origin.campaign_file, steps::step_kinds());
  loaded.folder = origin.folder;
  return loaded;
}

RunResult resume_campaign(const campaign::LoadedCampaign& loaded, const RunOptions& options,
                          Progress& progress) {
  const fs::path bundle =
      options.out.empty() ? latest_run(loaded, options.store, progress) : options.out;
  if (const Recovery recovery = recover(bundle, progress); !recovery.call_for_help.empty()) {
    return {.bundle = bundle, .call_for_help = recovery.call_for_help};
  }
  const std::list<host::ResourceLock> locks = claim_resources(loaded);
  const host::ResourceLock one_writer = claim_bundle(bundle);
  const decide::StoredRun run(bundle);
  require_unfinished(run);
  require_same_plan(run, loaded);
  if (options.budget && !run.plan.campaign.budget) {
    refuse_to_resume(bundle, "its plan has no budget, so leave --budget out");
  }
  const RunOrigin origin = origin_of(bundle);
  const fs::path& store = origin.store;
  require_no_later_failure(run, store, progress);
  require_room(loaded, bundle);
  const Undo undo = undo_for(loaded, bundle, options.key_file, run.plan.run.nonce, origin.salt);
  const bundle::MachineIdentity machine = host::machine_identity();
  Recorder silent(std::nullopt, progress);
  RunContext rehearsal{loaded, run.plan, undo, silent, progress, &run, machine};
  require_same_identities(rehearsal);
  require_same_host(rehearsal);
  warn_of_memory_gates(run, progress);

  catch_signals();
  Recorder recorder(bundle::BundleWriter(run.bundle, bundle::PrivateKey::load(options.key_file)),
                    progress, run.timeline.handovers + 1);
  RunContext context{loaded, run.plan, undo, recorder, progress, &run, machine};
  const Guardian guardian(context);
  recorder.bundle().set_seals_aside();
  recorder.record_durably(bundle::RunResumed{host::timestamp()});
  recorder.bundle().reserve_room();
  return carry_out(context, store, options);
}

}  // namespace qualify::runner
