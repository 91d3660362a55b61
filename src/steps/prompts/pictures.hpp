// Large, plain shapes on white, all of one size, which any vision model can read.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/protocol/request.hpp"
#include "qualify/steps/random.hpp"

namespace qualify::steps {

struct Picture {
  protocol::Part part;
  std::string shows;  // the right answer to the question that goes with it
};

// Each gives `count` pictures with different answers: at most 4, or 9 of digits.
std::vector<Picture> colour_pictures(Random& random, std::size_t count);
std::vector<Picture> count_pictures(Random& random, std::size_t count);
std::vector<Picture> position_pictures(Random& random, std::size_t count);
std::vector<Picture> digit_pictures(Random& random, std::size_t count);

// A PNG writer with a compressor of its own. The gate makes each request again and compares bytes,
// and zlib's output differs between versions and forks.

// `pixels` holds red, green and blue bytes, row by row.
std::string encode_png(std::size_t width, std::size_t height, std::string_view pixels);

}  // namespace qualify::steps
