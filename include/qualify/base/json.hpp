// Strict JSON in, canonical JSON out. nlohmann/json alone takes duplicate keys, overflows the stack
// on deep nesting, and does not write RFC 8785.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace qualify {

using Json = nlohmann::json;

inline constexpr int max_json_depth = 128;

class JsonError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Refuses bad syntax, duplicate keys and nesting past max_json_depth.
Json parse_json(std::string_view text);

// RFC 8785. Refuses what it cannot hold exactly: integers past 2^53, NaN and the infinities.
std::string canonical_json(const Json& value);

// SHA-256 of the canonical form.
std::string json_digest(const Json& value);

// On one line, with no newline. Invalid UTF-8 is replaced.
std::string json_line(const Json& value);

// Indented, with a final newline, for files that people read. Invalid UTF-8 is replaced.
std::string pretty_json(const Json& value);

// As parse_json, but each object keeps the order of its keys.
nlohmann::ordered_json parse_ordered_json(std::string_view text);

// Parsing JSON is over half of what regrading costs, so other threads do it ahead of the grader.

// Calls `use`, on this thread and in order, for each whole line. A line that is not JSON throws
// once all before it have been used. Only a few lines are held parsed, however long the text.
void for_each_json_line(std::string_view text, const std::function<void(const Json&)>& use);

}  // namespace qualify
