// The model still finds facts in prompts as long as the server claims to take. A length is the
// prompt and its output reserve together, as a server's own limit is.
#include "grading/graders.hpp"
#include "prompts/haystack.hpp"
#include "prompts/marker.hpp"
#include "prompts/prompt_size.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/steps/kind.hpp"

namespace qualify::steps::context {
namespace {

constexpr std::int64_t shortest_length = 256;
constexpr std::int64_t longest_length = 1 << 24;
constexpr std::int64_t assumed_limit = 8192;
// A prompt may fall this far short of its share. The output reserve gets the rest.
constexpr std::int64_t sizing_slack = 48;
constexpr const char* established_metric = "established_tokens";

struct Length {
  std::string name;  // the same on every profile
  std::int64_t tokens;
};

// The shortest first.
std::vector<Length> lengths_of(const Value& settings, std::int64_t limit) {
  if (!settings["lengths"].present()) {
    limit = std::min(limit, longest_length);
    return {{"quarter", std::min(limit, std::max(limit / 4, 1024L))}, {"full", limit}};
  }
  const std::vector<std::int64_t> listed = settings["lengths"].integers();
  std::vector<Length> lengths;
  for (const std::int64_t tokens : std::set(listed.begin(), listed.end())) {
    lengths.push_back({std::to_string(tokens), tokens});
  }
  return lengths;
}

struct Case {
  std::string task;
  std::int64_t position;
  std::int64_t repeat;
};

std::vector<Case> cases_of(const Value& settings) {
  const std::vector<std::string> named = settings["tasks"].texts();
  const std::vector<std::int64_t> positions = settings["positions"].integers();
  std::vector<Case> cases;
  for (const std::string& task : haystack_tasks()) {
    if (!named.empty() && !has(named, task)) {
      continue;
    }
    for (const std::int64_t position : std::set(positions.begin(), positions.end())) {
      for (std::int64_t repeat = 1; repeat <= settings["repeats"].integer(); ++repeat) {
        cases.push_back({task, position, repeat});
      }
    }
  }
  return cases;
}

class ContextScript {
 public:
  explicit ContextScript(Session& session)
      : session_(session),
        settings_(session.settings()),
        limit_(session.context().server.context_tokens),
        sizer_(session) {}

  // A model that thinks needs a far larger reserve, which would only shorten another's prompts.
  Task<> learn_whether_it_thinks() {
    Attempt attempt{"thinking"};
    Random random = session_.cases(attempt.id);
    protocol::ChatRequest request = Haystack(random, "lookup", 0).request("A", 0);
    request.max_tokens = 16;
    const Answer answer = co_await chat(session_, attempt, request, text_ignored());
    thinks_ = has_thought(answer.reply);
    attempt.counted = !attempt.passed();
    attempt.facts["thinks"] = thinks_;
    session_.record(attempt);
  }

  // The context that every attempt at this length showed: 0 if any failed.
  Task<std::int64_t> try_length(const Length& length) {
    const std::vector<Case> cases = cases_of(settings_);
    std::int64_t shown = length.tokens;
    co_await session_.for_each(cases.size(), settings_["concurrency"].integer(),
                               [&](std::size_t index) { return run(length, cases[index], shown); });
    co_return session_.cut_short() ? 0 : shown;
  }

 private:
  std::int64_t reserve_at(std::int64_t length) const {
    constexpr std::int64_t answer_tokens = 64;
    const std::int64_t usual = thinks_ ? session_.profile().token_budget : answer_tokens;
    return std::min(settings_["output_reserve"].optional_integer().value_or(usual), length / 2);
  }

  Task<> run(const Length& length, const Case& one, std::int64_t& shown) {
    const std::string sample = fmt::format("{}/{}/{}", length.name, one.task, one.position);
    Attempt attempt{fmt::format("{}#{}", sample, one.repeat)};
    attempt.facts = {{"length", length.tokens}, {"task", one.task}, {"position", one.position}};
    Random random = session_.cases(sample);
    Haystack haystack(random, one.task, one.position);
    if (settings_["image"].flag()) {
      haystack.add_picture(random);
    }
    std::int64_t admitted = 0;
    // Some servers admit any max_tokens, so an answer would not show the whole length.
    if (limit_ && length.tokens > *limit_) {
      attempt.fail("context_too_small",
                   fmt::format("the server's limit is {} tokens, not {}", *limit_, length.tokens),
                   Layer::protocol);
    } else {
      admitted = co_await ask(attempt, haystack, length.tokens, one.repeat % 2 == 0);
    }
    shown = std::min(shown, attempt.passed() ? admitted : 0);
    session_.record(attempt);
  }

  // Gives the prompt tokens that the server reported, plus the output reserve that it admitted.
  Task<std::int64_t> ask(Attempt& attempt, const Haystack& haystack, std::int64_t length,
                         bool stream) {
    // The title comes first and is new, so that no cache spares the server the long prefill.
    Random random = session_.fresh(attempt.id);
    const std::string title = make_marker(random, session_.nonce());
    const PromptOfWords prompt = [&](std::size_t words) { return haystack.request(title, words); };
    const std::int64_t share = length - reserve_at(length);
    const std::optional<PromptSize> size =
        co_await sizer_.fit(attempt, prompt, share, sizing_slack);
    if (size) {
      expect_uncut(attempt, share, size->tokens, sizing_slack);
    }
    if (!attempt.passed()) {
      co_return 0;
    }

    protocol::ChatRequest request = prompt(size->words);
    request.stream = stream;
    request.max_tokens = length - size->tokens;
    const ChatOptions options{.budget_key = "output_reserve"};
    const Answer answer = co_await chat(session_, attempt, request, options);
    if (!answer.reply.usage) {
      co_return 0;
    }
    const std::int64_t counted = answer.reply.usage->prompt_tokens;
    attempt.facts["prompt_tokens"] = counted;
    attempt.facts["output_reserve"] = *request.max_tokens;
    // Templates that hold the date may change by a token or two between requests.
    expect_uncut(attempt, size->tokens, counted, 2);
    expect_word(attempt, answer.reply.content, haystack.answer());
    co_return counted + *request.max_tokens;
  }

  Session& session_;
  Value settings_;
  std::optional<std::int64_t> limit_;
  PromptSizer sizer_;
  bool thinks_ = false;
};

Task<> script(Session& session) {
  const Value& settings = session.settings();
  Outcome& outcome = session.outcome();
  const std::optional<std::int64_t> limit = session.context().server.context_tokens;
  if (!limit && !settings["lengths"].present()) {
    outcome.notes.push_back(fmt::format(
        "the server states no context limit, so {} tokens were tried; set lengths", assumed_limit));
  }
  ContextScript lengths(session);
  if (!settings["output_reserve"].present()) {
    co_await lengths.learn_whether_it_thinks();
  }
  std::int64_t established = 0;
  bool unbroken = true;
  for (const Length& length : lengths_of(settings, limit.value_or(assumed_limit))) {
    const std::int64_t shown = co_await lengths.try_length(length);
    unbroken = unbroken && shown > 0;
    established = unbroken ? shown : established;
  }
  outcome.measures[established_metric].value = established;
  if (established > 0) {
    outcome.established.push_back({established, settings["image"].flag()});
  }
}

Workload workload(const Value& settings, const campaign::Inputs&) {
  constexpr std::int64_t typical_limit = 32'768;
  const std::uint64_t each = cases_of(settings).size();
  Workload load{.attempts = 1, .requests = 1};
  for (const Length& length : lengths_of(settings, typical_limit)) {
    load.attempts += each;
    load.cases += each / settings["repeats"].integer();
    load.requests += each * (PromptSizer::most_requests + 1);
    load.prompt_tokens += each * length.tokens;
    load.output_tokens += each * 10;
  }
  return load;
}

}  // namespace

Kind kind() {
  return {
      {.name = "context",
       .summary = "Questions on long prompts: tasks × lengths × positions × repeats.",
       .keys = {{"lengths", shape::one_or_list(shape::integer(shortest_length, longest_length), 32),
                 "Tokens of prompt and output reserve together. By default, the server's limit "
                 "and a quarter of it."},
                {"tasks", shape::one_or_list(shape::choice(haystack_tasks())), "By default, all."},
                {"positions", shape::one_or_list(shape::integer(0, 100), 101),
                 "Where the deciding fact lies, in percent of the prompt.", "[0, 50, 100]"},
                {"repeats", shape::integer(1, 100), "Of each case, whole and streamed in turn.",
                 "2"},
                {"output_reserve", shape::integer(8, 1e7),
                 "Tokens left for the answer, at most half of a length. By default 64, or "
                 "`token_budget` for a model that thinks."},
                {"image", shape::boolean(),
                 "Puts an image inside each prompt, and asks about both.", "false"},
                concurrency_key()},
       .metrics =
           [](const Value&) { return std::vector<campaign::MetricKind>{{established_metric}}; },
       .may_establish =
           [](const Value& settings) {
             return campaign::Claim{longest_length, settings["image"].flag()};
           }},
      workload,
      script};
}

}  // namespace qualify::steps::context
