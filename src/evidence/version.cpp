#include "qualify/evidence/version.hpp"

#include <fmt/core.h>

#include "qualify/evidence/errors.hpp"

namespace qualify::evidence {

std::string_view product_version() {
  return QUALIFY_VERSION;
}

void needs_version(std::string_view version, std::string_view because) {
  throw InputError(fmt::format("this bundle needs version {} of qualify, and this is {}: {}",
                               version, product_version(), because));
}

}  // namespace qualify::evidence
