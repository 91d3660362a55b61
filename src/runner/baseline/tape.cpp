#include "tape.hpp"

#include <nlohmann/json.hpp>

#include "qualify/base/digest.hpp"

namespace qualify::runner {
namespace {

// When a request is due does not make it another.
std::string key_of(const steps::Request& request) {
  const auto* http = std::get_if<steps::HttpAction>(&request);
  if (http == nullptr) {
    return std::to_string(request.index());
  }
  return sha256(fmt::format("{} {} {} {}", http->call.path, http->model,
                            http->hang_up_after.value_or(0), http->call.body));
}

bool only_sizes_a_prompt(const steps::Request& request) {
  const auto* http = std::get_if<steps::HttpAction>(&request);
  return http != nullptr && (http->only_counts || (http->call.base == protocol::Base::root &&
                                                   http->call.method == protocol::Method::post));
}

}  // namespace

Tape::Tape(const decide::StoredRun& baseline, const std::string& step, const std::string& profile) {
  const campaign::Step& recorded = *baseline.plan.campaign.step(step);
  std::size_t order = 0;
  baseline.bundle.use_observations(*baseline.receipt(recorded, profile), [&](const Json& fields) {
    steps::Observation seen = steps::observation_from_json(fields);
    if (std::holds_alternative<steps::ModelsAction>(seen.action.request)) {
      lasting_[key_of(seen.action.request)] = seen.result;
    }
    answers_[key_of(seen.action.request)].push_back({++order, std::move(seen.result)});
  });
  // A candidate was given its long prompts ready made. How they were sized says nothing of it.
  const bundle::Receipt* oracle = baseline.receipt(recorded, campaign::incumbent_name);
  if (oracle != nullptr && profile != campaign::incumbent_name) {
    baseline.bundle.use_observations(*oracle, [&](const Json& fields) {
      steps::Observation seen = steps::observation_from_json(fields);
      if (only_sizes_a_prompt(seen.action.request)) {
        lasting_[key_of(seen.action.request)] = std::move(seen.result);
      }
    });
  }
}

steps::Result Tape::silence(const steps::Request& request) const {
  if (std::holds_alternative<steps::HttpAction>(request)) {
    return protocol::Exchange{.scheduled_us = now_us_,
                              .sent_us = now_us_,
                              .ending = protocol::Ending::not_sent,
                              .detail = "the baseline was not asked this"};
  }
  if (std::holds_alternative<steps::BudgetAction>(request)) {
    return steps::TimeLeft{now_us_, 0};
  }
  if (std::holds_alternative<steps::WaitAction>(request)) {
    return steps::ClockReading{now_us_};
  }
  return std::visit(
      []<typename Asked>(const Asked&) { return steps::Result(typename Asked::Result()); },
      request);
}

Tape::Answer Tape::answer(const steps::Request& request) {
  const std::string key = key_of(request);
  std::deque<Answer>& left = answers_[key];
  const steps::Result* lasting = find_in(lasting_, key);
  if (lasting != nullptr &&
      (only_sizes_a_prompt(request) || std::holds_alternative<steps::ModelsAction>(request))) {
    return {0, *lasting};
  }
  // No one takes turns with a recording, and it is never started again.
  if (left.empty() || std::holds_alternative<steps::MeetAction>(request) ||
      std::holds_alternative<steps::RelaunchAction>(request)) {
    return {0, silence(request)};
  }
  Answer found = std::move(left.front());
  left.pop_front();
  if (const auto* exchange = std::get_if<protocol::Exchange>(&found.result)) {
    now_us_ = std::max(now_us_, exchange->sent_us + exchange->elapsed_us);
  }
  return found;
}

}  // namespace qualify::runner
