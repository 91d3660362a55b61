// Every turn of a conversation reaches the model, in order, whoever spoke it.
#include <fmt/core.h>

#include "engine/checklist.hpp"
#include "prompts/questions.hpp"

namespace qualify::steps::recall {
namespace {

using protocol::Role;

std::string fact_of(std::string_view name, std::string_view code) {
  return fmt::format("The door code of {} is {}.", name, code);
}

std::string correction_of(std::string_view name, std::string_view code) {
  return fmt::format("Correction: the door code of {} is now {}.", name, code);
}

std::string question_on(std::string_view name) {
  return fmt::format("What is the door code of {}? Answer with the number only.", name);
}

// Three people, and more codes than they need.
class Talk {
 public:
  explicit Talk(Probe& probe)
      : names(probe.random.pick_several(first_names, 3)),
        codes(distinct_codes(probe.random, 6)),
        probe_(probe) {}

  void add(Role role, std::string text) {
    request_.messages.push_back(protocol::text_message(role, std::move(text)));
  }

  void tell(std::string text) {
    add(Role::user, std::move(text));
    add(Role::assistant, "Noted.");
  }

  // Ends with a worked example, for the form of the answer.
  void tell_codes(std::size_t first) {
    for (std::size_t person = first; person < names.size(); ++person) {
      tell(fact_of(names[person], codes[person]));
    }
    add(Role::user, question_on(names.back()));
    add(Role::assistant, codes[names.size() - 1]);
  }

  // The model's own reply stays in the conversation.
  Task<> ask(std::size_t person, std::size_t code) {
    add(Role::user, question_on(names[person]));
    const Answer answer = co_await probe_.ask(request_);
    expect_word(probe_.attempt, answer.reply.content, codes[code]);
    request_.messages.push_back(answer.reply.as_message());
  }

  std::vector<const char*> names;
  std::vector<std::string> codes;

 private:
  Probe& probe_;
  protocol::ChatRequest request_;
};

Task<> first_turn(Probe& probe) {
  Talk talk(probe);
  talk.tell_codes(0);
  co_await talk.ask(0, 0);
}

Task<> system_turn(Probe& probe) {
  Talk talk(probe);
  talk.add(Role::system, fact_of(talk.names[0], talk.codes[0]));
  talk.tell_codes(1);
  co_await talk.ask(0, 0);
}

Task<> assistant_turn(Probe& probe) {
  Talk talk(probe);
  talk.add(Role::user, fmt::format("Choose a door code for {}.", talk.names[0]));
  talk.add(Role::assistant, fact_of(talk.names[0], talk.codes[0]));
  talk.tell_codes(1);
  co_await talk.ask(0, 0);
}

Task<> corrected(Probe& probe) {
  Talk talk(probe);
  talk.tell_codes(0);
  talk.tell(correction_of(talk.names[0], talk.codes[3]));
  co_await talk.ask(0, 3);
}

Task<> uncorrected(Probe& probe) {
  Talk talk(probe);
  talk.tell_codes(0);
  talk.tell(correction_of(talk.names[0], talk.codes[3]));
  co_await talk.ask(1, 1);
}

// Each request extends the one before, as a real chat does, and the same question changes its
// answer: a cache that is keyed or reused wrongly gives the old one.
Task<> growing(Probe& probe) {
  Talk talk(probe);
  talk.tell_codes(0);
  co_await talk.ask(0, 0);
  for (std::size_t code = 3; code < talk.codes.size() && probe.attempt.passed(); ++code) {
    talk.tell(correction_of(talk.names[0], talk.codes[code]));
    co_await talk.ask(0, code);
  }
}

}  // namespace

const Checks& checks() {
  static const Checks all = {{"first_turn", first_turn},         {"system_turn", system_turn},
                             {"assistant_turn", assistant_turn}, {"corrected", corrected},
                             {"uncorrected", uncorrected},       {"growing", growing, 4}};
  return all;
}

Kind kind() {
  return checklist_kind<checks>("recall", "Facts that are given and corrected over several turns.");
}

}  // namespace qualify::steps::recall
