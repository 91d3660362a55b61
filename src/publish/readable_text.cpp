#include <array>
#include <nlohmann/json.hpp>
#include <optional>

#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/json.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/segments.hpp"
#include "scan.hpp"

namespace qualify::publish {
namespace {

constexpr int deepest_nesting = 8;
constexpr std::size_t telling_key_bytes = 64;
// In random bytes, a shorter run of printable ones could look like an address by chance.
constexpr std::ptrdiff_t shortest_text_in_binary = 16;

constexpr std::array<std::string_view, 6> streamed_keys = {
    "content", "reasoning", "reasoning_content", "text", "delta", "arguments"};

// Null unless it is an object or an array.
Json as_json(std::string_view text) {
  if (const std::string_view rest = trimmed(text);
      !rest.starts_with('{') && !rest.starts_with('[')) {
    return {};
  }
  try {
    return parse_json(text);
  } catch (const JsonError&) {
    return {};
  }
}

class Decoder {
 public:
  explicit Decoder(int depth = 0) : depth_(depth) {}

  void add_text(std::string_view text) {
    if (const Json value = depth_ < deepest_nesting ? as_json(text) : Json(); !value.is_null()) {
      add_value("", value);
    } else if (depth_ < deepest_nesting && contains(text, "data:")) {
      add_stream(text);
    } else {
      plain_.append(text).push_back('\n');
    }
  }

  void add_value(const std::string& key, const Json& value) {
    if (value.is_string()) {
      add_string(key, value.get_ref<const std::string&>());
      return;
    }
    plain_.append(key).append(": ").append(key == "pid" ? value.dump() : "");
    plain_.push_back('\n');
    if (value.is_array()) {
      // It is repeated for each item, and only its end can say what they are.
      const std::string key_end = key.substr(key.size() - std::min(key.size(), telling_key_bytes));
      for (const Json& item : value) {
        add_value(key_end, item);
      }
    } else if (value.is_object()) {
      for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) {
        add_value(name, member);
      }
    }
  }

  std::string finish() {
    for (const auto& [key, joined] : streamed_) {
      add_nested(joined);
    }
    return std::move(plain_);
  }

 private:
  void add_nested(std::string_view text) {
    Decoder inner(depth_ + 1);
    inner.add_text(text);
    plain_ += inner.finish();
  }

  void add_string(const std::string& key, const std::string& text) {
    if (in_stream_ && has(streamed_keys, key)) {
      streamed_[key] += text;
      return;
    }
    plain_.append(key).append(": ");
    const bool encoded = key == "payload" || key == "body_base64";
    const std::optional<std::string> decoded = encoded ? from_base64(text) : std::nullopt;
    add_nested(decoded ? *decoded : text);
  }

  void add_stream(std::string_view text) {
    in_stream_ = true;
    while (!text.empty()) {
      const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      if (const Json event = line.starts_with("data:") ? as_json(line.substr(5)) : Json();
          !event.is_null()) {
        add_value("", event);
      } else {
        plain_.append(line).push_back('\n');
      }
    }
  }

  int depth_;
  bool in_stream_ = false;
  std::string plain_;
  std::map<std::string, std::string> streamed_;
};

std::string printable_runs(std::string_view bytes) {
  const auto printable = [](char byte) { return byte >= ' ' && byte <= '~'; };
  std::string runs;
  for (const auto* start = bytes.begin(); start != bytes.end();) {
    const auto* end = std::find_if_not(start, bytes.end(), printable);
    if (end - start >= shortest_text_in_binary) {
      runs.append(start, end).push_back('\n');
    }
    start = std::find_if(end, bytes.end(), printable);
  }
  return runs;
}

}  // namespace

void for_each_readable_text(const std::string& name, std::string_view bytes,
                            const std::function<void(std::size_t line, std::string_view)>& visit) {
  std::size_t line = 0;
  const auto visit_line = [&](std::string_view text) {
    Decoder decoder;
    decoder.add_text(text);
    visit(++line, decoder.finish());
  };
  if (name.ends_with(".jsonl.zst")) {
    for_each_whole_line(bundle::segment_text(name, std::string(bytes)), visit_line);
  } else if (contains(bytes, '\0')) {
    visit(0, printable_runs(bytes));
  } else if (const Json whole = name.ends_with(".jsonl") ? Json() : as_json(bytes);
             !whole.is_null()) {
    Decoder decoder;
    decoder.add_value("", whole);
    visit(0, decoder.finish());
  } else {
    for_each_whole_line(bytes, visit_line);
    visit_line(bytes.substr(bytes.rfind('\n') + 1));
  }
}

}  // namespace qualify::publish
