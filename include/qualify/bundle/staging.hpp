#pragma once

#include <filesystem>

namespace qualify::bundle {

// A new folder beside `out`, in which a result is made whole before it gets its name. Whatever is
// still in it at the end is removed.
class Staging {
 public:
  explicit Staging(const std::filesystem::path& out);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  std::filesystem::path operator/(const std::filesystem::path& name) const {
    return folder_ / name;
  }
  // That file or folder in it becomes `out`.
  void deliver(const std::filesystem::path& made) const;

 private:
  std::filesystem::path out_;
  std::filesystem::path folder_;
};

}  // namespace qualify::bundle
