#include "qualify/steps/random.hpp"

#include <array>

#include "qualify/base/digest.hpp"

namespace qualify::steps {

Random::Random(std::string_view seed)
    : state_(std::stoull(sha256(seed).substr(0, 16), nullptr, 16)) {}

// SplitMix64.
std::uint64_t Random::next() {
  std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
  mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
  return mixed ^ (mixed >> 31);
}

std::int64_t Random::between(std::int64_t least, std::int64_t most) {
  return least + static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(most - least + 1));
}

std::string random_words(Random& random, std::size_t count) {
  static constexpr std::array words = {
      "river",  "stone",  "window", "garden", "market", "bridge", "paper",  "winter",
      "forest", "table",  "music",  "island", "horse",  "bread",  "cloud",  "train",
      "letter", "field",  "glass",  "road",   "tower",  "summer", "boat",   "chair",
      "valley", "school", "coffee", "light",  "sand",   "bird",   "castle", "rain",
      "door",   "hill",   "clock",  "farm",   "ocean",  "street", "flower", "wind",
      "book",   "lake",   "fire",   "house",  "snow",   "tree",   "city",   "milk",
      "wall",   "night",  "ship",   "grass",  "wheel",  "salt",   "moon",   "park",
      "rope",   "desk",   "fish",   "gate",   "wood",   "star",   "shop",   "camp"};
  std::string text;
  for (std::size_t index = 0; index < count; ++index) {
    text += index == 0 ? "" : " ";
    text += random.pick(words);
  }
  return text;
}

}  // namespace qualify::steps
