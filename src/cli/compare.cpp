#include <memory>

#include "command.hpp"
#include "options.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/bundle.hpp"
#include "qualify/bundle/writer.hpp"
#include "qualify/compare/report.hpp"
#include "qualify/compare/signed_comparison.hpp"

namespace qualify::cli {
namespace {

struct CompareArguments : ComparisonArguments {
  std::vector<std::string> bundles;
  std::vector<std::string> trusted;
  std::string out;
  std::string signed_folder;
};

int check_again(const CompareArguments& given, const std::vector<bundle::PublicKey>& trusted) {
  const ComparisonArguments defaults;
  if (!given.out.empty() || given.all_pairs || given.allowed != defaults.allowed) {
    throw InputError(
        "--check makes the signed comparison again, and takes no --out, --allow or --all-pairs");
  }
  const compare::Comparison comparison = compare::check_signed_comparison(
      given.signed_folder, {given.bundles.begin(), given.bundles.end()}, trusted);
  const int code = print_comparison(comparison, given.format);
  const auto& fan_out = comparison.request.fan_out;
  if (fan_out && !fan_out->teardown.leftovers().empty()) {
    finish_results_or_warn();
    print_message("Something was still running when this was sealed. To end it: " +
                  shell_line({"qualify", "teardown", given.signed_folder}));
    return incumbent_not_back;
  }
  return code;
}

int compare_anew(const CompareArguments& given, const std::vector<bundle::PublicKey>& trusted) {
  if (given.bundles.size() < 2) {
    throw InputError("name at least two bundles, or a signed comparison with --check");
  }
  compare::Request request{compare::runs_named(given.bundles),
                           compare::allowed_class(given.allowed), given.all_pairs};
  if (!given.out.empty()) {
    bundle::require_unused_folder(given.out);
    for (const compare::NamedRun& source : request.sources) {
      for (const compare::Part& part : source.parts) {
        bundle::require_outside(part.bundle, given.out);
      }
    }
  }
  const compare::Comparison comparison = compare::compare(std::move(request), trusted);
  if (!given.out.empty()) {
    compare::sign_comparison(given.out, comparison, comparison_pages(comparison),
                             bundle::PrivateKey::load(signing_key(given.key)));
    print_message("Receipt: " + given.out);
  }
  return print_comparison(comparison, given.format);
}

}  // namespace

void ComparisonArguments::declare(const Arguments& arguments) {
  arguments.optional("--allow", allowed, "The worst class of drift that passes");
  arguments.flag("--all-pairs", all_pairs, "Set each run beside every other, not only the first");
  arguments.optional("--key", key, "The signing key. By default the user's own; made on first use");
  arguments.format(format, {"text", "json", "markdown", "html"});
}

int print_comparison(const compare::Comparison& comparison, const std::string& format) {
  if (format == "json") {
    print_result(to_json_text(comparison));
  } else if (format == "markdown") {
    print_result(report::comparison_markdown(comparison));
  } else if (format == "html") {
    print_result(report::comparison_page(comparison));
  } else {
    print_result(report::comparison_text(comparison));
  }
  return comparison.passed() ? success : do_not_promote;
}

std::map<std::string, std::string> comparison_pages(const compare::Comparison& comparison) {
  return {{"comparison.html", report::comparison_page(comparison)}};
}

std::function<int()> compare_command(const Arguments& arguments) {
  const auto given = std::make_shared<CompareArguments>();
  arguments.repeated("BUNDLE", given->bundles,
                     "A run's folder, or one of shards; BUNDLE:PROFILE for another profile");
  arguments.optional("--out", given->out, "A new folder for the signed comparison");
  arguments.optional("--check", given->signed_folder,
                     "A signed comparison to verify, and compare again");
  arguments.repeated("--trust", given->trusted, "A public key. Any other signer is refused");
  given->declare(arguments);

  return [given] {
    return (given->signed_folder.empty() ? compare_anew : check_again)(
        *given, read_public_keys(given->trusted));
  };
}

}  // namespace qualify::cli
