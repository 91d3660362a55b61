#include "qualify/compare/report.hpp"

#include <memory>

#include "command.hpp"
#include "options.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/bundle/bundle.hpp"
#include "qualify/compare/signed_comparison.hpp"
#include "qualify/decide/decide.hpp"
#include "qualify/report/decision.hpp"

namespace qualify::cli {
namespace {

// The page is renamed into place, which would replace a device or a link and not write to it.
void save_page(const std::string& file, const std::string& page) {
  const fs::file_status status = fs::symlink_status(file);
  if (exists(status) && !is_regular_file(status)) {
    throw InputError(file + " is not a plain file; name one, or leave -o out");
  }
  write_file(file, page);
}

std::string page_of(const BundleOptions& given) {
  const fs::path folder = given.bundle;
  const decide::Options options = given.read();
  if (exists(folder / compare::signature_name)) {
    if (options.campaign) {
      throw InputError("--campaign is for one run's bundle, and this is a comparison");
    }
    return report::comparison_page(compare::check_signed_comparison(folder, {}, options.trusted));
  }
  return report::run_page(given.open(), options);
}

}  // namespace

std::function<int()> report_command(const Arguments& arguments) {
  struct Given : BundleOptions {
    std::string out;
  };
  const auto given = std::make_shared<Given>();
  given->declare(arguments);
  arguments.optional("-o,--out", given->out, "The page to write. By default, standard output");
  given->declare_include_text(arguments);

  return [given] {
    const std::string page = page_of(*given);
    if (given->out.empty()) {
      print_result(page);
    } else {
      bundle::require_outside(given->bundle, given->out);
      save_page(given->out, page);
    }
    return success;
  };
}

}  // namespace qualify::cli
