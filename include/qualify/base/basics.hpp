// The few spellings that every module wants.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>

namespace qualify {

namespace fs = std::filesystem;

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Whether an item, or its `member`, is that value.
template <typename Member = std::identity>
bool has(const auto& items, const auto& value, Member member = {}) {
  return std::ranges::find(items, value, member) != std::ranges::end(items);
}

std::string joined(const auto& items, std::string_view separator) {
  return fmt::to_string(fmt::join(items, separator));
}

}  // namespace qualify
