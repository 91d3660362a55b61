#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "capacity_settings.hpp"
#include "datasets/prompt_file.hpp"
#include "engine/chat.hpp"
#include "load_checks.hpp"
#include "prompts/marker.hpp"

namespace qualify::steps::capacity {
namespace {

using campaign::Value;
using protocol::ChatRequest;

void expect_marker_and_words(Attempt& attempt, const std::string& content,
                             const std::string& marker, std::int64_t words) {
  std::istringstream stream(content);
  std::string first;
  stream >> first;
  const auto count = std::distance(std::istream_iterator<std::string>(stream), {});
  if (first != marker) {
    attempt.fail("marker_missing", fmt::format("the reply does not begin with {}", marker));
  } else if (count != words) {
    attempt.fail("wrong_word_count", fmt::format("the reply has {} words of {}", count, words));
  }
}

class CapacityScript {
 public:
  explicit CapacityScript(Session& session)
      : session_(session),
        settings_(session.settings()),
        requests_(settings_["requests"].integer()),
        words_(settings_["words"].optional_integer()),
        prompts_(PromptFile::open(settings_, session.inputs())) {
    Random random = session.fresh("prefix");
    const std::int64_t prefix_tokens = settings_["shared_prefix_tokens"].integer();
    shared_prefix_ = prefix_tokens == 0 ? "" : random_words(random, prefix_tokens) + "\n";
  }

  // Whether any warm-up request was eligible, or none was asked for.
  Task<bool> warm_up() {
    const std::int64_t count = settings_["warm_up"].integer();
    std::optional<Failure> failure;
    bool eligible = count == 0;
    for (std::int64_t number = 1; number <= count && !session_.cut_short(); ++number) {
      Attempt attempt{fmt::format("warm-up/{}", number)};
      co_await send(attempt, requests_ + number, std::nullopt);
      eligible = eligible || attempt.passed();
      failure = attempt.failure;
      // A broken reply is a fault wherever it shows. A wrong one here only gives no figure.
      attempt.counted = failure && failure->layer != Layer::answer;
      attempt.facts["warm_up"] = true;
      session_.record(attempt);
    }
    if (!eligible) {
      session_.outcome().no_samples =
          fmt::format("0 of {} warm-up requests were eligible, so there is no speed figure", count);
      session_.outcome().example = failure->message;
    }
    co_return eligible;
  }

  // Profiles take turns by round. One request is a round when they go one at a time; under load a
  // round is long enough that its ramps up and down matter little.
  Task<> closed_loop(const LoadLevel& level, LoadCell& cell) {
    const std::size_t rounds =
        level.concurrency == 1
            ? requests_
            : std::clamp<std::size_t>(requests_ / (16 * level.concurrency), 1, 10);
    for (std::size_t round = 0; round < rounds && !session_.cut_short(); ++round) {
      const std::size_t first = requests_ * round / rounds;
      co_await session_.pause();
      co_await session_.for_each(
          requests_ * (round + 1) / rounds - first, level.concurrency,
          [&](std::size_t index) { return timed(level, cell, first + index, std::nullopt); });
      cell.end_round();
    }
  }

  // Sorted uniform times are a Poisson process with exactly the stated mean rate.
  Task<> open_loop(const LoadLevel& level, LoadCell& cell) {
    constexpr std::int64_t lead_us = 100'000;
    constexpr std::int64_t lead_per_request_us = 200;
    const auto span_us =
        static_cast<std::int64_t>(static_cast<double>(requests_) * 1e6 / *level.rate);
    Random random = session_.cases("arrivals/" + level.prefix);
    std::vector<std::int64_t> due(requests_);
    std::ranges::generate(due, [&] { return random.between(0, span_us); });
    std::ranges::sort(due);

    co_await session_.pause();
    const std::int64_t now = co_await session_.wait(0);
    const std::int64_t start =
        now + lead_us +
        lead_per_request_us * static_cast<std::int64_t>(std::min(requests_, open_loop_window));
    co_await session_.for_each(requests_, level.concurrency, [&](std::size_t index) {
      return timed(level, cell, index, start + due[index]);
    });
    cell.end_round();
  }

 private:
  std::string made_up_prompt(Random& random, const std::string& marker) const {
    const std::string notes = random_words(random, settings_["prompt_tokens"].integer());
    const std::string order =
        words_ ? fmt::format("Reply with this line exactly, and nothing else:\n{} {}", marker,
                             random_words(random, *words_))
               : fmt::format("Ignore the notes above. Write a long, detailed story about a {}.",
                             random_words(random, 1));
    return fmt::format("Notes: {}\n\n{}", notes, order);
  }

  // The marker comes first, so that no two prompts share more than the prefix that was asked for.
  ChatRequest request_for(std::size_t number, Random& random, const std::string& marker) const {
    ChatRequest request = prompts_ ? prompts_->request(number % prompts_->size())
                                   : conversation({made_up_prompt(random, marker)});
    begin_with(request, shared_prefix_ + marker + "\n");
    request.stream = true;
    request.ignore_eos = request.allow_repetition = settings_["ignore_eos"].flag();
    return request;
  }

  Task<Answer> send(Attempt& attempt, std::size_t number, std::optional<std::int64_t> due_us) {
    Random random = session_.fresh(attempt.id);
    const std::string marker = make_marker(random, session_.nonce());
    ChatRequest request = request_for(number, random, marker);
    ChatOptions options{.not_before_us = due_us};
    if (!words_) {
      // Reasoning is output too, so free text may be all thinking.
      options.tolerated = {protocol::FaultCode::thinking_exhausted_budget};
      const std::int64_t limit = token_limit(settings_);
      options.unlimited = limit == 0;
      request.max_tokens = options.unlimited ? std::nullopt : std::optional(limit);
    }
    Answer answer = co_await chat(session_, attempt, request, options);
    if (words_) {
      expect_marker_and_words(attempt, answer.reply.content, marker, *words_);
    } else if (!answer.reply.timing.ttfo_us) {
      attempt.fail("empty_reply", "the reply has no text");
    }
    co_return answer;
  }

  Task<> timed(const LoadLevel& level, LoadCell& cell, std::size_t number,
               std::optional<std::int64_t> due_us) {
    Attempt attempt{fmt::format("{}request/{}", level.prefix, number + 1)};
    const Answer answer = co_await send(attempt, number, due_us);
    cell.add(number, answer, attempt);
    session_.record(attempt);
  }

  Session& session_;
  Value settings_;
  std::size_t requests_;
  std::optional<std::int64_t> words_;
  std::string shared_prefix_;
  std::optional<PromptFile> prompts_;
};

Task<> run_all_levels(Session& session) {
  CapacityScript load(session);
  const bool warm = co_await load.warm_up();
  const std::vector<LoadLevel> levels = levels_of(session.settings());
  for (const LoadLevel& level : levels) {
    LoadCell cell(level, goodput_limits(session.settings()));
    if (warm && level.rate) {
      co_await load.open_loop(level, cell);
    } else if (warm) {
      co_await load.closed_loop(level, cell);
    }
    cell.report(session.outcome());
  }
  // These come last, so that they disturb no figure.
  if (warm && !session.cut_short() && checks_prefix_cache(session.settings())) {
    co_await check_prefix_cache(session, session.settings()["shared_prefix_tokens"].integer());
  }
  if (warm && !session.cut_short() && checks_batching(session.settings())) {
    co_await check_batching(session);
  }
}

}  // namespace

// Not a coroutine itself: g++ warns of a public one whose frame holds a file-local type.
Task<> script(Session& session) {
  return run_all_levels(session);
}

}  // namespace qualify::steps::capacity
