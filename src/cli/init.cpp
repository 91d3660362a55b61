#include <memory>

#include "command.hpp"
#include "default_campaign.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"

namespace qualify::cli {

std::function<int()> init_command(const Arguments& arguments) {
  struct Given : DefaultCampaign {
    std::string file = "campaign.toml";
  };
  const auto given = std::make_shared<Given>();
  arguments.optional("FILE,-o,--out", given->file, "The campaign to write");
  given->is_for_later = true;
  given->declare(arguments);

  return [given] {
    if (given->file.find("://") != std::string::npos) {
      throw InputError("that is a server and not a file; write --url " + given->file);
    }
    if (fs::exists(given->file)) {
      throw InputError(given->file + " exists; name another file");
    }
    write_file(given->file, given->text());
    print_message(
        fmt::format("Wrote {0}. Next{1}:\n"
                    "  qualify check {0}        what it will cost, and what it can prove\n"
                    "  qualify run {0} --smoke  a few cases of each step\n"
                    "  qualify run {0}          the decision",
                    shell_line({given->file}),
                    given->has_candidate() ? "" : ", put your candidate in it, and then"));
    return success;
  };
}

}  // namespace qualify::cli
