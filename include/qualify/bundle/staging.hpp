#pragma once

#include "qualify/base/basics.hpp"

namespace qualify::bundle {

// A new folder beside `out`, in which a result is made whole before it gets its name. Whatever is
// still in it at the end is removed.
class Staging {
 public:
  explicit Staging(const fs::path& out);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  fs::path operator/(const fs::path& name) const { return folder_ / name; }
  // That file or folder in it becomes `out`.
  void deliver(const fs::path& made) const;

 private:
  fs::path out_;
  fs::path folder_;
};

}  // namespace qualify::bundle
