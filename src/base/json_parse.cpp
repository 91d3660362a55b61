// nlohmann/json defines what is JSON here, and words the errors. RapidJSON reads several times as
// fast, which a bundle's every observation needs, so it goes first and gives up on anything odd.
#include <fmt/core.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <deque>
#include <future>
#include <nlohmann/json.hpp>
#include <vector>

#include "qualify/base/file.hpp"
#include "qualify/base/json.hpp"

namespace qualify {
namespace {

// Builds the value while it checks depth and keys, so that the text is read once.
template <typename Tree>
class StrictBuilder {
 public:
  explicit StrictBuilder(Tree& root) : slot_(&root) {}

  bool null() { return place(nullptr) != nullptr; }
  bool boolean(bool value) { return place(value) != nullptr; }
  bool number_integer(std::int64_t value) { return place(value) != nullptr; }
  bool number_unsigned(std::uint64_t value) { return place(value) != nullptr; }
  bool number_float(double value, const std::string&) { return place(value) != nullptr; }
  bool string(std::string& value) { return place(std::move(value)) != nullptr; }
  static bool binary(typename Tree::binary_t&) { return false; }
  bool start_object(std::size_t) { return open(Tree::value_t::object); }
  bool start_array(std::size_t) { return open(Tree::value_t::array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& name) {
    const auto [entry, added] = open_.back()->template get_ref<typename Tree::object_t&>().emplace(
        std::move(name), nullptr);
    if (!added) {
      throw JsonError(fmt::format("the key {} appears twice", Tree(entry->first).dump()));
    }
    slot_ = &entry->second;
    return true;
  }

  static bool parse_error(std::size_t, const std::string&, const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    throw JsonError(std::string(message.substr(message.find("] ") + 2, 200)));
  }

 private:
  Tree* place(Tree value) {
    if (!open_.empty() && open_.back()->is_array()) {
      return &open_.back()->emplace_back(std::move(value));
    }
    *slot_ = std::move(value);
    return slot_;
  }

  bool open(typename Tree::value_t type) {
    if (open_.size() == max_json_depth) {
      throw JsonError(fmt::format("nested more than {} deep", max_json_depth));
    }
    open_.push_back(place(type));
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  Tree* slot_;
  std::vector<Tree*> open_;
};

// Checked once decoded, since RapidJSON lets an escape name half a surrogate pair.
bool is_unicode(std::string_view text) {
  constexpr std::uint64_t high_bits = 0x8080808080808080;
  std::uint64_t word = 0;
  while (text.size() >= sizeof word) {
    std::memcpy(&word, text.data(), sizeof word);
    if ((word & high_bits) != 0) {
      break;
    }
    text.remove_prefix(sizeof word);
  }
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) {
    return true;
  }
  rapidjson::MemoryStream rest(text.data(), text.size());
  for (unsigned code_point = 0; rest.Tell() < text.size();) {
    if (!rapidjson::UTF8<>::Decode(rest, &code_point)) {
      return false;
    }
  }
  return true;
}

// NOLINTBEGIN(readability-identifier-naming): RapidJSON names a handler's methods.
template <typename Tree>
class QuickReader : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, QuickReader<Tree>> {
 public:
  explicit QuickReader(Tree& root) : builder_(root) {}

  bool Null() { return builder_.null(); }
  bool Bool(bool value) { return builder_.boolean(value); }
  bool StartObject() { return builder_.start_object(0); }
  bool StartArray() { return builder_.start_array(0); }
  bool EndObject(unsigned) { return builder_.end_object(); }
  bool EndArray(unsigned) { return builder_.end_array(); }

  bool String(const char* text, unsigned size, bool) {
    std::string value(text, size);
    return is_unicode(value) && builder_.string(value);
  }

  bool Key(const char* text, unsigned size, bool) {
    std::string name(text, size);
    return is_unicode(name) && builder_.key(name);
  }

  bool RawNumber(const char* text, unsigned size, bool) {
    const auto spells = [&](auto& number) {
      const auto [end, error] = std::from_chars(text, text + size, number);
      return error == std::errc() && end == text + size;
    };
    if (std::uint64_t count = 0; spells(count)) {
      return builder_.number_unsigned(count);
    }
    if (std::int64_t negative = 0; text[0] == '-' && spells(negative)) {
      return builder_.number_integer(negative);
    }
    double real = 0;
    return spells(real) && builder_.number_float(real, {});
  }
  // NOLINTEND(readability-identifier-naming)

 private:
  StrictBuilder<Tree> builder_;
};

template <typename Tree>
bool read_quickly(std::string text, Tree& value) {
  QuickReader<Tree> reader(value);
  rapidjson::InsituStringStream stream(text.data());
  constexpr unsigned flags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag;
  return !rapidjson::Reader().Parse<flags>(stream, reader).IsError();
}

template <typename Tree>
Tree parse_strictly(std::string_view text) {
  // Both libraries take a NUL byte for the end of the text, and would ignore what follows it.
  if (contains(text, '\0')) {
    throw JsonError("holds a NUL byte");
  }
  Tree value;
  if (!read_quickly(std::string(text), value)) {
    StrictBuilder<Tree> builder(value);
    Tree::sax_parse(text, &builder);
  }
  return value;
}

}  // namespace

Json parse_json(std::string_view text) {
  return parse_strictly<Json>(text);
}

nlohmann::ordered_json parse_ordered_json(std::string_view text) {
  return parse_strictly<nlohmann::ordered_json>(text);
}

namespace {

constexpr std::size_t batch_bytes = 256 << 10;
constexpr std::size_t batches_ahead = 3;

struct ParsedLines {
  std::vector<Json> lines;
  std::exception_ptr error;  // of the line after those
};

ParsedLines parse_lines(std::string_view text) {
  ParsedLines parsed;
  try {
    for_each_whole_line(text,
                        [&](std::string_view line) { parsed.lines.push_back(parse_json(line)); });
  } catch (const JsonError&) {
    parsed.error = std::current_exception();
  }
  return parsed;
}

std::string_view take_batch(std::string_view& text) {
  const std::string_view batch =
      text.substr(0, std::min(text.find('\n', batch_bytes), text.size()) + 1);
  text.remove_prefix(batch.size());
  return batch;
}

}  // namespace

void for_each_json_line(std::string_view text, const std::function<void(const Json&)>& use) {
  std::deque<std::future<ParsedLines>> ahead;
  // This thread would only wait for the first batch, and most texts have no other.
  ahead.push_back(std::async(std::launch::deferred, parse_lines, take_batch(text)));
  for (; !ahead.empty(); ahead.pop_front()) {
    while (!text.empty() && ahead.size() <= batches_ahead) {
      ahead.push_back(std::async(parse_lines, take_batch(text)));
    }
    const ParsedLines parsed = ahead.front().get();
    std::ranges::for_each(parsed.lines, use);
    if (parsed.error) {
      std::rethrow_exception(parsed.error);
    }
  }
}

}  // namespace qualify
