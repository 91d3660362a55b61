#include "qualify/steps/recorded_answers.hpp"

#include <nlohmann/json.hpp>

#include "engine/other_routes.hpp"
#include "qualify/base/basics.hpp"
#include "token_drift.hpp"

namespace qualify::steps {
namespace {

constexpr std::size_t most_repeated = 24;
constexpr std::size_t most_repeated_tokens = 400;
constexpr std::size_t longest_repeated_body = 8192;
// A template may put today's date into the prompt.
constexpr std::int64_t tokens_of_a_date = 2;

protocol::ChatReply reply_to(const HttpAction& action, const protocol::Exchange& exchange) {
  return protocol::parse_reply({.stream = action.call.stream}, exchange);
}

bool asks_for_vectors(const HttpAction& action) {
  return action.call.path == "/embeddings";
}

bool should_repeat(const HttpAction& action, const protocol::Exchange& reply) {
  const protocol::HttpCall& call = action.call;
  if (!reply.ok() || !action.model.empty() || call.base != protocol::Base::api ||
      call.body.size() > longest_repeated_body) {
    return false;
  }
  const Json body = Json::parse(call.body, nullptr, false);
  return asks_for_vectors(action) || (call.path == "/chat/completions" &&
                                      part_of(body, "/temperature") == 0 && !body.contains("n"));
}

std::vector<Embedding> vectors_in(const protocol::Exchange& exchange) {
  Attempt ignored;
  return embeddings_in(exchange, 0, ignored);
}

struct Departures {
  std::size_t unanswered = 0;
  std::size_t other_vectors = 0;
  std::string other_count;
  Drift tokens;
  Drift words;

  void add(const RecordedAnswer& recorded, const protocol::Exchange& exchange) {
    if (!exchange.ok()) {
      ++unanswered;
    } else if (asks_for_vectors(recorded.action)) {
      const auto is_near = [](const auto& one, const auto& other) {
        return cosine(one, other) >= least_cosine;
      };
      other_vectors +=
          std::ranges::equal(vectors_in(recorded.reply), vectors_in(exchange), is_near) ? 0 : 1;
    } else {
      add_chat(reply_to(recorded.action, recorded.reply), reply_to(recorded.action, exchange));
    }
  }

  void add_chat(const protocol::ChatReply& then, const protocol::ChatReply& now) {
    if (then.usage && now.usage &&
        std::abs(then.usage->prompt_tokens - now.usage->prompt_tokens) > tokens_of_a_date) {
      other_count = fmt::format("a prompt is rendered otherwise: it has {} tokens, and had {}",
                                now.usage->prompt_tokens, then.usage->prompt_tokens);
    }
    if (then.logprobs.empty() || now.logprobs.empty()) {
      words.add_words(greedy_reply(then), greedy_reply(now));
    } else {
      tokens.add(greedy_reply(then), greedy_reply(now));
    }
  }
};

}  // namespace

void AnswerSample::offer(const std::string& step, const Observation& observation) {
  const auto* action = std::get_if<HttpAction>(&observation.action.request);
  const auto* exchange = std::get_if<protocol::Exchange>(&observation.result);
  if (action == nullptr || exchange == nullptr || !should_repeat(*action, *exchange) ||
      has(offers_, action->call, [](const Offer& one) { return one.answer.action.call; })) {
    return;
  }
  const GreedyReply reply = greedy_reply(reply_to(*action, *exchange));
  const bool has_logprobs = !reply.tokens.empty();
  if (std::size_t& count = counts_[{step, has_logprobs}];
      count < most_repeated && reply.length <= most_repeated_tokens / 2) {
    offers_.push_back({{*action, *exchange}, count++, reply.length, has_logprobs});
    offers_.back().answer.action.not_before_us.reset();
  }
}

std::vector<RecordedAnswer> AnswerSample::chosen() const {
  std::vector<Offer> offers = offers_;
  // Logprobs show the most, but a text from each step shows what they cannot.
  std::ranges::stable_sort(
      offers, {}, [](const Offer& one) { return one.has_logprobs ? one.place : 4 * one.place; });
  std::vector<RecordedAnswer> sample;
  std::size_t tokens = 0;
  for (Offer& offer : offers) {
    if (sample.size() < most_repeated && tokens + offer.tokens <= most_repeated_tokens) {
      tokens += offer.tokens;
      sample.push_back(std::move(offer.answer));
    }
  }
  return sample;
}

std::vector<std::string> answers_depart(const std::vector<RecordedAnswer>& recorded,
                                        const std::vector<protocol::Exchange>& replies) {
  Departures seen;
  for (std::size_t index = 0; index < recorded.size(); ++index) {
    seen.add(recorded[index], replies.at(index));
  }
  std::vector<std::string> found;
  if (seen.unanswered > 0) {
    found.push_back(fmt::format("it fails {} of {} that it answered then", seen.unanswered,
                                plural(recorded.size(), "request")));
  }
  if (!seen.other_count.empty()) {
    found.push_back(seen.other_count);
  }
  if (seen.other_vectors > 0) {
    found.emplace_back("its embeddings are not the recorded ones");
  }
  const std::vector<DriftTest> tests = test_drift(seen.tokens, {});
  if (tests.front().missed) {
    found.push_back(fmt::format("its logprobs diverge from the recorded ones by {:.3f}, over {:g}",
                                tests.front().value, tests.front().limit));
  }
  if (has(std::span(tests).subspan(1), true, &DriftTest::missed) ||
      has(test_drift(seen.words, {}), true, &DriftTest::missed)) {
    found.push_back(fmt::format("{} of {} greedy replies have other text",
                                seen.tokens.changed_replies + seen.words.changed_replies,
                                seen.tokens.replies + seen.words.replies));
  }
  return found;
}

}  // namespace qualify::steps
