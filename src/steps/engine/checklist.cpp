#include "checklist.hpp"

#include "qualify/base/basics.hpp"

namespace qualify::steps {
namespace {

struct PlannedCheck {
  const Check* check;
  bool stream;
  std::int64_t repeat;
};

std::vector<PlannedCheck> plan_checks(const Value& settings, const Checks& checks) {
  const std::vector<std::string> names = settings["checks"].texts();
  const std::vector<bool> modes = settings["stream"].present()
                                      ? std::vector{settings["stream"].flag()}
                                      : std::vector{false, true};
  std::vector<PlannedCheck> planned;
  for (const Check& check : checks) {
    if (names.empty() ? check.only_if_named : !has(names, check.name)) {
      continue;
    }
    for (std::int64_t repeat = 1; repeat <= settings["repeats"].integer(); ++repeat) {
      for (const bool stream : modes) {
        planned.push_back({&check, stream, repeat});
      }
    }
  }
  return planned;
}

Task<> run_planned_check(Session& session, PlannedCheck planned) {
  const std::string& name = planned.check->name;
  const std::string id = fmt::format("{}#{}{}", name, planned.stream ? "streamed" : "whole",
                                     planned.repeat == 1 ? "" : fmt::format("-{}", planned.repeat));
  Probe probe{session, name, {id}, session.cases(name), planned.stream};
  probe.attempt.facts["check"] = name;
  co_await planned.check->run(probe);
  session.record(probe.attempt);
}

bool counts_regressions(const Context& context) {
  return std::ranges::any_of(context.plan->campaign.gates, [&](const campaign::Gate& gate) {
    return gate.step() == context.step->id && gate.quantity() == "regressions";
  });
}

}  // namespace

Task<Answer> Probe::ask(protocol::ChatRequest request, ChatOptions options) {
  request.stream = stream;
  if (!request.max_tokens && !options.unlimited && request.thinking != protocol::Thinking::on) {
    request.max_tokens = most_tokens;
  }
  request.temperature = request.temperature ? request.temperature : temperature;
  Answer answer = co_await chat(session, attempt, std::move(request), std::move(options));
  replies.push_back(answer.reply);
  co_return answer;
}

Task<Answer> Probe::ask(protocol::ChatRequest request) {
  return ask(std::move(request), {});
}

void Probe::lacks(std::string_view what) {
  const std::string evidence = attempt.failure ? ": " + attempt.failure->message : "";
  attempt.failure =
      Failure{Layer::protocol, "unsupported", fmt::format("the server lacks {}{}", what, evidence)};
  attempt.counted = session.settings()["checks"].present() || counts_regressions(session.context());
  session.outcome().unsupported.insert(check);
}

Task<> run_checks(Session& session, const Checks& checks) {
  std::vector<PlannedCheck> planned = plan_checks(session.settings(), checks);
  const std::size_t count = planned.size();
  return session.for_each(count, session.settings()["concurrency"].integer(),
                          [&session, planned = std::move(planned)](std::size_t index) {
                            return run_planned_check(session, planned[index]);
                          });
}

PairedGrades find_lost_checks(const Value& settings, const Outcome& outcome,
                              const Outcome& incumbent) {
  std::set<std::string> lost;
  for (const Verdict& verdict : incumbent.verdicts) {
    if (!verdict.failure && outcome.unsupported.contains(std::string(verdict.sample()))) {
      lost.emplace(verdict.sample());
    }
  }
  if (lost.empty() || settings["checks"].present()) {  // a named check has failed already
    return {};
  }
  return {
      .misses = {{"regressions",
                  fmt::format("leaves out what the incumbent passes and the candidate lacks: {}",
                              fmt::join(lost, ", "))}}};
}

Workload checklist_workload(const Value& settings, const Checks& checks) {
  Workload load;
  const Check* previous = nullptr;
  for (const PlannedCheck& planned : plan_checks(settings, checks)) {
    load.attempts += 1;
    load.cases += std::exchange(previous, planned.check) == planned.check ? 0 : 1;
    load.requests += planned.check->most_requests;
  }
  load.prompt_tokens = 200 * load.requests;
  load.output_tokens = 25 * load.requests;
  return load;
}

std::vector<campaign::Key> checklist_keys(const Checks& checks) {
  std::vector<std::string> names = mapped(checks, &Check::name);
  return {{"checks", shape::one_or_list(shape::choice(names)),
           "By default, all that a chat server can take. One that is named here fails on a server "
           "that lacks it."},
          {"stream", shape::boolean(), "Asks only streamed, or only whole. By default, both."},
          {"repeats", shape::integer(1, 1000), "How often each check is asked.", "1"},
          concurrency_key()};
}

}  // namespace qualify::steps
