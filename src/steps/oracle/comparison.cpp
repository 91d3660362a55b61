#include "comparison.hpp"

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "qualify/stats/distributions.hpp"
#include "qualify/stats/summary.hpp"
#include "turns.hpp"

namespace qualify::steps {
namespace {

// Enough for any built-in answer. A weak model would go on to the end of its context.
constexpr std::int64_t most_answer_tokens = 96;
// At 0, a model that passes by a hair passes every time, and its quantisation fails every time.
constexpr double temperature_when_asked_again = 0.7;
// Of the incumbent, for a follower that cannot dispute.
constexpr std::int64_t askings_in_advance = 2;
// The incumbent may depart from itself once in so many askings, and still be the oracle.
constexpr std::size_t askings_for_a_lapse = 4;
constexpr std::size_t refusals_of_a_dead_server = 3;
// That an equal candidate is the only one to answer wrongly as often as this one was.
constexpr double risk_of_seeming_unreliable = 0.002;

std::string check_of(const Question& question) {
  return question.name.substr(0, question.name.find('#'));
}

std::vector<const Question*> chosen_questions(const Value& settings, const Questions& questions) {
  const std::vector<std::string> names = settings["checks"].texts();
  std::vector<const Question*> chosen;
  for (const Question& question : questions) {
    if (names.empty() || has(names, check_of(question))) {
      chosen.push_back(&question);
    }
  }
  return chosen;
}

// One question, as the incumbent answered it.
struct Reference {
  const Question* question = nullptr;
  Footing footing;
  std::vector<std::string> terms;
  Sighting seen;  // a pass, if it was spared
  std::vector<Sighting> again;
  bool was_spared = false;  // a risky question
};

using Breakdowns = std::map<std::string, std::size_t>;  // by cause

struct IncumbentsRecord {
  std::vector<Reference> references;
  std::set<std::string> lacks;  // abilities
  Breakdowns breakdowns;        // on questions that it can answer
};

Task<Asking> ask_once(Session& session, const Reference& reference, std::int64_t round,
                      bool is_first) {
  const Question& question = *reference.question;
  const std::string check = check_of(question);
  Asking asking{{session,
                 check,
                 {question.name},
                 session.cases(fmt::format("{}/{}", check, round)),
                 question.stream},
                reference.footing,
                is_first,
                reference.terms};
  if (!reference.footing.thinks_unasked) {
    asking.most_tokens = std::min(most_answer_tokens, session.profile().token_budget);
  }
  if (round > 0) {
    asking.temperature = std::max(temperature_when_asked_again, session.profile().temperature);
  }
  co_await question.ask(asking);
  asking.seen.failure = asking.attempt.failure;
  if (!asking.replies.empty()) {
    asking.seen.reply = pieces_of(asking.replies.back());
  }
  asking.attempt.facts["check"] = check;
  co_return asking;
}

bool broke_down(const Sighting& seen) {
  return seen.failure && is_breakdown(*seen.failure);
}

// Asking again would tell nothing, or take as long again.
bool ends_the_question(const Sighting& seen) {
  return seen.failure && (seen.failure->timed_out() || seen.failure->layer == Layer::environment);
}

std::int64_t most_repeats(const Session& session, const Question& question) {
  const std::int64_t planned = session.settings()["ask_again"].integer();
  return question.burden == Burden::light ? planned : std::min<std::int64_t>(planned, 1);
}

class Incumbent {
 public:
  explicit Incumbent(Session& session)
      : session_(session), record_(session.outcome().kept.emplace<IncumbentsRecord>()) {}

  Task<> run(std::vector<const Question*> questions) {
    footing_ = co_await find_footing(session_);
    for (const Question* question : questions) {
      if (!may_answer(*question)) {
        record_.lacks.insert(question->needs);
      } else if (question->burden == Burden::risky && !may_take_risks()) {
        spare(*question);
      } else if (!session_.cut_short()) {
        co_await ask_first(*question);
      }
    }
    if (!failed_.empty()) {
      session_.outcome().notes.push_back(
          "these fail or are unsupported, so the others need not pass them: " +
          joined(failed_, ", "));
    }
    const std::set<std::string> disputed = co_await await_disputes(session_);
    for (Reference& reference : record_.references) {
      const Question& question = *reference.question;
      const std::int64_t most = most_repeats(session_, question);
      if (disputed.contains(question.name)) {
        co_await ask_again(reference, most);
      } else if (has_later_follower(session_) && question.burden != Burden::risky) {
        co_await ask_again(reference, std::min(most, askings_in_advance));
      }
    }
  }

 private:
  // Other questions show these two abilities, and a list of checks may have left those out.
  bool may_answer(const Question& question) const {
    return footing_.can(question.needs) ||
           (session_.settings()["checks"].present() && is_listed(question.needs, "tools vision"));
  }

  // It has no later chance, and the run can start it again.
  bool may_take_risks() const {
    return has_later_follower(session_) && session_.profile().launch != campaign::Launch::attached;
  }

  void spare(const Question& question) {
    record_.references.push_back({.question = &question, .footing = footing_, .was_spared = true});
  }

  Task<> ask_first(const Question& question) {
    Reference reference{&question, footing_};
    std::optional<Asking> asking(co_await ask_once(session_, reference, 0, true));
    // One hiccup must not take a question out of the step.
    if (broke_down(asking->seen) && !ends_the_question(asking->seen)) {
      const Attempt lost = asking->attempt;
      asking.emplace(co_await ask_once(session_, reference, 0, true));
      record_.breakdowns[lost.failure->cause] += broke_down(asking->seen) ? 0 : 1;
      append(asking->attempt.observations, lost.observations);
    }
    footing_ = asking->footing;
    for (const protocol::ChatReply& reply : asking->replies) {
      footing_.abilities.insert(reply.tool_calls.empty() ? ability::none : ability::tools);
    }
    const std::optional<Failure>& failure = asking->seen.failure;
    asking->attempt.counted = !failure || ends_the_question(asking->seen);
    session_.record(asking->attempt);
    if (was_not_recorded(asking->attempt) && question.burden == Burden::risky) {
      spare(question);
      co_return;
    }
    if (failure && !has(failed_, check_of(question))) {
      failed_.push_back(check_of(question));
    }
    if (!failure || (failure->layer == Layer::answer && failure->cause != "unsupported")) {
      reference.terms = asking->terms;
      reference.seen = asking->seen;
      record_.references.push_back(std::move(reference));
    }
  }

  Task<> ask_again(Reference& reference, std::int64_t times) {
    for (std::int64_t round = 1; round <= times && !session_.cut_short(); ++round) {
      Asking asking = co_await ask_once(session_, reference, round, false);
      if (was_not_recorded(asking.attempt)) {
        break;
      }
      if (broke_down(asking.seen)) {
        ++record_.breakdowns[asking.seen.failure->cause];
      }
      reference.again.push_back(asking.seen);
      // This is its first answer to a question that it was spared, and what a failure is paired
      // with.
      if (reference.was_spared && round == 1 && !asking.seen.failure) {
        session_.record(asking.attempt);
        continue;
      }
      asking.attempt.id +=
          fmt::format("{}again-{}", contains(asking.attempt.id, '#') ? '-' : '#', round);
      asking.attempt.counted = ends_the_question(asking.seen);
      session_.record(asking.attempt);
      if (asking.attempt.counted) {
        break;
      }
    }
  }

  Session& session_;
  IncumbentsRecord& record_;
  Footing footing_;
  std::vector<std::string> failed_;
};

class Follower {
 public:
  Follower(Session& session, const IncumbentsRecord& record) : session_(session), record_(record) {}

  Task<> run() {
    for (const Reference& reference : record_.references) {
      if (!session_.cut_short() && !has_gone()) {
        co_await ask_first(reference);
      }
    }
    if (has_gone()) {
      blame_the_fatal_question();
    }
    // Where every first token is off, the forward pass is, and that is for `fidelity` to say.
    first_token_limit_ += 10 * stats::percentile(first_token_divergences_, 50).value_or(0);
    std::set<std::string> disputed;
    for (Doubt& doubt : doubts_) {
      co_await ask_again(doubt);
      const Question& question = *doubt.reference->question;
      if ((!doubt.differences.empty() || doubt.breakdown) && !would_endanger(doubt)) {
        disputed.insert(question.name);
      }
    }
    co_await dispute(session_, disputed);
    for (Doubt& doubt : doubts_) {
      judge(doubt);
    }
    judge_reliability();
    conclude();
  }

 private:
  // A question whose first asking differed.
  struct Doubt {
    const Reference* reference = nullptr;
    Attempt attempt;
    Sighting first;
    Differences differences;  // that every asking has shown
    std::optional<Failure> breakdown;
    std::int64_t askings = 1;
    bool fails_alike = true;  // every time
  };

  bool has_gone() const { return refused_connections_ >= refusals_of_a_dead_server; }

  // The questions after it say nothing, and asking again would only wear out the incumbent.
  void blame_the_fatal_question() {
    const auto is_lost = [](const Doubt& one) {
      return one.first.failure && one.first.failure->layer == Layer::transport;
    };
    std::size_t fatal = doubts_.size() - 1;
    while (fatal > 0 && is_lost(doubts_[fatal - 1]) &&
           doubts_[fatal - 1].reference + 1 == doubts_[fatal].reference) {
      --fatal;
    }
    Doubt& doubt = doubts_[fatal];
    doubt.attempt.failure->message =
        fmt::format("{}, {}, and the server did not come back{}",
                    doubt.reference->question->subject, doubt.first.failure->message,
                    doubt.reference->was_spared ? "; the incumbent was spared this request" : "");
    session_.record(doubt.attempt);
    doubts_.clear();
    session_.outcome().cut_short = "the server went away";
  }

  // That a follower lived says something of the incumbent only if the two are one program.
  bool would_endanger(const Doubt& doubt) const {
    const bundle::ServerIdentity& ours = session_.context().server;
    const bundle::ServerIdentity& theirs = doubt.reference->footing.server;
    const bool is_the_runs_own =
        session_.context().plan->campaign.profile(campaign::incumbent_name)->launch ==
        campaign::Launch::child;
    return doubt.reference->was_spared &&
           ((doubt.breakdown && doubt.breakdown->layer == Layer::transport) ||
            (!is_the_runs_own &&
             (ours.dialect != theirs.dialect || ours.version != theirs.version)));
  }

  Differences differences_of(const Reference& reference, const Sighting& seen) const {
    return differences_from(reference.seen, seen, first_token_limit_);
  }

  void count_breakdown(Doubt& doubt, const Sighting& seen) {
    if (broke_down(seen)) {
      ++breakdowns_[seen.failure->cause];
      doubt.breakdown = doubt.breakdown ? doubt.breakdown : seen.failure;
    }
  }

  Task<> ask_first(const Reference& reference) {
    Asking asking = co_await ask_once(session_, reference, 0, false);
    if (const auto divergence = first_token_divergence(reference.seen, asking.seen)) {
      first_token_divergences_.push_back(*divergence);
    }
    const bool was_refused = asking.seen.failure && asking.seen.failure->cause == "cannot_connect";
    refused_connections_ = was_refused ? refused_connections_ + 1 : 0;
    if (reference.seen.failure && !asking.seen.failure) {
      only_incumbent_erred_.insert(check_of(*reference.question));
    }
    if (ends_the_question(asking.seen) || differences_of(reference, asking.seen).empty()) {
      asking.attempt.counted = !reference.seen.failure || ends_the_question(asking.seen);
      session_.record(asking.attempt);
    } else {
      doubts_.push_back({&reference, std::move(asking.attempt), std::move(asking.seen)});
    }
  }

  // One asking that agrees ends it, unless the server has broken down: that may come and go.
  Task<> ask_again(Doubt& doubt) {
    doubt.differences = differences_of(*doubt.reference, doubt.first);
    count_breakdown(doubt, doubt.first);
    const std::int64_t most = most_repeats(session_, *doubt.reference->question);
    while (doubt.askings <= most && (!doubt.differences.empty() || doubt.breakdown) &&
           !session_.cut_short()) {
      const Asking asking = co_await ask_once(session_, *doubt.reference, doubt.askings++, false);
      append(doubt.attempt.observations, asking.attempt.observations);
      count_breakdown(doubt, asking.seen);
      if (ends_the_question(asking.seen)) {
        doubt.differences = {{"outcome", *asking.seen.failure}};
        break;
      }
      doubt.fails_alike = doubt.fails_alike && asking.seen.failure && doubt.first.failure &&
                          asking.seen.failure->cause == doubt.first.failure->cause;
      const Differences now = differences_of(*doubt.reference, asking.seen);
      std::erase_if(doubt.differences, [&](const auto& one) { return !now.contains(one.first); });
    }
  }

  // A wrong answer of the incumbent's is no excuse for a fault that the server makes every time.
  bool is_steady(const Doubt& doubt, const std::string& aspect) const {
    const Reference& reference = *doubt.reference;
    const std::optional<Failure>& ours = doubt.first.failure;
    const bool is_servers = ours && doubt.fails_alike && is_servers_fault(*ours);
    const std::size_t lapses = std::ranges::count_if(reference.again, [&](const Sighting& seen) {
      if (is_servers) {
        return seen.failure && is_servers_fault(*seen.failure) &&
               (seen.failure->layer != Layer::transport || ours->layer == Layer::transport);
      }
      const Differences own = differences_of(reference, seen);
      return own.contains(aspect) || own.contains("outcome");
    });
    return lapses <= (reference.again.size() + 1) / askings_for_a_lapse;
  }

  // Another request's text in a reply is one too many.
  bool breaks_down_more(const std::string& cause) const {
    const std::size_t ours = value_in(breakdowns_, cause);
    const std::size_t theirs = value_in(record_.breakdowns, cause);
    return theirs == 0 ? ours > 1 || cause == "foreign_marker"
                       : stats::fair_coin_tail(ours, ours + theirs) < 0.01;
  }

  void judge(Doubt& doubt) {
    const Reference& reference = *doubt.reference;
    const Question& question = *reference.question;
    Attempt& attempt = doubt.attempt;
    attempt.failure.reset();
    attempt.facts["askings"] = doubt.askings;
    attempt.facts["incumbents_repeats"] = std::ssize(reference.again);
    for (const auto& [aspect, failure] : doubt.differences) {
      if (is_steady(doubt, aspect)) {
        const bool unasked = reference.was_spared && reference.again.empty();
        const bool is_meanable =
            failure.layer != Layer::environment && (!is_breakdown(failure) || unasked);
        attempt.fail(failure.cause,
                     fmt::format("{}, {}{}", question.subject, failure.message,
                                 unasked               ? "; the incumbent was spared this request"
                                 : aspect == "outcome" ? "; not so on the incumbent"
                                                       : ""),
                     is_meanable ? Layer::difference : failure.layer);
      }
    }
    if (const auto& fault = doubt.breakdown; fault && breaks_down_more(fault->cause)) {
      attempt.fail(fault->cause,
                   fmt::format("{}, {}; that happened {} in this step, and {} on the incumbent",
                               question.subject, fault->message,
                               plural(value_in(breakdowns_, fault->cause), "time"),
                               value_in(record_.breakdowns, fault->cause)),
                   fault->layer);
    }
    if (attempt.failure) {
      set_side_by_side(attempt, reference.seen.reply, doubt.first.reply);
    } else if (question.burden != Burden::risky) {
      dismiss(doubt);
    }
    attempt.counted = attempt.failure || (!reference.seen.failure && !doubt.first.failure &&
                                          doubt.differences.empty());
    session_.record(attempt);
  }

  void dismiss(const Doubt& doubt) {
    const Question& question = *doubt.reference->question;
    (doubt.differences.empty() ? dismissed_ : undecided_).push_back(question.name);
    if (!doubt.differences.empty()) {
      session_.outcome().unsupported.insert(
          fmt::format("{}.{}", session_.context().step->id, check_of(question)));
    }
    if (doubt.first.failure && doubt.first.failure->layer == Layer::answer &&
        !doubt.reference->seen.failure) {
      only_we_erred_.emplace(check_of(question), &doubt);
    }
  }

  // Each wrong answer alone may be noise, where all of them together are not.
  void judge_reliability() {
    const std::size_t ours = only_we_erred_.size();
    const std::size_t theirs = only_incumbent_erred_.size();
    if (ours == 0 || stats::fair_coin_tail(ours, ours + theirs) > risk_of_seeming_unreliable) {
      return;
    }
    const Doubt& example = *only_we_erred_.begin()->second;
    Attempt attempt{.id = "reliability", .observations = example.attempt.observations};
    attempt.fail(
        "unreliable",
        fmt::format("the candidate gives wrong answers now and then: it alone failed {} at "
                    "the first asking, and the incumbent alone {}",
                    plural(ours, "check"), theirs),
        Layer::difference);
    set_side_by_side(attempt, example.reference->seen.reply, example.first.reply);
    session_.record(attempt);
    dismissed_.clear();
  }

  void conclude() {
    Outcome& outcome = session_.outcome();
    outcome.unsupported.insert(record_.lacks.begin(), record_.lacks.end());
    if (record_.references.empty() && record_.lacks.contains(ability::chat)) {
      outcome.paired.impossible = no_chat_to_compare_with;
    }
    if (!dismissed_.empty()) {
      outcome.notes.push_back(
          "these differed at first, and asking again showed that to be noise: " +
          joined(dismissed_, ", "));
    }
    if (!undecided_.empty()) {
      outcome.notes.push_back(
          "these differed every time, but the incumbent is too unsteady in them to judge by: " +
          joined(undecided_, ", "));
    }
    for (const std::string& name : session_.settings()["checks"].texts()) {
      if (!session_.cut_short() && std::ranges::none_of(record_.references, [&](const auto& one) {
            return check_of(*one.question) == name && !one.seen.failure;
          })) {
        outcome.no_samples =
            fmt::format("checks names {}, which the incumbent does not pass", name);
      }
    }
  }

  Session& session_;
  const IncumbentsRecord& record_;
  std::vector<Doubt> doubts_;
  Breakdowns breakdowns_;
  std::size_t refused_connections_ = 0;  // in a row
  std::vector<double> first_token_divergences_;
  double first_token_limit_ = least_first_token_limit;
  std::vector<std::string> dismissed_;
  std::vector<std::string> undecided_;
  std::map<std::string, const Doubt*> only_we_erred_;  // by check
  std::set<std::string> only_incumbent_erred_;
};

Task<> lead(Session& session, const Questions& questions) {
  Incumbent incumbent(session);
  co_await incumbent.run(chosen_questions(session.settings(), questions));
}

Task<> follow(Session& session) {
  if (const auto* record = std::any_cast<IncumbentsRecord>(co_await await_incumbent(session))) {
    Follower follower(session, *record);
    co_await follower.run();
  }
}

}  // namespace

void Asking::note_prompt_tokens(std::int64_t count) {
  if (is_same_model(session)) {
    note("the count of prompt tokens", count);
  }
}

void Asking::note_first_token(const std::string& label, const protocol::TokenLogprobs& token) {
  if (is_same_model(session) && token.top.size() > 1) {
    seen.first_tokens[label] = token;
  }
}

void Asking::expect(bool holds, const char* cause, std::string otherwise) {
  if (!holds) {
    attempt.fail(cause, std::move(otherwise), Layer::protocol);
  }
}

void add_both_ways(Questions& questions, const Question& question) {
  for (const bool stream : {false, true}) {
    Question& added = questions.emplace_back(question);
    added.name += stream ? "#streamed" : "#whole";
    added.subject += stream ? ", streamed" : "";
    added.stream = stream;
  }
}

Task<> run_comparison(Session& session, const Questions& questions) {
  return is_incumbent(session) ? lead(session, questions) : follow(session);
}

std::vector<campaign::Key> comparison_keys(const Questions& questions) {
  std::vector<std::string> names = mapped(questions, check_of);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return {{"checks", shape::one_or_list(shape::choice(names)),
           "By default, all that the incumbent can answer. It must pass one that is named here."},
          {"ask_again", shape::integer(0, 100),
           "How often a question is asked again, on both sides, if they disagree on it.", "7"}};
}

Workload comparison_workload(const Value& settings, const Questions& questions,
                             std::uint64_t prompt_tokens, std::uint64_t output_tokens) {
  const std::uint64_t count = chosen_questions(settings, questions).size();
  return {.attempts = count,
          .cases = count,
          .requests = 2 * count,
          .prompt_tokens = count * prompt_tokens,
          .output_tokens = count * output_tokens};
}

}  // namespace qualify::steps
