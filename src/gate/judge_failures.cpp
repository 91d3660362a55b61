// Failures that are not a probe's: a server that did not start, a port that was taken, a full disk.
#include <fmt/core.h>

#include <set>

#include "judgement.hpp"
#include "qualify/evidence/causes.hpp"

namespace qualify::gate {
namespace {

namespace cause = evidence::cause;

Attribution attribution_of(const Judgement& judgement, const evidence::FailureObserved& failure) {
  // These come about before the server could show anything of its own.
  static const std::set<std::string_view> of_the_environment = {
      cause::not_serving, cause::port_taken,   cause::still_busy,        cause::stop_failed,
      cause::file_error,  cause::max_downtime, cause::device_reservation};
  if (failure.cause == cause::harness_error) {
    return Attribution::harness;
  }
  if (of_the_environment.contains(failure.cause) || failure.profile != campaign::candidate_name) {
    return Attribution::environment;
  }
  const evidence::StateObserved* control =
      judgement.history.state(campaign::incumbent_name, evidence::moment::before);
  return control != nullptr && control->ready ? Attribution::candidate : Attribution::unattributed;
}

}  // namespace

void judge_failures(Judgement& judgement) {
  for (const evidence::FailureObserved& failure : judgement.history.failures) {
    const std::string subject = failure.profile.empty() ? "" : the(failure.profile) + " ";
    judgement.block(
        failure.cause == cause::port_taken ? reason::identity_unbound : reason::run_incomplete, "",
        attribution_of(judgement, failure),
        fmt::format("{}{} ({})", subject, failure.message, failure.cause));
  }
}

}  // namespace qualify::gate
