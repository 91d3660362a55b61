#include <algorithm>
#include <charconv>

#include "order.hpp"
#include "qualify/top_p/summary.hpp"

namespace qualify::top_p {
namespace {

constexpr std::string_view empty_prefix = "none";
constexpr std::string_view hex_digits = "0123456789abcdef";
constexpr char list_mark = '^';
constexpr char bitmap_mark = '#';

std::string as_list(const std::vector<Token>& tokens) {
  std::string text;
  for (const Token token : tokens) {
    text += text.empty() ? list_mark : ',';
    text += std::to_string(token);
  }
  return text;
}

// Bit b of digit d stands for token 4 d + b.
std::string as_bitmap(const std::vector<Token>& tokens) {
  std::string digits(tokens.back() / 4 + 1, 0);
  for (const Token token : tokens) {
    digits[token / 4] = static_cast<char>(digits[token / 4] | 1 << token % 4);
  }
  for (char& digit : digits) {
    digit = hex_digits[digit];
  }
  return bitmap_mark + digits;
}

std::optional<Token> parse_token(std::string_view text, std::uint32_t vocabulary) {
  Token token = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, token);
  if (error != std::errc{} || stop != end || token >= vocabulary) {
    return std::nullopt;
  }
  return token;
}

bool parse_list(std::string_view text, std::uint32_t vocabulary, std::vector<Token>& tokens) {
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    const auto token = parse_token(text.substr(start, end - start), vocabulary);
    if (!token || (!tokens.empty() && *token <= tokens.back())) {
      return false;
    }
    tokens.push_back(*token);
    start = end + 1;
  }
  return true;
}

bool parse_bitmap(std::string_view text, std::uint32_t vocabulary, std::vector<Token>& tokens) {
  if (text.size() > vocabulary / 4 + 1) {
    return false;
  }
  for (Token first = 0; first / 4 < text.size(); first += 4) {
    const std::size_t digit = hex_digits.find(text[first / 4]);
    if (digit == std::string_view::npos) {
      return false;
    }
    for (Token bit = 0; bit < 4; ++bit) {
      if ((digit >> bit & 1) != 0) {
        tokens.push_back(first + bit);
      }
    }
  }
  return !tokens.empty() && tokens.back() < vocabulary;
}

}  // namespace

std::string to_text(const KeptSet& kept) {
  std::string text = kept.through ? std::to_string(*kept.through) : std::string(empty_prefix);
  if (!kept.flipped.empty()) {
    const std::string list = as_list(kept.flipped);
    const std::string bitmap = as_bitmap(kept.flipped);
    text += list.size() <= bitmap.size() ? list : bitmap;
  }
  return text;
}

std::optional<KeptSet> kept_set_from_text(std::string_view text, std::uint32_t vocabulary) {
  const std::size_t mark = std::min(text.find(list_mark), text.find(bitmap_mark));
  KeptSet kept;
  if (const std::string_view prefix = text.substr(0, mark); prefix != empty_prefix) {
    kept.through = parse_token(prefix, vocabulary);
    if (!kept.through) {
      return std::nullopt;
    }
  }
  if (mark != std::string_view::npos) {
    const auto parse = text[mark] == list_mark ? parse_list : parse_bitmap;
    if (!parse(text.substr(mark + 1), vocabulary, kept.flipped)) {
      return std::nullopt;
    }
  }
  return kept;
}

std::vector<Token> kept_tokens(const KeptSet& kept, std::span<const float> row) {
  if (!kept.through) {
    return kept.flipped;
  }
  const Rank last = rank_of(row, *kept.through);
  std::vector<Token> prefix;
  for (Token token = 0; token < row.size(); ++token) {
    if (rank_of(row, token) <= last) {
      prefix.push_back(token);
    }
  }
  std::vector<Token> tokens;
  std::set_symmetric_difference(prefix.begin(), prefix.end(), kept.flipped.begin(),
                                kept.flipped.end(), std::back_inserter(tokens));
  return tokens;
}

}  // namespace qualify::top_p
