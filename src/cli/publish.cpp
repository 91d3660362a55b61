#include <fmt/format.h>

#include <memory>

#include "bundle_options.hpp"
#include "output.hpp"
#include "qualify/decide/withheld.hpp"
#include "qualify/import/kind.hpp"
#include "qualify/publish/publish.hpp"

namespace qualify::cli {
namespace {

std::string what_the_copy_gives(const decide::Decision& decision) {
  std::vector<std::string> steps;
  for (const decide::Finding& reason : decision.reasons) {
    if (reason.code == decide::reason::evidence_withheld) {
      steps.push_back(reason.step);
    }
  }
  return steps.empty()
             ? fmt::format("The copy gives the same decision: {}.", decision.verdict())
             : fmt::format("The copy gives do_not_promote, since it cannot be regraded for: {}.",
                           fmt::join(steps, ", "));
}

}  // namespace

std::function<int()> publish_command(const Arguments& arguments) {
  struct Given : BundleOptions {
    std::string out;
    publish::PublishRequest request;
  };
  const auto given = std::make_shared<Given>();
  given->declare(arguments);
  arguments.required("-o,--out", given->out,
                     "A folder; or a .tar.gz or .zip, which also holds the report");
  arguments.flag("--withhold-text", given->request.withhold_text,
                 "Leave out all cases and model text. The copy can then never promote");
  arguments.repeated("--withhold", given->request.withheld_steps, "The same, for this step");
  arguments.repeated("--allow", given->request.allowed,
                     "Let the scan pass what begins with this text");

  return [given] {
    given->request.out = given->out;
    const publish::Publication done = publish::publish(
        decide::StoredRun(given->bundle, steps::bundle_kinds()), given->read(), given->request);
    print_message(fmt::format("Published {} files in {}, and withheld {}. {}", done.published_files,
                              given->out, done.withheld_files, what_the_copy_gives(done.decision)));
    return success;
  };
}

}  // namespace qualify::cli
