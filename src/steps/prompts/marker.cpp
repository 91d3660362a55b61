#include "marker.hpp"

namespace qualify::steps {
namespace {

// No vowels, so that a marker spells no word.
constexpr std::string_view marker_letters = "23456789BCDFGHJKMNPQRSTVWXZ";
constexpr std::size_t marker_half = 6;
constexpr std::size_t marker_length = 2 * marker_half + 1;
constexpr std::size_t marker_checksum = 5;

std::string marker_text(Random& random, std::size_t length) {
  std::string text;
  while (text.size() < length) {
    text += random.pick(marker_letters);
  }
  return text;
}

std::string with_checksum(std::string_view stem, std::string_view nonce) {
  Random keyed(std::string(nonce).append(stem));
  return std::string(stem) + marker_text(keyed, marker_checksum);
}

}  // namespace

std::string make_marker(Random& random, std::string_view nonce) {
  std::string stem = marker_text(random, marker_length - marker_checksum);
  stem[marker_half] = '-';
  return with_checksum(stem, nonce);
}

std::vector<std::string_view> markers_in(std::string_view text, std::string_view nonce) {
  std::vector<std::string_view> found;
  for (std::size_t dash = text.find('-', marker_half); dash != std::string_view::npos;
       dash = text.find('-', dash + 1)) {
    const std::string_view word = text.substr(dash - marker_half, marker_length);
    if (word.find_first_not_of(marker_letters) == marker_half &&
        word == with_checksum(word.substr(0, marker_length - marker_checksum), nonce)) {
      found.push_back(word);
    }
  }
  return found;
}

}  // namespace qualify::steps
