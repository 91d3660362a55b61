#include "qualify/base/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

#include "qualify/base/digest.hpp"

namespace qualify {
namespace {

// ECMAScript's Number::toString: the shortest digits, in plain form from 1e-6 up to 1e21.
std::string canonical_number(double value) {
  if (!std::isfinite(value)) {
    throw JsonError("JSON cannot hold NaN or an infinity");
  }
  if (value == 0) {
    return "0";
  }
  std::array<char, 32> buffer{};
  char* const end =
      std::to_chars(buffer.begin(), buffer.end(), std::abs(value), std::chars_format::scientific)
          .ptr;
  char* const mark = std::find(buffer.begin(), end, 'e');
  std::string digits(buffer.begin(), mark);
  std::erase(digits, '.');
  const int point = std::stoi(std::string(mark + 1, end)) + 1;

  std::string exponent;
  if (point > 21 || point <= -6) {
    exponent = fmt::format("e{:+}", point - 1);
    digits.insert(1, digits.size() > 1 ? "." : "");
  } else if (point <= 0) {
    digits.insert(0, "0." + std::string(-point, '0'));
  } else if (point < std::ssize(digits)) {
    digits.insert(point, ".");
  } else {
    digits.resize(point, '0');
  }
  return (value < 0 ? "-" : "") + digits + exponent;
}

// Keys sort by UTF-16 code units. That differs from UTF-8 order only in that U+E000..U+FFFF, whose
// lead bytes are 0xEE and 0xEF, come after the surrogate pairs.
bool before_in_utf16(std::string_view left, std::string_view right) {
  const auto rank = [](unsigned char byte) {
    return byte == 0xEE || byte == 0xEF ? byte + 16 : byte;
  };
  return std::ranges::lexicographical_compare(left, right, {}, rank, rank);
}

// Setting up the library's writer takes longer than writing most strings.
void write_canonical_text(const std::string& text, std::string& out) {
  const auto plain = [](char byte) {
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
  };
  if (std::ranges::all_of(text, plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += Json(text).dump();
  }
}

void write_canonical(const Json& value, std::string& out);

void write_canonical_object(const Json::object_t& object, std::string& out) {
  std::vector<const Json::object_t::value_type*> members;
  for (const auto& member : object) {
    members.push_back(&member);
  }
  std::ranges::sort(members, before_in_utf16,
                    [](const auto* member) -> std::string_view { return member->first; });
  out += '{';
  for (const auto* member : members) {
    out += member == members.front() ? "" : ",";
    write_canonical_text(member->first, out);
    out += ':';
    write_canonical(member->second, out);
  }
  out += '}';
}

void write_canonical(const Json& value, std::string& out) {
  constexpr std::int64_t exact_limit = std::int64_t{1} << 53;
  if (value.is_object()) {
    write_canonical_object(value.get_ref<const Json::object_t&>(), out);
  } else if (value.is_array()) {
    out += '[';
    for (const Json& element : value) {
      out += &element == &value.front() ? "" : ",";
      write_canonical(element, out);
    }
    out += ']';
  } else if (value.is_string()) {
    write_canonical_text(value.get_ref<const std::string&>(), out);
  } else if (value.is_number_float()) {
    out += canonical_number(value.get<double>());
  } else if (value.is_number_unsigned()
                 ? value.get<std::uint64_t>() > exact_limit
                 : value.is_number() && (value > exact_limit || value < -exact_limit)) {
    throw JsonError(fmt::format("{} is past 2^53, so JSON cannot hold it exactly", value.dump()));
  } else {
    out += value.dump();
  }
}

}  // namespace

std::string canonical_json(const Json& value) {
  std::string out;
  write_canonical(value, out);
  return out;
}

std::string json_digest(const Json& value) {
  return sha256(canonical_json(value));
}

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string pretty_json(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace qualify
