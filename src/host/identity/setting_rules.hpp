// What a flag or a variable means for identity. Names are long flags with dashes ("--ctx-size") or
// variables after a dollar sign ("$OMP_NUM_THREADS").
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/host/launch.hpp"

namespace qualify::host {

enum class SettingKind {
  tuning,      // public, with its value where that is plain
  model,       // names weights, which count by content
  input,       // names another file that shapes answers, which counts by content
  incidental,  // where the server listens, logs or keeps state: no part of its identity
  secret,      // no part of it either, and masked in the sidecar
  other,       // counts, but neither name nor value is public
};

SettingKind kind_of_setting(const std::string& name, std::string_view value = "");

// One spelling for all of a flag's aliases.
std::string canonical_flag(std::string flag, std::string_view value);

// Whether the flag is known to take no value, or several.
bool is_switch(const std::string& flag);
bool takes_list(const std::string& flag);

// Whether the flag's value may hold model folders or hub names among other text.
bool embeds_models(const std::string& flag);

bool is_relevant_variable(std::string_view name);

// Short, and with no room for a path, a URL, an address or a GPU's UUID.
bool is_plain_value(const std::string& value);

// Keys are never written, not even to a private sidecar.

// Masks what sits inside a longer text: a URL's credentials, a key in JSON or in a shell line.
std::string mask_embedded_secrets(std::string text);

// A server's arguments, read without knowing its grammar.

inline constexpr const char* positional_name = "positional";

struct Argument {
  std::string name;   // a canonical flag, or positional_name
  std::string value;  // empty for a bare flag; secrets masked
};

// The words of one flag with its values, or one positional word.
struct WordRange {
  std::string name;  // as in Argument
  std::size_t first = 0;
  std::size_t end = 0;
};

struct CommandLine {
  // What an interpreter was told to run: at most one of the two.
  std::string script;
  std::string module;
  // It has replaced its arguments with a title, as has an interpreter that seems to run nothing.
  bool overwritten = false;
  // It runs vLLM, SGLang or TensorRT-LLM, which close their weights once they have read them.
  bool is_engine = false;

  std::vector<Argument> arguments;  // in order
  std::vector<std::string> masked;  // every word, fit for the sidecar
  std::vector<WordRange> ranges;    // of all the words after the program, its script or its module
};

bool is_interpreter(const fs::path& executable);
bool looks_like_flag(const std::string& word);
bool is_an_engines_dialect(std::string_view dialect);

// Where such an engine's own command begins, after whatever wraps it.
std::optional<std::size_t> engine_begins_at(const std::vector<std::string>& words);

CommandLine parse_command_line(const fs::path& executable, const std::vector<std::string>& words);

}  // namespace qualify::host
