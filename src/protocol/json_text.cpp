#include "json_text.hpp"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>

#include "qualify/protocol/text.hpp"

namespace qualify::protocol {

bool needs_no_escape(std::string_view text) {
  const auto special = [](unsigned char byte) { return byte < ' ' || byte == '"' || byte == '\\'; };
  return std::ranges::none_of(text, special) && is_valid_utf8(text);
}

std::string json_string(std::string_view text) {
  if (needs_no_escape(text)) {
    return std::string(1, '"').append(text) + '"';
  }
  const std::string valid = to_valid_utf8(text);
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer>(buffer).String(
      valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
  return {buffer.GetString(), buffer.GetSize()};
}

std::string json_array(const std::vector<std::string>& elements) {
  return fmt::format("[{}]", fmt::join(elements, ","));
}

std::string json_text(JsonView value) {
  if (value.is(WireType::array)) {
    return json_array(value, json_text);
  }
  if (value.is(WireType::object)) {
    JsonObject object;
    for (const JsonView member : value) {
      object.raw(member.key(), json_text(member));
    }
    return object.text();
  }
  return value.is(WireType::string) ? json_string(value.string()) : std::string(value.spelling());
}

JsonObject& JsonObject::raw(std::string_view key, std::string_view json) {
  members_.append(members_.empty() ? "" : ",").append(json_string(key)).append(":").append(json);
  return *this;
}

}  // namespace qualify::protocol
