// One attempt, on one line with its newline. As text, a difference has its two replies below that.
#pragma once

#include <map>
#include <string>

#include "qualify/decide/stored_run.hpp"
#include "qualify/protocol/exchange.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::report {

// What the incumbent cannot do is no failure in a step that only compares with it.
inline bool is_listed_as_failed(const campaign::Step& step, const steps::Attempt& attempt) {
  return attempt.failure && (attempt.counted || step.kind->oracle == campaign::Oracle::none);
}

std::string attempt_text(const std::string& step, const std::string& profile,
                         const steps::Attempt& attempt);
std::string attempt_json(const std::string& step, const std::string& profile,
                         const steps::Attempt& attempt);

// Prints stored requests as commands that repeat them. The address and the model are private, so a
// published bundle gives commands with neither.
class CurlWriter {
 public:
  // `url`, unless it is empty, stands in for the server's own.
  CurlWriter(const decide::StoredRun& run, const campaign::Step& step, const std::string& profile,
             const std::string& url);

  // `model` is as in steps::HttpAction.
  std::string command(const protocol::HttpCall& call, const std::string& model) const;

 private:
  std::string root_ = "http://127.0.0.1:8000";
  std::string api_ = root_ + "/v1";
  std::string model_;
  std::map<std::string, std::string> models_;
  std::string extra_body_ = "{}";
  bool needs_key_ = false;
};

}  // namespace qualify::report
