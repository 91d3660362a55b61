// Reading and writing what a bundle holds beside its observations.
#pragma once

#include "qualify/base/basics.hpp"
#include "qualify/bundle/segments.hpp"
#include "rules/rules.hpp"

namespace qualify::decide {

// Writes one step's grades of one profile, and apart from them whatever may quote text.
class GradesWriter {
 public:
  GradesWriter(const fs::path& bundle, const campaign::Step& step, const std::string& profile);

  void add(const steps::Attempt& attempt);
  void finish(const steps::Outcome& outcome);

 private:
  void write(const Json& grade, Json details);

  bundle::SegmentWriter grades_;
  bundle::SegmentWriter details_;
};

// Nothing if the bundle has none.
std::optional<steps::Outcome> read_sealed_grades(const bundle::Bundle& bundle,
                                                 const std::string& step,
                                                 const std::string& profile,
                                                 const steps::AttemptSink& sink = {});

// As audited_grades, for a bundle that has none yet. It writes them.
Grades write_grades(const StoredRun& run);

// Puts what the sealed decision says of these steps in place of what their absence led to.
void stand_on_sealed_decision(const StoredRun& run, const std::set<std::string>& ungraded,
                              Decision& decision);

// `promote` needs the sealed decision too, so where only that refuses, its reasons stand. So
// does a failure that it found, for later runs.
void uphold_sealed_decision(const StoredRun& run, bool pooled, bool has_excuses,
                            Decision& decision);

// As Evidence::patches. A patch that never ran to its end is known by its files alone.
std::map<std::string, std::vector<std::string>> patches_of(const StoredRun& run);

// In the order in which they were made. Throws VerifyError unless each is for this bundle.
std::vector<OpenedSignOff> open_sign_offs(const StoredRun& run);

}  // namespace qualify::decide
