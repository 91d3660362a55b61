// The user's own logged requests, with no labels: the candidate may depart from the incumbent no
// more than the incumbent does from itself.
#include <re2/re2.h>

#include "grading/departing_groups.hpp"
#include "logs/log_sample.hpp"
#include "oracle/footing.hpp"
#include "oracle/side_by_side.hpp"
#include "oracle/sighting.hpp"
#include "oracle/turns.hpp"
#include "qualify/base/text.hpp"
#include "qualify/protocol/json_text.hpp"
#include "qualify/steps/kind.hpp"

namespace qualify::steps::traffic {
namespace {

constexpr std::size_t most_in_a_batch = 32;
// With fewer, and more to be had, the step has shown too little.
constexpr std::size_t fewest_requests = 20;
constexpr std::size_t most_examples = 3;
// Of a request that the candidate alone gets plainly wrong.
constexpr int repeats_of_a_suspect = 7;
constexpr std::size_t most_suspects = 6;  // for each mark
// At 0, a model that passes by a hair passes every time, and its quantisation fails every time.
constexpr double temperature_for_a_suspect = 0.7;
constexpr std::string_view plain_faults = "errors arguments json empty loops";
constexpr std::size_t most_kept_pieces = 400;

struct Heard {
  ReplyTraits traits;
  Pieces pieces;
  Attempt attempt;
};

struct Reference {
  const SampledRequest* row = nullptr;
  bool adds_logprobs = false;
  std::vector<Heard> answers;
};

struct IncumbentsRecord {
  std::shared_ptr<const LogSample> sample;
  std::vector<Reference> references;  // those that it answered
  std::size_t refused = 0;
};

// Those that the log could have given, had there been time.
std::size_t requests_needed(const Session& session, const LogSample& sample) {
  return std::min<std::size_t>(
      {fewest_requests, sample.all_requests(),
       static_cast<std::size_t>(session.settings()["requests"].integer())});
}

Task<Heard> hear(Session& session, const Reference& reference, std::string variation,
                 double least_temperature = 0) {
  using enum protocol::FaultCode;
  protocol::ChatRequest request = logged_request(reference.row->body);
  protocol::JsonParser parser;
  const JsonView body = parser.parse(reference.row->body);
  if (reference.adds_logprobs) {
    request.fields = {{"logprobs", "true"}, {"top_logprobs", "5"}};
  }
  if (request.temperature.value_or(1) < least_temperature) {
    request.fields["temperature"] = fmt::to_string(least_temperature);
  }
  ChatOptions options{.unlimited = true};
  if (request.stream && !body["stream_options"]["include_usage"].is_true()) {
    options.tolerated = {usage_missing};
  }
  // Only the first choice is read.
  if (body["n"].number() > 1) {
    options.tolerated = {usage_missing, usage_implausible, malformed_reply, data_after_end};
  }
  Heard heard{.attempt = {fmt::format("{}#{}", reference.row->id, variation)}};
  Answer answer = co_await chat(session, heard.attempt, request, options);
  std::erase_if(answer.reply.faults,
                [&](const protocol::Fault& fault) { return has(options.tolerated, fault.code); });
  heard.traits = traits_of_reply(request, answer.reply, answer.exchange.status);
  if (const std::int64_t choices = body["n"].count().value_or(1);
      choices > 1 && !heard.traits.is_lost &&
      !RE2::PartialMatch(answer.exchange.body, fmt::format(R"("index":\s*{}\b)", choices - 1))) {
    heard.traits.marks.emplace("errors", "have too few choices");
  }
  heard.pieces = pieces_of(answer.reply);
  heard.pieces.resize(std::min(heard.pieces.size(), most_kept_pieces));
  heard.attempt.facts = {{"e2e_ms", heard.traits.milliseconds},
                         {"shape", shape_words(reference.row->shape)}};
  // One fault says little: real traffic has them on any server. A hang must still end the step.
  const std::optional<Failure>& failure = heard.attempt.failure;
  heard.attempt.counted = !failure || failure->timed_out() || failure->layer == Layer::environment;
  co_return heard;
}

// Batches grow from one request for each client, so that the first shows how long they take.
class Batches {
 public:
  // `share` is of the step's time.
  Batches(Session& session, std::size_t count, double share)
      : session_(session),
        count_(count),
        share_(share),
        clients_(session.settings()["concurrency"].integer()) {}

  // False once all are done, or there is no time for another.
  Task<bool> advance() {
    const BudgetAction action;
    const TimeLeft clock = (co_await session_.perform(action)).result;
    const double left_us = static_cast<double>(clock.left_us.value_or(0));
    first_ += size_;
    size_ = std::min({count_ - first_, std::max(clients_, std::min(first_, most_in_a_batch))});
    if (first_ == 0) {
      began_us_ = clock.now_us;
      reserve_us_ = (1 - share_) * left_us;
    } else if (clock.left_us && !session_.is_recorded()) {
      constexpr double room_for_slow_ones = 1.5;
      const double each_us = room_for_slow_ones *
                             static_cast<double>(clock.now_us - began_us_ + 1) /
                             static_cast<double>(first_);
      const double affordable = std::max((left_us - reserve_us_) / each_us, 0.0);
      size_ = affordable < static_cast<double>(std::min(size_, clients_))
                  ? 0
                  : static_cast<std::size_t>(std::min(affordable, static_cast<double>(size_)));
    }
    co_return size_ > 0 && !session_.cut_short();
  }

  Task<> for_each(std::function<Task<>(std::size_t)> ask) {
    const std::function<Task<>(std::size_t)> one = [&](std::size_t at) { return ask(first_ + at); };
    co_await session_.for_each(size_, clients_, one);
  }

 private:
  Session& session_;
  std::size_t count_;
  double share_;
  std::size_t clients_;
  std::size_t first_ = 0;
  std::size_t size_ = 0;
  std::int64_t began_us_ = 0;
  double reserve_us_ = 0;
};

class Incumbent {
 public:
  explicit Incumbent(Session& session)
      : session_(session), record_(session.outcome().kept.emplace<IncumbentsRecord>()) {}

  // A whole batch is asked before its repeats, so that a first asking has the same requests beside
  // it as the candidate's will.
  Task<> run() {
    constexpr double share_beside_a_candidate = 0.6;
    has_logprobs_ = (co_await find_footing(session_)).can(ability::logprobs);
    record_.sample =
        std::make_shared<LogSample>(stored_sample(session_.settings(), session_.inputs()));
    std::vector<Reference> all =
        mapped(record_.sample->rows, [](const SampledRequest& row) { return Reference{&row}; });
    Batches batches(session_, all.size(),
                    has_later_follower(session_) ? 1 : share_beside_a_candidate);
    const std::function<Task<>(std::size_t)> first = [&](std::size_t at) {
      return ask_first(all[at]);
    };
    const std::function<Task<>(std::size_t)> again = [&](std::size_t at) {
      return ask_again(all[at]);
    };
    while (co_await batches.advance()) {
      co_await batches.for_each(first);
      co_await batches.for_each(again);
    }
    for (Reference& reference : all) {
      if (std::ranges::any_of(reference.answers,
                              [](const Heard& one) { return !one.traits.is_lost; })) {
        record_.references.push_back(std::move(reference));
      } else {
        record_.refused += reference.answers.empty() ? 0 : 1;
      }
    }
    const std::size_t count = record_.references.size();
    if (session_.context().plan->run.is_recording && !session_.cut_short() &&
        (record_.refused > count ||
         count + record_.refused < requests_needed(session_, *record_.sample))) {
      session_.outcome().cut_short =
          fmt::format("it answered only {} of the log in the time, and refused {}",
                      plural(count, "request"), record_.refused);
    }
  }

 private:
  void keep(Reference& reference, Heard heard) {
    session_.record(heard.attempt);
    if (!was_not_recorded(heard.attempt)) {
      reference.answers.push_back(std::move(heard));
    }
  }

  // llama-server, for one, gives no logprobs with tools in a stream.
  Task<> ask_first(Reference& reference) {
    protocol::JsonParser parser;
    const RequestShape shape = reference.row->shape;
    reference.adds_logprobs = has_logprobs_ &&
                              !parser.parse(reference.row->body)["logprobs"].is_true() &&
                              (!without_logprobs_.contains(shape) || session_.is_recorded());
    Heard heard = co_await hear(session_, reference, "1");
    if (heard.traits.is_lost && !heard.attempt.counted && reference.adds_logprobs) {
      reference.adds_logprobs = false;
      Heard plain = co_await hear(session_, reference, "1");
      append(plain.attempt.observations, heard.attempt.observations);
      if (!was_not_recorded(plain.attempt)) {
        heard = std::move(plain);
      }
      if (!heard.traits.is_lost) {
        without_logprobs_.insert(shape);
      }
    }
    keep(reference, std::move(heard));
  }

  Task<> ask_again(Reference& reference) {
    if (!reference.answers.empty()) {
      Heard heard = co_await hear(session_, reference, "2");
      keep(reference, std::move(heard));
    }
  }

  Session& session_;
  IncumbentsRecord& record_;
  bool has_logprobs_ = false;
  std::set<RequestShape> without_logprobs_;
};

class Follower {
 public:
  Follower(Session& session, const IncumbentsRecord& record)
      : session_(session),
        record_(record),
        comparable_{is_same_model(session), session.context().shares_a_kind_of_machine} {
    for (const Reference& reference : record.references) {
      for (const Heard& answer : reference.answers) {
        incumbents_marks_.insert(answer.traits.marks.begin(), answer.traits.marks.end());
      }
    }
  }

  Task<> run() {
    Batches batches(session_, record_.references.size(), 1);
    const std::function<Task<>(std::size_t)> one = [&](std::size_t at) { return ask(at); };
    std::vector<TrafficDifference> found;
    for (std::size_t looks = 0; !any_blocks(found) && co_await batches.advance(); ++looks) {
      const std::size_t before = marked_.size();
      co_await batches.for_each(one);
      co_await follow_up_suspects(before);
      found = with_the_confirmed(looks < most_early_looks ? risk_of_an_early_look : 0);
    }
    report(any_blocks(found) ? found : with_the_confirmed(traffic_risk));
    say_what_was_seen(any_blocks(found));
  }

 private:
  Markings markings_of(std::size_t index, const ReplyTraits& ours) const {
    std::vector<const ReplyTraits*> answers =
        mapped(record_.references[index].answers, [](const Heard& one) { return &one.traits; });
    answers.push_back(&ours);
    return mark_answers(answers, comparable_);
  }

  bool is_slow(std::size_t index, const Heard& ours) const {
    return std::ranges::any_of(markings_of(index, ours.traits), [](const auto& one) {
      return one.first.first == "latency" && one.second.marked.back();
    });
  }

  Task<> ask(std::size_t index) {
    const Reference& reference = record_.references[index];
    heard_.resize(std::max(heard_.size(), index + 1));
    marked_.resize(heard_.size());
    Heard heard = co_await hear(session_, reference, "1");
    // The incumbent may have had the prompt in its cache without saying so.
    if (!reference.answers.front().traits.cached_tokens && is_slow(index, heard)) {
      Heard warm = co_await hear(session_, reference, "warm");
      append(heard.attempt.observations, warm.attempt.observations);
      if (!warm.traits.is_lost && !is_slow(index, warm)) {
        heard.traits.milliseconds = 0;
      }
    }
    marked_[index] = {reference.row->shape, markings_of(index, heard.traits)};
    session_.record(heard.attempt);
    heard.traits.first_tokens = {};
    heard_[index] = std::move(heard);
  }

  static bool is_ours_alone(const Marking& marking) {
    return marking.marked.back() && std::ranges::count(marking.marked, true) == 1;
  }

  // A fault that the incumbent never has needs no statistics, if one request always shows it.
  std::optional<Markings::key_type> suspect_mark(const Markings& markings,
                                                 const Heard& ours) const {
    if (ours.attempt.failure && ours.attempt.counted) {
      return std::nullopt;  // a hang, which blocks by itself
    }
    for (const auto& [mark, marking] : markings) {
      if (is_ours_alone(marking) &&
          (mark.first == "prompt_tokens" ||
           (is_listed(mark.first, plain_faults) && !incumbents_marks_.contains(mark)))) {
        return mark;
      }
    }
    return std::nullopt;
  }

  Task<> follow_up_suspects(std::size_t first) {
    for (std::size_t index = first; index < marked_.size(); ++index) {
      const auto mark = suspect_mark(marked_[index].markings, heard_[index]);
      bool repeats = mark && !confirmed_.contains(*mark) && ++suspects_[*mark] <= most_suspects;
      const bool is_the_models =
          repeats && mark->first != "prompt_tokens" && !heard_[index].traits.is_lost;
      const double temperature = is_the_models ? temperature_for_a_suspect : 0;
      for (int round = 1; round <= repeats_of_a_suspect && repeats; ++round) {
        const std::string variation = fmt::format("again-{}", round);
        Heard heard = co_await hear(session_, record_.references[index], variation, temperature);
        repeats = suspect_mark(markings_of(index, heard.traits), heard) == mark;
        heard.attempt.counted = heard.attempt.counted && !heard.attempt.passed();
        session_.record(heard.attempt);
      }
      if (repeats) {
        confirmed_.insert(*mark);
      }
    }
  }

  std::vector<TrafficDifference> with_the_confirmed(double risk) const {
    std::vector<TrafficDifference> all = find_differences(marked_, risk);
    for (const auto& mark : confirmed_) {
      TrafficDifference difference{mark.first};
      for (std::size_t index = 0; index < marked_.size(); ++index) {
        if (suspect_mark(marked_[index].markings, heard_[index]) == mark) {
          difference.examples.push_back(index);
        }
      }
      difference.words = fmt::format(
          "on {}, {} of the candidate's replies {}, and none of the incumbent's; asked {} more "
          "times, one did so each time",
          group_words(marked_, difference.examples), difference.examples.size(), mark.second,
          repeats_of_a_suspect);
      if (!has(all, mark.first, &TrafficDifference::property)) {
        all.insert(all.begin(), std::move(difference));
      }
    }
    return all;
  }

  // A difference that is meant must not keep the others from being found.
  bool any_blocks(const std::vector<TrafficDifference>& found) const {
    const std::vector<std::string>& accepted = session_.context().plan->as_run.accepted;
    const std::string& step = session_.context().step->id;
    return !has(accepted, step) && std::ranges::any_of(found, [&](const TrafficDifference& one) {
      return !has(accepted, fmt::format("{}.{}", step, one.property));
    });
  }

  void report(std::vector<TrafficDifference> found) {
    for (TrafficDifference& difference : found) {
      const auto row_of = [&](std::size_t index) { return record_.references[index].row; };
      std::ranges::stable_sort(difference.examples, {},
                               [&](std::size_t index) { return row_of(index)->body.size(); });
      difference.examples.resize(std::min(difference.examples.size(), most_examples));
      const std::string words = fmt::format("{}; the smallest is {}", difference.words,
                                            row_of(difference.examples.front())->id);
      session_.outcome().paired.misses[difference.property] = words;
      if (const auto& failure = heard_[difference.examples.front()].attempt.failure;
          difference.property == "errors" && failure && is_breakdown(*failure) &&
          !any_blocks({difference})) {
        session_.outcome().paired.misses["breakdowns"] = "cannot be accepted: " + words;
      }
      for (const std::size_t index : difference.examples) {
        const Heard& ours = heard_[index];
        const bool is_smallest = index == difference.examples.front();
        Attempt attempt{.id = fmt::format("{}#{}", difference.property, row_of(index)->id),
                        .observations = ours.attempt.observations};
        attempt.fail(difference.property,
                     fmt::format("{}{}{}", is_smallest ? words : "likewise",
                                 ours.attempt.failure ? ": " : "",
                                 ours.attempt.failure.value_or(Failure()).message),
                     Layer::difference);
        attempt.facts[smallest_example] = is_smallest;
        set_side_by_side(attempt, record_.references[index].answers.front().pieces, ours.pieces);
        session_.record(attempt);
      }
    }
  }

  std::string shapes_seen() const {
    constexpr std::size_t most_named = 4;
    const LogSample& sample = *record_.sample;
    std::map<RequestShape, std::size_t> asked;
    for (const MarkedRequest& request : marked_) {
      ++asked[request.shape];
    }
    std::vector<RequestShape> shapes = keys_in(sample.shapes);
    std::ranges::stable_sort(shapes, std::greater(),
                             [&](auto one) { return sample.shapes.at(one); });
    std::array<std::vector<std::string>, 2> words;  // of those not seen, and seen
    std::uint64_t covered = 0;
    for (const RequestShape shape : shapes) {
      const std::size_t count = value_in(asked, shape);
      covered += count > 0 ? sample.shapes.at(shape) : 0;
      if (std::vector<std::string>& some = words.at(count > 0 ? 1 : 0); some.size() < most_named) {
        some.push_back(
            fmt::format("{} ({} of {})", shape_words(shape), count, sample.shapes.at(shape)));
      }
    }
    return fmt::format("{} of its {}, which make up {:.4g}% of it. The commonest: {}{}{}",
                       asked.size(), plural(shapes.size(), "shape"), percent_of_log(covered),
                       joined(words[1], "; "),
                       words[0].empty() ? "" : ". Not seen: ", joined(words[0], "; "));
  }

  double percent_of_log(std::uint64_t count) const {
    return 100 * static_cast<double>(count) / static_cast<double>(record_.sample->all_requests());
  }

  void say_what_was_seen(bool ended_early) {
    const LogSample& sample = *record_.sample;
    Outcome& outcome = session_.outcome();
    const std::size_t count = marked_.size();
    outcome.paired.measures["requests"].value = count;
    outcome.paired.measures["share"].value = percent_of_log(count) / 100;
    outcome.notes.push_back(
        fmt::format("{} of the {} in the log ({}) were compared, or {:.3g}%, in {}", count,
                    plural(sample.all_requests(), "request"), sample.format, percent_of_log(count),
                    shapes_seen()));
    if (!sample.skipped.empty()) {
      outcome.notes.push_back("rows of the log that are no requests: " + sample.skipped_words());
    }
    if (record_.refused > 0) {
      outcome.notes.push_back(fmt::format("the incumbent gave no answer to {}, which are left out",
                                          plural(record_.refused, "request")));
    }
    if (!ended_early && !session_.cut_short()) {
      note_lone_faults();
      outcome.paired.impossible = why_too_little();
    }
    if (count < fewest_requests && outcome.paired.impossible.empty() && !ended_early) {
      outcome.notes.emplace_back("so few requests can show only a plain fault that always repeats");
    }
  }

  void note_lone_faults() {
    std::array<std::size_t, 2> counts{};  // of the incumbent's first answers, and the candidate's
    for (const MarkedRequest& request : marked_) {
      std::array<bool, 2> failed{};
      for (const auto& [mark, marking] : request.markings) {
        const bool is_plain = is_listed(mark.first, plain_faults);
        failed = {failed[0] || (is_plain && marking.marked.front()),
                  failed[1] || (is_plain && marking.marked.back())};
      }
      counts.at(failed[1] ? 1 : 0) += failed[0] != failed[1] ? 1 : 0;
    }
    if (counts[1] > 0) {
      session_.outcome().notes.push_back(fmt::format(
          "it alone gave an error or a malformed reply to {}, and the incumbent alone to {}",
          plural(counts[1], "request"), counts[0]));
    }
  }

  std::string why_too_little() const {
    const LogSample& sample = *record_.sample;
    const std::size_t count = marked_.size();
    if (record_.refused > record_.references.size()) {
      return "the incumbent gives no answer to most of the log; `qualify show BUNDLE` says why";
    }
    const std::size_t needed =
        is_same_model(session_) ? requests_needed(session_, sample) : fewest_requests;
    if (count + record_.refused >= needed) {
      return "";
    }
    const char* remedy = "give a larger budget";
    if (sample.rows.size() < needed) {
      remedy = "give a log with more whole requests, or smaller ones";
    } else if (session_.context().plan->run.baseline && count == record_.references.size()) {
      remedy = "record the baseline again, with a larger budget";
    }
    return fmt::format("only {} could be compared, and it takes {} to show anything; {}", count,
                       needed, remedy);
  }

  Session& session_;
  const IncumbentsRecord& record_;
  Comparable comparable_;
  std::set<Markings::key_type> incumbents_marks_;
  std::vector<Heard> heard_;  // these two by reference
  std::vector<MarkedRequest> marked_;
  std::map<Markings::key_type, std::size_t> suspects_;
  std::set<Markings::key_type> confirmed_;
};

Task<> script(Session& session) {
  if (is_incumbent(session)) {
    Incumbent incumbent(session);
    co_await incumbent.run();
  } else if (const auto* record =
                 std::any_cast<IncumbentsRecord>(co_await await_incumbent(session))) {
    Follower follower(session, *record);
    co_await follower.run();
  }
}

Workload workload(const Value& settings, const campaign::Inputs& inputs) {
  constexpr std::uint64_t usual_output_tokens = 200;
  const LogSample sample = stored_sample(settings, inputs);
  std::uint64_t output_tokens = 0;
  for (const SampledRequest& row : sample.rows) {
    output_tokens += std::min<std::uint64_t>(
        usual_output_tokens, logged_request(row.body).max_tokens.value_or(usual_output_tokens));
  }
  const std::uint64_t count = sample.rows.size();
  return {.attempts = count,
          .cases = count,
          .requests = 2 * count,
          .prompt_tokens = count * sample.typical_tokens(),
          .output_tokens = 3 * output_tokens / 2};
}

std::optional<campaign::Condensed> condense(const fs::path& log, const Value& settings,
                                            std::uint64_t seed) {
  return condensed([&] {
    return sample_by_shape(log, log_paths(settings), settings["requests"].integer(), seed);
  });
}

}  // namespace

Kind kind() {
  return {{.name = "traffic",
           .summary = "Your own logged requests, with the incumbent as the judge.",
           .keys = {campaign::required_key("file", shape::log(),
                                           "The log: JSON or CSV, as it is or with gzip or zstd."),
                    log_fields_key(),
                    {"requests", shape::integer(1, 10'000),
                     "The most that are sampled from it. A `budget` may allow fewer.", "500"},
                    concurrency_key(4)},
           .is_users_test = true,
           .fits_the_time = true,
           .oracle = campaign::Oracle::required,
           .metrics =
               [](const Value&) {
                 return std::vector<campaign::MetricKind>{{"requests", true},
                                                          {"share", true, campaign::Range::share}};
               },
           .condense_file = condense},
          workload,
          script};
}

}  // namespace qualify::steps::traffic
