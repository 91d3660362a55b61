// Whether the candidate computes what the incumbent does. Every token's logprobs are a measurement,
// so damage from quantisation or a kernel shows after a few short replies.
#include <array>

#include "datasets/prompt_file.hpp"
#include "engine/chat.hpp"
#include "grading/token_drift.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/steps/kind.hpp"

namespace qualify::steps::fidelity {
namespace {

// By prompt. Only the incumbent answers twice.
struct Replies {
  std::map<std::size_t, GreedyReply> first;
  std::map<std::size_t, GreedyReply> second;
};

// Short, for slow prefill, and open, so that the next token is seldom a certainty.
constexpr std::array openings = {"Describe a {} in winter.",    "Write a poem about a {}.",
                                 "Write Python code for a {}.", "Give one fact about a {}.",
                                 "Invent a sum about a {}.",    "Say in French: the old {}.",
                                 "Begin a story about a {}.",   "List three uses of a {}."};

bool has_alternatives(const protocol::ChatReply& reply) {
  return std::ranges::any_of(reply.logprobs, [](const auto& token) { return !token.top.empty(); });
}

bool refuses_logprobs(const Answer& answer) {
  const int status = answer.exchange.status;
  return (status == 400 || status == 422 || status == 501) &&
         contains(answer.reply.error, "logprob");
}

std::size_t prompt_count(const Value& settings, const std::optional<PromptFile>& file) {
  const std::size_t wanted = settings["prompts"].integer();
  return file ? std::min(wanted, file->size()) : wanted;
}

class LogprobScript {
 public:
  explicit LogprobScript(Session& session)
      : session_(session), file_(PromptFile::open(session.settings(), session.inputs())) {}

  Task<> run() {
    const std::size_t count = prompt_count(session_.settings(), file_);
    const std::size_t concurrency = session_.settings()["concurrency"].integer();
    co_await ask(0, false);
    if (session_.outcome().no_samples.empty()) {
      co_await session_.for_each(count - 1, concurrency,
                                 [&](std::size_t index) { return ask(index + 1, false); });
    }
    if (session_.outcome().no_samples.empty() &&
        session_.profile().role == campaign::Role::incumbent) {
      co_await session_.for_each(count, concurrency,
                                 [&](std::size_t index) { return ask(index, true); });
    }
    session_.outcome().kept = std::move(replies_);
  }

 private:
  protocol::ChatRequest request_for(std::size_t index) const {
    Random random = session_.cases(fmt::format("fidelity/{}", index));
    protocol::ChatRequest request =
        file_ ? file_->request(index)
              : conversation({fmt::format(fmt::runtime(openings[index % openings.size()]),
                                          random_words(random, 1))});
    request.temperature = 0;
    request.max_tokens = session_.settings()["max_tokens"].integer();
    request.top_logprobs = session_.settings()["top_logprobs"].integer();
    return request;
  }

  Task<> ask(std::size_t index, bool again) {
    Attempt attempt{fmt::format(
        "{}#{}", file_ ? file_->id(index) : fmt::format("prompt/{}", index + 1), again ? 2 : 1)};
    // The token limit may fall inside the thinking, or inside a character.
    const ChatOptions may_be_cut{.tolerated = {protocol::FaultCode::thinking_exhausted_budget,
                                               protocol::FaultCode::replacement_character}};
    Answer answer = co_await chat(session_, attempt, request_for(index), may_be_cut);
    const bool lacks_logprobs =
        refuses_logprobs(answer) || (attempt.passed() && !has_alternatives(answer.reply));
    if (lacks_logprobs) {
      attempt.fail("logprobs_missing", "the reply has no top_logprobs", Layer::protocol);
    }
    if (lacks_logprobs && index == 0 && !again) {
      attempt.counted = false;
      session_.outcome().unsupported.insert("fidelity");
      session_.outcome().no_samples = "the server gives no logprobs, so fidelity is unsupported";
    }
    if (attempt.passed()) {
      (again ? replies_.second : replies_.first)[index] = {
          std::move(answer.reply.logprobs), std::move(answer.reply.content),
          answer.reply.finish_reason != "length",
          static_cast<std::size_t>(answer.reply.usage->completion_tokens)};
    }
    session_.record(attempt);
  }

  Session& session_;
  std::optional<PromptFile> file_;
  Replies replies_;
};

Task<> script(Session& session) {
  LogprobScript logprobs(session);
  co_await logprobs.run();
}

Drift drift_between(const std::map<std::size_t, GreedyReply>& references,
                    const std::map<std::size_t, GreedyReply>& others) {
  Drift drift;
  for (const auto& [index, reference] : references) {
    if (const GreedyReply* other = find_in(others, index)) {
      drift.add(reference, *other);
    }
  }
  return drift;
}

PairedGrades compare(const Value&, const Outcome& outcome, const Outcome& incumbent) {
  const auto& ours = std::any_cast<const Replies&>(outcome.kept);
  const auto& reference = std::any_cast<const Replies&>(incumbent.kept);
  return judge_drift(drift_between(reference.first, ours.first),
                     drift_between(reference.first, reference.second));
}

Workload workload(const Value& settings, const campaign::Inputs& inputs) {
  const std::optional<PromptFile> file = PromptFile::open(settings, inputs);
  const std::uint64_t prompts = prompt_count(settings, file);
  return {.attempts = 2 * prompts,
          .cases = prompts,
          .requests = 2 * prompts,
          .prompt_tokens = 2 * prompts * (file ? file->typical_tokens() : 40),
          .output_tokens = 2 * prompts * settings["max_tokens"].integer()};
}

}  // namespace

Kind kind() {
  return {
      {.name = "fidelity",
       .summary = "Agreement with the incumbent's logprobs, on identical prefixes.",
       .keys = {{"prompts", shape::integer(1, 10'000), "Each is asked twice of the incumbent.",
                 "16"},
                {"max_tokens", shape::integer(1, 4096), "Tokens to compare in each reply.", "16"},
                {"top_logprobs", shape::integer(2, 100), "Alternatives at each token.", "10"},
                prompt_file_key("Your own prompts. By default, short generated ones."),
                fields_key(),
                concurrency_key(),
                attachments_key()},
       .metrics = [](const Value&) { return drift_metrics(); },
       .inspect_file = inspect_prompts},
      workload,
      script,
      compare};
}

}  // namespace qualify::steps::fidelity
