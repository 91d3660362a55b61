#include "qualify/bundle/version.hpp"

#include <fmt/core.h>

#include <cstring>

#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"

namespace qualify::bundle {

std::string_view product_version() {
  return QUALIFY_VERSION;
}

const std::string& own_build() {
  static const std::string digest = sha256(read_file("/proc/self/exe"));
  return digest;
}

bool is_later_version(const std::string& version) {
  return ::strverscmp(version.c_str(), QUALIFY_VERSION) > 0;
}

void needs_version(std::string_view version, std::string_view because) {
  throw InputError("this bundle needs version {} of qualify, and this is {}: {}", version,
                   product_version(), because);
}

}  // namespace qualify::bundle
