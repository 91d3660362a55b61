// A kind of step that puts a list of questions to the incumbent, and holds the others to what it
// showed. docs/reference/default.md has the rule for asking again.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/checklist.hpp"
#include "footing.hpp"
#include "sighting.hpp"

namespace qualify::steps {

// One asking of a question. `random` gives a new case each time that it is asked again, so a
// question whose traits depend on its case must leave that alone.
struct Asking : Probe {
  Footing footing;
  bool is_first = false;  // the incumbent's, which the others are held to
  // What the first asking settles, such as a prompt's length, for the others to repeat.
  std::vector<std::string> terms;
  Sighting seen;

  void note(const std::string& trait, const auto& value) {
    seen.traits[trait] = fmt::format("{}", value);
  }
  // Both pass over what another model would change anyway.
  void note_prompt_tokens(std::int64_t count);
  void note_first_token(const std::string& label, const protocol::TokenLogprobs& token);
  // Fails the asking, as a fault of the server, unless that holds.
  void expect(bool holds, const char* cause, std::string otherwise);
};

enum class Burden {
  light,
  heavy,  // it is asked again only once
  // So is this, which may also bring a server down: the incumbent gets it only after another
  // profile has failed it and lived.
  risky,
};

struct Question {
  std::string name;     // may end in "#VARIATION"
  std::string subject;  // begins a sentence: "with a system message"
  std::function<Task<>(Asking&)> ask;
  std::string needs = ability::chat;
  Burden burden = Burden::light;
  bool stream = false;
};

using Questions = std::vector<Question>;

// Adds it as NAME#whole and NAME#streamed.
void add_both_ways(Questions& questions, const Question& question);

Task<> run_comparison(Session& session, const Questions& questions);
std::vector<campaign::Key> comparison_keys(const Questions& questions);
Workload comparison_workload(const Value& settings, const Questions& questions,
                             std::uint64_t prompt_tokens, std::uint64_t output_tokens);

// The tokens are those of a typical question.
template <const Questions& (*questions)(), std::uint64_t prompt_tokens, std::uint64_t output_tokens>
Kind comparison_kind(const char* name, const char* summary) {
  return {{.name = name,
           .summary = summary,
           .keys = comparison_keys(questions()),
           .oracle = campaign::Oracle::required},
          [](const Value& settings, const campaign::Inputs&) {
            return comparison_workload(settings, questions(), prompt_tokens, output_tokens);
          },
          [](Session& session) { return run_comparison(session, questions()); }};
}

}  // namespace qualify::steps
