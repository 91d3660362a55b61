#include "load_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "prompts/marker.hpp"
#include "prompts/prompt_size.hpp"
#include "prompts/questions.hpp"

namespace qualify::steps {

struct OutputSpan {
  std::int64_t first_us;
  std::int64_t last_us;
};

namespace {

// Shorter times than these are mostly scheduling noise.
constexpr std::int64_t telling_prefill_us = 200'000;
constexpr std::int64_t telling_decode_us = 20'000;

constexpr std::size_t batch_size = 4;
constexpr std::size_t batch_tries = batching_requests / batch_size / 2;

Task<> time_copy(Session& session, Attempt& attempt, std::string text, bool unlimited,
                 std::size_t most_chunks, std::vector<OutputSpan>& spans) {
  protocol::ChatRequest request = copy_request(text);
  request.stream = request.allow_repetition = true;
  ChatOptions options = text_ignored();
  options.unlimited = unlimited;
  options.hang_up_after = most_chunks;  // on a model that would go on to the end of its context
  const Answer answer = co_await chat(session, attempt, request, options);
  if (const protocol::Timing& timing = answer.reply.timing; timing.ttfo_us) {
    const std::int64_t first_us = answer.exchange.sent_us + *timing.ttfo_us;
    spans.push_back(
        {first_us, std::reduce(timing.gaps_us.begin(), timing.gaps_us.end(), first_us)});
  }
}

Batching batching_of(std::vector<OutputSpan> spans) {
  std::ranges::sort(spans, {}, &OutputSpan::first_us);
  bool telling = spans.size() == batch_size;
  for (std::size_t index = 1; index < spans.size(); ++index) {
    const OutputSpan& earlier = spans[index - 1];
    const std::int64_t duration_us = earlier.last_us - earlier.first_us;
    if (duration_us < telling_decode_us) {
      telling = false;
    } else if (earlier.last_us - spans[index].first_us > duration_us / 4) {
      return Batching::side_by_side;
    }
  }
  return telling ? Batching::in_turn : Batching::unclear;
}

}  // namespace

// One overlap shows that the server can. Only every try together shows that it does not.
Task<Batching> observe_batching(Session& session, Attempt& attempt, bool unlimited,
                                BatchSize size) {
  Random random = session.fresh(unlimited ? "batching/unlimited" : "batching/limited");
  Batching seen = Batching::in_turn;
  for (std::size_t tries = 0; tries < size.most_tries && attempt.passed(); ++tries) {
    std::vector<OutputSpan> spans;
    const std::function send = [&](std::size_t) {
      return time_copy(session, attempt, random_words(random, size.words), unlimited,
                       size.most_chunks, spans);
    };
    co_await session.for_each(batch_size, batch_size, send);
    const Batching now = batching_of(spans);
    if (now == Batching::side_by_side) {
      co_return now;
    }
    seen = now == Batching::unclear ? now : seen;
  }
  co_return seen;
}

Task<> check_batching(Session& session) {
  constexpr BatchSize size{.words = 48, .most_chunks = 512, .most_tries = batch_tries};
  Attempt attempt{"batching"};
  const Batching unlimited = co_await observe_batching(session, attempt, true, size);
  Batching limited = Batching::unclear;
  if (unlimited == Batching::in_turn) {
    limited = co_await observe_batching(session, attempt, false, size);
  }
  if (limited == Batching::side_by_side) {
    attempt.fail("serial_without_limit",
                 "requests with max_tokens run side by side, and those without it one at a time",
                 Layer::protocol);
  } else if (unlimited != Batching::side_by_side && attempt.passed()) {
    attempt.fail("unsupported", limited == Batching::in_turn
                                    ? "the server runs all requests one at a time"
                                    : "the replies were too quick to show whether they overlap");
    attempt.counted = false;
    session.outcome().unsupported.insert("unlimited_batching");
  }
  session.record(attempt);
}

bool CacheTrial::hit() const {
  return cached >= words / 4 || (cold_us >= telling_prefill_us && warm_us < cold_us / 2);
}

bool CacheTrial::can_tell() const {
  return hit() || (words >= fewest_words && (cached || cold_us >= telling_prefill_us));
}

Task<> check_prefix_cache(Session& session, std::int64_t prefix_words) {
  // Some caches keep only whole blocks, of 528 tokens or a few times that.
  constexpr std::int64_t enough_words = 2200;
  const std::int64_t room = session.context().server.context_tokens.value_or(2 * enough_words) / 2;
  const std::int64_t words = std::max(prefix_words, std::min(enough_words, room));

  Attempt attempt{"prefix_cache"};
  Random random = session.fresh(attempt.id);
  const std::string marker = make_marker(random, session.nonce());
  protocol::ChatRequest request =
      conversation({fmt::format("{}\n{}\n\nSay OK.", marker, random_words(random, words))});
  request.max_tokens = 1;
  const Answer cold = co_await chat(session, attempt, request, text_ignored());
  CacheTrial trial{words, cold.reply.timing.e2e_us, cold.reply.timing.e2e_us};
  for (std::uint64_t sent = 1; sent < prefix_cache_requests && attempt.passed(); ++sent) {
    const Answer warm = co_await chat(session, attempt, request, text_ignored());
    trial.warm_us = std::min(trial.warm_us, warm.reply.timing.e2e_us);
    trial.cached =
        std::max(trial.cached, warm.reply.usage.value_or(protocol::Usage()).cached_tokens);
  }
  attempt.facts["cold_ms"] = static_cast<double>(trial.cold_us) / 1e3;
  attempt.facts["warm_ms"] = static_cast<double>(trial.warm_us) / 1e3;

  if (attempt.passed() && !trial.can_tell()) {
    attempt.fail("unsupported", "neither the server's counts nor the clock can show a cache hit");
    attempt.counted = false;
    session.outcome().unsupported.insert("cache_hits");
  } else if (!trial.hit()) {
    attempt.fail(
        "cache_never_hits",
        fmt::format("a prompt of {} words took {} ms, and {} ms when sent again, with {} "
                    "tokens cached; if the cache is off on purpose, set diagnose = false",
                    words, trial.cold_us / 1000, trial.warm_us / 1000, trial.cached.value_or(0)),
        Layer::protocol);
  }
  session.record(attempt);
}

Task<std::optional<double>> requests_in_progress(Session& session, Attempt& attempt) {
  const std::function ask_gauges = [&](protocol::Replies replies) {
    return protocol::server_load(dialect_of(session), replies);
  };
  const std::optional<protocol::Load> load = co_await find_out(session, attempt, ask_gauges);
  co_return load ? std::optional(load->running + load->waiting.value_or(0)) : std::nullopt;
}

Task<> expect_idle(Session& session, Attempt& attempt, double before, double seconds,
                   std::string advice) {
  std::int64_t now_us = co_await session.wait(0);
  const std::int64_t deadline_us = now_us + static_cast<std::int64_t>(seconds * 1e6);
  std::optional<double> load = co_await requests_in_progress(session, attempt);
  while ((!load || *load > before) && now_us < deadline_us) {
    now_us = co_await session.wait(idle_poll_us);
    load = co_await requests_in_progress(session, attempt);
  }
  if (!load) {
    attempt.fail("gauge_lost", "the server no longer reports its load", Layer::protocol);
  } else if (*load > before) {
    attempt.fail("not_idle",
                 fmt::format("{} requests are still in progress {} s after their clients hung up{}",
                             *load - before, seconds, advice),
                 Layer::protocol);
  }
}

}  // namespace qualify::steps
