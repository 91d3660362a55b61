#include "qualify/evidence/outside.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "qualify/evidence/errors.hpp"

namespace qualify::evidence {

void require_outside(const std::filesystem::path& bundle, const std::filesystem::path& path) {
  const std::filesystem::path folder = std::filesystem::canonical(bundle);
  const std::filesystem::path place =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  if (std::ranges::mismatch(folder, place).in1 == folder.end()) {
    throw InputError(fmt::format(
        "{} is inside the bundle, where it would break the seal; name a place outside it",
        path.string()));
  }
}

}  // namespace qualify::evidence
