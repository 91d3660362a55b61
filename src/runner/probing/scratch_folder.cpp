#include "scratch_folder.hpp"

#include <cstdlib>
#include <system_error>

#include "qualify/base/basics.hpp"

namespace qualify::runner {

ScratchFolder::ScratchFolder(const std::string& purpose)
    : path_(absolute(fs::temp_directory_path()) / ("qualify-" + purpose + "-XXXXXX")) {
  if (::mkdtemp(path_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot make " + path_);
  }
}

ScratchFolder::~ScratchFolder() {
  std::error_code left_behind;
  fs::remove_all(path_, left_behind);
}

}  // namespace qualify::runner
