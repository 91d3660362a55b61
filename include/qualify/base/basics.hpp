// The few spellings that every module wants.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace qualify {

namespace fs = std::filesystem;

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool contains(std::string_view text, char letter) {
  return text.find(letter) != std::string_view::npos;
}

// Whether an item, or its `member`, is that value.
template <typename Member = std::identity>
bool has(const auto& items, const auto& value, Member member = {}) {
  return std::ranges::find(items, value, member) != std::ranges::end(items);
}

std::string joined(const auto& items, std::string_view separator) {
  return fmt::to_string(fmt::join(items, separator));
}

// "1 run", "2 runs".
std::string plural(auto count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void append(auto& items, const auto& more) {
  items.insert(items.end(), more.begin(), more.end());
}

// What a function, or a member, gives for each item, in order.
auto mapped(const auto& items, auto convert) {
  std::vector<std::decay_t<decltype(std::invoke(convert, *items.begin()))>> all;
  all.reserve(std::size(items));
  for (const auto& item : items) {
    all.push_back(std::invoke(convert, item));
  }
  return all;
}

auto keys_in(const auto& map) {
  return mapped(map, [](const auto& entry) { return entry.first; });
}

// Null if the map lacks the key.
template <typename Map>
const typename Map::mapped_type* find_in(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

// An empty value if the map lacks the key.
template <typename Map>
typename Map::mapped_type value_in(const Map& map, const typename Map::key_type& key) {
  const auto* found = find_in(map, key);
  return found == nullptr ? typename Map::mapped_type() : *found;
}

}  // namespace qualify
