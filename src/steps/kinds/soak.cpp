// Steady load for a set time, for the faults that only come with uptime.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "datasets/prompt_file.hpp"
#include "engine/chat.hpp"
#include "grading/graders.hpp"
#include "load/trends.hpp"
#include "prompts/generated_cases.hpp"
#include "prompts/marker.hpp"
#include "qualify/steps/kind.hpp"
#include "qualify/steps/session.hpp"

namespace qualify::steps::soak {
namespace {

// The requests are short and long, graded and free, streamed and whole. Their number is odd, so
// that keeping every second sample of a soak keeps every sort.
constexpr std::size_t soak_sorts = 5;

struct SoakSort {
  const char* name;
  bool graded = false;
  bool long_prompt = false;
  bool whole = false;
};

constexpr std::array<SoakSort, soak_sorts> soak_mix = {
    {{"short", true}, {"story"}, {"long", true, true}, {"whole", false, false, true}, {"story"}}};

// A whole reply is given time for each token that it may hold, so a stall shows sooner with few.
constexpr std::int64_t whole_reply_tokens = 16;

// Request `number` is of sort `number % soak_sorts`. One that expects nothing is free text, which
// comes from `file` where there is one.
Case soak_request(const Session& session, std::size_t number,
                  const std::optional<PromptFile>& file) {
  const SoakSort& sort = soak_mix[number % soak_sorts];
  Random random = session.cases(fmt::format("soak/{}", number));
  Case asked;
  if (sort.graded) {
    asked = copying_case(random);
  } else {
    asked.request = file ? file->request(random.next() % file->size())
                         : conversation({fmt::format("Write a long, detailed story about a {}.",
                                                     random_words(random, 1))});
    const std::int64_t limit = session.settings()["max_tokens"].integer();
    asked.request.max_tokens = sort.whole ? std::min(limit, whole_reply_tokens) : limit;
  }
  if (sort.long_prompt) {
    const std::string notes = random_words(random, session.settings()["prompt_tokens"].integer());
    begin_with(asked.request, fmt::format("Notes: {}\n\n", notes));
  }
  // The marker defeats the cache, and gives away a reply that belongs to another request.
  Random fresh = session.fresh(std::to_string(number));
  begin_with(asked.request, make_marker(fresh, session.nonce()) + "\n");
  asked.request.stream = !sort.whole;
  asked.id = fmt::format("{}/{}", sort.name, number + 1);
  return asked;
}

constexpr double readings_in_a_soak = 50;
// A server that has failed this often in a row is dead, and the incumbent may be down meanwhile.
constexpr int most_errors_in_a_row = 25;
// Scheduling alone can multiply a time that is shorter than this.
constexpr double least_slowdown_ms = 100;

std::uint64_t most_requests(const Value& settings) {
  return std::llround(std::ceil(settings["duration"].number() * settings["max_rate"].number()));
}

class Soak {
 public:
  explicit Soak(Session& session)
      : session_(session),
        settings_(session.settings()),
        file_(PromptFile::open(settings_, session.inputs())),
        duration_us_(settings_["duration"].number() * 1e6) {}

  Task<> run() {
    start_us_ = co_await session_.wait(0);
    const std::size_t concurrency = settings_["concurrency"].integer();
    co_await session_.for_each(concurrency, concurrency, [&](std::size_t) { return keep_busy(); });
    if (!session_.cut_short()) {
      co_await generate_once_more();
    }
    if (!session_.cut_short()) {
      co_await read_vitals();
      report();
    }
  }

 private:
  bool goes_on() const {
    return progress_ < 1 && sent_ < most_requests(settings_) && !session_.cut_short() &&
           errors_in_a_row_ < most_errors_in_a_row;
  }

  Task<> keep_busy() {
    while (goes_on()) {
      co_await send(sent_++);
      if (progress_ >= next_reading_ && !session_.cut_short()) {
        next_reading_ = progress_ + 1 / readings_in_a_soak;
        co_await read_vitals();
      }
    }
  }

  Task<> send(std::size_t number) {
    const Case asked = soak_request(session_, number, file_);
    Attempt attempt{.id = asked.id, .listed = session_.is_paired()};
    ChatOptions options{.not_before_us =
                            start_us_ + std::llround(static_cast<double>(number) * 1e6 /
                                                     settings_["max_rate"].number())};
    if (asked.expected.empty()) {
      options.tolerated = {protocol::FaultCode::thinking_exhausted_budget};
    }
    const Answer answer = co_await chat(session_, attempt, asked.request, options);
    const bool error = attempt.failure && attempt.failure->layer != Layer::answer;
    errors_ += error ? 1 : 0;
    errors_in_a_row_ = error ? errors_in_a_row_ + 1 : 0;
    if (!asked.expected.empty()) {
      expect_text(attempt, answer.reply.content, asked.expected);
    }
    const std::int64_t ended_us = answer.exchange.sent_us + answer.exchange.elapsed_us;
    progress_ = std::max(progress_, static_cast<double>(ended_us - start_us_) / duration_us_);
    if (attempt.passed()) {
      latency_.add(number, number % soak_sorts, progress_, figures_of(answer.reply));
      sizes_.add(number % soak_sorts, answer.reply);
    }
    session_.record(attempt);
  }

  Task<> read_vitals() {
    const VitalsAction action;
    const Done<VitalsAction> done = co_await session_.perform(action);
    same_processes_ = done.result.same_processes;
    host_.add(progress_, done.result.host_kib);
    gpu_.add(progress_, done.result.gpu_kib);
  }

  // A health check would not do: it stays green over a dead engine.
  Task<> generate_once_more() {
    const bool gave_up = errors_in_a_row_ >= most_errors_in_a_row;
    Random random = session_.cases("soak/afterwards");
    Case asked = copying_case(random);
    asked.request.stream = true;
    Attempt attempt{"afterwards"};
    const Answer answer = co_await chat(session_, attempt, asked.request);
    if (gave_up || (attempt.failure && attempt.failure->layer != Layer::answer)) {
      session_.outcome().no_samples = "the server stopped answering, so it did not last the soak";
    }
    expect_text(attempt, answer.reply.content, asked.expected);
    session_.record(attempt);
  }

  // A trend is an attempt only where it fails, so that it never pads the pass rate.
  void fail_trend(const char* cause, std::string message, Layer layer) {
    Attempt attempt{cause};
    attempt.fail(cause, std::move(message), layer);
    session_.record(attempt);
  }

  void report_latency() {
    Outcome& outcome = session_.outcome();
    latency_.timings().report("", figure_names(), outcome);
    sizes_.report("", outcome);
    const std::optional<Change> change = latency_.change_ms();
    if (!change) {
      outcome.notes.emplace_back("too few requests passed to show a latency trend");
      return;
    }
    outcome.measures["slowdown"] = {change->ratio()};
    if (change->ratio() > settings_["max_slowdown"].number() &&
        change->late - change->early > least_slowdown_ms) {
      fail_trend("slowed_down",
                 fmt::format("a request took {:.0f} ms early on and {:.0f} ms at the end, past "
                             "max_slowdown",
                             change->early, change->late),
                 Layer::protocol);
    }
  }

  void report_memory(const std::string& scope, const MemoryTrend& trend) {
    const std::optional<Change> change = trend.change_mib();
    if (!change) {
      return;
    }
    session_.outcome().measures[scope + "_growth_mib"] = {change->late - change->early};
    if (change->ratio() > settings_["max_memory_growth"].number()) {
      fail_trend("memory_grew",
                 fmt::format("{} memory went from {:.0f} MiB to {:.0f} MiB, past max_memory_growth",
                             scope, change->early, change->late),
                 Layer::protocol);
    }
  }

  void report() {
    Outcome& outcome = session_.outcome();
    outcome.measures["requests"] = {static_cast<double>(sent_)};
    outcome.measures["errors"] = {static_cast<double>(errors_)};
    if (same_processes_) {
      outcome.measures["restarted"] = {*same_processes_ ? 0 : 1};
    } else {
      outcome.notes.emplace_back("its processes cannot be seen, nor so its memory or a restart");
    }
    if (!same_processes_.value_or(true)) {
      fail_trend("restarted", "the server's process ended during the soak", Layer::transport);
      outcome.no_samples = "the server's process did not last the soak";
    }
    if (outcome.no_samples.empty()) {
      report_latency();
      report_memory("host", host_);
      report_memory("gpu", gpu_);
    }
  }

  Session& session_;
  Value settings_;
  std::optional<PromptFile> file_;
  double duration_us_;
  std::int64_t start_us_ = 0;
  double progress_ = 0;
  double next_reading_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t errors_ = 0;
  int errors_in_a_row_ = 0;
  std::optional<bool> same_processes_;
  LatencyTrend latency_;
  TokenSizes sizes_;
  MemoryTrend host_;
  MemoryTrend gpu_;
};

Task<> script(Session& session) {
  Soak soak(session);
  co_await soak.run();
}

// It takes its duration however many tokens fit in that, so none are counted.
Workload workload(const Value& settings, const campaign::Inputs&) {
  const std::uint64_t requests = most_requests(settings) + 1;
  return {.attempts = requests,
          .cases = requests,
          .requests = requests,
          .seconds = settings["duration"].number(),
          .samples = requests};
}

std::vector<campaign::MetricKind> metrics(const Value&) {
  std::vector<campaign::MetricKind> all = timing_metrics("", figure_names());
  append(all, TokenSizes::metrics(""));
  all.insert(all.end(), {{"requests"},
                         {"errors"},
                         {.name = "restarted", .range = campaign::Range::share},
                         {"slowdown"},
                         {.name = "host_growth_mib", .range = campaign::Range::any},
                         {.name = "gpu_growth_mib", .range = campaign::Range::any}});
  return all;
}

}  // namespace

Kind kind() {
  return {
      {.name = "soak",
       .summary = "A mix of requests for a set time: errors, trends and restarts.",
       .subject = campaign::Subject::candidate,
       .keys = {{"duration", shape::duration(), "How long the load lasts.", "60"},
                concurrency_key(4),
                {"max_rate", shape::number(0.001, 1e5), "The most requests a second.", "50"},
                {"max_tokens", shape::integer(1, 1e7), "Of a free-text reply.", "128"},
                {"prompt_tokens", shape::integer(1, 2e6), "Filler words in a long prompt.", "256"},
                {"max_slowdown", shape::number(1, 1e6), "Late latency over early latency.", "3"},
                {"max_memory_growth", shape::number(1, 1e6), "Late memory over early memory.", "2"},
                prompt_file_key("Your own prompts, for the free-text part of the mix."),
                fields_key(),
                attachments_key()},
       .must_be_unbroken = true,
       .metrics = metrics,
       .inspect_file = inspect_prompts},
      workload,
      script};
}

}  // namespace qualify::steps::soak
