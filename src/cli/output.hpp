// Results go to standard output, and everything else to standard error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "qualify/decide/decision.hpp"

namespace qualify::cli {

void print_result(std::string_view text);
// Throws if some of the results could not be written, so that a cut report is not taken for whole.
void finish_results();
// For when the evidence is on disk, and a lost report must not hide what the exit code has to say.
void finish_results_or_warn();

// Both are safe for any text, and end the line.
void print_message(std::string_view text) noexcept;
void print_error(std::string_view heading, std::string_view text) noexcept;

const std::vector<std::string>& decision_formats();
// Returns the exit code that goes with the decision.
int print_decision(const decide::Decision& decision, const std::string& format);

}  // namespace qualify::cli
