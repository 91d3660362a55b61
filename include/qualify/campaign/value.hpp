// A read-only view of checked campaign data, so that a step reads its keys without including a JSON
// library. The data has passed its Shape, so asking for the wrong type is a bug, and throws.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/base/json.hpp"

namespace qualify::campaign {

class Value {
 public:
  Value() = default;
  explicit Value(Json data);

  // An absent key gives an absent value, which has no members and no items.
  Value operator[](std::string_view key) const;
  bool present() const { return node_ != nullptr; }

  bool flag() const;
  std::int64_t integer() const;
  double number() const;
  const std::string& text() const;
  const Json& json() const { return *node_; }

  std::optional<std::int64_t> optional_integer() const;
  std::optional<double> optional_number() const;
  std::string text_or_empty() const;

  std::vector<Value> items() const;
  std::vector<std::int64_t> integers() const;
  std::vector<std::string> texts() const;
  std::map<std::string, Value> members() const;
  std::map<std::string, std::string> text_members() const;

 private:
  Value part(const Json& node) const;

  std::shared_ptr<const Json> node_;
};

// The seconds in "250ms", "90s", "1.5 min" or "1h30m".
std::optional<double> parse_duration(std::string_view text);

}  // namespace qualify::campaign
