// The server draws its tokens as it was asked to. Its own logprobs are the evidence, so the step
// needs no incumbent, and damage to the forward pass does not disturb it.
#include <array>
#include <cmath>

#include "grading/draws.hpp"
#include "oracle/footing.hpp"
#include "oracle/turns.hpp"
#include "prompts/prompt_size.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/stats/summary.hpp"
#include "qualify/steps/kind.hpp"

namespace qualify::steps::sampler {
namespace {

constexpr std::int64_t tokens_in_a_reply = 32;

struct Row {
  const char* name;
  const char* subject;
  Sampling asked;
};

// `greedy` and `defaults` send nothing else, so that they meet the server's own settings. The
// others switch those off. A cool temperature shows one that is ignored, and a warm one an error.
// It comes first, since a server that ignores the temperature fails `greedy` too.
constexpr std::array rows = {
    Row{"cool", "asked for temperature 0.4", {0.4}},
    Row{"greedy", "at temperature 0", {0}},
    Row{"warm", "asked for temperature 0.9", {0.9}},
    Row{"top_p", "asked for top_p 0.6", {.top_p = 0.6}},
    Row{"top_k", "asked for top_k 3", {.top_k = 3}},
    Row{"min_p", "asked for min_p 0.3", {.min_p = 0.3}},
    Row{"defaults", "with no sampling field in the request", {std::nullopt}}};

std::vector<const Row*> chosen_rows(const Value& settings) {
  std::vector<const Row*> chosen;
  for (const Row& row : rows) {
    if (!settings["checks"].present() || has(settings["checks"].texts(), row.name)) {
      chosen.push_back(&row);
    }
  }
  return chosen;
}

bool is_extra(const Row& row) {
  return row.asked.top_k > 0 || row.asked.min_p > 0;
}

struct Sample {
  const Row* row;
  Draws draws;
  Attempt attempt;
  std::size_t replies = 0;
  std::size_t lost_replies = 0;
};

struct IncumbentsRecord {
  Footing footing;
  std::map<std::string, Draws> first;
  std::map<std::string, Draws> last;
};

// What the logprobs of `now` must be multiplied by to be those of `raw`, at one position.
double scale_between(const protocol::TokenLogprobs& raw, const protocol::TokenLogprobs& now) {
  const auto spread = [count = std::min(raw.top.size(), now.top.size())](const auto& position) {
    std::vector<double> logprobs = mapped(position.top, &protocol::TokenChance::logprob);
    std::ranges::sort(logprobs, std::greater());
    logprobs.resize(count);
    return count < 2 ? 0 : logprobs.front() - *stats::mean(logprobs);
  };
  return spread(raw) > 0 && spread(now) > 0 ? spread(raw) / spread(now) : 1;
}

class Script {
 public:
  explicit Script(Session& session) : session_(session) {}

  Task<> run() {
    IncumbentsRecord* own =
        is_incumbent(session_) ? &session_.outcome().kept.emplace<IncumbentsRecord>() : nullptr;
    incumbent_ = std::any_cast<IncumbentsRecord>(co_await await_incumbent(session_));
    footing_ = incumbent_ != nullptr ? incumbent_->footing : Footing();
    if (incumbent_ == nullptr) {
      footing_ = co_await find_footing(session_);
    }
    if (own != nullptr) {
      own->footing = footing_;
    }
    if (!footing_.can(ability::logprobs)) {
      give_up();
      co_return;
    }
    co_await draw_first();
    if (own != nullptr) {
      co_await serve_as_control(*own);
    } else {
      co_await settle_doubts();
    }
    for (Sample& sample : samples_) {
      judge(sample);
    }
  }

 private:
  void give_up() {
    Outcome& outcome = session_.outcome();
    outcome.unsupported.insert("sampler");
    if (is_incumbent(session_)) {
      outcome.notes.emplace_back("there are no logprobs, so the draws were not audited");
    } else if (incumbent_ == nullptr) {
      outcome.no_samples = "the server gives no logprobs, so its draws cannot be audited";
    } else if (!footing_.can(ability::chat)) {
      outcome.paired.impossible = no_chat_to_compare_with;
    }
  }

  std::size_t planned_tokens() const { return session_.settings()["tokens"].integer(); }

  Task<> draw_first() {
    for (const Row* row : chosen_rows(session_.settings())) {
      if (is_extra(*row) && footing_.dialect().plain_sampling.empty()) {
        session_.outcome().unsupported.insert(fmt::format("sampler.{}", row->name));
      } else {
        samples_.push_back({row, Draws(row->asked), {row->name}});
      }
    }
    const auto draw_one = [&](std::size_t index) {
      return draw(samples_[index], planned_tokens());
    };
    co_await session_.for_each(samples_.size(), 1, draw_one);
    std::erase_if(samples_, [](const Sample& sample) { return sample.replies == 0; });
  }

  Task<> draw_more(Sample& sample) {
    return draw(sample, draws_for_a_second_look(planned_tokens()));
  }

  Task<> serve_as_control(IncumbentsRecord& record) {
    for (const Sample& sample : samples_) {
      record.first.emplace(sample.row->name, sample.draws);
    }
    const std::set<std::string> disputed = co_await await_disputes(session_);
    for (Sample& sample : samples_) {
      const Audit alone = audit(sample.draws, nullptr);
      const bool may_be_needed = alone.flaw || alone.wants_more || !sample.row->asked.temperature;
      if (disputed.contains(sample.row->name) || (has_later_follower(session_) && may_be_needed)) {
        co_await draw_more(sample);
      }
      record.last.emplace(sample.row->name, sample.draws);
    }
  }

  Task<> settle_doubts() {
    std::set<std::string> doubts;
    for (Sample& sample : samples_) {
      const Draws* control =
          incumbent_ == nullptr ? nullptr : find_in(incumbent_->first, sample.row->name);
      if (audit(sample.draws, control).wants_more) {
        doubts.insert(sample.row->name);
        co_await draw_more(sample);
      }
    }
    if (incumbent_ != nullptr) {
      co_await dispute(session_, doubts);
    }
  }

  // No seed is sent, since some engines then leave their sampling kernel for a slower path.
  protocol::ChatRequest request_for(const Sampling& asked, std::size_t number) const {
    Random random = session_.cases(fmt::format("sampler/{}", number));
    protocol::ChatRequest request =
        conversation({fmt::format("Invent a strange tale of a {}.", random_words(random, 1))});
    request.allow_repetition = true;
    request.top_logprobs = footing_.most_alternatives;
    request.temperature = asked.temperature;
    if (!asked.temperature) {
      request.fields = {{"temperature", ""}, {"top_p", ""}};
    } else if (*asked.temperature > 0) {
      request.top_p = asked.top_p;
      request.fields = traits_of(dialect_of(session_)).plain_sampling;
    }
    if (asked.top_k > 0) {
      request.fields["top_k"] = std::to_string(asked.top_k);
    } else if (asked.min_p > 0) {
      request.fields["min_p"] = fmt::to_string(asked.min_p);
    }
    return request;
  }

  // Some engines give their logprobs after the temperature. Their draws would then fit whatever
  // temperature they used, so the first token is asked for at temperature 1 as well.
  Task<bool> gives_raw_logprobs(Attempt& attempt) {
    if (!gives_raw_) {
      const auto plain = co_await first_token(attempt, 1, 0);
      const auto cold = co_await first_token(attempt, 0.25, 0);
      gives_raw_ = scale_between(plain, cold) > 0.6;
    }
    co_return *gives_raw_;
  }

  Task<protocol::TokenLogprobs> first_token(Attempt& attempt, double temperature,
                                            std::size_t number) {
    const Sampling asked{temperature};
    protocol::ChatRequest request = request_for(asked, number);
    request.max_tokens = footing_.thinks_unasked ? tokens_in_a_reply / 8 : 1;
    Attempt trial{attempt.id};
    const Answer answer = co_await chat(session_, trial, request, text_ignored());
    append(attempt.observations, trial.observations);
    co_return answer.reply.logprobs.empty() ? protocol::TokenLogprobs()
                                            : answer.reply.logprobs.front();
  }

  Task<double> scale_of(Sample& sample, const protocol::TokenLogprobs& first) {
    const std::optional<double> temperature = sample.row->asked.temperature;
    if (temperature == 0.0 || temperature == 1.0 || co_await gives_raw_logprobs(sample.attempt)) {
      co_return 1;
    }
    // At 0 such an engine applies none, so that one which is wrong at 1 too still shows.
    co_return scale_between(co_await first_token(sample.attempt, 0, sample.replies), first);
  }

  // A hot sampler may write bytes that a server cannot send, so a few replies may be lost.
  Task<> draw(Sample& sample, std::size_t tokens) {
    const std::size_t most_replies = tokens / 8 + 2;
    while (sample.draws.size() < tokens && sample.replies < most_replies &&
           sample.attempt.passed() && !session_.cut_short()) {
      Attempt trial{sample.attempt.id};
      protocol::ChatRequest request = request_for(sample.row->asked, sample.replies);
      // A penalty shows better in a long reply.
      request.max_tokens =
          std::min<std::int64_t>(tokens_in_a_reply * (sample.row->asked.temperature == 0.0 ? 2 : 1),
                                 static_cast<std::int64_t>(tokens - sample.draws.size()));
      const Answer answer = co_await chat(session_, trial, request, text_ignored());
      append(sample.attempt.observations, trial.observations);
      if (answer.reply.logprobs.empty() && answer.reply.output_bytes() > 0) {
        trial.fail("logprobs_missing", "the reply has no logprobs", Layer::protocol);
      }
      if (was_not_recorded(trial)) {
        break;
      }
      if (trial.passed() && !answer.reply.logprobs.empty()) {
        const double scale = co_await scale_of(sample, answer.reply.logprobs.front());
        for (const protocol::TokenLogprobs& position : answer.reply.logprobs) {
          sample.draws.add(position, scale);
        }
      } else if (trial.failure && (trial.failure->layer == Layer::transport ||
                                   trial.failure->layer == Layer::environment ||
                                   ++sample.lost_replies > 2 + sample.replies / 4)) {
        sample.attempt.failure = trial.failure;
      }
      ++sample.replies;
    }
  }

  static std::string words_for(Flaw flaw, const Draws& draws, const Draws* control) {
    const auto share = [](Count count) {
      return fmt::format("{} of {}", count.hits, count.trials);
    };
    const auto beside = [&](const auto& figure) {
      return control == nullptr ? ""
                                : fmt::format(", against {} on the incumbent", figure(*control));
    };
    switch (flaw) {
      case Flaw::outside:
        if (draws.asked().temperature == 0.0 &&
            2 * draws.endings_passed_over() > draws.outside().hits) {
          return fmt::format(
              "the server writes on where its likeliest token would end the reply, {}",
              plural(draws.endings_passed_over(), "time"));
        }
        return fmt::format(
            "{} tokens {}{}", share(draws.outside()),
            draws.asked().temperature == 0.0
                ? "are not the server's own likeliest, as under a default penalty or a faulty draft"
                : "lie outside the set that its own logprobs allow",
            beside([&](const Draws& one) { return share(one.outside()); }));
      case Flaw::temperature:
        return fmt::format(
            "the server samples at {:.2f} over {} tokens{}", draws.temperature(), draws.size(),
            beside([](const Draws& one) { return fmt::format("{:.2f}", one.temperature()); }));
      case Flaw::edge:
        return fmt::format(
            "the last token of the kept set is drawn too {}, by {:.1f} standard errors",
            draws.edge() < 0 ? "seldom" : "often", std::abs(draws.edge()));
      default:
        return fmt::format("{} tokens are not among the five likeliest{}", share(draws.far()),
                           beside([&](const Draws& one) { return share(one.far()); }));
    }
  }

  void judge(Sample& sample) {
    constexpr std::array causes = {"outside_kept_set", "wrong_temperature", "wrong_cut",
                                   "other_tail"};
    const Row& row = *sample.row;
    const Draws& draws = sample.draws;
    Attempt& attempt = sample.attempt;
    attempt.facts["draws"] = static_cast<std::int64_t>(draws.size());
    attempt.facts["outside"] = static_cast<std::int64_t>(draws.outside().hits);
    if (row.asked.temperature != 0.0 && !is_extra(row) && row.asked.top_p == 1 &&
        draws.size() > 0) {
      session_.outcome().measures[fmt::format("{}_temperature", row.name)].value =
          draws.temperature();
    }
    const Draws* control = incumbent_ == nullptr ? nullptr : find_in(incumbent_->last, row.name);
    const bool defaults_may_differ =
        !is_same_model(session_) && row.asked.temperature.value_or(0) == 0;
    if (const auto flaw = audit(draws, control).flaw;
        flaw && !(defaults_may_differ && control != nullptr)) {
      const std::string words =
          fmt::format("{}, {}", row.subject, words_for(*flaw, draws, control));
      if (is_incumbent(session_)) {
        session_.outcome().notes.push_back(words);
      } else {
        attempt.fail(causes.at(static_cast<std::size_t>(*flaw)), words,
                     control != nullptr ? Layer::difference : Layer::protocol);
      }
    }
    if (attempt.passed() && draws.size() < planned_tokens() / 2 && !session_.cut_short()) {
      session_.outcome().notes.push_back(
          fmt::format("{}, only {} tokens had real logprobs", row.subject, draws.size()));
      session_.outcome().unsupported.insert(fmt::format("sampler.{}", row.name));
    }
    session_.record(attempt);
  }

  Session& session_;
  const IncumbentsRecord* incumbent_ = nullptr;
  Footing footing_;
  std::vector<Sample> samples_;
  std::optional<bool> gives_raw_;
};

Task<> script(Session& session) {
  Script sampler(session);
  co_await sampler.run();
}

Workload workload(const Value& settings, const campaign::Inputs&) {
  const std::uint64_t count = chosen_rows(settings).size();
  const std::uint64_t replies = count * (settings["tokens"].integer() / tokens_in_a_reply + 1);
  return {.attempts = count,
          .cases = count,
          .requests = replies,
          .prompt_tokens = 40 * replies,
          .output_tokens = count * settings["tokens"].integer()};
}

}  // namespace

Kind kind() {
  const std::vector<std::string> names =
      mapped(rows, [](const Row& row) -> std::string { return row.name; });
  return {{.name = "sampler",
           .summary =
               "The tokens that a server draws, held to its own logprobs by the top-p reference.",
           .keys = {{"checks", shape::one_or_list(shape::choice(names)), "By default, all."},
                    {"tokens", shape::integer(16, 100'000),
                     "Drawn for each check. One that is left in doubt gets twice as many, and at "
                     "least 384.",
                     "64"}},
           .oracle = campaign::Oracle::optional,
           .metrics =
               [](const Value&) {
                 return std::vector<campaign::MetricKind>{
                     {"cool_temperature"}, {"warm_temperature"}, {"defaults_temperature"}};
               }},
          workload,
          script};
}

}  // namespace qualify::steps::sampler
