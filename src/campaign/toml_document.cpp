#include <toml++/toml.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "document.hpp"

namespace qualify::campaign {
namespace {

Position position_of(const toml::source_region& region) {
  return {std::max<std::size_t>(region.begin.line, 1),
          std::max<std::size_t>(region.begin.column, 1)};
}

// toml++ limits how deep values nest, but recurses once for each part of a dotted key.
void refuse_endless_keys(const Source& source) {
  constexpr std::size_t max_dots = 1000;
  Position position;
  std::size_t dots = 0;
  for (const char letter : source.text) {
    if (letter == '\n') {
      ++position.line;
      dots = 0;
    } else if (letter == '.' && ++dots > max_dots) {
      refuse(source, position, "this line has more than 1000 dots", "split it");
    }
  }
}

Json to_data(const toml::node& node, const std::string& where, Source& source) {
  source.values[where] = position_of(node.source());
  if (std::ranges::count(where, '/') > evidence::max_json_depth / 2) {
    refuse(source, source.values[where], "this is nested too deeply");
  }
  if (const auto* table = node.as_table()) {
    Json object = Json::object();
    for (const auto& [key, member] : *table) {
      const std::string inner = member_of(where, key.str());
      source.keys[inner] = position_of(key.source());
      object[std::string(key.str())] = to_data(member, inner, source);
    }
    return object;
  }
  if (const auto* array = node.as_array()) {
    Json items = Json::array();
    for (const toml::node& item : *array) {
      items.push_back(to_data(item, member_of(where, std::to_string(items.size())), source));
    }
    return items;
  }
  return node.visit([&]<typename Node>(const Node& leaf) -> Json {
    if constexpr (toml::is_string<Node> || toml::is_number<Node> || toml::is_boolean<Node>) {
      return leaf.get();
    } else {
      refuse(source, source.values[where], "no key takes a date or a time", "put it in quotes");
    }
  });
}

}  // namespace

Json read_toml(Source& source) {
  refuse_endless_keys(source);
  try {
    return to_data(toml::parse(source.text), "", source);
  } catch (const toml::parse_error& error) {
    const bool encoding = error.description().find("utf-8") != std::string_view::npos;
    refuse(source, position_of(error.source()), error.description(),
           encoding ? "save the file as UTF-8" : "this is not valid TOML");
  }
}

}  // namespace qualify::campaign
