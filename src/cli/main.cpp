#include <CLI/CLI.hpp>
#include <array>
#include <span>

#include "command.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/version.hpp"
#include "qualify/top_p/kernel_child.hpp"

namespace qualify::cli {
namespace {

// So that --help tells an option with a value from a switch.
std::string placeholder_for(const std::string& name) {
  return name.starts_with('-') ? "VALUE" : "";
}

}  // namespace

void Arguments::required(const std::string& name, std::string& target,
                         const std::string& help) const {
  app_.add_option(name, target, help)->required()->type_name(placeholder_for(name));
}

void Arguments::optional(const std::string& name, std::string& target,
                         const std::string& help) const {
  app_.add_option(name, target, help)->capture_default_str()->type_name(placeholder_for(name));
}

void Arguments::if_given(const std::string& name, std::string& target,
                         const std::string& help) const {
  app_.add_option(name, target, help)
      ->type_name(placeholder_for(name))
      ->check([](const std::string& value) {
        return std::string(value.empty() ? "is empty; give it a value, or leave it out" : "");
      });
}

void Arguments::repeated(const std::string& name, std::vector<std::string>& target,
                         const std::string& help) const {
  app_.add_option(name, target, help)
      ->allow_extra_args(!name.starts_with('-'))
      ->type_name(placeholder_for(name));
}

void Arguments::flag(const std::string& name, bool& target, const std::string& help) const {
  app_.add_flag(name, target, help);
}

void Arguments::format(std::string& target, const std::vector<std::string>& formats) const {
  target = formats.front();
  app_.add_option("--format", target, "How to print the result. By default, " + target)
      ->check(CLI::IsMember(formats))
      ->option_text(joined(formats, "|"));
}

std::vector<CommandHelp> Arguments::all_commands() const {
  std::vector<CommandHelp> commands;
  for (CLI::App* command : app_.get_parent()->get_subcommands({})) {
    commands.push_back({command->get_name(), command->get_description()});
    for (CLI::Option* option : command->get_options()) {
      OptionHelp help{option->get_name(), option->get_description(), option->get_expected_max() > 0,
                      option->get_required()};
      // CLI11 describes a set of choices as "{a,b}".
      if (const std::string type = option->get_type_name(); type.ends_with('}')) {
        const std::size_t first = type.find('{') + 1;
        help.choices = CLI::detail::split(type.substr(first, type.size() - first - 1), ',');
      }
      commands.back().options.push_back(std::move(help));
    }
  }
  return commands;
}

namespace {

struct Entry {
  const char* group;
  const char* name;
  const char* help;
  Command declare;
};

constexpr const char* first = "Most people need only";
constexpr const char* campaigns = "Campaigns";
constexpr const char* evidence = "Evidence";
constexpr const char* deploying = "Reviewing and deploying";
constexpr const char* others = "Kernels, clusters and other tools";

constexpr std::array entries = {
    Entry{first, "run", "Try a candidate against the incumbent, and decide", run_command},
    Entry{first, "bisect", "Find which of a refused candidate's settings did the harm",
          bisect_command},
    Entry{first, "report", "Write a run's decision and evidence as one HTML page", report_command},
    Entry{first, "verify", "Check that what serves now is what was qualified", verify_command},
    Entry{campaigns, "init", "Write the default campaign to a file", init_command},
    Entry{campaigns, "check", "Validate a campaign, and say what it will cost and can prove",
          check_command},
    Entry{campaigns, "record", "Save a server's answers as a baseline for later runs",
          record_command},
    Entry{campaigns, "restore", "Bring the incumbent back after a run that was killed",
          restore_command},
    Entry{campaigns, "schema", "Print the keys that a campaign may have", schema_command},
    Entry{evidence, "gate", "Check a bundle's seal and decide again, offline", gate_command},
    Entry{evidence, "show", "List a bundle's attempts", show_command},
    Entry{evidence, "history", "Show earlier runs, their trends, and when a gate began to fail",
          history_command},
    Entry{evidence, "publish", "Copy what is public of a bundle, after a scan for what is not",
          publish_command},
    Entry{deploying, "keygen", "Make a signing key", keygen_command},
    Entry{deploying, "review", "Sign findings and a disposition on a run", review_command},
    Entry{deploying, "approve", "Sign the approval of a run that promotes", approve_command},
    Entry{deploying, "switch", "Put an approved candidate in the incumbent's place, or go back",
          switch_command},
    Entry{others, "top-p", "Judge a patched top-p kernel beside a stock one", top_p_command},
    Entry{others, "compare", "Classify the drift between the replay answers of runs",
          compare_command},
    Entry{others, "fan-out", "Run a campaign on each of its targets, and compare the runs",
          fan_out_command},
    Entry{others, "teardown", "End the jobs and rented machines that a fan-out has left",
          teardown_command},
    Entry{others, "import", "Make a bundle of another tool's results", import_command},
    Entry{others, "manual", "Print the man page, or the completion script for bash",
          manual_command},
};

// The words after the program's name, last first as CLI11 takes them. "help run" is "run --help".
std::vector<std::string> words_to_parse(std::span<char*> arguments) {
  std::vector<std::string> words(arguments.rbegin(), arguments.rend());
  if (!words.empty() && words.back() == "help") {
    words.pop_back();
    words.insert(words.begin(), "--help");
  }
  const auto names = mapped(entries, [](const Entry& entry) { return std::string(entry.name); });
  if (!words.empty() && !words.back().starts_with('-') && !has(names, words.back())) {
    throw InputError("there is no command {}; {}", in_quotes(words.back()),
                     suggest(words.back(), names));
  }
  return words;
}

int parse_and_run(int count, char** arguments) {
  CLI::App app("Decides whether a candidate LLM server may replace the incumbent.", "qualify");
  app.set_version_flag("--version", "qualify " + std::string(bundle::product_version()));
  app.footer(
      "Exit: 0 promote, or success where nothing is decided; 1 do_not_promote; 2 bad input;\n"
      "3 the evidence does not verify; 4 the incumbent is not back; 128+N ended by signal N.");
  app.require_subcommand(0, 1);
  std::function<int()> chosen;
  for (const Entry& entry : entries) {
    CLI::App* command = app.add_subcommand(entry.name, entry.help)->group(entry.group);
    command->callback([&chosen, action = entry.declare(Arguments(*command))] { chosen = action; });
  }
  try {
    app.parse(words_to_parse({arguments + 1, arguments + count}));
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) {
      return app.exit(error);
    }
    const std::vector<CLI::App*> begun = app.get_subcommands();
    throw InputError("{}; see `qualify help{}`", error.what(),
                     begun.empty() ? "" : " " + begun.front()->get_name());
  }
  if (!chosen) {
    print_message(app.help());
    return bad_input;
  }
  return chosen();
}

}  // namespace
}  // namespace qualify::cli

int main(int count, char** arguments) {
  namespace cli = qualify::cli;
  if (const auto code = qualify::runner::act_as_kernel_child({arguments, arguments + count})) {
    return *code;
  }
  try {
    const int code = cli::parse_and_run(count, arguments);
    cli::finish_results();
    return code;
  } catch (const qualify::VerifyError& error) {
    cli::print_error("the evidence does not verify", error.what());
    return cli::unverified;
  } catch (const std::bad_alloc&) {
    cli::print_error("", "out of memory");
    return cli::bad_input;
  } catch (const std::exception& error) {
    cli::print_error("", error.what());
    return cli::bad_input;
  }
}
