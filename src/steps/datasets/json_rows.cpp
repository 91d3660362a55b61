// Objects one after another, however they are laid out, or in one array.
#include <fmt/core.h>
#include <re2/re2.h>

#include "logs/log_formats.hpp"
#include "qualify/base/json.hpp"
#include "qualify/base/text.hpp"
#include "qualify/protocol/json_text.hpp"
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
    fill_from_paths(row);
    if (row.find("prompt") == nullptr && row.find("messages") == nullptr && !names_its_prompt()) {
      fill_from_log(row);
    }
  }

  static Cell cell_of(JsonView value) {
    const bool is_text = value.is(protocol::WireType::string);
    return {is_text ? std::string(value.string()) : json_text(value), !is_text};
  }

  void fill_from_paths(Row& row) const {
    PathFollower json;
    for (const auto& [field, path] : names()) {
      if (path.find_first_of("./") != std::string::npos && !row.cells.contains(field)) {
        if (const JsonView value = json.follow(json.parse(row.text), path); value.present()) {
          row.cells[field] = cell_of(value);
        }
      }
    }
  }

  // For a row in a log's format, such as a batch file's.
  void fill_from_log(Row& row) const {
    std::vector<std::map<std::string, Cell>> found;
    const auto use = [&](const LoggedRequest& request) {
      std::map<std::string, Cell>& cells = found.emplace_back();
      protocol::JsonObject settings;
      protocol::JsonParser parser;
      LoggedRequest whole = request;
      whole.prompt_messages = request.body["messages"].size();
      for (const JsonView member : parser.parse(whole.text())) {
        const std::string name(member.key());
        if (names().contains(name) && member.present()) {
          cells[name] = cell_of(member);
        } else if (!is_listed(name, "model stream stream_options n")) {
          settings.raw(name, json_text(member));
        }
      }
      cells[logged_settings] = {settings.text(), true};
      if (request.id.present() && names().contains("id")) {
        cells["id"] = cell_of(request.id);
      }
    };
    LogReader().read(row.text, use, [](const char*) {});
    if (found.size() == 1 && found.front().contains("messages")) {
      row.cells.erase("system");  // it is among those messages
      row.cells.erase("tools");
      row.cells.merge(found.front());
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
    static const RE2 place(R"(at (line \d+, column \d+))");
    std::string problem;
    problem = RE2::PartialMatch(error.what(), place, &problem) ? "it goes wrong at its " + problem
                                                               : visible(error.what());
    throw RowError(fmt::format("{} is not valid JSON: {}", what, problem),
                   "correct it; JSON has double quotes, and no comma before a closing bracket");
  }
}

std::unique_ptr<RowSource> json_rows(std::string_view text, const Fields& fields) {
  return std::make_unique<JsonRows>(text, fields);
}

}  // namespace qualify::steps
