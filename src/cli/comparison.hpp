#pragma once

#include "command.hpp"
#include "qualify/compare/comparison.hpp"

namespace qualify::cli {

// What every command that compares runs takes.
struct ComparisonArguments {
  std::string allowed = "parsed_drift";
  bool all_pairs = false;
  std::string key;
  std::string format;

  void declare(const Arguments& arguments);
};

// Returns the exit code that goes with the comparison.
int print_comparison(const compare::Comparison& comparison, const std::string& format);

// What a signed comparison holds for people to read.
std::map<std::string, std::string> comparison_pages(const compare::Comparison& comparison);

}  // namespace qualify::cli
