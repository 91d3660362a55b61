// The first thing that a person reads of a decision: the cause, and what to do next.
#pragma once

#include "qualify/report/summary.hpp"

namespace qualify::report {

// How the commands that it suggests name the run.
struct Whereabouts {
  std::string bundle = "BUNDLE";
  // The differences that the decision withholds. They are for the operator's terminal alone.
  std::vector<std::string> private_changes;
  bool had_no_file = false;  // its campaign came from the command line
};

// Labelled lines, of which each may hold several.
Lines brief(const decide::Decision& decision, const Whereabouts& where);

// What the candidate's identity has that the other's has not, in a line.
std::string changes_text(const decide::IdentityComparison& comparison,
                         const std::vector<std::string>& private_changes = {});

// A decision's `untested`, in words that need no manual.
std::vector<std::string> untested_in_words(const decide::Decision& decision);

}  // namespace qualify::report
