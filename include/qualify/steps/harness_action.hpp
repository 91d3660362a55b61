// One run of an outside harness. Its command line, log and result files are private, so all that is
// observed of it is this reduction, with the digests of the files that it was made from.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace qualify::steps {

struct HarnessCase {
  std::string id;
  std::string status;  // "passed", "failed", "error" or "skipped"
};

struct HarnessRun {
  std::string cause;  // why there are no results to judge; else empty
  std::string message;
  int exit_code = 0;
  std::int64_t elapsed_us = 0;
  std::vector<std::string> file_sha256s;
  std::vector<HarnessCase> cases;
  std::map<std::string, double> scores;  // those that the step declares
};

struct HarnessAction {
  static constexpr const char* type = "harness";
  using Result = HarnessRun;

  bool operator==(const HarnessAction&) const = default;
};

}  // namespace qualify::steps
