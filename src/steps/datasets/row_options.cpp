// Each is written as the chat API has it.
#include <boost/algorithm/string/predicate.hpp>

#include "grading/graders.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "row_json.hpp"
#include "rows.hpp"

namespace qualify::steps {
namespace {

using protocol::ToolChoice;

// A CSV cell has no type, so it is JSON if it opens as a list or an object does.
RowJson value_of(const Cell& cell, const std::string& field) {
  const std::string_view text = trimmed(cell.text);
  const bool is_json = cell.is_json || text.starts_with("[\"") || text == "[]" ||
                       (text.starts_with('{') && text.ends_with('}'));
  return is_json ? parse_row_json(cell.text, field) : RowJson(cell.text);
}

void read_format(const RowJson& given, protocol::ChatRequest& request) {
  const std::string type = given.is_string() ? given : given.at("type");
  if (type == "json_schema" || given.contains("schema")) {
    request.format = protocol::Format::json_schema;
    request.schema = given.value("json_schema", given).at("schema").dump();
  } else if (type == "json_object") {
    request.format = protocol::Format::json_object;
  } else if (type != "text") {
    throw RowError("response_format has the type " + in_quotes(type),
                   "use text, json_object or json_schema");
  }
}

void read_stop(const RowJson& given, protocol::ChatRequest& request) {
  request.stop =
      (given.is_array() ? given : RowJson::array({given})).get<std::vector<std::string>>();
  std::erase(request.stop, "");
}

void read_tool_choice(const RowJson& given, protocol::ChatRequest& request) {
  static const std::map<std::string, ToolChoice> choices = {{"auto", ToolChoice::automatic},
                                                            {"none", ToolChoice::none},
                                                            {"required", ToolChoice::required}};
  const std::string name = given.is_string() ? given : function_in(given).at("name");
  const ToolChoice* choice =
      given.is_string() ? find_in(choices, folded_field_name(name)) : nullptr;
  if (choice == nullptr && !has(request.tools, name, &protocol::Tool::name)) {
    throw RowError("tool_choice names " + in_quotes(name) + ", which is not among the row's tools",
                   "use auto, none, required or one of them");
  }
  request.tool_choice = choice == nullptr ? ToolChoice::named : *choice;
  request.named_tool = choice == nullptr ? name : "";
}

void read_parallel(const RowJson& given, protocol::ChatRequest& request) {
  const std::string word = given.is_string() ? given.get<std::string>() : given.dump();
  if (!boost::iequals(word, "true") && !boost::iequals(word, "false")) {
    throw RowError("parallel_tool_calls is " + in_quotes(word), "write true or false");
  }
  request.parallel_tool_calls = boost::iequals(word, "true");
}

}  // namespace

void add_row_options(const Row& row, protocol::ChatRequest& request) {
  for (const auto& [field, read] :
       {std::pair{"response_format", &read_format}, std::pair{"stop", &read_stop},
        std::pair{"tool_choice", &read_tool_choice},
        std::pair{"parallel_tool_calls", &read_parallel}}) {
    try {
      if (const Cell* cell = row.find(field); cell != nullptr && !cell->text.empty()) {
        read(value_of(*cell, field), request);
      }
    } catch (const RowJson::exception&) {
      throw RowError(
          fmt::format("{} lacks a member, or has one of the wrong type", field),
          fmt::format(
              R"(write it as the chat API has it, or ignore it with fields = {{ {} = "" }})",
              field));
    }
  }
}

}  // namespace qualify::steps
