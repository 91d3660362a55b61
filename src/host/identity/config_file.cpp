// vLLM and SGLang take any of their flags from a YAML file, and TensorRT-LLM its draft model.
#include <yaml-cpp/yaml.h>

#include "qualify/base/file.hpp"
#include "survey.hpp"

namespace qualify::host {
namespace {

constexpr std::size_t largest_file = 1 << 20;
// An alias in YAML can stand for far more than the file holds.
constexpr std::size_t most_values = 10'000;
constexpr int deepest_nesting = 16;

class Flattener {
 public:
  // A member of a table goes by a dotted name, as on vLLM's command line.
  void add(const std::string& name, const YAML::Node& node, int depth = 0) {
    if (depth > deepest_nesting || ++values_ > most_values) {
      throw std::runtime_error("too many values");
    }
    if (node.IsScalar()) {
      const bool is_on = node.Tag() == "?" && node.as<bool>(false);
      arguments.push_back(
          {canonical_flag(name, node.Scalar()), is_on ? "" : mask_embedded_secrets(node.Scalar())});
    }
    for (const auto& entry : node) {
      if (node.IsMap()) {
        add(name + (depth == 0 ? "--" : ".") + entry.first.Scalar(), entry.second, depth + 1);
      } else {
        add(name, entry, depth + 1);
      }
    }
  }

  std::vector<Argument> arguments;

 private:
  std::size_t values_ = 0;
};

}  // namespace

std::optional<std::vector<Argument>> arguments_in_file(const fs::path& source) {
  try {
    const YAML::Node table = YAML::Load(read_file(source, largest_file));
    Flattener flattener;
    flattener.add("", table);
    return table.IsMap() ? std::optional(flattener.arguments) : std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

}  // namespace qualify::host
