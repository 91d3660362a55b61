#include "qualify/protocol/json_view.hpp"

#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "qualify/base/json.hpp"
#include "qualify/base/text.hpp"
#include "qualify/protocol/json_text.hpp"

namespace qualify::protocol {
namespace {

// Enough for 10,000 tokens with 20 alternatives each.
constexpr std::size_t max_json_values = std::size_t{1} << 21;

// NOLINTBEGIN(readability-identifier-naming): RapidJSON names a handler's methods.
class NodeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, NodeBuilder> {
 public:
  NodeBuilder(std::vector<JsonNode>& nodes, std::string& problem)
      : nodes_(nodes), problem_(problem) {}

  bool Null() { return add(WireType::null, "null"); }
  bool Bool(bool value) { return add(WireType::boolean, value ? "true" : "false"); }
  bool RawNumber(const char* text, unsigned size, bool) {
    return add(WireType::number, {text, size});
  }
  bool String(const char* text, unsigned size, bool) { return add(WireType::string, {text, size}); }
  bool Key(const char* text, unsigned size, bool) {
    key_ = {text, size};
    return true;
  }
  bool StartObject() { return open(WireType::object); }
  bool StartArray() { return open(WireType::array); }
  bool EndObject(unsigned members) { return keys_differ(close(), members); }
  bool EndArray(unsigned) { return close().present(); }
  // NOLINTEND(readability-identifier-naming)

 private:
  bool add(WireType type, std::string_view text) {
    if (nodes_.size() == max_json_values) {
      problem_ = fmt::format("it holds more than {} values", max_json_values);
      return false;
    }
    nodes_.push_back({.type = type, .key = key_, .text = text});
    key_ = {};
    return true;
  }

  bool open(WireType type) {
    if (depth_ == open_.size()) {
      problem_ = fmt::format("it is nested more than {} deep", open_.size());
      return false;
    }
    open_[depth_++] = static_cast<std::uint32_t>(nodes_.size());
    return add(type, {});
  }

  JsonView close() {
    const std::uint32_t first = open_[--depth_];
    nodes_[first].span = static_cast<std::uint32_t>(nodes_.size()) - first;
    return JsonView(&nodes_[first]);
  }

  bool keys_differ(JsonView object, unsigned members) {
    keys_.clear();
    keys_.reserve(members);
    for (const JsonView member : object) {
      keys_.push_back(member.key());
    }
    std::ranges::sort(keys_);
    const auto twice = std::ranges::adjacent_find(keys_);
    if (twice != keys_.end()) {
      problem_ = fmt::format("the key \"{}\" appears twice", visible(*twice, 40));
    }
    return twice == keys_.end();
  }

  std::vector<JsonNode>& nodes_;
  std::string& problem_;
  std::array<std::uint32_t, max_json_depth> open_{};
  std::size_t depth_ = 0;
  std::string_view key_;
  std::vector<std::string_view> keys_;
};

}  // namespace

const JsonNode JsonView::nothing;

std::optional<double> JsonView::number() const {
  double value = 0;
  if (!is(WireType::number) ||
      std::from_chars(spelling().begin(), spelling().end(), value).ec != std::errc()) {
    return std::nullopt;
  }
  return value;
}

std::optional<std::int64_t> JsonView::count() const {
  const double value = number().value_or(-1);
  if (value < 0 || value > 0x1p40 || value != std::floor(value)) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(value);
}

std::size_t JsonView::size() const {
  std::size_t size = 0;
  for (Iterator element = begin(); element != end(); ++element) {
    ++size;
  }
  return size;
}

JsonView JsonView::operator[](std::string_view name) const {
  if (is(WireType::object)) {
    for (const JsonView member : *this) {
      if (member.key() == name) {
        return member;
      }
    }
  }
  return {};
}

JsonView JsonParser::parse(std::string_view text) {
  buffer_.assign(text);
  nodes_.clear();
  problem_.clear();
  NodeBuilder builder(nodes_, problem_);
  rapidjson::InsituStringStream stream(buffer_.data());
  // Numbers stay text for std::from_chars: the library's own conversion is not exact.
  const rapidjson::ParseResult result =
      rapidjson::Reader()
          .Parse<rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag>(stream,
                                                                                      builder);
  if (result.IsError() && problem_.empty()) {
    std::string_view reason = rapidjson::GetParseError_En(result.Code());
    reason.remove_suffix(reason.ends_with('.') ? 1 : 0);
    problem_ = reason;
  } else if (!result.IsError() && stream.Tell() != text.size()) {
    problem_ = "it holds a NUL byte";
  }
  return problem_.empty() ? JsonView(nodes_.data()) : JsonView();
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
