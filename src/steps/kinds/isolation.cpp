// No request changes another's answer. Each prompt holds a marker of its own and asks for it back,
// so every reply has one right value, and text from another request names its source.
#include <fmt/core.h>

#include <algorithm>

#include "engine/chat.hpp"
#include "grading/graders.hpp"
#include "load/load_checks.hpp"
#include "prompts/marker.hpp"
#include "prompts/questions.hpp"
#include "qualify/base/text.hpp"
#include "qualify/steps/kind.hpp"

namespace qualify::steps::isolation {
namespace {

using protocol::ChatRequest;

// Some caches keep only whole blocks of 528 tokens.
constexpr std::int64_t shared_prefix_words = 640;
constexpr std::int64_t longest_notes_words = 256;

struct Ticket {
  std::string name;  // of its case
  std::string marker;
  ChatRequest request;
  bool right_alone = false;
};

class IsolationScript {
 public:
  explicit IsolationScript(Session& session)
      : session_(session), clients_(session.settings()["concurrency"].integer()) {}

  // Lengths differ, since padding and batching go wrong between unequal prompts.
  std::vector<Ticket> tickets(std::string_view group, std::int64_t prefix_words) const {
    Random shared = session_.fresh(group);
    const std::string prefix = random_words(shared, words_that_fit(prefix_words));
    std::vector<Ticket> all;
    for (std::size_t index = 0; index < clients_; ++index) {
      const std::int64_t notes = prefix_words > 0 ? 8 : longest_notes_words >> index % 4;
      all.push_back(ticket(fmt::format("{}/{}", group, index + 1), prefix, words_that_fit(notes)));
    }
    return all;
  }

  Task<> ask_alone(std::vector<Ticket>& all) {
    const auto ask_one = [&](std::size_t index) { return ask(all[index], "alone", index); };
    co_await session_.for_each(all.size(), 1, ask_one);
  }

  Task<> ask_together(std::vector<Ticket>& all, std::string variation, std::size_t round) {
    const auto ask_one = [&](std::size_t index) {
      return ask(all[index], variation, index + round);
    };
    co_await session_.for_each(all.size(), all.size(), ask_one);
  }

  // Every other round goes past the prefix cache, where the server has a control for that.
  Task<> mixed_lengths() {
    std::vector<Ticket> all = tickets("mixed", 0);
    co_await ask_alone(all);
    for (std::int64_t round = 1; round <= session_.settings()["rounds"].integer(); ++round) {
      const std::string variation = fmt::format("round-{}", round);
      for (Ticket& one : all) {
        one.request.cache_salt = round % 2 == 1 ? one.marker + variation : "";
      }
      co_await ask_together(all, variation, round);
    }
  }

  Task<> shared_prefix() {
    std::vector<Ticket> all = tickets("shared_prefix", shared_prefix_words);
    co_await ask_together(all, "cold", 0);
    co_await ask_together(all, "warm", 1);
  }

  // Clients hang up among others that stay. New prompts then take the slots that they left.
  Task<> hang_ups() {
    Attempt idle{"idle"};
    const std::optional<double> before = co_await requests_in_progress(session_, idle);
    std::vector<Ticket> bystanders = tickets("bystander", 0);
    const auto take_part = [&](std::size_t index) {
      return index % 2 == 0 ? hang_up(index / 2) : ask(bystanders[index / 2], "1", index / 2);
    };
    co_await session_.for_each(2 * clients_, 2 * clients_, take_part);
    if (session_.cut_short()) {
      co_return;
    }
    if (before) {
      co_await expect_idle(
          session_, idle, *before,
          session_.settings()["idle_timeout"].optional_number().value_or(default_idle_seconds),
          "; if the server's gauges lag, raise idle_timeout");
    } else {
      idle.fail("unsupported", "the server has no gauge of its requests", Layer::protocol);
      idle.counted = session_.settings()["idle_timeout"].present();
      session_.outcome().unsupported.insert("idleness");
    }
    session_.record(idle);
    std::vector<Ticket> successors = tickets("successor", 0);
    co_await ask_together(successors, "1", 0);
  }

 private:
  std::size_t words_that_fit(std::int64_t words) const {
    const std::optional<std::int64_t> limit = session_.context().server.context_tokens;
    return limit ? std::min(words, *limit / 8) : words;
  }

  std::string new_marker(Random& random) const { return make_marker(random, session_.nonce()); }

  Ticket ticket(const std::string& name, const std::string& prefix, std::size_t words) const {
    Random random = session_.fresh(name);
    const std::string marker = new_marker(random);
    return {name, marker, ticket_request(marker, prefix, random_words(random, words))};
  }

  Task<> ask(Ticket& ticket, std::string variation, std::size_t turn) {
    Attempt attempt{fmt::format("{}#{}", ticket.name, variation)};
    ticket.request.stream = turn % 2 == 1;
    const Answer answer = co_await chat(session_, attempt, ticket.request);
    if (trimmed(answer.reply.content) != ticket.marker) {
      fail_with_difference(attempt, ticket.right_alone ? "differs_under_load" : "wrong_answer",
                           ticket.marker, answer.reply.content);
    }
    ticket.right_alone = variation == "alone" ? attempt.passed() : ticket.right_alone;
    session_.record(attempt);
  }

  Task<> hang_up(std::size_t index) {
    Attempt attempt{fmt::format("hang_up/{}", index + 1)};
    Random random = session_.fresh(attempt.id);
    const std::string marker = new_marker(random);
    ChatRequest request = conversation({fmt::format("{}\nWrite a long, detailed story about a {}.",
                                                    marker, random_words(random, 1))});
    request.stream = request.ignore_eos = true;
    const ChatOptions options{.hang_up_after = 1 + index % 8};
    const Answer answer = co_await chat(session_, attempt, request, options);
    attempt.facts["hung_up"] = answer.exchange.ending == protocol::Ending::hung_up;
    session_.record(attempt);
  }

  Session& session_;
  std::size_t clients_;
};

Task<> script(Session& session) {
  IsolationScript isolation(session);
  co_await isolation.mixed_lengths();
  co_await isolation.shared_prefix();
  if (!session.cut_short()) {
    co_await isolation.hang_ups();
  }
}

Workload workload(const Value& settings, const campaign::Inputs&) {
  const auto clients = static_cast<std::uint64_t>(settings["concurrency"].integer());
  const std::uint64_t chats = clients * (settings["rounds"].integer() + 6);
  const double idle_seconds =
      settings["idle_timeout"].optional_number().value_or(default_idle_seconds);
  const auto polls = static_cast<std::uint64_t>(idle_seconds * 1e6 / idle_poll_us) + 3;
  return {.attempts = chats + 1,
          .cases = 5 * clients + 1,
          .requests = chats + 2 * polls,
          .prompt_tokens = 250 * chats,
          .output_tokens = 15 * chats};
}

}  // namespace

Kind kind() {
  return {{.name = "isolation",
           .summary = "Concurrent requests, shared prefixes and hang-ups leave each answer alone.",
           .keys = {{"concurrency", shape::integer(2, 1000), "Clients at one time.", "8"},
                    {"rounds", shape::integer(1, 10'000),
                     "How often the prompts of mixed lengths are sent together.", "8"},
                    {"idle_timeout", shape::duration(),
                     "For the server to fall idle after the hang-ups: 5 s by default. If it is "
                     "set, a server with no gauge of its load fails."}},
           .must_be_unbroken = true},
          workload,
          script};
}

}  // namespace qualify::steps::isolation
