#include <fmt/core.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "field.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"

namespace qualify::formats {
namespace {

constexpr std::string_view blanks = " \t\r\n";

std::string with_each_match(std::string_view text, const RE2& pattern,
                            std::string (*replacement)(std::string_view)) {
  std::string mended;
  for (re2::StringPiece found; pattern.Match(text, 0, text.size(), RE2::UNANCHORED, &found, 1);) {
    const auto start = static_cast<std::size_t>(found.data() - text.data());
    mended.append(text.substr(0, start)).append(replacement(text.substr(start, found.size())));
    text.remove_prefix(start + found.size());
  }
  return mended.append(text);
}

// Python writes NaN and Infinity, which JSON lacks. Strings are matched too, to be passed over.
std::string with_nulls_for_nan(std::string_view text) {
  static const RE2 token(R"("(?:[^"\\]|\\.)*"|NaN|-?Infinity)", RE2::Latin1);
  return with_each_match(text, token, [](std::string_view found) {
    return std::string(found.starts_with('"') ? found : "null");
  });
}

// It also writes half a surrogate pair, where a reply was cut within a character. Whole pairs and
// escaped backslashes are passed over.
std::string with_whole_characters(std::string_view text) {
  static const RE2 escape(R"(\\\\|(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..)", RE2::Latin1);
  return with_each_match(text, escape, [](std::string_view found) {
    constexpr std::string_view replacement_character = "\\ufffd";
    return std::string(found.size() == replacement_character.size() ? replacement_character
                                                                    : found);
  });
}

Json parse_python_json(std::string_view text) {
  try {
    return parse_json(text);
  } catch (const JsonError&) {
    return parse_json(with_whole_characters(with_nulls_for_nan(text)));
  }
}

Json parse_record(std::string_view text, const std::string& place) {
  try {
    return parse_python_json(text);
  } catch (const JsonError& error) {
    throw InputError(
        "{} is not JSON in UTF-8, or was cut short: {:.200}\nimport the file as the tool wrote it",
        place, error.what());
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

// Takes the next line that is not blank from `text`, and counts the lines. Empty at the end.
std::string_view take_line(std::string_view& text, std::size_t& number) {
  while (!text.empty()) {
    const std::string_view line = take_text_line(text);
    ++number;
    if (line.find_first_not_of(blanks) != std::string_view::npos) {
      return line;
    }
  }
  return {};
}

}  // namespace

Document::Document(const ResultFile& source)
    : name_(source.name), original_{sha256(source.bytes), source.label} {
  std::string_view text = without_byte_order_mark(source.bytes);
  if (text.find_first_not_of(blanks) == std::string_view::npos) {
    throw InputError(name_ + " is empty");
  }
  std::string place = name_;
  if (has_a_value_on_each_line(text)) {
    lines_ = text;
    std::size_t number = 0;
    std::string_view rest = text;
    text = take_line(rest, number);
    place = fmt::format("{}:{}", name_, number);
  }
  first_value_ = std::make_shared<const Json>(parse_record(text, place));
  first_ = Field(first_value_.get(), place + ": ");
  if (first_value_->is_array()) {
    if (first_value_->empty()) {
      throw InputError(name_ + " holds no results");
    }
    first_ = Field(&first_value_->front(), place + ": /0");
  }
}

void Document::for_each_record(const std::function<void(const Field&)>& visit) const {
  if (first_value_->is_array()) {
    for (std::size_t index = 0; index < first_value_->size(); ++index) {
      visit({&first_value_->at(index), fmt::format("{}: /{}", name_, index)});
    }
    return;
  }
  visit(first_);
  std::string_view rest = lines_;
  std::size_t number = 0;
  take_line(rest, number);
  for (auto line = take_line(rest, number); !line.empty(); line = take_line(rest, number)) {
    const std::string place = fmt::format("{}:{}", name_, number);
    const Json value = parse_record(line, place);
    visit({&value, place + ": "});
  }
}

}  // namespace qualify::formats
