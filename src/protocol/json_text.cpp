#include "json_text.hpp"

namespace qualify::protocol {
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
