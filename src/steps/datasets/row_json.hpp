// JSON in a user's rows. Key order is kept, since a server that is given a schema follows it.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace qualify::steps {

using RowJson = nlohmann::ordered_json;

// Throws a RowError about `what`.
RowJson parse_row_json(std::string_view text, std::string_view what);

// A tool or a call, with or without the chat API's wrapper.
inline const RowJson& function_in(const RowJson& entry) {
  return entry.contains("function") ? entry.at("function") : entry;
}

}  // namespace qualify::steps
