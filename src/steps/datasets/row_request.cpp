// Messages and tools are written as the chat API has them.
#include <fmt/core.h>

#include "grading/graders.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "row_json.hpp"
#include "rows.hpp"

namespace qualify::steps {
namespace {

using protocol::Part;
using protocol::Role;

constexpr const char* messages_form = R"(write [{"role": "user", "content": "..."}])";
constexpr const char* tools_form = R"(write [{"name": "...", "parameters": {...}}])";

Role role_called(const std::string& name) {
  for (const Role role : {Role::system, Role::user, Role::assistant, Role::tool}) {
    if (name == name_of(role)) {
      return role;
    }
  }
  throw RowError("a message has the role " + in_quotes(name),
                 "use system, user, assistant or tool");
}

Part part_in_row(const RowJson& part) {
  const std::string type = part.at("type");
  if (type == "text") {
    return {Part::Kind::text, part.at("text")};
  }
  const bool image = type == "image_url" || type == "image";
  if (!image && type != "video_url" && type != "video") {
    throw RowError("a message has a part of type " + in_quotes(type),
                   "use text, image_url or video_url");
  }
  const RowJson& source = part.at(type);
  return {image ? Part::Kind::image : Part::Kind::video,
          source.is_object() ? source.at("url") : source};
}

// Data frames and client libraries write null for a member that they lack.
std::string optional_text(const RowJson& object, const char* name) {
  const RowJson member = object.value(name, RowJson());
  return member.is_null() ? "" : member.get<std::string>();
}

protocol::Message message_in_row(const RowJson& given) {
  protocol::Message message{.role = role_called(given.at("role")),
                            .tool_call_id = optional_text(given, "tool_call_id")};
  for (const RowJson& call : given.value("tool_calls", RowJson::array())) {
    const RowJson& arguments = function_in(call).at("arguments");
    message.tool_calls.push_back(
        {optional_text(call, "id"), function_in(call).at("name"),
         arguments.is_string() ? arguments.get<std::string>() : arguments.dump()});
  }
  const RowJson content = given.value("content", RowJson());
  if (content.is_array()) {
    message.parts = mapped(content, part_in_row);
  } else if (!content.is_null() || message.tool_calls.empty()) {
    message.parts.push_back({Part::Kind::text, content});
  }
  return message;
}

protocol::Tool tool_in_row(const RowJson& given) {
  const RowJson& function = function_in(given);
  const RowJson parameters =
      function.value("parameters", RowJson{{"type", "object"}, {"properties", RowJson::object()}});
  return {function.at("name"), optional_text(function, "description"), parameters.dump()};
}

template <typename Item>
std::vector<Item> list_in_cell(const Cell& cell, const std::string& field, const char* form,
                               Item (*read)(const RowJson&)) {
  const RowJson list = parse_row_json(cell.text, field);
  if (!list.is_array()) {
    throw RowError(field + " is not a list", form);
  }
  std::vector<Item> items;
  try {
    std::ranges::transform(list, std::back_inserter(items), read);
  } catch (const RowJson::exception&) {
    throw RowError(fmt::format("item {} of {} lacks a member, or has one of the wrong type: {}",
                               items.size() + 1, field, visible(list[items.size()].dump(), 80)),
                   form);
  }
  return items;
}

std::vector<protocol::Message> messages_in_row(const Row& row) {
  if (row.find("messages") != nullptr && row.find("prompt") != nullptr) {
    throw RowError("this row has both prompt and messages",
                   R"(keep one, or set the other aside with fields = { prompt = "" })");
  }
  const bool asks_otherwise = row.find("prompt") == nullptr && row.find(other_prompt) != nullptr;
  const Cell& cell = row.at(
      row.find("messages") != nullptr ? "messages" : (asks_otherwise ? other_prompt : "prompt"));
  if (row.find("messages") != nullptr || (cell.is_json && cell.text.starts_with('['))) {
    return list_in_cell(cell, "messages", messages_form, message_in_row);
  }
  if (cell.is_json || trimmed(cell.text).empty()) {
    throw RowError("the prompt is empty, or not a text", "write the question in quotes");
  }
  return {protocol::text_message(Role::user, cell.text)};
}

}  // namespace

RowRequest request_of(const Row& row) {
  RowRequest request{messages_in_row(row)};
  while (row.find("expect") == nullptr && !request.messages.empty() &&
         request.messages.back().role == Role::assistant) {
    request.answer = std::move(request.messages.back());
    request.messages.pop_back();
  }
  if (request.messages.empty()) {
    throw RowError("this row has no message", messages_form);
  }
  for (const auto& [field, kind] :
       {std::pair{"video", Part::Kind::video}, std::pair{"image", Part::Kind::image}}) {
    if (const Cell* media = row.find(field); media != nullptr && !media->text.empty()) {
      std::vector<Part>& parts = request.messages.back().parts;
      parts.insert(parts.begin(), {kind, std::string(trimmed(media->text))});
    }
  }
  if (const Cell* system = row.find("system"); system != nullptr && !system->text.empty()) {
    request.messages.insert(request.messages.begin(),
                            protocol::text_message(Role::system, system->text));
  }
  if (const Cell* tools = row.find("tools")) {
    request.tools = list_in_cell(*tools, "tools", tools_form, tool_in_row);
  }
  return request;
}

}  // namespace qualify::steps
