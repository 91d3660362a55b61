// JSON written straight to text, with keys in the order that they were added.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "qualify/protocol/json_view.hpp"

namespace qualify::protocol {

std::string json_array(const std::vector<std::string>& elements);

// `write` takes an element to its JSON text.
template <typename Range, typename Write>
std::string json_array(const Range& elements, Write write) {
  return json_array(mapped(elements, write));
}

std::string json_text(JsonView value);

class JsonObject {
 public:
  JsonObject& raw(std::string_view key, std::string_view json);
  JsonObject& string(std::string_view key, std::string_view text) {
    return raw(key, json_string(text));
  }
  JsonObject& object(std::string_view key, const JsonObject& value) {
    return raw(key, value.text());
  }

  // A number or a Boolean, left out if there is none.
  template <typename T>
  JsonObject& optional(std::string_view key, const std::optional<T>& value) {
    return value ? raw(key, fmt::to_string(*value)) : *this;
  }

  std::string text() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

}  // namespace qualify::protocol
