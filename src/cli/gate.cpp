#include <fmt/format.h>

#include <memory>

#include "command.hpp"
#include "options.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/campaign/plan.hpp"

namespace qualify::cli {

std::function<int()> gate_command(const Arguments& arguments) {
  struct Given : BundleOptions {
    std::string policy;
    std::string variant;
    std::string format;
    bool regrade = false;
  };
  const auto given = std::make_shared<Given>();
  given->declare(arguments);
  arguments.if_given("--policy", given->policy, "Other gates or grading to try, as a what-if");
  arguments.if_given("--variant", given->variant, "Decide on this variant alone");
  arguments.flag("--regrade", given->regrade,
                 "Refuse a bundle with any step that this build cannot grade again");
  given->declare_include_text(arguments);
  arguments.format(given->format, decision_formats());

  return [given] {
    const decide::Options options = given->read();
    decide::StoredRun run = given->open();
    if (!given->policy.empty()) {
      campaign::apply_what_if(run.plan, given->policy);
    }
    const decide::Decision decision = decide::decide(run, options);
    if (given->regrade && !decision.not_regraded.empty()) {
      throw VerifyError(
          "these steps were not regraded: {}\nuse the whole bundle and the build that "
          "made it, of version {}; or leave --regrade out",
          fmt::join(decision.not_regraded, ", "), run.bundle.version());
    }
    return print_decision(given->variant.empty() ? decision : decision_on(given->variant, decision),
                          given->format, run.bundle.folder());
  };
}

}  // namespace qualify::cli
