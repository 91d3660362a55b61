// A run that promotes, for each test to spoil in one way.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <nlohmann/json.hpp>

#include "rules/rules.hpp"

namespace qualify::decide {

inline const std::string ours = campaign::candidate_name;
inline const std::string theirs = campaign::incumbent_name;

// One attempt for each letter: `.` passes, `a` is a wrong answer, `l` loops, `p` breaks the
// protocol, `t` gets no reply, `h` is the harness's fault, `c` is a control that did not fail, and
// `e` met a rate limit.
inline steps::Outcome attempts(std::string_view letters) {
  const std::map<char, steps::Layer> layers = {
      {'a', steps::Layer::answer},   {'l', steps::Layer::answer},
      {'p', steps::Layer::protocol}, {'t', steps::Layer::transport},
      {'h', steps::Layer::harness},  {'e', steps::Layer::environment},
      {'c', steps::Layer::control}};
  steps::Outcome outcome{.finished = true};
  for (const char letter : letters) {
    steps::Attempt attempt{"case" + std::to_string(outcome.attempts())};
    if (letter != '.') {
      attempt.fail(std::string("cause_") + letter, "it went wrong", layers.at(letter));
    }
    outcome.add(attempt);
  }
  return outcome;
}

// So many samples, within 1% of `value`.
inline steps::Measure median_of(double value, std::size_t count = 20) {
  const auto samples = std::make_shared<steps::Samples>();
  for (std::size_t index = 0; index < count; ++index) {
    (*samples)[index] = {value * (1 + static_cast<double>(index % 3) / 200)};
  }
  return {value, samples, 50};
}

inline campaign::Step step_of(const std::string& id, const std::string& kind,
                              const std::string& more = "") {
  static const campaign::StepKinds& kinds = steps::step_kinds();
  // The rules need a kind's traits alone, so the step has no more settings than a misfit.
  return {id,
          campaign::find_kind(kinds, kind),
          {theirs, ours},
          campaign::Value(parse_json(R"({"kind": ")" + kind + '"' + more + "}")),
          "a test's"};
}

struct Sketch : Evidence {
  Sketch() {
    campaign.profiles = {{theirs, campaign::Role::incumbent}, {ours, campaign::Role::candidate}};
    timeline.end.emplace();
    for (const std::string& profile : {theirs, ours}) {
      for (const char* moment : {"before", "after"}) {
        timeline.identities[{profile, moment}] = {
            .weights = {{profile}}, .digest = profile, .process = profile};
      }
    }
    timeline.states[{theirs, "before"}].ready = true;
    add_step("s", "cases");
  }

  steps::Outcome& add_step(const std::string& id, const std::string& kind,
                           const std::string& more = "") {
    campaign.steps.push_back(step_of(id, kind, more));
    outcomes[{id, theirs}] = attempts("....");
    return outcomes[{id, ours}] = attempts("....");
  }

  steps::Outcome& candidate() { return outcomes[{"s", ours}]; }
  steps::Outcome& incumbent() { return outcomes[{"s", theirs}]; }
  bundle::Identity& identity(const std::string& profile, const char* moment = "before") {
    return timeline.identities[{profile, moment}];
  }

  void answer(std::string_view by_incumbent, std::string_view by_candidate) {
    incumbent() = attempts(by_incumbent);
    candidate() = attempts(by_candidate);
  }

  void gate(campaign::Gate one) {
    one.confidence = 0.95;
    campaign.gates.push_back(std::move(one));
  }
};

// As "CODE/ATTRIBUTION", with a space between.
inline std::string summary(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& one : findings) {
    text += (text.empty() ? "" : " ") + one.code + "/" + std::string(name_of(one.attribution));
  }
  return text;
}

// Every code and message, and what is untested.
inline std::string all_that_is_said(const Findings& found) {
  std::string text;
  for (const auto* list : {&found.reasons, &found.notes, &found.friction}) {
    for (const Finding& one : *list) {
      text += one.code + ": " + one.message + "\n";
    }
  }
  for (const std::string& name : found.untested) {
    text += "untested: " + name + "\n";
  }
  return text;
}

struct Row {
  const char* name;
  std::function<void(Sketch&)> change;
  const char* reasons;
  const char* says = "";
  const char* never_says = nullptr;
};

inline void expect_rows(const std::vector<Row>& rows,
                        const std::function<Findings(const Evidence&)>& rule = judge) {
  for (const Row& row : rows) {
    SCOPED_TRACE(row.name);
    Sketch run;
    row.change(run);
    const Findings found = rule(run);
    EXPECT_EQ(summary(found.reasons), row.reasons);
    EXPECT_THAT(all_that_is_said(found), testing::HasSubstr(row.says));
    if (row.never_says != nullptr) {
      EXPECT_THAT(all_that_is_said(found), testing::Not(testing::HasSubstr(row.never_says)));
    }
  }
}

}  // namespace qualify::decide
