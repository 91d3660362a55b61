// Objects one after another, however they are laid out, or in one array.
#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "qualify/base/json.hpp"
#include "qualify/base/text.hpp"
#include "row_json.hpp"
#include "rows.hpp"

namespace qualify::steps {
namespace {

// The length of the object that the text begins with. Only its extent is found here, so that each
// row has a line and is parsed alone.
std::optional<std::size_t> object_length(std::string_view text) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (in_string && letter == '\n') {
      break;
    }
    if (in_string) {
      at += letter == '\\' ? 1 : 0;
      in_string = letter != '"';
    } else if (letter == '"') {
      in_string = true;
    } else if (letter == '{') {
      ++depth;
    } else if (letter == '}' && --depth == 0) {
      return at + 1;
    }
  }
  return std::nullopt;
}

class JsonRows : public RowSource {
 public:
  JsonRows(std::string_view text, const Fields& fields) : RowSource(text, fields) {
    skip_separators();
    in_array_ = rest().starts_with('[');
    advance(in_array_ ? 1 : 0);
  }

 private:
  bool find_next(Row& row) override {
    skip_separators();
    if (in_array_ && rest().starts_with(']')) {
      in_array_ = false;
      advance(1);
      skip_separators();
    }
    row.line = line();
    if (rest().empty() && !in_array_) {
      return false;
    }
    const auto length = rest().starts_with('{') ? object_length(rest()) : std::nullopt;
    if (!length) {
      give_up();
    }
    row.text = rest().substr(0, *length);
    advance(*length);
    return true;
  }

  void skip_separators() {
    constexpr std::string_view separators = " \t\r\n,";
    advance(rest().find_first_not_of(separators));
    // Files that were joined repeat their byte-order mark.
    while (rest().starts_with(byte_order_mark)) {
      advance(rest().find_first_not_of(separators, byte_order_mark.size()));
    }
  }

  // Where the next row begins can no longer be told.
  [[noreturn]] void give_up() {
    const bool ended = rest().empty();
    in_array_ = false;
    advance(rest().size());
    throw RowError(ended ? "the array of rows never ends" : "this is not a whole JSON object",
                   R"(write each row as {"prompt": "..."}, with \n for a line break in a text)");
  }

  void fill(Row& row) const override {
    const RowJson object = parse_row_json(row.text, "this row");
    row.names.clear();
    for (const auto& [name, value] : object.get_ref<const RowJson::object_t&>()) {
      row.names.push_back(name);
      for (const std::string& field : fields_named(name)) {
        if (value.is_null()) {
          row.blank.push_back(field);
          continue;
        }
        Cell cell{value.is_string() ? value.get<std::string>() : value.dump(), !value.is_string()};
        if (!row.cells.emplace(field, std::move(cell)).second) {
          throw RowError(fmt::format("two keys give the {}", field), "rename one");
        }
      }
    }
  }

  bool in_array_ = false;
};

}  // namespace

RowJson parse_row_json(std::string_view text, std::string_view what) {
  try {
    return parse_ordered_json(text);
  } catch (const JsonError& error) {
    // The parser counts lines from the start of this text, not of the file.
    const std::string problem =
        boost::replace_first_copy(visible(error.what()), "at line", "at its line");
    throw RowError(fmt::format("{} is not valid JSON: {}", what, problem),
                   "correct it; JSON has double quotes, and no comma before a closing bracket");
  }
}

std::unique_ptr<RowSource> json_rows(std::string_view text, const Fields& fields) {
  return std::make_unique<JsonRows>(text, fields);
}

}  // namespace qualify::steps
