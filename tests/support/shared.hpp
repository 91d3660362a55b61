#pragma once

#include <gtest/gtest.h>

#include <filesystem>

namespace qualify::test {

// Public test data lives beside the checkout, not in it.
inline std::filesystem::path shared_path(const std::filesystem::path& relative) {
  return std::filesystem::path(QUALIFY_SOURCE_DIR) / ".." / "shared" / relative;
}

}  // namespace qualify::test

#define SKIP_WITHOUT_SHARED(relative)                                   \
  if (!std::filesystem::exists(qualify::test::shared_path(relative))) { \
    GTEST_SKIP() << "../shared/" << (relative) << " is absent";         \
  }
