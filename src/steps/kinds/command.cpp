// An outside harness, such as lm-eval or a suite of SWE tasks, run against the profile's URL.
#include <fmt/core.h>

#include <algorithm>

#include "grading/json_pointer.hpp"
#include "qualify/steps/kind.hpp"

namespace qualify::steps::command {
namespace {

bool went_wrong(const HarnessCase& one) {
  return one.status != "passed" && one.status != "skipped";
}

// Test runners exit with a failure when a test fails. Any other such exit leaves work undone.
void check_run(const HarnessRun& run, const Value& settings, Attempt& attempt) {
  const Layer layer = run.cause == "harness_not_started" ? Layer::harness : Layer::transport;
  if (!run.cause.empty()) {
    attempt.fail(run.cause, run.message, layer);
  }
  if (run.exit_code != 0 && (run.exit_code != 1 || std::ranges::none_of(run.cases, went_wrong))) {
    attempt.fail("harness_failed", fmt::format("the harness exited with status {}", run.exit_code),
                 layer);
  }
  for (const auto& [name, pointer] : settings["scores"].text_members()) {
    if (!run.scores.contains(name)) {
      attempt.fail("score_missing",
                   fmt::format("the results have no number for the score {}", name), layer);
    }
  }
  if (run.scores.empty() &&
      std::ranges::count(run.cases, "skipped", &HarnessCase::status) == std::ssize(run.cases)) {
    attempt.fail("results_empty",
                 "the results hold no case that ran; JSON results need `scores` or `cases`", layer);
  }
}

void record_cases(Session& session, const Done<HarnessAction>& done) {
  std::map<std::string, int> seen;
  std::size_t skipped = 0;
  for (const HarnessCase& one : done.result.cases) {
    if (session.cut_short()) {
      return;
    }
    if (one.status == "skipped") {
      ++skipped;
      continue;
    }
    const int repeat = ++seen[one.id];
    Attempt attempt{.id = repeat == 1 ? one.id : fmt::format("{}#{}", one.id, repeat),
                    .observations = {done.id}};
    if (one.status == "failed") {
      attempt.fail("case_failed", "the harness reports a failure");
    } else if (went_wrong(one)) {
      attempt.fail("case_error", "the harness reports an error", Layer::protocol);
    }
    session.record(attempt);
  }
  if (skipped > 0) {
    session.outcome().notes.push_back("the harness skipped " + plural(skipped, "case"));
  }
}

bool is_gated(const Session& session) {
  return std::ranges::any_of(session.context().plan->campaign.gates, [&](const auto& gate) {
    return gate.step() == session.context().step->id &&
           session.settings()["scores"][gate.quantity()].present();
  });
}

Task<> script(Session& session) {
  const HarnessAction action;
  const Done<HarnessAction> done = co_await session.perform(action);
  const HarnessRun& run = done.result;
  Outcome& outcome = session.outcome();
  if (session.context().plan->run.smoke && run.cause == "harness_timed_out") {
    outcome.cut_short = "this is a smoke run";
    co_return;
  }
  Attempt attempt{.id = "harness", .observations = {done.id}};
  attempt.facts = {{"exit_code", std::int64_t{run.exit_code}},
                   {"elapsed_ms", run.elapsed_us / 1000}};
  check_run(run, session.settings(), attempt);
  attempt.counted = !attempt.passed() || run.cases.empty();
  session.record(attempt);
  if (!attempt.passed()) {
    outcome.no_samples =
        fmt::format("the harness gave no usable results; its log is in private/harness/{}",
                    session.context().step->id);
    co_return;
  }
  record_cases(session, done);
  for (const auto& [name, score] : run.scores) {
    outcome.measures[name] = {score};
  }
  if (run.cases.empty() && !is_gated(session)) {
    outcome.no_samples = "the harness gave only scores, and no gate judges any of them";
  }
}

// A case that vanishes or is skipped must not raise the pass rate.
PairedGrades compare(const Value&, const Outcome& outcome, const Outcome& incumbent) {
  std::set<std::string> missing;
  for (const Verdict& verdict : incumbent.verdicts) {
    missing.insert(verdict.id);
  }
  for (const Verdict& verdict : outcome.verdicts) {
    missing.erase(verdict.id);
  }
  if (missing.empty() || !incumbent.no_samples.empty()) {
    return {};
  }
  return {.impossible = fmt::format("{} of the incumbent's cases did not run here, such as {}",
                                    missing.size(), *missing.begin())};
}

std::vector<campaign::MetricKind> metrics(const Value& settings) {
  std::vector<campaign::MetricKind> all;
  for (const auto& [name, pointer] : settings["scores"].text_members()) {
    all.push_back({.name = name, .range = campaign::Range::any});
  }
  return all;
}

void check(const Value& settings, const campaign::Inputs&, const campaign::Complain& complain) {
  const auto require_pointer = [&](const std::string& key, const std::string& pointer) {
    if (!is_json_pointer(pointer)) {
      complain(key, "this is not a JSON pointer", "write it as in \"/results/gsm8k/accuracy\"");
    }
  };
  for (const auto& [name, pointer] : settings["scores"].text_members()) {
    require_pointer("scores/" + name, pointer);
    if (name == "pass_rate" || name == "regressions") {
      complain("scores/" + name, "every step has this metric already", "choose another name");
    }
  }
  for (const auto& [status, pointers] : settings["cases"].members()) {
    for (const std::string& pointer : pointers.texts()) {
      require_pointer("cases/" + status, pointer);
    }
  }
}

}  // namespace

Kind kind() {
  const campaign::Shape pointers = shape::one_or_list(shape::label());
  return {
      {.name = "command",
       .summary = "An outside harness, whose JUnit or JSON results are kept and gated.",
       .keys = {campaign::required_key("command", shape::command(),
                                       "Its arguments, with `{url}`, `{root}`, `{port}`, "
                                       "`{model}`, `{profile}` and `{out}` filled in."),
                {"env", shape::map(shape::text()), "Added to its environment, filled in alike."},
                {"results", shape::one_or_list(shape::text()),
                 "Its result files, with wildcards. `{out}` is a new, empty folder.",
                 R"(["{out}/*.xml", "{out}/*.json", "{out}/*/results_*.json"])"},
                {"scores", shape::map(shape::label()),
                 "Metrics, each with the JSON pointer to its number in the results."},
                {"cases",
                 shape::table(
                     {campaign::required_key("passed", pointers, "To the ids that passed."),
                      campaign::required_key("failed", pointers, "To the ids that failed.")}),
                 "JSON pointers to lists of case ids: `passed` and `failed`."},
                {"timeout", shape::duration(), "It is ended after this long.", "3600"}},
       .is_capability = false,
       .is_users_test = true,
       .metrics = metrics,
       .check = check},
      [](const Value&, const campaign::Inputs&) { return Workload{.attempts = 1, .cases = 1}; },
      script,
      compare};
}

}  // namespace qualify::steps::command
