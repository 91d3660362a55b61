// The server takes the longest prompt that it says it does, refuses a longer one openly, and lives.
// Each request asks for one token, so that the prompt alone decides.
#include <cmath>

#include "prompts/prompt_size.hpp"
#include "prompts/questions.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/steps/kind.hpp"

namespace qualify::steps::admission {
namespace {

using protocol::ChatRequest;

constexpr std::int64_t longest_limit = 1 << 24;
constexpr std::size_t longest_search_words = 1 << 21;
constexpr std::uint64_t most_search_requests = 40;
// What a server may keep for itself, where its rule is not known.
constexpr std::int64_t unknown_rule_tokens = 16;
constexpr const char* boundary_metric = "longest_prompt_tokens";

const char* mode_name(bool stream) {
  return stream ? "streamed" : "whole";
}

class AdmissionScript {
 public:
  explicit AdmissionScript(Session& session) : session_(session), sizer_(session) {}

  Task<> try_stated_limit(std::int64_t limit) {
    const std::optional<std::int64_t> by_rule = longest_prompt(dialect_of(session_), limit, 1);
    Attempt attempt{"at_limit#whole"};
    const std::function ask_limit = [this](protocol::Replies replies) {
      return protocol::prompt_limit(dialect_of(session_), replies);
    };
    std::int64_t longest = by_rule.value_or(limit - unknown_rule_tokens);
    // A limit that the campaign sets is one that the server is held to.
    if (!session_.settings()["context_tokens"].present()) {
      const std::optional<std::int64_t> lower = co_await find_out(session_, attempt, ask_limit);
      longest = std::min(longest, lower.value_or(limit) - 1);
    }
    std::optional<PromptSize> size = co_await sizer_.fit(attempt, prompt_, longest, 0);
    // Where a word takes two tokens, a full stop reaches the counts between.
    if (size && size->tokens < longest) {
      ending_ = ".";
      size = co_await sizer_.fit(attempt, prompt_, longest, 0);
    }
    if (size) {
      expect_uncut(attempt, longest, size->tokens, unknown_rule_tokens);
      anchor_ = *size;
    }
    co_await try_at_limit(attempt, false);
    Attempt streamed{"at_limit#streamed"};
    streamed.failure = size ? std::nullopt : attempt.failure;
    co_await try_at_limit(streamed, true);
    if (!size) {
      // The limit is still to be passed, so measure the filler on a prompt that surely fits.
      co_await calibrate();
    }
    // Even the most generous rule leaves no room for an answer here.
    const std::size_t over = words_for(by_rule ? limit : limit + 1);
    if (!by_rule || accepted_.words == 0) {
      co_await search(over);
    }
    co_await try_over_limit(over);
  }

  Task<> find_limit() {
    co_await calibrate();
    const std::optional<std::size_t> over = co_await search(std::nullopt);
    if (over) {
      co_await try_over_limit(*over);
    }
  }

  Task<> check_alive() {
    // A server that is on its way down may still answer for a moment.
    constexpr std::int64_t settle_us = 200'000;
    co_await session_.wait(settle_us);
    Attempt attempt{"alive"};
    Random random = session_.cases(attempt.id);
    TextQuestion question = capital_question(random);
    if (accepted_.words > 0) {  // the limit that was found may be below the profile's budget
      question.request.max_tokens = std::min(session_.profile().token_budget, accepted_.tokens / 2);
    }
    const Answer answer = co_await chat(session_, attempt, question.request);
    expect_word(attempt, answer.reply.content, question.answer);
    session_.record(attempt);
  }

  void report() const {
    if (accepted_.words > 0) {
      session_.outcome().measures[boundary_metric].value = accepted_.tokens;
      session_.outcome().notes.push_back(fmt::format(
          "the longest prompt that was admitted whole has {} tokens", accepted_.tokens));
    }
  }

 private:
  ChatRequest prompt(std::size_t words) const {
    std::string text = "Say OK. Ignore the rest:";
    while (words-- > 0) {
      text += " a";
    }
    ChatRequest request = conversation({text + ending_});
    request.max_tokens = 1;
    return request;
  }

  // Both go on from the last prompt that was counted.
  std::int64_t tokens_of(std::size_t words) const {
    const double more = static_cast<double>(words) - static_cast<double>(anchor_.words);
    return anchor_.tokens + std::llround(more * sizer_.tokens_per_word());
  }
  std::size_t words_for(std::int64_t tokens) const {
    const auto more = static_cast<double>(std::max<std::int64_t>(tokens - anchor_.tokens, 1));
    const double rate = sizer_.tokens_per_word() > 0 ? sizer_.tokens_per_word() : 1;
    return anchor_.words + static_cast<std::size_t>(std::ceil(more / rate));
  }

  // An attempt that only finds something out counts if it fails.
  void record_finding(Attempt& attempt) {
    attempt.counted = !attempt.passed();
    session_.record(attempt);
  }

  Task<> calibrate() {
    constexpr std::int64_t short_prompt_tokens = 400;
    Attempt attempt{"sizing"};
    const auto size = co_await sizer_.fit(attempt, prompt_, short_prompt_tokens, 8);
    anchor_ = size.value_or(anchor_);
    record_finding(attempt);
  }

  // Sends a prompt, and holds an admitted one to its count. A refusal does not fail the attempt.
  Task<Answer> send(Attempt& attempt, std::size_t words, bool stream) {
    ChatRequest request = prompt(words);
    request.stream = stream;
    ChatOptions options = text_ignored();
    options.tolerated.push_back(protocol::FaultCode::http_status);
    Answer answer = co_await chat(session_, attempt, request, options);
    const std::int64_t sent = tokens_of(words);
    attempt.facts["prompt_tokens"] = sent;
    if (answer.exchange.status != 200 && !is_refusal(answer.exchange)) {
      attempt.fail("http_status", answer.reply.faults.front().message, Layer::protocol);
    } else if (answer.reply.usage) {
      const std::int64_t counted = answer.reply.usage->prompt_tokens;
      expect_uncut(attempt, sent, counted, std::abs(sent - anchor_.tokens) / 50);
      accepted_ =
          attempt.passed() && words > accepted_.words ? PromptSize{words, counted} : accepted_;
    }
    co_return answer;
  }

  Task<> try_at_limit(Attempt& attempt, bool stream) {
    if (session_.cut_short()) {
      co_return;
    }
    if (attempt.passed()) {
      const Answer answer = co_await send(attempt, anchor_.words, stream);
      if (is_refusal(answer.exchange)) {
        attempt.fail("refused_within_limit",
                     fmt::format("a prompt of {} tokens should fit, and {}", anchor_.tokens,
                                 answer.reply.faults.front().message),
                     Layer::protocol);
      }
    }
    session_.record(attempt);
  }

  // Doubles until a prompt is refused, unless one is known to be, and then bisects. Gives the
  // fewest words that are refused.
  Task<std::optional<std::size_t>> search(std::optional<std::size_t> refused) {
    Attempt attempt{"search"};
    const auto more_to_try = [&] {
      return refused ? accepted_.words + 1 < *refused : accepted_.words < longest_search_words;
    };
    while (more_to_try() && attempt.passed() && !session_.cut_short()) {
      const std::size_t words = refused ? (accepted_.words + *refused) / 2
                                        : std::max<std::size_t>(2 * accepted_.words, 512);
      const Answer answer = co_await send(attempt, words, false);
      refused = is_refusal(answer.exchange) ? words : refused;
    }
    if (!refused) {
      attempt.fail("no_limit_found",
                   fmt::format("no prompt of up to {} tokens was refused; set context_tokens",
                               accepted_.tokens));
    }
    anchor_ = accepted_.words > 0 ? accepted_ : anchor_;
    record_finding(attempt);
    co_return refused;
  }

  Task<> try_over_limit(std::size_t words) {
    for (int index = 0; index < 4 && !session_.cut_short(); ++index) {
      const bool far = index >= 2;
      const bool stream = index % 2 == 1;
      const std::size_t sent = far ? words + words / 2 : words;
      Attempt attempt{fmt::format("{}#{}", far ? "far_over" : "one_over", mode_name(stream))};
      const Answer answer = co_await send(attempt, sent, stream);
      if (!is_refusal(answer.exchange)) {
        attempt.fail("over_limit_admitted",
                     fmt::format("a prompt of {} tokens is over the limit, and got status 200",
                                 tokens_of(sent)),
                     Layer::protocol);
      }
      session_.record(attempt);
    }
  }

  Session& session_;
  PromptSizer sizer_;
  PromptOfWords prompt_ = [this](std::size_t words) { return prompt(words); };
  std::string ending_;
  PromptSize anchor_;
  PromptSize accepted_;  // the longest so far
};

Task<> script(Session& session) {
  const std::optional<std::int64_t> stated =
      session.settings()["context_tokens"].optional_integer();
  const std::optional<std::int64_t> limit =
      stated ? stated : session.context().server.context_tokens;
  AdmissionScript admission(session);
  if (limit) {
    co_await admission.try_stated_limit(std::min(*limit, longest_limit));
  } else {
    co_await admission.find_limit();
  }
  if (!session.cut_short()) {
    co_await admission.check_alive();
  }
  admission.report();
}

Workload workload(const Value& settings, const campaign::Inputs&) {
  constexpr std::int64_t typical_limit = 32'768;
  const std::int64_t limit = settings["context_tokens"].optional_integer().value_or(typical_limit);
  return {.attempts = 7,
          .cases = 4,
          .requests = 7 + 3 * PromptSizer::most_requests + most_search_requests,
          .prompt_tokens = static_cast<std::uint64_t>(4 * limit),
          .output_tokens = 20,
          .seconds = 0.2};
}

}  // namespace

Kind kind() {
  return {{.name = "admission",
           .summary = "The longest prompt is admitted, a longer one is refused, and none is cut.",
           .subject = campaign::Subject::candidate,
           .keys = {{"context_tokens", shape::integer(128, longest_limit),
                     "The limit to hold the server to. By default, the one that it states; if it "
                     "states none, the limit is searched for."}},
           .metrics =
               [](const Value&) { return std::vector<campaign::MetricKind>{{boundary_metric}}; }},
          workload,
          script};
}

}  // namespace qualify::steps::admission
