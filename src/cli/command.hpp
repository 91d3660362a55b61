// What a command needs of the command line. It keeps CLI11, which is slow to compile, in one file.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/decide/decision.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): the library's name
class App;
}

namespace qualify::cli {

enum ExitCode : int {
  success = 0,
  do_not_promote = 1,
  bad_input = 2,
  unverified = 3,
  incumbent_not_back = 4,
  signal_base = 128,
};

struct OptionHelp {
  std::string name;  // "--out", or "BUNDLE"
  std::string help;
  bool takes_value = false;
  bool required = false;
  std::vector<std::string> choices;
};

struct CommandHelp {
  std::string name;
  std::string help;
  std::vector<OptionHelp> options;
};

// A name without dashes is a positional argument. Each target must outlive the parse.
class Arguments {
 public:
  explicit Arguments(CLI::App& app) : app_(app) {}

  void required(const std::string& name, std::string& target, const std::string& help) const;
  // The target's present value is the default.
  void optional(const std::string& name, std::string& target, const std::string& help) const;
  // Like optional(), where leaving it out changes the decision: an empty value, as from an unset
  // variable, is refused.
  void if_given(const std::string& name, std::string& target, const std::string& help) const;
  void repeated(const std::string& name, std::vector<std::string>& target,
                const std::string& help) const;
  void flag(const std::string& name, bool& target, const std::string& help) const;
  // The first of the formats is the default.
  void format(std::string& target, const std::vector<std::string>& formats) const;

  // Every command of the program, as --help shows it. Whole only once they have all been declared.
  std::vector<CommandHelp> all_commands() const;

 private:
  CLI::App& app_;
};

// Declares its arguments, and returns what runs once they have been read.
using Command = std::function<int()> (*)(const Arguments& arguments);

std::function<int()> approve_command(const Arguments& arguments);
std::function<int()> bisect_command(const Arguments& arguments);
std::function<int()> check_command(const Arguments& arguments);
std::function<int()> compare_command(const Arguments& arguments);
std::function<int()> fan_out_command(const Arguments& arguments);
std::function<int()> gate_command(const Arguments& arguments);
std::function<int()> history_command(const Arguments& arguments);
std::function<int()> import_command(const Arguments& arguments);
std::function<int()> init_command(const Arguments& arguments);
std::function<int()> keygen_command(const Arguments& arguments);
std::function<int()> manual_command(const Arguments& arguments);
std::function<int()> publish_command(const Arguments& arguments);
std::function<int()> record_command(const Arguments& arguments);
std::function<int()> report_command(const Arguments& arguments);
std::function<int()> restore_command(const Arguments& arguments);
std::function<int()> review_command(const Arguments& arguments);
std::function<int()> run_command(const Arguments& arguments);
std::function<int()> schema_command(const Arguments& arguments);
std::function<int()> show_command(const Arguments& arguments);
std::function<int()> switch_command(const Arguments& arguments);
std::function<int()> teardown_command(const Arguments& arguments);
std::function<int()> top_p_command(const Arguments& arguments);
std::function<int()> verify_command(const Arguments& arguments);

// Results go to standard output, and everything else to standard error.

void print_result(std::string_view text);
// Throws if some of the results could not be written, so that a cut report is not taken for whole.
void finish_results();
// For when the evidence is on disk, and a lost report must not hide what the exit code has to say.
void finish_results_or_warn();

// Both are safe for any text, and end the line.
void print_message(std::string_view text) noexcept;
void print_error(std::string_view heading, std::string_view text) noexcept;

const std::vector<std::string>& decision_formats();
// Returns the exit code that goes with the decision.
int print_decision(const decide::Decision& decision, const std::string& format,
                   const fs::path& bundle);

}  // namespace qualify::cli
