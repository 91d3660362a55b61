#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <tuple>

#include "command.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/host/observe.hpp"
#include "qualify/report/decision.hpp"

namespace qualify::cli {
namespace {

std::vector<std::string> private_changes(const decide::Decision& decision, const fs::path& bundle) {
  const auto sidecar = [&](const std::string& profile) {
    const fs::path file = bundle / bundle::layout::private_folder /
                          bundle::layout::identity(profile, bundle::moment::before);
    return ::access(file.c_str(), R_OK) == 0 ? read_file(file) : "";
  };
  const bool is_variant = !decision.variant.empty();
  std::vector<std::string> changes;
  for (const decide::IdentityComparison& comparison : decision.comparisons) {
    for (const std::string& change : host::withheld_differences(
             sidecar(comparison.profile),
             sidecar(is_variant ? decision.variant : campaign::candidate_name))) {
      changes.push_back(is_variant ? fmt::format("in {}, {}", decision.variant, change) : change);
    }
  }
  for (const decide::Decision& variant : decision.variants) {
    append(changes, private_changes(variant, bundle));
  }
  return changes;
}

}  // namespace

void print_result(std::string_view text) {
  std::ignore = std::fwrite(text.data(), 1, text.size(), stdout);
}

void finish_results() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::runtime_error("cannot write the result to standard output");
  }
}

void finish_results_or_warn() {
  try {
    finish_results();
  } catch (const std::runtime_error& error) {
    print_error("", error.what());
    std::clearerr(stdout);
  }
}

void print_message(std::string_view text) noexcept {
  const std::string line = printable(text) + (text.ends_with('\n') ? "" : "\n");
  std::ignore = std::fputs(line.c_str(), stderr);
}

void print_error(std::string_view heading, std::string_view text) noexcept {
  print_message(heading.empty() ? fmt::format("qualify: {}", text)
                                : fmt::format("qualify: {}\n{}", heading, text));
}

const std::vector<std::string>& decision_formats() {
  static const std::vector<std::string> formats = {"text", "full", "json", "markdown", "junit"};
  return formats;
}

int print_decision(const decide::Decision& decision, const std::string& format,
                   const fs::path& bundle) {
  if (format == "json") {
    print_result(decide::to_json_text(decision));
  } else if (format == "markdown") {
    print_result(report::decision_markdown(decision));
  } else if (format == "junit") {
    print_result(report::decision_junit(decision));
  } else {
    // A pipe may lead to a log that anyone can read.
    const bool is_a_terminal = ::isatty(STDOUT_FILENO) == 1;
    const report::Whereabouts where{
        bundle, is_a_terminal ? private_changes(decision, bundle) : std::vector<std::string>(),
        ::access((bundle / bundle::layout::private_folder / bundle::layout::kept_campaign).c_str(),
                 F_OK) == 0};
    print_result(report::decision_text(decision, where,
                                       is_a_terminal && std::getenv("NO_COLOR") == nullptr));
    print_result(format == "full" ? '\n' + report::details_text(decision)
                                  : fmt::format("  {:<13}{} --format full\n", "All of it",
                                                shell_line({"qualify", "gate", bundle})));
  }
  return decision.promote() ? success : do_not_promote;
}

}  // namespace qualify::cli
