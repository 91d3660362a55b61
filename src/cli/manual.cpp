// The man page and the completion script come from the commands' own declarations, so they cannot
// fall behind --help.
#include <boost/algorithm/string/replace.hpp>
#include <memory>

#include "command.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/bundle/version.hpp"
#include "qualify/campaign/step_kind.hpp"
#include "qualify/steps/kinds.hpp"

namespace qualify::cli {
namespace {

constexpr const char* man_page = R"(.TH QUALIFY 1 "" "qualify {version}" "User Commands"
.SH NAME
qualify \- decide whether a candidate LLM server may replace the incumbent
.SH SYNOPSIS
.B qualify
.I COMMAND
.RI [ OPTION ...]
.SH DESCRIPTION
.B qualify
runs a declared campaign against a candidate and the server in production, brings that server back,
and answers promote or do_not_promote from signed evidence that anyone can check again offline.
Results go to standard output, and progress to standard error.
.SH COMMANDS
{commands}.SH EXIT STATUS
.IP 0
promote, or a command that decides nothing succeeded
.IP 1
do_not_promote, or drift past the allowed class
.IP 2
bad usage or input; nothing was started
.IP 3
the evidence does not verify
.IP 4
the incumbent is not back, or a rented machine is left: a person must act
.IP 128+N
ended by signal N, after restoring and sealing
.SH FILES
.IP ~/.config/qualify/key.pem
the signing key, made on first use
.IP ~/.local/state/qualify/
what a run has yet to undo, and the logs of restarted servers
.IP ~/.cache/qualify/digests.json
digests of unchanged files; it may be deleted
.SH SEE ALSO
The manual in share/doc/qualify, and the example campaigns in share/qualify, under the prefix of the
installation.
)";

// With no reply, bash completes file names.
constexpr const char* bash_script = R"sh(_qualify() {{
  local words
  case $COMP_CWORD:${{COMP_WORDS[1]}}:$3:$2 in
    1:*) words='{commands} --help --version' ;;
{cases}    *) return ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _qualify qualify
)sh";

std::string as_roff(const std::string& text) {
  return boost::replace_all_copy(boost::replace_all_copy(text, "\\", "\\e"), "-", "\\-");
}

std::string man_section(const CommandHelp& command) {
  std::string heading = command.name;
  std::string options;
  for (const OptionHelp& option : command.options) {
    std::string value;
    if (!option.name.starts_with('-')) {
      heading +=
          option.required ? fmt::format(" {}", option.name) : fmt::format(" [{}]", option.name);
    } else if (option.takes_value) {
      value = option.choices.empty() ? "VALUE" : joined(option.choices, "|");
    }
    if (option.name != "--help") {
      options += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}.\n", as_roff(option.name), value,
                             as_roff(option.help));
    }
  }
  return fmt::format(".SS qualify {}\n{}.\n{}", as_roff(heading), as_roff(command.help), options);
}

std::string completion_cases(const CommandHelp& command) {
  std::string cases;
  std::vector<std::string> flags;
  for (const OptionHelp& option : command.options) {
    if (option.name.starts_with('-')) {
      flags.push_back(option.name);
    }
    if (!option.choices.empty()) {
      cases += fmt::format("    *:{}:{}:*) words='{}' ;;\n", command.name, option.name,
                           fmt::join(option.choices, " "));
    }
  }
  return cases + fmt::format("    *:{}:*:-*) words='{}' ;;\n", command.name, fmt::join(flags, " "));
}

}  // namespace

std::function<int()> manual_command(const Arguments& arguments) {
  const auto format = std::make_shared<std::string>();
  arguments.format(*format, {"man", "bash"});

  return [format, arguments] {
    std::vector<std::string> names;
    std::string parts;
    for (const CommandHelp& command : arguments.all_commands()) {
      names.push_back(command.name);
      parts += *format == "man" ? man_section(command) : completion_cases(command);
    }
    print_result(*format == "man"
                     ? fmt::format(man_page, fmt::arg("version", bundle::product_version()),
                                   fmt::arg("commands", parts))
                     : fmt::format(bash_script, fmt::arg("commands", joined(names, " ")),
                                   fmt::arg("cases", parts)));
    return success;
  };
}

std::function<int()> schema_command(const Arguments& arguments) {
  const auto format = std::make_shared<std::string>();
  arguments.format(*format, {"json", "markdown"});

  return [format] {
    print_result(*format == "json" ? campaign::json_schema(steps::step_kinds())
                                   : campaign::key_reference(steps::step_kinds()));
    return success;
  };
}

}  // namespace qualify::cli
