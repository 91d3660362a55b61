// JSON from a server, read without exceptions. A lookup that fails gives an absent value, on which
// every further lookup fails too, so a caller checks types only where a wrong one is a fault.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/protocol/request.hpp"

namespace qualify::protocol {

// Values lie in one array in the order of the text, each container before what it holds.
struct JsonNode {
  WireType type = WireType::absent;
  std::uint32_t span = 1;  // this node and its descendants
  std::string_view key;
  std::string_view text;  // a decoded string, or the spelling of another scalar
};

class JsonView {
 public:
  class Iterator {
   public:
    explicit Iterator(const JsonNode* node) : node_(node) {}
    JsonView operator*() const { return JsonView(node_); }
    void operator++() { node_ += node_->span; }
    bool operator==(const Iterator&) const = default;

   private:
    const JsonNode* node_;
  };

  JsonView() = default;
  explicit JsonView(const JsonNode* node) : node_(node) {}

  WireType type() const { return node_->type; }
  bool is(WireType wanted) const { return type() == wanted; }
  bool present() const { return !is(WireType::absent) && !is(WireType::null); }
  JsonView otherwise(JsonView other) const { return present() ? *this : other; }

  std::string_view key() const { return node_->key; }
  std::string_view spelling() const { return node_->text; }
  std::string_view string() const { return is(WireType::string) ? node_->text : ""; }
  bool is_true() const { return is(WireType::boolean) && node_->text == "true"; }
  std::optional<double> number() const;
  // A whole number from 0 to 2^40, so that sums and small multiples of counts cannot overflow.
  std::optional<std::int64_t> count() const;

  // The elements of an array, or the members of an object.
  Iterator begin() const { return Iterator(node_ + 1); }
  Iterator end() const { return Iterator(node_ + node_->span); }
  bool empty() const { return node_->span == 1; }
  std::size_t size() const;
  JsonView operator[](std::string_view name) const;

 private:
  static const JsonNode nothing;
  const JsonNode* node_ = &nothing;
};

// As strict as parse_json, and bounded in memory. It reuses its buffers, so a view lasts
// until the next parse.
class JsonParser {
 public:
  // Absent if the text is not JSON, and then problem() says why.
  JsonView parse(std::string_view text);
  const std::string& problem() const { return problem_; }

  // Where a string value starts in the parsed text, just past its quote.
  std::size_t offset_of(JsonView value) const {
    return static_cast<std::size_t>(value.string().data() - buffer_.data());
  }

 private:
  std::string buffer_;
  std::vector<JsonNode> nodes_;
  std::string problem_;
};

}  // namespace qualify::protocol
