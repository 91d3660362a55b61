#include <fcntl.h>
#include <sys/file.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "claims.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/decide/stored_run.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/runner/run.hpp"
#include "qualify/runner/signals.hpp"
#include "qualify/steps/kinds.hpp"
#include "restore.hpp"
#include "serving/server.hpp"
#include "trial.hpp"

namespace qualify::runner {
namespace {

std::optional<Undo> undo_of(const fs::path& bundle) {
  const std::string wanted = bundle_key(bundle);
  const std::vector<Undo> all = pending_undos();
  const auto found = std::ranges::find(all, wanted, &Undo::bundle);
  return found == all.end() ? std::nullopt : std::optional(*found);
}

// The evidence matters less than the incumbent, so whatever is wrong with it is only reported.
std::optional<decide::StoredRun> stored_run(const Undo& undo, Progress& progress) {
  try {
    decide::StoredRun run(undo.bundle);
    if (run.plan.run.nonce == undo.nonce) {
      return run;
    }
  } catch (const std::exception& error) {
    progress.warn(fmt::format("the bundle cannot be added to: {}", error.what()));
  }
  return std::nullopt;
}

std::optional<bundle::BundleWriter> reopen(const std::optional<decide::StoredRun>& run,
                                           const Undo& undo, Progress& progress) {
  try {
    if (run && !run->bundle.seal_sha256()) {
      return bundle::BundleWriter(run->bundle, bundle::PrivateKey::load(undo.key_file));
    }
  } catch (const std::exception& error) {
    progress.warn(fmt::format("the bundle cannot be added to: {}", error.what()));
  }
  return std::nullopt;
}

// A second query of the GPUs that failed would look like drift.
bundle::MachineIdentity machine_of(const std::optional<decide::StoredRun>& run, const Undo& undo) {
  const bundle::Identity* first =
      run ? run->timeline.identity(campaign::incumbent_name, bundle::moment::before) : nullptr;
  return first != nullptr && undo.of_this_boot() ? first->machine : host::machine_identity();
}

// With no undo log, only the journal can show that there was something to undo.
bool shows_incumbent_away(const fs::path& bundle) {
  try {
    if (fs::exists(bundle / bundle::layout::seal(1))) {
      return false;
    }
    const decide::StoredRun run(bundle);
    const decide::Timeline& timeline = run.timeline;
    const auto* state = timeline.state(campaign::incumbent_name, bundle::moment::restored);
    return run.plan.campaign.restored &&
           (timeline.incumbent_closed ||
            (timeline.incumbent_stopped_in_last_spell && (state == nullptr || !state->ready)));
  } catch (const std::exception&) {
    return false;
  }
}

Recovery recover_without_undo(const fs::path& bundle) {
  if (!fs::exists(bundle / bundle::layout::plan)) {
    throw InputError(bundle.string() + " is not a bundle, and no run here has left one there");
  }
  if (!shows_incumbent_away(bundle)) {
    return {};
  }
  return {true,
          fmt::format("THE INCUMBENT MAY BE DOWN. That run took it out of service, and {} holds "
                      "nothing to bring it back with. Run this on the run's own machine, as its "
                      "user, and with the bundle where it was written.\n",
                      undo_folder().string())};
}

void write_owed_receipt(const decide::StoredRun& run, const campaign::Step& step,
                        const std::string& profile, Recorder& recorder) {
  bundle::Receipt receipt{step.id, profile, run.bundle.plan_sha256(), run.plan.run.harness.sha256};
  if (const auto* earlier = find_in(run.timeline.receipts, {step.id, profile})) {
    receipt = *earlier;
  } else if (!step.is_pre_weight()) {
    const bundle::Identity* identity = run.timeline.identity(profile, bundle::moment::before);
    receipt.identity_digest = identity->digest;
    receipt.reused_digests = identity->reused_digests;
  }
  const std::string home = run.bundle.format() > 1 ? step.text_home() : "";
  bundle::gather_segments(run.bundle.folder(),
                          home + bundle::layout::observations(step.id, profile), receipt);
  recorder.record_receipt(receipt);
}

void keep_memory_peaks(const std::string& profile, Recorder& recorder) {
  const fs::path peaks = recorder.bundle().folder() / peaks_file(profile);
  if (fs::exists(peaks)) {
    record_memory(recorder, profile, parse_json(read_file(peaks)));
  }
}

// Writes the receipts that a killed run owed, so that none of its finished attempts is lost.
void salvage(const decide::StoredRun& run, Recorder& recorder) {
  const campaign::Campaign& campaign = run.plan.campaign;
  recorder.record(bundle::RunReopened{});
  for (const decide::StepAndProfile& owed : run.timeline.owed_receipts) {
    // The check of the restored incumbent is made anew instead.
    if (owed.first != campaign::restored_step) {
      recorder.write(
          [&] { write_owed_receipt(run, *campaign.step(owed.first), owed.second, recorder); });
    }
  }
  for (const campaign::Profile& profile : campaign.profiles) {
    recorder.write([&] { keep_memory_peaks(profile.name, recorder); });
  }
}

Recovery finish(Undo undo, Progress& progress) {
  const campaign::LoadedCampaign loaded =
      campaign::reload(undo.campaign, undo.folder, steps::step_kinds());
  const std::optional<decide::StoredRun> run = stored_run(undo, progress);
  Recorder recorder(reopen(run, undo, progress), progress, run ? run->timeline.handovers + 1 : 0);
  recorder.wind_down();
  if (recorder.has_bundle()) {
    progress.or_warn([&] { salvage(*run, recorder); }, "some of the evidence cannot be saved: ");
  }

  campaign::Plan plan =
      run ? run->plan : campaign::Plan{.campaign = loaded.campaign, .run = {undo.nonce}};
  const bundle::MachineIdentity machine = machine_of(run, undo);
  RunContext context{loaded,   std::move(plan),       std::move(undo), recorder,
                     progress, run ? &*run : nullptr, machine};
  Trial trial(context);
  trial.take_over();
  return {true, trial.conclude(recorder.has_bundle() ? end_and_seal(recorder, SIGKILL, progress)
                                                     : std::nullopt)};
}

Recovery recover_incumbent(const fs::path& bundle, Progress& progress, bool here) {
  std::optional<Undo> undo = undo_of(bundle);
  if (!undo) {
    return recover_without_undo(bundle);
  }
  if (!here && undo->of_another_node() && !undo->of_this_boot()) {
    return {true, fmt::format("That run's incumbent is on {}. Run this there; or, if this is that "
                              "machine under a new name, add --here.\n",
                              undo->host)};
  }
  if (undo->owner_runs() && !undo->ended) {
    throw InputError(
        "that run is still going, as process {}; a SIGINT or SIGTERM makes it restore and end",
        undo->owner.pid);
  }
  // The guardian and a person may both be here. The second waits, and then finds nothing to do.
  const File turn(undo->file().parent_path(), O_RDONLY | O_DIRECTORY);
  progress.begin("Waiting for any other restoration");
  ::flock(turn.descriptor(), LOCK_EX);
  undo = undo_of(bundle);
  if (!undo) {
    return {};
  }
  catch_signals();
  undo->host = here ? host::host_name() : undo->host;
  const std::optional<host::ResourceLock> lock = claim_for_restoration(*undo);
  return finish(std::move(*undo), progress);
}

}  // namespace

Recovery recover(const fs::path& bundle, Progress& progress, bool here) {
  Recovery recovery = recover_incumbent(bundle, progress, here);
  try {
    // Only the plan is read of any other run, which may be large.
    if (parse_json(read_file(bundle / bundle::layout::plan)).value("errand", Json()).is_object()) {
      const decide::StoredRun run(bundle);
      recovery.outcome =
          run.plan.run.is_switch() ? outcome_of_switch(run.plan.run, run.timeline) : "";
    }
  } catch (const std::exception&) {
    return recovery;  // it has been said what is wrong with the bundle
  }
  return recovery;
}

void outlive_run(const fs::path& bundle) {
  catch_signals();
  if (const std::optional<Undo> undo = undo_of(bundle)) {
    host::await_end(undo->owner);
  }
}

}  // namespace qualify::runner
