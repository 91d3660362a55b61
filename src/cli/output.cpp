#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <tuple>

#include "command.hpp"
#include "qualify/base/text.hpp"
#include "qualify/report/decision.hpp"

namespace qualify::cli {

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
  static const std::vector<std::string> formats = {"text", "json", "markdown", "junit"};
  return formats;
}

int print_decision(const decide::Decision& decision, const std::string& format) {
  if (format == "json") {
    print_result(decide::to_json_text(decision));
  } else if (format == "markdown") {
    print_result(report::decision_markdown(decision));
  } else if (format == "junit") {
    print_result(report::decision_junit(decision));
  } else {
    const bool colour = ::isatty(STDOUT_FILENO) == 1 && std::getenv("NO_COLOR") == nullptr;
    print_result(report::decision_text(decision, colour));
  }
  return decision.promote() ? success : do_not_promote;
}

}  // namespace qualify::cli
