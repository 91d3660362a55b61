#include <memory>

#include "bundle_options.hpp"
#include "output.hpp"
#include "qualify/evidence/errors.hpp"
#include "qualify/evidence/file.hpp"
#include "qualify/evidence/outside.hpp"
#include "qualify/gate/decide.hpp"
#include "qualify/gate/drift/receipt.hpp"
#include "qualify/report/comparison.hpp"
#include "qualify/report/run_page.hpp"

namespace qualify::cli {
namespace {

// The page is renamed into place, which would replace a device or a link and not write to it.
void save_page(const std::string& file, const std::string& page) {
  const std::filesystem::file_status status = std::filesystem::symlink_status(file);
  if (exists(status) && !is_regular_file(status)) {
    throw evidence::InputError(file + " is not a plain file; name one, or leave -o out");
  }
  evidence::write_file(file, page);
}

std::string page_of(const std::filesystem::path& folder, const gate::Options& options) {
  if (exists(folder / gate::drift::receipt_name)) {
    if (options.campaign_digest) {
      throw evidence::InputError("--campaign is for one run's bundle, and this is a comparison");
    }
    return report::comparison_page(gate::drift::check_receipt(folder, {}, options.trusted));
  }
  const gate::Run run(folder);
  return report::run_page(run, gate::decide(run, options));
}

}  // namespace

std::function<int()> report_command(const Arguments& arguments) {
  struct Given : BundleOptions {
    std::string out;
  };
  const auto given = std::make_shared<Given>();
  given->declare(arguments);
  arguments.optional("-o,--out", given->out, "The page to write. By default, standard output");

  return [given] {
    const std::string page = page_of(given->bundle, given->read());
    if (given->out.empty()) {
      print_result(page);
    } else {
      evidence::require_outside(given->bundle, given->out);
      save_page(given->out, page);
    }
    return success;
  };
}

}  // namespace qualify::cli
