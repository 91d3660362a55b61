#include "document.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "qualify/evidence/digest.hpp"
#include "qualify/evidence/errors.hpp"

namespace qualify::formats {
namespace {

constexpr std::string_view blanks = " \t\r\n";

// Python writes NaN and Infinity, which JSON lacks. Strings are matched too, to be passed over.
std::string with_nulls_for_nan(std::string_view text) {
  static const RE2 token(R"("(?:[^"\\]|\\.)*"|NaN|-?Infinity)", RE2::Latin1);
  std::string mended;
  for (re2::StringPiece found; token.Match(text, 0, text.size(), RE2::UNANCHORED, &found, 1);) {
    const auto start = static_cast<std::size_t>(found.data() - text.data());
    mended += text.substr(0, start);
    mended += found[0] == '"' ? text.substr(start, found.size()) : "null";
    text.remove_prefix(start + found.size());
  }
  return mended.append(text);
}

evidence::Json parse_python_json(std::string_view text) {
  try {
    return evidence::parse_json(text);
  } catch (const evidence::JsonError&) {
    return evidence::parse_json(with_nulls_for_nan(text));
  }
}

// In one value that is spread over lines, no line but the last ends what the first began.
bool has_a_value_on_each_line(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  const std::size_t end = text.find('\n');
  const std::size_t next = text.find_first_not_of(blanks, end);
  return next != std::string_view::npos && text[next] == '{' &&
         text[text.find_last_not_of(blanks, end)] == '}';
}

}  // namespace

void Document::add(std::string_view text, const std::string& place) {
  try {
    values_.push_back(std::make_shared<const evidence::Json>(parse_python_json(text)));
  } catch (const evidence::JsonError& error) {
    throw evidence::InputError(fmt::format(
        "{} is not JSON in UTF-8, or was cut short: {:.200}\nimport the file as the tool wrote it",
        place, error.what()));
  }
  records_.emplace_back(values_.back().get(), place + ": ");
}

Document::Document(const Source& source)
    : name_(source.name), original_{evidence::sha256(source.bytes), source.label} {
  std::string_view text = source.bytes;
  text.remove_prefix(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  if (!has_a_value_on_each_line(text)) {
    add(text, name_);
    records_ = values_.front()->is_array() ? first().items() : records_;
    text = {};
  }
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.find_first_not_of(blanks) != std::string_view::npos) {
      add(line, fmt::format("{}:{}", name_, number));
    }
  }
  if (records_.empty()) {
    throw evidence::InputError(name_ + " holds no results");
  }
}

}  // namespace qualify::formats
