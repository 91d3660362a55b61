// What users feel of a server's speed, sampled until its gates are decided.
#include <array>
#include <numeric>

#include "load/meters.hpp"
#include "prompts/prompt_size.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/steps/kind.hpp"

namespace qualify::steps::speed {
namespace {

using protocol::ChatRequest;

constexpr std::int64_t most_long_words = 2000;
constexpr std::int64_t fewest_long_words = 64;
constexpr std::size_t requests_for_growth = 8;

struct Quantity {
  const char* meter;
  const char* metric;
  const char* meaning;
};

constexpr std::array quantities = {
    Quantity{"short", "burst_share", "the share of a stream that comes in one burst"},
    Quantity{"short", "ttft_ms", "the wait for the first token of a short prompt"},
    Quantity{"short", "token_ms", "the time for each further token"},
    Quantity{"short", "decode_tok_s", "the speed of decoding"},
    Quantity{"long", "long_ttft_ms", "the wait for the first token of a long prompt"},
    Quantity{"long", "stall_ms", "the longest stall of a stream while a long prompt arrives"},
    Quantity{"long", "follow_up_ttft_ms",
             "the wait on a follow-up turn, which the cache should serve"},
    Quantity{"load", "load_token_ms", "the time for each token under load"},
    Quantity{"load", "throughput_tok_s", "the throughput under load"},
    Quantity{"memory", "growth_kib", "the memory that each request leaves behind"}};

double milliseconds(std::int64_t microseconds) {
  return static_cast<double>(microseconds) / 1e3;
}

// A proxy that buffers may still write each chunk by itself, so chunks that nearly touch are one
// burst.
double burst_share(const protocol::Timing& timing) {
  constexpr std::int64_t longest_gap_in_a_burst_us = 1000;
  const std::int64_t chunks = std::ssize(timing.gaps_us) + 1;
  const std::int64_t near_us = std::min(longest_gap_in_a_burst_us, timing.e2e_us / chunks / 10);
  std::int64_t run = 1;
  std::int64_t longest = 1;
  for (const std::int64_t gap_us : timing.gaps_us) {
    run = gap_us <= near_us ? run + 1 : 1;
    longest = std::max(longest, run);
  }
  return static_cast<double>(longest) / static_cast<double>(chunks);
}

class Script {
 public:
  explicit Script(Session& session)
      : session_(session), tokens_(session.settings()["max_tokens"].integer()) {}

  Task<> run() {
    co_await warm_up();
    std::vector<Meter> meters = {
        {"short", {}, [this](std::uint64_t round) { return take_short(round); }},
        {"long", {}, [this](std::uint64_t round) { return take_long(round); }},
        {"load", {}, [this](std::uint64_t round) { return take_load(round); }},
        {"memory", {}, [this](std::uint64_t round) { return take_growth(round); }}};
    for (const Quantity& quantity : quantities) {
      std::ranges::find(meters, quantity.meter, &Meter::name)
          ->metrics.emplace_back(quantity.metric);
    }
    const std::function<Task<>()> again = [this] { return warm_up(); };
    session_.outcome().measures = co_await run_rounds(session_, std::move(meters), again);
  }

 private:
  // Prompts differ from their first word, and in every run, so that no cache has seen them.
  ChatRequest story(const std::string& label, std::int64_t tokens, std::int64_t words = 3) const {
    Random random = session_.fresh(label);
    ChatRequest request = conversation(
        {fmt::format("{}. Write a long, detailed story.", random_words(random, words))});
    request.max_tokens = tokens;
    request.stream = request.ignore_eos = request.allow_repetition = true;
    return request;
  }

  // What the model writes is beside the point. One that a rate limit held back gives no figure.
  Task<std::optional<Answer>> time(Attempt& attempt, ChatRequest request,
                                   std::optional<std::int64_t> due_us = std::nullopt) {
    ChatOptions options = text_ignored();
    options.not_before_us = due_us;
    Answer answer = co_await chat(session_, attempt, std::move(request), options);
    // A reply of one token may have no text.
    answer.reply.timing.ttfo_us = answer.reply.timing.ttfo_us.value_or(answer.reply.timing.e2e_us);
    co_return attempt.passed() && answer.waited_us == 0 ? std::optional(std::move(answer))
                                                        : std::nullopt;
  }

  Figures record(Attempt& attempt, Figures figures) {
    attempt.facts.insert(figures.begin(), figures.end());
    session_.record(attempt);
    return figures;
  }

  Task<> warm_up() {
    Attempt attempt{fmt::format("warm-up/{}", ++warm_ups_)};
    if (const auto answer = co_await time(attempt, story(attempt.id, tokens_))) {
      const protocol::Timing& timing = answer->reply.timing;
      under_way_us_ = *timing.ttfo_us + (timing.e2e_us - *timing.ttfo_us) / 4;
    }
    attempt.counted = !attempt.passed();
    session_.record(attempt);
  }

  Task<Figures> take_short(std::uint64_t round) {
    Attempt attempt{fmt::format("short/{}", round + 1)};
    Figures figures;
    if (const auto answer = co_await time(attempt, story(attempt.id, tokens_))) {
      const protocol::Timing& timing = answer->reply.timing;
      const std::int64_t decoding_us = timing.e2e_us - *timing.ttfo_us;
      const auto further = static_cast<double>(answer->reply.usage->completion_tokens - 1);
      under_way_us_ = *timing.ttfo_us + decoding_us / 4;
      figures["ttft_ms"] = milliseconds(*timing.ttfo_us);
      if (further > 0) {
        figures["burst_share"] = burst_share(timing);
        figures["token_ms"] = milliseconds(decoding_us) / further;
      }
      if (further > 0 && figures["burst_share"] < 1 && decoding_us > 0) {
        figures["decode_tok_s"] = 1e3 / figures["token_ms"];
      }
    }
    co_return record(attempt, figures);
  }

  std::int64_t long_words() const {
    const std::int64_t limit =
        session_.context().incumbents_context_tokens.value_or(8 * most_long_words);
    return session_.settings()["long_prompt_tokens"].optional_integer().value_or(
        std::clamp(limit / 8, fewest_long_words, most_long_words));
  }

  // The long prompt is sent a quarter of the way through a stream, and then gets a second turn.
  Task<Figures> take_long(std::uint64_t round) {
    constexpr std::int64_t lead_us = 5000;
    Attempt attempt{fmt::format("long/{}", round + 1)};
    ChatRequest long_one = story(attempt.id, 1, long_words());
    const ChatRequest stream = story(attempt.id + "/stream", tokens_);
    const std::int64_t start_us = co_await session_.wait(0) + lead_us;
    std::array<std::optional<Answer>, 2> answers;
    const auto send = [&](std::size_t index) -> Task<> {
      const ChatRequest& request = index == 0 ? stream : long_one;
      answers.at(index) =
          co_await time(attempt, request, start_us + (index == 0 ? 0 : under_way_us_));
    };
    co_await session_.for_each(2, 2, send);
    long_one.messages.push_back(protocol::text_message(protocol::Role::assistant, "Once."));
    long_one.messages.push_back(protocol::text_message(protocol::Role::user, "Go on."));
    const std::optional<Answer> follow_up = co_await time(attempt, long_one);
    Figures figures;
    if (answers[0] && answers[1] && follow_up) {
      const std::vector<std::int64_t>& gaps_us = answers[0]->reply.timing.gaps_us;
      figures = {{"long_ttft_ms", milliseconds(*answers[1]->reply.timing.ttfo_us)},
                 {"stall_ms", gaps_us.empty() ? 0 : milliseconds(std::ranges::max(gaps_us))},
                 {"follow_up_ttft_ms", milliseconds(*follow_up->reply.timing.ttfo_us)}};
    }
    co_return record(attempt, figures);
  }

  Task<Figures> take_load(std::uint64_t round) {
    Attempt attempt{fmt::format("load/{}", round + 1)};
    const std::size_t clients = session_.settings()["concurrency"].integer();
    std::vector<std::int64_t> moments_us;
    std::int64_t tokens = 0;
    const auto send = [&](std::size_t index) -> Task<> {
      const ChatRequest request = story(fmt::format("{}/{}", attempt.id, index), tokens_ / 2);
      if (const auto answer = co_await time(attempt, request)) {
        moments_us.push_back(answer->exchange.sent_us);
        moments_us.push_back(answer->exchange.sent_us + answer->exchange.elapsed_us);
        tokens += answer->reply.usage->completion_tokens;
      }
    };
    co_await session_.for_each(clients, clients, send);
    Figures figures;
    if (moments_us.size() == 2 * clients && tokens > 0) {
      const auto [first, last] = std::ranges::minmax(moments_us);
      const double each_ms = milliseconds(last - first) / static_cast<double>(tokens);
      figures = {{"load_token_ms", each_ms * static_cast<double>(clients)},
                 {"throughput_tok_s", 1e3 / each_ms}};
    }
    co_return record(attempt, figures);
  }

  Task<std::optional<std::int64_t>> memory_kib(Attempt& attempt) {
    const VitalsAction action;
    const Done<VitalsAction> done = co_await session_.perform(action);
    attempt.observations.push_back(done.id);
    const Vitals& vitals = done.result;
    co_return vitals.host_kib ? std::optional(*vitals.host_kib + vitals.gpu_kib.value_or(0))
                              : std::nullopt;
  }

  // The prompt is always the same, so that a cache of prompts has no reason to grow.
  Task<Figures> take_growth(std::uint64_t round) {
    Attempt attempt{fmt::format("memory/{}", round + 1)};
    const ChatRequest request = story("memory", 1);
    co_await time(attempt, request);
    const std::optional<std::int64_t> before = co_await memory_kib(attempt);
    for (std::size_t sent = 0; before && sent < requests_for_growth && attempt.passed(); ++sent) {
      co_await time(attempt, request);
    }
    const std::optional<std::int64_t> after = co_await memory_kib(attempt);
    Figures figures;
    if (before && after && attempt.passed()) {
      figures["growth_kib"] =
          static_cast<double>(std::max<std::int64_t>(*after - *before, 0)) / requests_for_growth;
    }
    co_return record(attempt, figures);
  }

  Session& session_;
  std::int64_t tokens_;
  std::int64_t under_way_us_ = 0;
  int warm_ups_ = 0;
};

Task<> script(Session& session) {
  Script speed(session);
  co_await speed.run();
}

Workload workload(const Value& settings, const campaign::Inputs&) {
  const std::uint64_t clients = settings["concurrency"].integer();
  const std::uint64_t long_words =
      settings["long_prompt_tokens"].optional_integer().value_or(most_long_words);
  return {.attempts = 4 * usual_rounds,
          .cases = 4 * usual_rounds,
          .requests = most_rounds * (5 + clients + requests_for_growth),
          .prompt_tokens = usual_rounds * (long_words + 20 * (3 + clients)),
          .output_tokens = usual_rounds * ((4 + clients) * settings["max_tokens"].integer() / 2 +
                                           requests_for_growth),
          .samples = most_rounds};
}

}  // namespace

Kind kind() {
  return {
      {.name = "speed",
       .summary = "First tokens, decoding, load, stalls, bursts and memory, sampled until the "
                  "gates are decided.",
       .keys = {{"max_tokens", shape::integer(4, 10'000),
                 "Of each timed stream; under load, half as many.", "16"},
                {"long_prompt_tokens", shape::integer(1, 2e6),
                 "Filler words of the long prompt. By default, an eighth of the incumbent's "
                 "context, up to 2,000."},
                {"concurrency", shape::integer(2, 1000), "Requests at once, under load.", "16"}},
       .metrics =
           [](const Value&) {
             return mapped(quantities, [](const Quantity& one) {
               return campaign::MetricKind{.name = one.metric, .meaning = one.meaning};
             });
           },
       .goes_by_rounds = [](const campaign::Campaign&, const campaign::Step&) { return true; }},
      workload,
      script};
}

}  // namespace qualify::steps::speed
