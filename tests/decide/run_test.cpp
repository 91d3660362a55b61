#include "evidence.hpp"

namespace qualify::decide {
namespace {

namespace cause = bundle::cause;

auto failing(const std::string& profile, const char* why) {
  return [=](Sketch& run) { run.timeline.failures = {{profile, why, "failed"}}; };
}

TEST(Ending, ARunThatBrokeOffDoesNotPromote) {
  const char* incomplete = "run_incomplete/environment";
  expect_rows({
      {"a signal", [](Sketch& run) { run.timeline.end->signal = 2; }, incomplete, "signal 2"},
      {"still going", [](Sketch& run) { run.timeline.end.reset(); }, incomplete},
      {"no seal", [](Sketch& run) { run.sealed = false; }, incomplete, "no final seal"},
      {"killed", [](Sketch& run) { run.timeline.reopenings = 1; }, incomplete, "another process"},
      {"resumed", [](Sketch& run) { run.timeline.interruptions = {{2}}; }, "", "resumed"},
      {"a step that may be split",
       [](Sketch& run) {
         run.timeline.splits[{"s", ours}] = {1};
       },
       ""},
      {"one that may not",
       [](Sketch& run) {
         run.add_step("long", "soak");
         run.timeline.splits[{"long", ours}] = {1};
       },
       "gate_inconclusive/environment"},
      {"the incumbent's broken rate",
       [](Sketch& run) {
         run.candidate().measures["throughput_tok_s"] =
             run.incumbent().measures["throughput_tok_s"] = {100};
         run.timeline.splits[{"s", theirs}] = {4};
         run.gate({.metric = "s.throughput_tok_s", .relative_to = theirs, .at_least = 0.9});
       },
       "gate_inconclusive/harness"},
  });
}

TEST(Failures, TheCandidateIsBlamedOnlyBesideAnIncumbentThatServed) {
  expect_rows({
      {"it crashed", failing(ours, cause::crashed), "run_incomplete/candidate"},
      {"with no control",
       [](Sketch& run) {
         failing(ours, cause::crashed)(run);
         run.timeline.states.clear();
       },
       "run_incomplete/unattributed"},
      {"the incumbent crashed", failing(theirs, cause::crashed), "run_incomplete/environment"},
      {"a port was taken", failing(ours, cause::port_taken), "identity_unbound/environment"},
      {"the GPU was taken", failing(ours, cause::device_reservation), "run_incomplete/environment",
       "untested: model_fit"},
      {"qualify failed", failing("", cause::harness_error), "run_incomplete/harness"},
      {"a kill for memory under a trial",
       [](Sketch& run) {
         run.timeline.oom_kills = 1;
         run.timeline.changes = {{ours, "start"}};
       },
       "run_incomplete/environment"},
      {"and with nothing changed", [](Sketch& run) { run.timeline.oom_kills = 1; }, "",
       "oom_kills"},
  });
}

TEST(Identities, EvidenceCountsOnlyForOneServerThatWasSeen) {
  const auto unbound = [](bool declared, bool contradicted) {
    return [=](Sketch& run) {
      run.identity(ours).unbound = run.identity(ours, "after").unbound = "it is remote";
      run.identity(ours).contradicted = contradicted;
      run.campaign.declared_identity_suffices = declared;
    };
  };
  const char* drift = "identity_drift/environment";
  expect_rows({
      {"unbound", unbound(false, false), "identity_unbound/environment"},
      {"declared", unbound(true, false), "", "identity_declared"},
      {"contradicted", unbound(true, true), "identity_unbound/environment"},
      {"other weights afterwards",
       [](Sketch& run) { run.identity(ours, "after").weights = {{"new"}}; }, drift},
      {"restarted", [](Sketch& run) { run.timeline.restarted = {theirs}; }, drift},
      {"not looked at again",
       [](Sketch& run) {
         run.timeline.identities.erase({ours, "after"});
       },
       drift},
      {"the incumbent's process, without the model",
       [](Sketch& run) {
         run.identity(ours).process = theirs;
         run.identity(ours).model_unlisted = true;
       },
       "identity_unbound/environment"},
  });
}

// The incumbent was stopped and is back, with these answers before and after.
auto restored(
    const char* before, const char* after,
    const std::function<void(Sketch&)>& spoil = [](Sketch&) {}) {
  return [=](Sketch& run) {
    run.campaign.restored = step_of(campaign::restored_step, "preflight");
    run.outcomes[{campaign::restored_step, theirs}] = attempts(after);
    if (before != nullptr) {
      run.campaign.baseline = step_of(campaign::baseline_step, "preflight");
      run.outcomes[{campaign::baseline_step, theirs}] = attempts(before);
    }
    run.timeline.changed_in_last_spell = run.timeline.incumbent_stopped_in_last_spell = true;
    run.timeline.states[{theirs, "restored"}] = {.ready = true, .requests_in_progress = 0};
    run.identity(theirs, "restored") = run.identity(theirs);
    spoil(run);
  };
}

TEST(Restoration, TheIncumbentIsBackByItsIdentityAndByItsAnswers) {
  const char* incomplete = "restoration_incomplete/environment";
  const auto touched = [](Sketch& run) { run.timeline.changes.emplace_back(); };
  const auto in_state = [](const bundle::StateObserved& state) {
    return restored("..", "..", [=](Sketch& run) {
      run.timeline.states[{theirs, "restored"}] = state;
    });
  };
  const auto with_context = [](const char* process, const char* setting) {
    return restored("..", "..", [=](Sketch& run) {
      for (const char* moment : {"before", "after", "restored"}) {
        run.identity(theirs, moment).server.context_tokens = 8192;
        run.identity(theirs, moment).settings["--ctx-size"] = setting;
      }
      run.identity(theirs, "restored").server.context_tokens = 7936;
      run.identity(theirs, "restored").process = process;
    });
  };
  expect_rows({
      {"a context fitted anew", with_context("new", "0"), "", "context_limit_refitted"},
      {"a context against its setting", with_context("new", "8192"), incomplete},
      {"another context with no restart", with_context("incumbent", "0"), incomplete},
      {"no version stated",
       restored("..", "..", [](Sketch& run) { run.identity(theirs).server.version = "b1"; }), ""},
      {"not seen",
       restored("..", "..", [](Sketch& run) { run.identity(theirs, "restored").unbound = "away"; }),
       incomplete, "could not be confirmed"},
      {"as it was", restored("..", ".."), ""},
      {"it failed alike before", restored("a.", "a."), "", "restoration_check_failed"},
      {"it passed before", restored("..", "a.", touched), incomplete},
      {"no baseline", restored(nullptr, "a.", touched), "restoration_incomplete/unattributed"},
      {"a lapse, and nothing was touched", restored("..", "a."), "", "restoration_check_failed"},
      {"no answer is right", restored("..", "aa"), incomplete},
      {"down", in_state({}), incomplete, "not serving"},
      {"may yet stop", in_state({.ready = true, .stop_pending = true}), incomplete},
      {"busy", in_state({.ready = true, .requests_in_progress = 2}), incomplete},
      {"no gauge", in_state({.ready = true}), "", "untested: idleness"},
      {"other weights",
       restored("..", "..",
                [](Sketch& run) { run.identity(theirs, "restored").weights = {{"new"}}; }),
       incomplete},
      {"out of its router",
       restored("..", "..", [](Sketch& run) { run.timeline.incumbent_closed = true; }), incomplete},
      {"not asked",
       restored("..", "..",
                [](Sketch& run) {
                  run.outcomes.erase({campaign::restored_step, theirs});
                }),
       "restoration_incomplete/harness"},
      {"a file changed",
       restored("..", "..",
                [](Sketch& run) {
                  run.timeline.snapshots = {{"before", {.files = {"old"}}},
                                            {"restored", {.files = {"new"}}}};
                }),
       incomplete},
  });
}

}  // namespace
}  // namespace qualify::decide
