#pragma once

#include <string>

namespace qualify::runner {

// A new, empty folder that only this user can enter. It goes with this object.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::string& purpose);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  // An absolute path.
  std::string path_of(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

}  // namespace qualify::runner
