#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <iterator>
#include <sstream>

#include "capacity_settings.hpp"
#include "datasets/prompt_file.hpp"
#include "engine/chat.hpp"
#include "load_checks.hpp"
#include "logs/replayed_request.hpp"
#include "meters.hpp"
#include "prompts/marker.hpp"
#include "prompts/prompt_size.hpp"
#include "rate_search.hpp"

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
        requests_(requests_of(settings_)),
        words_(settings_["words"].optional_integer()),
        prompts_(replays(settings_) ? std::nullopt : PromptFile::open(settings_, session.inputs())),
        log_(replays(settings_) ? stored_sample(settings_, session.inputs()) : LogSample()) {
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
      Attempt attempt{fmt::format("warm-up/{}", ++warm_ups_)};
      const Answer answer = co_await send(attempt, requests_ + number, std::nullopt);
      alone_us_ = answer.reply.timing.e2e_us;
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
  std::vector<std::int64_t> arrivals_us(const LoadLevel& level, std::size_t requests) const {
    if (level.speedup) {
      return mapped(log_.rows, [&](const SampledRequest& row) {
        return static_cast<std::int64_t>(row.at_seconds * 1e6 / *level.speedup);
      });
    }
    const auto span_us =
        static_cast<std::int64_t>(static_cast<double>(requests) * 1e6 / *level.rate);
    Random random = session_.cases("arrivals/" + level.prefix);
    std::vector<std::int64_t> due(requests);
    std::ranges::generate(due, [&] { return random.between(0, span_us); });
    std::ranges::sort(due);
    return due;
  }

  Task<> open_loop(const LoadLevel& level, LoadCell& cell, std::size_t requests) {
    constexpr std::int64_t lead_us = 100'000;
    constexpr std::int64_t lead_per_request_us = 200;
    const std::vector<std::int64_t> due = arrivals_us(level, requests);
    requests = due.size();
    co_await session_.pause();
    const std::int64_t now = co_await session_.wait(0);
    const std::int64_t start =
        now + lead_us +
        lead_per_request_us * static_cast<std::int64_t>(std::min(requests, open_loop_window));
    co_await session_.for_each(requests, level.concurrency, [&](std::size_t index) {
      return timed(level, cell, index, start + due[index]);
    });
    cell.end_round();
  }

  // Under load each client sends a few requests, so that the round is not all ramps.
  Meter meter_of(const LoadLevel& level, LoadCell& whole) {
    constexpr std::size_t requests_for_each_client = 3;
    Meter meter{"level " + level.prefix};
    for (const campaign::MetricKind& metric :
         LoadCell::metrics(level.prefix, !goodput_limits(settings_).empty())) {
      if (is_figure_of_a_round(metric.name)) {
        meter.metrics.push_back(metric.name);
      }
    }
    const std::size_t count =
        level.concurrency == 1 ? 1 : requests_for_each_client * level.concurrency;
    meter.take = [this, &level, &whole, count](std::uint64_t round) {
      return take_round(level, whole, round * count, count);
    };
    return meter;
  }

  // What a request takes when it is alone, by the last of the warm-up.
  std::int64_t alone_us() const { return alone_us_; }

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

  // What the model writes to a logged request is for `traffic` to judge.
  Task<Answer> replay(Attempt& attempt, const LoadLevel& level, std::size_t number,
                      std::optional<std::int64_t> due_us) {
    Random random = session_.fresh(level.prefix + "log");
    const ChatRequest request =
        replayed_request(log_.rows[number], make_marker(random, session_.nonce()));
    ChatOptions options = text_ignored();
    options.tolerated.push_back(protocol::FaultCode::loop);
    options.unlimited = true;
    options.not_before_us = due_us;
    co_return co_await chat(session_, attempt, request, options);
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
               std::optional<std::int64_t> due_us, LoadCell* round = nullptr) {
    Attempt attempt{fmt::format("{}request/{}", level.prefix, number + 1)};
    Task<Answer> asking =
        level.speedup ? replay(attempt, level, number, due_us) : send(attempt, number, due_us);
    const Answer answer = co_await asking;
    cell.add(number, answer, attempt);
    if (round != nullptr) {
      round->add(number, answer, attempt);
    }
    // A search overloads the server on purpose, and a request that is turned away is then a miss.
    attempt.counted = attempt.passed() || !searches(settings_) ||
                      (!has(std::array{429, 502, 503, 504}, attempt.failure->status) &&
                       attempt.failure->layer != Layer::answer && !attempt.failure->timed_out());
    session_.record(attempt);
  }

  Task<Figures> take_round(const LoadLevel& level, LoadCell& whole, std::size_t first,
                           std::size_t count) {
    LoadCell round(level, goodput_limits(settings_));
    co_await session_.for_each(count, level.concurrency, [&](std::size_t index) {
      return timed(level, whole, first + index, std::nullopt, &round);
    });
    whole.end_round();
    round.end_round();
    Outcome own;
    round.report(own);
    Figures figures;
    for (const auto& [name, measure] : own.measures) {
      if (measure.value && is_figure_of_a_round(name)) {
        figures[name] = *measure.value;
      }
    }
    co_return figures;
  }

  Session& session_;
  Value settings_;
  std::size_t requests_;
  std::optional<std::int64_t> words_;
  std::string shared_prefix_;
  std::optional<PromptFile> prompts_;
  LogSample log_;
  int warm_ups_ = 0;
  std::int64_t alone_us_ = 0;
};

Task<> run_fixed_counts(Session& session, CapacityScript& load, bool warm) {
  for (const LoadLevel& level : levels_of(session.settings())) {
    LoadCell cell(level, goodput_limits(session.settings()));
    if (warm && level.is_open()) {
      co_await load.open_loop(level, cell, requests_of(session.settings()));
    } else if (warm) {
      co_await load.closed_loop(level, cell);
    }
    cell.report(session.outcome());
  }
}

// The figures are over all the requests, as ever. The gates go by each round's own.
Task<> run_by_rounds(Session& session, CapacityScript& load) {
  const std::vector<LoadLevel> levels = levels_of(session.settings());
  std::deque<LoadCell> cells;
  std::vector<Meter> meters;
  meters.reserve(levels.size());
  for (const LoadLevel& level : levels) {
    meters.push_back(
        load.meter_of(level, cells.emplace_back(level, goodput_limits(session.settings()))));
  }
  const std::function<Task<>()> warm_up = [&load]() -> Task<> { co_await load.warm_up(); };
  const std::map<std::string, Measure> rounds =
      co_await run_rounds(session, std::move(meters), warm_up);
  for (const LoadCell& cell : cells) {
    cell.report(session.outcome());
  }
  for (auto [name, measure] : rounds) {
    Measure& whole = session.outcome().measures[name];
    measure.value = measure.samples->empty() ? std::nullopt : whole.value;
    measure.doubt = whole.doubt;
    whole = std::move(measure);
  }
}

Task<> run_search(Session& session, CapacityScript& load) {
  const std::map<std::string, double> limits = goodput_limits(session.settings());
  RateSearch search(static_cast<double>(load.alone_us()) / 1e6, limits);
  while (!session.cut_short()) {
    const std::optional<RateTrial> trial = search.next();
    const BudgetAction clock;
    const Done<BudgetAction> time = co_await session.perform(clock);
    if (!trial || (time.result.left_us &&
                   static_cast<double>(*time.result.left_us) / 1e6 < 3 * trial->seconds())) {
      break;
    }
    const LoadLevel level{fmt::format("r{}.", trial->rate), open_loop_window, trial->rate};
    LoadCell cell(level, limits);
    co_await load.open_loop(level, cell, trial->requests);
    cell.report(session.outcome());
    search.observe(cell.good_share(),
                   session.outcome().measures[level.prefix + "goodput_req_s"].doubt);
  }
  search.report(session.outcome());
}

Task<> run_all_levels(Session& session) {
  CapacityScript load(session);
  const bool warm = co_await load.warm_up();
  if (warm && searches(session.settings())) {
    co_await run_search(session, load);
  } else if (warm && session.context().step->goes_by_rounds) {
    co_await run_by_rounds(session, load);
  } else {
    co_await run_fixed_counts(session, load, warm);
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
