#include <thread>

#include "phases.hpp"
#include "qualify/base/text.hpp"
#include "qualify/compare/signed_comparison.hpp"
#include "qualify/host/lock.hpp"
#include "qualify/host/process.hpp"
#include "qualify/runner/signals.hpp"
#include "qualify/runner/store.hpp"
#include "qualify/runner/undo_log.hpp"

namespace qualify::fan_out {
namespace {

host::ResourceLock own_folder(const fs::path& folder) {
  return {private_file(folder, "lock"), "a fan-out that is still going"};
}

void ask_for_teardown(const compare::Teardown& teardown, Result& result) {
  if (const std::vector<std::string> left = teardown.leftovers(); !left.empty()) {
    result.call_for_help += fmt::format(
        "Something may still be running, and costing money:\n  {}\nTo try again:\n  {}\n",
        fmt::join(left, "\n  "), shell_line({"qualify", "teardown", result.folder}));
  }
}

void ask_for_restoration(const std::string& bundle, Result& result) {
  result.call_for_help += fmt::format("An incumbent may be down. On its job's node, run:\n  {}\n",
                                      shell_line({"qualify", "restore", bundle}));
}

// `kept` are more files to sign.
void seal_fan_out(const State& state, compare::FanOut facts, const Pages& pages,
                  runner::Progress& progress, Result& result,
                  std::map<std::string, std::string> kept = {}) {
  const auto key = bundle::PrivateKey::load(state.key_file);
  Collection collection = collect(state, key.public_key(), progress);
  result.unverified = collection.unverified;
  for (const std::string& bundle :
       kept.empty() ? collection.not_restored : std::vector<std::string>()) {
    ask_for_restoration(bundle, result);
  }
  const auto lost = [](const compare::NamedRun& source) {
    return !has(source.parts, "", &compare::Part::absence);
  };
  if (std::ranges::any_of(collection.sources, lost)) {
    facts.planned = planned_rows_of(state);
  }
  progress.begin("Comparing");
  compare::Comparison comparison =
      compare::compare({std::move(collection.sources), compare::allowed_class(state.allowed),
                        state.all_pairs, std::move(facts)});
  kept.merge(pages(comparison));
  compare::sign_comparison(state.folder, comparison, kept, key);
  for (const compare::ComparedRun& run : comparison.runs) {
    if (run.source.parts.size() > 1 && run.decision) {
      runner::enter_pooled_in_store(state.store, run.source.parts.front().bundle, *run.decision,
                                    progress);
    }
  }
  result.comparison.emplace(std::move(comparison));
}

// For a teardown that is tried again. Once nothing is left, a new signature says so, over the
// first.
void sign_again(const State& state, const compare::Teardown& teardown, const Pages& pages,
                runner::Progress& progress, Result& result) {
  // A bundle shows only how its run ended. The undo log shows whether that has been put right.
  for (const runner::Undo& undo : runner::pending_undos()) {
    if (!undo.settled() && undo.bundle.starts_with(runner::bundle_key(state.folder) + '/')) {
      ask_for_restoration(undo.bundle, result);
    }
  }
  compare::FanOut facts =
      compare::check_signed_comparison(state.folder, {}, {}).request.fan_out.value();
  if (!facts.teardown.leftovers().empty() && teardown.leftovers().empty()) {
    facts.teardown = teardown;
    seal_fan_out(state, std::move(facts), pages, progress, result,
                 {{"first-receipt.dsse.json", read_file(state.folder / compare::signature_name)}});
  }
}

// The teardown comes first, since all else can wait and may fail.
Result conclude(State& state, const std::string& interruption, const Pages& pages,
                runner::Progress& progress) {
  Result result{state.folder};
  const compare::Teardown teardown = end_everything(state, progress);
  ask_for_teardown(teardown, result);
  try {
    if (exists(state.folder / compare::signature_name)) {
      sign_again(state, teardown, pages, progress, result);
    } else {
      seal_fan_out(state, {state.campaign_name, state.campaign_digest, interruption, teardown},
                   pages, progress, result);
    }
  } catch (const std::exception& error) {
    progress.warn(fmt::format("the comparison could not be written: {}", error.what()));
  }
  return result;
}

}  // namespace

Result run(const campaign::LoadedCampaign& loaded, const Options& options, const Pages& pages,
           runner::Progress& progress) {
  bundle::PrivateKey::load(options.key_file);
  State state = prepare(loaded, options);
  const host::ResourceLock lock = own_folder(state.folder);
  runner::catch_signals();
  // Through /proc it is this very build, under a name that `pkill qualify` spares.
  const host::DetachedProcess guardian(
      {.arguments = {fmt::format("/proc/{}/exe", host::own_process().pid), "teardown", "--guard",
                     state.folder},
       .log = private_file(state.folder, "guardian.log")});

  std::string interruption;
  try {
    dispatch(state, progress);
  } catch (const std::exception& error) {
    progress.warn(error.what());
    interruption = "the fan-out failed before its jobs had ended";
  }
  const int signal = runner::caught_signal();
  if (signal != 0) {
    interruption = fmt::format("the fan-out was interrupted by signal {}", signal);
  }
  Result result = conclude(state, interruption, pages, progress);
  result.signal = signal;
  guardian.end(std::chrono::milliseconds(0));
  return result;
}

Result tear_down(const fs::path& folder, const Pages& pages, runner::Progress& progress) {
  State::load(folder);
  const host::ResourceLock lock = own_folder(folder);
  runner::catch_signals();
  State state = State::load(folder);
  // A release that claimed success may have left a machine behind.
  state.released.clear();
  return conclude(state, "the fan-out was killed, and another process tore it down", pages,
                  progress);
}

// The kernel drops the lock however its holder dies.
void outlive(const fs::path& folder) {
  while (true) {
    try {
      own_folder(folder);
      return;
    } catch (const host::ResourceBusy&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }
}

}  // namespace qualify::fan_out
