#include <memory>

#include "bundle_options.hpp"
#include "output.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/campaign/plan.hpp"
#include "qualify/import/kind.hpp"

namespace qualify::cli {

namespace {

const decide::Decision& decision_on(const std::string& variant, const decide::Decision& decision) {
  std::vector<std::string> names;
  for (const decide::Decision& one : decision.variants) {
    if (one.variant == variant) {
      return one;
    }
    names.push_back(one.variant);
  }
  throw InputError("the run has no variant " + campaign::in_quotes(variant) + "; " +
                   (names.empty() ? "leave --variant out" : campaign::suggest(variant, names)));
}

}  // namespace

std::function<int()> gate_command(const Arguments& arguments) {
  struct Given : BundleOptions {
    std::string policy;
    std::string variant;
    std::string format;
  };
  const auto given = std::make_shared<Given>();
  given->declare(arguments);
  arguments.if_given("--policy", given->policy, "Other gates or grading to try, as a what-if");
  arguments.if_given("--variant", given->variant, "Decide on this variant alone");
  arguments.format(given->format, decision_formats());

  return [given] {
    decide::Options options = given->read();
    decide::StoredRun run(given->bundle, steps::bundle_kinds());
    options.what_if = !given->policy.empty();
    if (options.what_if) {
      run.plan.campaign =
          campaign::what_if(run.bundle, run.plan, given->policy, steps::bundle_kinds());
    }
    const decide::Decision decision = decide::decide(run, options);
    return print_decision(given->variant.empty() ? decision : decision_on(given->variant, decision),
                          given->format);
  };
}

}  // namespace qualify::cli
