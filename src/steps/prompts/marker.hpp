// A marker, such as "K7XW2M-Q9TB4D", makes a request recognisable. Its last letters are a checksum
// keyed by the run's nonce, so any reply can be searched for the marker of any other request of the
// run without a list of them, and a marker that a model mistypes is no marker at all.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "qualify/steps/random.hpp"

namespace qualify::steps {

std::string make_marker(Random& random, std::string_view nonce);
std::vector<std::string_view> markers_in(std::string_view text, std::string_view nonce);

}  // namespace qualify::steps
