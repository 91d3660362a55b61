// Runs each target on its kept inputs: the seeds, and whatever once made it fail.
#include <gtest/gtest.h>

#include <filesystem>

#include "qualify/base/file.hpp"
#include "targets.hpp"

namespace qualify::fuzz {
namespace {

TEST(KeptInputs, BreakNoPromise) {
  const std::filesystem::path inputs = QUALIFY_SOURCE_DIR "/tests/fuzz/inputs";
  for (const auto& [name, target] : targets) {
    EXPECT_FALSE(std::filesystem::is_empty(inputs / name)) << name;
    for (const auto& file : std::filesystem::directory_iterator(inputs / name)) {
      EXPECT_NO_THROW(target(read_file(file))) << file;
    }
  }
}

}  // namespace
}  // namespace qualify::fuzz
