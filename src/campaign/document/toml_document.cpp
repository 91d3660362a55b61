#include <re2/re2.h>
#include <toml++/toml.h>

#include <nlohmann/json.hpp>

#include "document.hpp"
#include "qualify/base/file.hpp"

namespace qualify::campaign {
namespace {

Position position_of(const toml::source_region& region) {
  return {std::max<std::size_t>(region.begin.line, 1),
          std::max<std::size_t>(region.begin.column, 1)};
}

// toml++ limits how deep values nest, but recurses once for each part of a dotted key. Keys add up
// only where their value opens a list or a table, which it does on the key's own line.
void refuse_endless_keys(const SourceText& source) {
  constexpr std::ptrdiff_t max_dots_in_a_line = 1000;
  constexpr std::ptrdiff_t max_dots_before_brackets = 4000;
  Position position;
  std::ptrdiff_t before_brackets = 0;
  for_each_whole_line(source.text + '\n', [&](std::string_view line) {
    if (std::ranges::count(line, '.') > max_dots_in_a_line) {
      refuse(source, position, fmt::format("this line has more than {} dots", max_dots_in_a_line),
             "split it");
    }
    before_brackets += std::ranges::count(line.substr(0, line.find_last_of("[{") + 1), '.');
    if (before_brackets > max_dots_before_brackets) {
      refuse(source, position,
             fmt::format("up to here, more than {} dots stand before a bracket in their line",
                         max_dots_before_brackets),
             "write the campaign as JSON");
    }
    ++position.line;
  });
}

Json to_data(const toml::node& node, const std::string& where, SourceText& source) {
  note_value(source, where, position_of(node.source()));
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

// A parser says what it expected. This says what the writer probably did.

struct Slip {
  LazyRE2 in_line;
  const char* remedy;
};

}  // namespace

Json read_toml(SourceText& source) {
  refuse_endless_keys(source);
  try {
    return to_data(toml::parse(source.text), "", source);
  } catch (const toml::parse_error& error) {
    if (contains(error.description(), "utf-8")) {
      refuse(source, position_of(error.source()), error.description(), "save the file as UTF-8");
    }
    if (contains(error.description(), "as array-of-tables")) {
      refuse(
          source, position_of(error.source()), error.description(),
          "it is a list above, so put this into that list as { key = value, ... }, or write each "
          "of its items as a [[table]]");
    }
    refuse_syntax(source, position_of(error.source()), error.description(),
                  "this is not valid TOML");
  }
}

void refuse_syntax(const SourceText& source, Position position, std::string_view problem,
                   std::string_view otherwise) {
  static const Slip slips[] = {
      {{"^\\s*```"}, "remove Markdown's fences"},
      {{R"(^\s*/[/*])"}, "JSON has no comments, and TOML's begin with #"},
      {{R"((^|[=:,\[{])\s*[\x{2018}\x{201C}\x{201E}])"},
       "replace the curly quotes with plain ones"},
      {{R"(^(?:[^"]|"[^"]*")*[\x{A0}\x{2000}-\x{200B}\x{202F}\x{3000}\x{FEFF}])"},
       "this line has an invisible or no-break space; type it again"},
      {{R"("(?:[^"\\]|\\["\\/bfnrtu])*\\[^"\\/bfnrtu])"},
       "in double quotes, write each backslash twice"}};
  const std::string_view line = line_of(source.text, position.line);
  for (const Slip& slip : slips) {
    if (RE2::PartialMatch(line, *slip.in_line)) {
      refuse(source, position, problem, slip.remedy);
    }
  }
  refuse(source, position, problem, otherwise);
}

}  // namespace qualify::campaign
