#include <memory>

#include "bundle_options.hpp"
#include "output.hpp"
#include "qualify/campaign/what_if.hpp"
#include "qualify/steps/kinds.hpp"

namespace qualify::cli {

std::function<int()> gate_command(const Arguments& arguments) {
  struct Given : BundleOptions {
    std::string policy;
    std::string format;
  };
  const auto given = std::make_shared<Given>();
  given->declare(arguments);
  arguments.optional("--policy", given->policy, "Other gates or grading to try, as a what-if");
  arguments.format(given->format, decision_formats());

  return [given] {
    gate::Options options = given->read();
    gate::Run run(given->bundle);
    options.what_if = !given->policy.empty();
    if (options.what_if) {
      run.plan.campaign =
          campaign::what_if(run.bundle, run.plan, given->policy, steps::step_kinds());
    }
    return print_decision(gate::decide(run, options), given->format);
  };
}

}  // namespace qualify::cli
