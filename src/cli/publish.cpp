#include "qualify/publish/publish.hpp"

#include <fmt/format.h>

#include <memory>

#include "command.hpp"
#include "options.hpp"
#include "qualify/decide/stored_run.hpp"

namespace qualify::cli {
namespace {

std::string what_the_copy_gives(const decide::Decision& decision) {
  const std::string gives = fmt::format("The copy gives {}", decision.verdict());
  if (decision.not_regraded.empty()) {
    return gives + '.';
  }
  return fmt::format("{}, {}: {}.", gives,
                     decision.blocked_by(decide::reason::evidence_withheld)
                         ? "since it has no grades for"
                         : "from the sealed grades of",
                     fmt::join(decision.not_regraded, ", "));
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
  given->declare_include_text(arguments);
  arguments.flag("--withhold-text", given->request.withhold_text,
                 "Leave out the generated cases and their replies too");
  arguments.repeated("--withhold", given->request.withheld_steps, "The same, for this step");
  arguments.repeated("--allow", given->request.allowed,
                     "Let the scan pass what begins with this text");

  return [given] {
    given->request.out = given->out;
    const publish::Publication done =
        publish::publish(given->open(), given->read(), given->request);
    print_message(fmt::format("Published {} files in {}, and withheld {}. {}", done.published_files,
                              given->out, done.withheld_files, what_the_copy_gives(done.decision)));
    return success;
  };
}

}  // namespace qualify::cli
