// What a request has that may send it down another path in a server. The words are a fixed list, so
// a shape can be public where the request is not.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "log_formats.hpp"

namespace qualify::steps {

// One bit for each trait.
using RequestShape = std::uint32_t;

RequestShape shape_of(const LoggedRequest& request);

inline bool has_all(RequestShape shape, RequestShape traits) {
  return (shape & traits) == traits;
}

std::vector<RequestShape> traits_in(RequestShape shape);

// "tools and a stream".
std::string shape_words(RequestShape traits);

}  // namespace qualify::steps
