#include <re2/re2.h>

#include "qualify/base/text.hpp"
#include "setting_rules.hpp"

namespace qualify::host {
namespace {

// A title is one phrase in place of the program's name, padded to the length of the old arguments.
bool is_title(const fs::path& executable, const std::vector<std::string>& words) {
  if (words.empty()) {
    return false;
  }
  const fs::path name = fs::path(words.front()).filename();
  const bool phrase = contains(words.front(), ": ") || contains(name.string(), ' ');
  const auto filled = std::ranges::count_if(words, [](const auto& word) { return !word.empty(); });
  return filled == 1 && name != executable.filename() && (phrase || words.size() > 1);
}

class CommandLineParser {
 public:
  explicit CommandLineParser(const std::vector<std::string>& words)
      : line_{.is_engine = engine_begins_at(words).has_value(), .masked = words} {
    std::ranges::transform(words, line_.masked.begin(), mask_embedded_secrets);
  }

  CommandLine parse(bool interpreted) && {
    if (interpreted) {
      read_interpreter_options();
      line_.overwritten = line_.script.empty() && line_.module.empty() && line_.arguments.empty();
    }
    while (!at_end()) {
      const std::size_t first = next_;
      std::string name = looks_like_flag(peek()) ? read_flag() : read_positional();
      line_.ranges.push_back({std::move(name), first, next_});
    }
    return std::move(line_);
  }

 private:
  bool at_end() const { return next_ >= line_.masked.size(); }
  const std::string& peek() const { return line_.masked[next_]; }
  std::string& take() { return line_.masked[next_++]; }
  bool value_follows() const { return !at_end() && !looks_like_flag(peek()); }

  // These have their own meanings: Python's -m is a module, not a model.
  void read_interpreter_options() {
    while (!at_end() && looks_like_flag(peek())) {
      const std::string option = take();
      const std::string value = is_listed(option, "-m -c -e -W -X") && !at_end() ? take() : "";
      if (option == "-m") {
        line_.module = value;
        return;
      }
      line_.arguments.push_back({"interpreter " + option, value});
      if (option == "-c" || option == "-e") {
        return;
      }
    }
    if (!at_end()) {
      line_.script = take();
    }
  }

  // Each of these gives the name of what it has read.
  std::string read_flag() {
    std::string& word = take();
    const std::size_t equals = word.find('=');
    const bool joined = equals != std::string::npos;
    const std::string following = value_follows() ? peek() : "";
    Argument flag{.value = joined ? word.substr(equals + 1) : ""};
    flag.name = canonical_flag(word.substr(0, equals), joined ? flag.value : following);
    if (line_.is_engine && is_listed(word.substr(0, equals), "-n -r")) {
      flag.name = word.starts_with("-n") ? "--nnodes" : "--node-rank";
    }
    const SettingKind kind = kind_of_setting(flag.name);
    if (kind == SettingKind::secret) {
      mask_secret(word, flag.name);
      return flag.name;
    }
    if (!joined && !is_switch(flag.name) && value_follows()) {
      flag.value = take();
    }
    // An engine's parser keeps only the last.
    if (line_.is_engine && (kind == SettingKind::tuning || kind == SettingKind::model)) {
      std::erase_if(line_.arguments, [&](const Argument& one) { return one.name == flag.name; });
    }
    while (takes_list(flag.name) && value_follows()) {
      line_.arguments.push_back(flag);
      flag.value = take();
    }
    return line_.arguments.emplace_back(std::move(flag)).name;
  }

  void mask_secret(std::string& word, const std::string& flag) {
    if (const std::size_t equals = word.find('='); equals != std::string::npos) {
      word.replace(equals + 1, std::string::npos, secret_mask);
    } else if (!at_end() && !peek().starts_with("--")) {  // a key may start with a dash
      take() = secret_mask;
    }
    while (takes_list(flag) && value_follows()) {
      take() = secret_mask;
    }
  }

  // `vllm serve MODEL` and `trtllm-serve MODEL` mean what --model does.
  std::string read_positional() {
    const std::string word = take();
    const std::string program = line_.script.empty() ? line_.masked.front() : line_.script;
    const bool subcommand = word == "serve" || word.ends_with("trtllm-serve");
    serving_ = serving_ || subcommand || program.ends_with("trtllm-serve");
    const bool model = serving_ && !subcommand && !has(line_.arguments, "--model", &Argument::name);
    line_.arguments.push_back({model ? "--model" : positional_name, word});
    return line_.arguments.back().name;
  }

  CommandLine line_;
  std::size_t next_ = 1;
  bool serving_ = false;
};

}  // namespace

bool is_interpreter(const fs::path& executable) {
  static const RE2 name(R"((python|pypy|node|nodejs|ruby|perl|bash|dash|sh)[\d.]*t?)");
  return RE2::FullMatch(executable.filename().string(), name);
}

// Negative numbers are values.
bool looks_like_flag(const std::string& word) {
  static const RE2 flag(R"((?s)--?[[:alpha:]].*)");
  return RE2::FullMatch(word, flag);
}

bool is_an_engines_dialect(std::string_view dialect) {
  return is_listed(dialect, "vllm sglang tensorrt-llm");
}

std::optional<std::size_t> engine_begins_at(const std::vector<std::string>& words) {
  static const RE2 module(
      R"(vllm\.entrypoints\..*|sglang\.launch_server|tensorrt_llm\.commands\.serve)");
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string name = fs::path(words[at]).filename();
    if (name == "trtllm-serve" ||
        (is_listed(name, "vllm sglang") && at + 1 < words.size() && words[at + 1] == "serve")) {
      return at;
    }
    if (at >= 2 && words[at - 1] == "-m" && RE2::FullMatch(words[at], module)) {
      std::size_t interpreter = at - 2;
      while (interpreter > 0 && !is_interpreter(words[interpreter])) {
        --interpreter;
      }
      return interpreter;
    }
  }
  return std::nullopt;
}

CommandLine parse_command_line(const fs::path& executable, const std::vector<std::string>& words) {
  CommandLine line = CommandLineParser(words).parse(is_interpreter(executable));
  line.overwritten = line.overwritten || is_title(executable, words);
  return line;
}

}  // namespace qualify::host
