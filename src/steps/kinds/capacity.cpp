// Latency and throughput, at each level of load.
#include <algorithm>

#include "datasets/prompt_file.hpp"
#include "load/capacity_settings.hpp"
#include "load/load_checks.hpp"
#include "logs/log_sample.hpp"
#include "qualify/steps/kind.hpp"
#include "qualify/steps/rounds.hpp"

namespace qualify::steps::capacity {
namespace {

Workload workload_of_a_replay(const Value& settings, const LogSample& log) {
  Workload load{.samples = log.rows.size()};
  for (const LoadLevel& level : levels_of(settings)) {
    for (const SampledRequest& row : log.rows) {
      ++load.cases;
      load.output_tokens += row.body.empty() ? row.output_tokens : token_limit(settings);
    }
    load.seconds += log.rows.empty() ? 0 : log.rows.back().at_seconds / *level.speedup;
  }
  load.attempts = load.requests = load.cases + settings["warm_up"].integer();
  load.prompt_tokens = load.cases * log.typical_tokens();
  return load;
}

std::optional<campaign::Condensed> condense(const fs::path& log, const Value& settings,
                                            std::uint64_t) {
  if (!replays(settings)) {
    return std::nullopt;
  }
  return condensed([&] { return sample_by_time(log, log_paths(settings), requests_of(settings)); });
}

Workload workload(const Value& settings, const campaign::Inputs& inputs) {
  constexpr std::uint64_t usual_requests_of_a_search = 3000;
  const std::uint64_t requests = requests_of(settings);
  Workload load{.attempts = static_cast<std::uint64_t>(settings["warm_up"].integer()),
                .samples = requests};
  for (const LoadLevel& level : levels_of(settings)) {
    load.attempts += requests;
    load.cases += requests;
    load.seconds += level.rate ? static_cast<double>(requests) / *level.rate : 0;
  }
  if (searches(settings)) {
    load.cases = load.attempts = usual_requests_of_a_search;
  }
  if (replays(settings)) {
    return workload_of_a_replay(settings, stored_sample(settings, inputs));
  }
  const std::int64_t output = settings["words"].optional_integer().value_or(token_limit(settings));
  load.requests = load.attempts;
  const std::optional<PromptFile> file = PromptFile::open(settings, inputs);
  load.prompt_tokens =
      load.requests * (file ? file->typical_tokens() : settings["prompt_tokens"].integer() + 50);
  load.output_tokens = load.requests * (output == 0 ? 1000 : output);
  for (const std::uint64_t more : {checks_prefix_cache(settings) ? prefix_cache_requests : 0,
                                   checks_batching(settings) ? batching_requests : 0}) {
    load.attempts += more > 0 ? 1 : 0;
    load.requests += more;
  }
  return load;
}

std::vector<campaign::MetricKind> metrics(const Value& settings) {
  if (searches(settings)) {
    return {{.name = max_rate_metric, .meaning = "the highest rate that keeps the limits"},
            {failing_rate_metric}};
  }
  std::vector<campaign::MetricKind> all;
  for (const LoadLevel& level : levels_of(settings)) {
    append(all, LoadCell::metrics(level.prefix, !goodput_limits(settings).empty()));
  }
  return all;
}

void check_keys_agree(const Value& settings, const campaign::Complain& complain) {
  if (settings["words"].present() && settings["max_tokens"].present()) {
    complain("words", "words and max_tokens are two rules for the output", "keep one");
  }
  if (settings["words"].present() && settings["file"].present()) {
    complain("words", "the prompts of a file do not ask for a number of words", "use max_tokens");
  }
  if (searches(settings) && goodput_limits(settings).empty()) {
    complain("search", "there is no limit to keep", "add one, such as goodput = { ttft_ms = 500 }");
  }
  for (const char* key : {"requests", "rate", "concurrency"}) {
    if (searches(settings) && settings[key].present()) {
      complain(key, "a search chooses its own load", "remove it");
    }
  }
  if (replays(settings) && !settings["file"].present()) {
    complain("replay", "there is no log to replay", "add file");
  }
  for (const char* key : {"rate", "concurrency", "search", "words", "max_tokens"}) {
    if (replays(settings) && settings[key].present()) {
      complain(key, "a replay takes that from its log", "remove it");
    }
  }
}

void check_levels(const Value& settings, const campaign::Complain& complain) {
  const std::vector<LoadLevel> levels = levels_of(settings);
  for (const LoadLevel& level : levels) {
    const char* key = level.speedup ? "replay" : (level.rate ? "rate" : "concurrency");
    if (std::ranges::count(levels, level.prefix, &LoadLevel::prefix) > 1) {
      complain(key, "a level of load is listed twice", "keep one");
      return;
    }
    if (!level.is_open() && level.concurrency > requests_of(settings)) {
      complain(key, "there are too few requests to reach this concurrency", "raise requests");
    }
  }
}

void check(const Value& settings, const campaign::Inputs&, const campaign::Complain& complain) {
  check_keys_agree(settings, complain);
  check_levels(settings, complain);
}

}  // namespace

Kind kind() {
  const campaign::Shape positive = shape::number(0.001, 1e9);
  const campaign::Shape limits =
      shape::table({{"ttft_ms", positive, "The longest wait for the first content."},
                    {"e2e_ms", positive, "The longest request."},
                    {"stall_ms", positive, "The longest gap in the output."},
                    {"decode_tok_s", positive, "The slowest decoding."}});
  return {
      {.name = "capacity",
       .summary = "Latency and throughput, in a closed or an open loop.",
       .keys = {{"requests", shape::integer(1, 1e6),
                 "Timed requests at each level of load: 100, or under a `budget` as many as its "
                 "gates need."},
                {"concurrency", shape::one_or_list(shape::integer(1, 10'000), 32),
                 "Closed loop: requests in progress at one time. 1, unless there is a `rate`."},
                {"rate", shape::one_or_list(shape::number(0.001, 1e5), 32),
                 "Open loop: requests a second, arriving at random."},
                {"max_tokens", shape::integer(0, 1e7),
                 "Free text of up to this many tokens: 128, unless there is `words`. 0 sends "
                 "no limit."},
                {"words", shape::integer(1, 100'000),
                 "Strict output: the request's marker and exactly this many words."},
                {"prompt_tokens", shape::integer(1, 2e6), "Filler words in each prompt.", "64"},
                {"shared_prefix_tokens", shape::integer(0, 2e6),
                 "Filler words that every prompt begins with.", "0"},
                {"warm_up", shape::integer(0, 1000), "Requests that are recorded but not timed.",
                 "2"},
                {"ignore_eos", shape::boolean(),
                 "Asks the server to generate all of `max_tokens`, where it can.", "false"},
                {"diagnose", shape::boolean(),
                 "Also checks that a shared prefix is cached, and, in a sweep or with `max_tokens "
                 "= 0`, that requests with no limit run side by side.",
                 "true"},
                {"goodput", limits,
                 "Limits on `ttft_ms`, `e2e_ms`, `stall_ms` or `decode_tok_s` that a good "
                 "request keeps."},
                {"search", shape::boolean(),
                 "Searches for the highest rate at which nine requests in ten keep `goodput`."},
                {"replay", shape::one_or_list(shape::number(0.001, 1e5), 32),
                 "Sends the earliest `requests` of the log or trace in `file` at their own times, "
                 "so many times as fast."},
                {"file", shape::log(),
                 "Your own prompts, used in turn, each after a marker that defeats the cache."},
                fields_key({"request", "time"}),
                attachments_key()},
       .metrics = metrics,
       .check = check,
       .inspect_file = inspect_prompts,
       .condense_file = condense,
       .goes_by_rounds = goes_by_rounds},
      workload,
      script};
}

}  // namespace qualify::steps::capacity
