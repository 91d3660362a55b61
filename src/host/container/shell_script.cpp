#include "shell_script.hpp"

#include <re2/re2.h>

#include "qualify/base/text.hpp"

namespace qualify::host {
namespace {

// A line can double a value, so a short script could fill the memory.
constexpr std::size_t longest_value = 1 << 16;

class ScriptReader {
 public:
  ScriptReader(std::string_view script, ShellCommand start)
      : rest_(script), shell_(std::move(start)), variables_(shell_.environment) {
    for (std::size_t index = 0; index < shell_.words.size(); ++index) {
      variables_[std::to_string(index + 1)] = shell_.words[index];
    }
  }

  std::vector<ShellCommand> read() && {
    static const RE2 blank(R"((?:[ \t\r]|\\\r?\n|#[^\n]*)+)", RE2::Latin1);
    static const RE2 redirection(R"(((?:&|\d?)[<>]+&?[ \t]*[^\s;&|]*))", RE2::Latin1);
    static const RE2 to_a_file(R"([&1]?>+[ \t]*(/?[^&/\s>].*))", RE2::Latin1);
    static const RE2 separator(R"(([;&|\n()]+))", RE2::Latin1);
    while (!rest_.empty()) {
      if (RE2::Consume(&rest_, blank) || take_here_document()) {
        continue;
      }
      if (std::string to; RE2::Consume(&rest_, redirection, &to)) {
        writes_a_file_ =
            writes_a_file_ || (RE2::FullMatch(to, to_a_file) && !contains(to, "/dev/"));
      } else if (std::string mark; RE2::Consume(&rest_, separator, &mark)) {
        writes_a_file_ = writes_a_file_ || mark == "|";  // as into `tee`
        const bool was_a_test = !words_.empty() && is_listed(words_.front(), "[ [[ test");
        end_command();
        follows_a_test_ =
            (was_a_test || follows_a_test_) && (contains(mark, "&&") || contains(mark, "||"));
      } else {
        read_word();
      }
    }
    end_command();
    return std::move(commands_);
  }

 private:
  // Its lines are no commands. It becomes one word, with the rest of the line that opens it.
  bool take_here_document() {
    static const RE2 opening(R"(<<-?[ \t]*['"]?(\w+)['"]?)", RE2::Latin1);
    std::string tag;
    if (!RE2::Consume(&rest_, opening, &tag)) {
      return false;
    }
    const RE2 body(fmt::format(R"((?s)(.*?)(?:\n\t*{}\b|$))", tag), RE2::Latin1);
    return RE2::Consume(&rest_, body, &words_.emplace_back());
  }

  // Takes a $ and what follows it.
  std::string expansion() {
    static const RE2 plain(R"(\$(\d|[[:alpha:]_]\w*))", RE2::Latin1);
    static const RE2 braced(R"(\$\{(\w+)(?::?[-=]([^}]*)|:?\?[^}]*)?\})", RE2::Latin1);
    static const RE2 unknown(R"((\$\([^)]*\)+|\$))", RE2::Latin1);
    std::string name;
    std::string otherwise;
    if (RE2::Consume(&rest_, plain, &name) || RE2::Consume(&rest_, braced, &name, &otherwise)) {
      if (const std::string* value = find_in(variables_, name)) {
        return value->empty() ? otherwise : *value;
      }
      // The image may set it, which a pod's description does not show.
      return otherwise.empty() || shell_.has_unseen_variables ? "$" + name + otherwise : otherwise;
    }
    RE2::Consume(&rest_, unknown, &name);
    return name;
  }

  std::string double_quoted() {
    static const RE2 text(R"((?s)([^"$\\]+)|\\\n|\\(["$\\`])|(\\))", RE2::Latin1);
    std::string all;
    while (!rest_.empty() && !RE2::Consume(&rest_, quote())) {
      std::array<std::string, 3> parts;
      all += RE2::Consume(&rest_, text, parts.data(), &parts[1], &parts[2]) ? joined(parts, "")
                                                                            : expansion();
    }
    return all;
  }

  void read_word() {
    static const RE2 all_arguments(R"("\$@"|\$[@*]|"\$\{@\}")", RE2::Latin1);
    static const RE2 text(R"((?s)([^\s;&|()<>"'$\\]+)|'([^']*)'?|\\([^\r\n]))", RE2::Latin1);
    if (RE2::Consume(&rest_, all_arguments)) {
      append(words_, shell_.words);
      return;
    }
    const std::size_t size = rest_.size();
    const bool is_one_variable = rest_.starts_with("$");
    std::string word;
    for (std::array<std::string, 3> parts; !rest_.empty();) {
      if (RE2::Consume(&rest_, text, parts.data(), &parts[1], &parts[2])) {
        word += joined(parts, "");
      } else if (RE2::Consume(&rest_, quote())) {
        word += double_quoted();
      } else if (rest_.starts_with("$")) {
        word += expansion();
      } else {
        break;
      }
    }
    if (rest_.size() == size) {
      rest_.remove_prefix(1);  // a byte that no shell would take
    } else {
      // $EXTRA_ARGS, with no quotes, may be several words or none.
      append(words_, is_one_variable && !contains(word, '$') ? words_of(word) : std::vector{word});
    }
  }

  void end_command() {
    static const RE2 assignment(R"((?s)([[:alpha:]_]\w*)=(.*))", RE2::Latin1);
    ShellCommand command{{}, {}, shell_.folder, shell_.has_unseen_variables};
    command.writes_a_file = std::exchange(writes_a_file_, false);
    const std::string first = words_.empty() ? "" : words_.front();
    open_branches_ += is_listed(first, "if case") ? 1 : 0;
    open_branches_ -= is_listed(first, "fi esac") ? 1 : 0;
    bool exports = false;
    for (const std::string& word : std::exchange(words_, {})) {
      std::string name;
      std::string value;
      if (command.words.empty() && RE2::FullMatch(word, assignment, &name, &value)) {
        command.environment[name] = value;
      } else if (!command.words.empty() || !is_listed(word, "export exec env then else do {")) {
        command.words.push_back(word);
      } else {
        exports = exports || word == "export";
      }
    }
    if (exports || command.words.empty()) {
      keep_variables(command, exports);
      return;
    }
    if (command.words.size() == 2 && command.words.front() == "cd") {
      shell_.folder /= command.words.back();
    }
    command.environment.insert(shell_.environment.begin(), shell_.environment.end());
    commands_.push_back(std::move(command));
  }

  void keep_variables(const ShellCommand& command, bool exports) {
    for (auto [name, value] : command.environment) {
      if (open_branches_ > 0 || follows_a_test_) {
        value = fmt::format("$({} or {})", value_in(variables_, name), value);
      }
      variables_[name] = value.substr(0, longest_value);
      if (exports || shell_.environment.contains(name)) {
        shell_.environment[name] = value;
      }
    }
    for (const std::string& name : command.words) {
      shell_.environment[name] = value_in(variables_, name);
    }
  }

  static const RE2& quote() {
    static const RE2 mark("\"");
    return mark;
  }

  re2::StringPiece rest_;
  ShellCommand shell_;
  Environment variables_;  // exported or not
  std::vector<std::string> words_;
  int open_branches_ = 0;
  bool follows_a_test_ = false;
  bool writes_a_file_ = false;
  std::vector<ShellCommand> commands_;
};

}  // namespace

std::vector<ShellCommand> commands_of_script(std::string_view script, ShellCommand start) {
  return ScriptReader(script, std::move(start)).read();
}

}  // namespace qualify::host
