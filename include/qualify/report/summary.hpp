#pragma once

#include <string>
#include <utility>
#include <vector>

#include "qualify/decide/decision.hpp"

namespace qualify::report {

// Each with its label.
using Lines = std::vector<std::pair<std::string, std::string>>;

// The first row is the heading.
struct Table {
  std::vector<std::vector<std::string>> rows;
  std::size_t left_aligned = 1;  // columns; the rest hold figures
};

// Indented by two spaces.
std::string table_text(const Table& table);
std::string table_markdown(const Table& table);

// Text that stays text in Markdown, on one line.
std::string markdown_escaped(std::string_view text);

// The parts of a decision that every format for people shows.

// The profiles side by side: each step's passes, its headline metrics and any that is gated.
// Its attempts are a fixed list and no sample, and what it finds are differences.
bool compares_with_incumbent(const decide::StepResult& result);

// Orders metrics by name, but with "speed.c4" before "speed.c16".
struct ByLevelOfLoad {
  bool operator()(const std::string& one, const std::string& other) const;
};

Table results_table(const decide::Decision& decision);
Table gates_table(const decide::Decision& decision);

bool is_withheld(const decide::Decision& decision, const std::string& step);

// "at least 0.95 x incumbent".
std::string gate_limits(const campaign::Gate& gate);

// The real difference, where a gate's floor has made the ratio 1. Else empty.
std::string within_the_floor(const decide::GateResult& result);

// Labelled lines: comparisons, restoration, what is untested, the signer.
Lines circumstances(const decide::Decision& decision);

// "speed: MESSAGE", and "gate_failed, candidate".
std::string finding_text(const decide::Finding& finding);
std::string finding_tag(const decide::Finding& finding);

std::string verdict_line(const decide::Decision& decision);

}  // namespace qualify::report
