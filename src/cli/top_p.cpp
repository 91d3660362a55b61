// Each flag becomes a key of a one-step campaign, which is then checked like any other.
#include <unistd.h>

#include <array>
#include <iterator>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <sstream>

#include "options.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/steps/kinds.hpp"

namespace qualify::cli {
namespace {

Json literal_or_text(const std::string& given) {
  return Json::accept(given) ? parse_json(given) : Json(given);
}

Json split_literals(const std::string& given, char separator) {
  return mapped(split(given, separator), literal_or_text);
}

Json comma_list(const std::string& given) {
  return split_literals(given, ',');
}

Json shape_list(const std::string& given) {
  Json shapes = comma_list(given);
  for (Json& shape : shapes) {
    shape = shape.is_string() ? split_literals(shape, 'x') : shape;
  }
  return shapes;
}

Json kernel_setting(const std::string& given) {
  if (given.starts_with('[') || given.starts_with('{')) {
    try {
      return parse_json(given);
    } catch (const JsonError& error) {
      throw InputError(std::string("a kernel in brackets must be JSON: ") + error.what());
    }
  }
  const fs::path path = given;
  if (std::error_code no_file; fs::is_regular_file(path, no_file)) {
    const bool is_library = (path.filename().string() + '.').find(".so.") != std::string::npos;
    return !is_library && ::access(path.c_str(), X_OK) == 0 ? Json::array({"." / path})
                                                            : Json(given);
  }
  std::istringstream text(given);
  const std::vector<std::string> words(std::istream_iterator<std::string>(text), {});
  return words.size() > 1 ? Json(words) : Json(given);
}

struct KeyFlag {
  const char* flag;
  const char* key;
  Json (*read)(const std::string&);
  const char* help;
};

constexpr std::array key_flags = {
    KeyFlag{"--stock", "stock", kernel_setting,
            "The kernel in use today: a built-in name, a shared library, "
            "a command (split at spaces), or a list or table in JSON"},
    KeyFlag{"--patch", "patch", kernel_setting, "The kernel that would replace it"},
    KeyFlag{"--policy", "policy", literal_or_text, "no_worse (the default), upstream or mass"},
    KeyFlag{"--mass-tolerance", "mass_tolerance", literal_or_text, "The limit of the mass policy"},
    KeyFlag{"--families", "families", comma_list, "Edge cases to add: all, or such as ties,nan"},
    KeyFlag{"--family-vocabulary", "family_vocabulary", literal_or_text,
            "The length of their rows"},
    KeyFlag{"--seeds", "seeds", comma_list, "Such as 58231,42"},
    KeyFlag{"--shapes", "shapes", shape_list, "Vocabulary by batch, such as 131072x4,154856x64"},
    KeyFlag{"--p", "p", literal_or_text, "The probability mass to keep; by default 0.95"},
    KeyFlag{"--repeats", "repeats", literal_or_text, "Runs of each tensor, which must agree"},
    KeyFlag{"--negative-control", "negative_control", literal_or_text,
            "true if stock must fail the forced cases"},
    KeyFlag{"--reproducers", "reproducers", literal_or_text,
            "The most failures to shrink and save"},
    KeyFlag{"--shrink-time", "shrink_time", literal_or_text, "For shrinking each, such as 2m"},
    KeyFlag{"--timeout", "timeout", literal_or_text, "For one run of a library or a command"},
    KeyFlag{"--executor", "executor", literal_or_text, "For built-in kernels: auto, host or cuda"},
};

}  // namespace

std::function<int()> top_p_command(const Arguments& arguments) {
  struct Given : RunArguments {
    // Named, so that an empty `--patch "$UNSET"` is an error and does not judge the default.
    std::map<std::string, std::string> by_key = {{"stock", "split_stock"}, {"patch", "exact"}};
    std::vector<std::string> logits;
    bool only = false;
  };
  const auto given = std::make_shared<Given>();
  for (const KeyFlag& flag : key_flags) {
    arguments.optional(flag.flag, given->by_key[flag.key], flag.help);
  }
  arguments.repeated("--logits", given->logits, "A .npy file to add: your own, or a reproducer");
  arguments.flag("--only", given->only, "Run only the families and the --logits files");
  given->declare(arguments);

  return [given] {
    Json step = {{"kind", "top_p"}};
    for (const KeyFlag& flag : key_flags) {
      if (const std::string& text = given->by_key.at(flag.key);
          !text.empty() || flag.read == kernel_setting) {
        step[flag.key] = flag.read(text);
      }
    }
    if (!given->logits.empty()) {
      step["logits"] = given->logits;
    }
    if (given->only) {
      step["ordinary"] = step["forced"] = false;
    }
    const std::string text = pretty_json({{"step", Json::array({step})}});
    given->format = given->format == "text" ? "full" : given->format;  // its figures are the point
    return run_and_report(campaign::load_campaign_text("top-p", text, steps::step_kinds()), *given);
  };
}

}  // namespace qualify::cli
