// The user's own questions, each with the answer to expect.
#include <fmt/core.h>

#include <algorithm>

#include "datasets/prompt_file.hpp"
#include "engine/chat.hpp"
#include "grading/expectations.hpp"
#include "grading/schema.hpp"
#include "prompts/generated_cases.hpp"
#include "qualify/base/text.hpp"
#include "qualify/protocol/json_text.hpp"
#include "qualify/steps/kind.hpp"
#include "qualify/steps/shard.hpp"
#include "qualify/steps/timings.hpp"

namespace qualify::steps::cases {
namespace {

constexpr std::size_t default_generated = 20;

OwnFields own_fields() {
  return {"expect"};
}

struct GradedCase : Case {
  const CaseGrader* grader = nullptr;
};

// The step's own max_tokens comes first.
void add_logged_settings(const Row& row, protocol::ChatRequest& request) {
  protocol::JsonParser parser;
  const Cell* settings = row.find(logged_settings);
  for (const protocol::JsonView member :
       parser.parse(settings == nullptr ? "{}" : settings->text)) {
    if (is_listed(member.key(), "max_tokens max_completion_tokens")) {
      request.max_tokens = member.count();
    } else {
      request.fields[std::string(member.key())] = json_text(member);
    }
  }
}

class CaseSet {
 public:
  CaseSet(const Value& settings, const campaign::Inputs& inputs)
      : settings_(settings), file_(PromptFile::open(settings, inputs, own_fields())) {
    const std::optional<std::int64_t> count = settings["count"].optional_integer();
    size_ = count.value_or(file_ ? file_->size() : default_generated);
    size_ = file_ ? std::min(size_, file_->size()) : size_;
  }

  std::size_t size() const { return size_; }
  std::int64_t typical_tokens() const { return file_ ? file_->typical_tokens() : 80; }

  GradedCase at(std::size_t index, const Session& session) const {
    if (file_) {
      GradedCase asked{{file_->id(index)}};
      protocol::ChatRequest logged;
      asked.request = file_->request(index, [&](const Row& row, const RowRequest& request) {
        Expectation expectation = expectation_of(settings_, row, request);
        asked.grader = expectation.grader;
        asked.expected = std::move(expectation.expected);
        add_logged_settings(row, logged);
      });
      asked.request.max_tokens = logged.max_tokens;
      asked.request.fields = std::move(logged.fields);
      return asked;
    }
    Random random = session.cases(fmt::format("cases/{}", index));
    return {generated_case(index, random), &case_grader("exact")};
  }

 private:
  Value settings_;
  std::optional<PromptFile> file_;
  std::size_t size_ = 0;
};

// A whole reply has no times but its end.
std::vector<std::string> figures_for(const Value& settings) {
  return settings["stream"].flag()
             ? figure_names()
             : std::vector<std::string>{"e2e_ms", "prompt_tokens", "output_tokens"};
}

class CaseScript {
 public:
  explicit CaseScript(Session& session)
      : session_(session),
        settings_(session.settings()),
        cases_(settings_, session.inputs()),
        repeats_(settings_["repeats"].integer()),
        shard_(shard_of(settings_)),
        always_passed_(shard_.share_of(cases_.size()), true) {}

  std::size_t attempts() const { return always_passed_.size() * repeats_; }

  Task<> attempt(std::size_t number) {
    const std::size_t index = shard_.case_at(number / repeats_);
    GradedCase asked = cases_.at(index, session_);
    Attempt attempt{repeats_ == 1 ? asked.id
                                  : fmt::format("{}#{}", asked.id, number % repeats_ + 1)};
    apply_settings(asked);
    const Answer answer = co_await chat(session_, attempt, asked.request);
    if (attempt.passed() && asked.grader != nullptr) {
      asked.grader->grade(
          attempt, {asked.request, answer.reply, asked.expected, settings_["tolerance"].number()});
    }
    if (attempt.passed()) {
      const std::uint64_t sample = index * repeats_ + number % repeats_;
      timings_.add(sample, figures_of(answer.reply));
      sizes_.add(sample, answer.reply);
    } else {
      always_passed_[number / repeats_] = false;
    }
    session_.record(attempt);
  }

  void report() const {
    timings_.report("", figures_for(settings_), session_.outcome());
    sizes_.report("", session_.outcome());
    Samples shares;
    for (const bool passed : always_passed_) {
      shares.emplace_hint(shares.end(), shard_.case_at(shares.size()),
                          stats::Share{passed ? 1.0 : 0.0});
    }
    const auto passes = static_cast<double>(std::ranges::count(always_passed_, true));
    const auto count = static_cast<double>(shares.size());
    session_.outcome().measures["pass_k"] = {
        count > 0 ? std::optional(passes / count) : std::nullopt,
        std::make_shared<const Samples>(std::move(shares))};
  }

 private:
  void apply_settings(Case& asked) const {
    asked.request.stream = settings_["stream"].flag();
    if (settings_["max_tokens"].present()) {
      asked.request.max_tokens = settings_["max_tokens"].integer();
    }
    if (settings_["constrain"].flag() && asked.request.format == protocol::Format::text) {
      const bool by_schema = settings_["grader"].text() == "json_schema";
      asked.request.format =
          by_schema ? protocol::Format::json_schema : protocol::Format::json_object;
      asked.request.schema = by_schema ? asked.expected : "";
    }
  }

  Session& session_;
  Value settings_;
  CaseSet cases_;
  std::size_t repeats_;
  Shard shard_;
  std::vector<bool> always_passed_;  // for each of its cases
  Timings timings_;
  TokenSizes sizes_;
};

// Profiles take turns by round, so that a change in the machine's speed hits both alike.
Task<> script(Session& session) {
  CaseScript cases(session);
  const std::size_t concurrency = session.settings()["concurrency"].integer();
  const std::size_t rounds = std::clamp<std::size_t>(cases.attempts() / (8 * concurrency), 1, 10);
  for (std::size_t round = 0; round < rounds && !session.cut_short(); ++round) {
    const std::size_t first = cases.attempts() * round / rounds;
    co_await session.pause();
    co_await session.for_each(cases.attempts() * (round + 1) / rounds - first, concurrency,
                              [&](std::size_t index) { return cases.attempt(first + index); });
  }
  cases.report();
}

Workload workload(const Value& settings, const campaign::Inputs& inputs) {
  const CaseSet cases(settings, inputs);
  const std::uint64_t share = shard_of(settings).share_of(cases.size());
  const std::uint64_t attempts = share * settings["repeats"].integer();
  const std::int64_t typical_output = settings["file"].present() ? 100 : 10;
  const std::int64_t output =
      std::min(typical_output, settings["max_tokens"].optional_integer().value_or(typical_output));
  return {.attempts = attempts,
          .cases = share,
          .requests = attempts,
          .prompt_tokens = attempts * cases.typical_tokens(),
          .output_tokens = attempts * output,
          .samples = attempts};
}

std::vector<campaign::MetricKind> metrics(const Value& settings) {
  std::vector<campaign::MetricKind> all = timing_metrics("", figures_for(settings));
  append(all, TokenSizes::metrics(""));
  all.push_back({.name = "pass_k", .range = campaign::Range::share});
  return all;
}

void check(const Value& settings, const campaign::Inputs&, const campaign::Complain& complain) {
  const std::string& grader = settings["grader"].text();
  if (!settings["file"].present() &&
      (grader != "exact" || settings["fields"].present() || settings["expect"].present())) {
    complain("file", "grader, fields and expect are for cases of your own", "add file");
  }
  if (settings["constrain"].flag() && !grader.starts_with("json")) {
    complain("constrain", "only JSON can be constrained", R"(choose grader = "json_schema")");
  }
  if (settings["tolerance"].number() > 0 && grader != "number") {
    complain("tolerance", "only numbers have a tolerance", R"(choose grader = "number")");
  }
  check_shard(settings, complain);
}

campaign::FileReport inspect_file(const Value& settings, const campaign::Inputs& inputs) {
  bool expects_anything = false;
  const auto check_row = [&](const Row& row, const RowRequest& request) {
    const auto [grader, expected] = expectation_of(settings, row, request);
    expects_anything = expects_anything || grader != nullptr;
    if (grader == &case_grader("json_schema") && is_schema_by_mistake(expected)) {
      throw RowError("expect has no keyword of JSON Schema, so any JSON would pass",
                     R"(give the schema itself with no wrapper, or choose grader = "json")");
    }
  };
  campaign::FileReport report = PromptFile::inspect(settings, inputs, own_fields(), check_row);
  if (report.problems.empty() && !expects_anything) {
    report.problems.push_back(
        {1, "no row expects anything", R"(with no answers, use kind = "traffic")"});
  }
  return report;
}

}  // namespace

Kind kind() {
  std::vector<campaign::Key> keys = {
      prompt_file_key("JSON Lines or CSV: rows of `prompt` or `messages`, and `expect`. By "
                      "default, a generated set."),
      fields_key(own_fields()),
      {"grader", shape::choice(case_grader_names()), "How a reply is held to `expect`.",
       R"("exact")"},
      {"expect", shape::label(), "For the rows that have none, such as one schema for all."},
      {"tolerance", shape::number(0, 1e15), "How far off a number may be.", "0"},
      {"constrain", shape::boolean(), "Asks for JSON, or the schema, in `response_format`.",
       "false"},
      {"count", shape::integer(1, 1e6), "Only the first rows. With no file, 20 cases by default."},
      {"repeats", shape::integer(1, 1000), "Attempts at each case. `pass_k` needs all to pass.",
       "1"},
      {"max_tokens", shape::integer(1, 1e7), "By default, the profile's `token_budget`."},
      {"stream", shape::boolean(), "Streams each reply, which gives token timings too.", "false"},
      concurrency_key(),
      shard_key(),
      attachments_key()};
  return {{.name = "cases",
           .summary = "Your own questions, with a grader for their answers.",
           .keys = std::move(keys),
           .is_users_test = true,
           .metrics = metrics,
           .check = check,
           .inspect_file = inspect_file},
          workload,
          script};
}

}  // namespace qualify::steps::cases
