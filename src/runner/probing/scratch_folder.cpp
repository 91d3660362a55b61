#include "scratch_folder.hpp"

#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace qualify::runner {

ScratchFolder::ScratchFolder(const std::string& purpose)
    : path_(absolute(std::filesystem::temp_directory_path()) / ("qualify-" + purpose + "-XXXXXX")) {
  if (::mkdtemp(path_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot make " + path_);
  }
}

ScratchFolder::~ScratchFolder() {
  std::error_code left_behind;
  std::filesystem::remove_all(path_, left_behind);
}

}  // namespace qualify::runner
