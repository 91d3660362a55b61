// One campaign at a time on a resource. The kernel drops the lock however its holder dies.
#pragma once

#include <stdexcept>

#include "qualify/base/basics.hpp"
#include "qualify/base/file.hpp"

namespace qualify::host {

// Its message names the lock and its holder.
class ResourceBusy : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class ResourceLock {
 public:
  // Never waits. `holder` is what the next one to ask is told, along with our pid. Creates the file
  // and its folder, and leaves them: removing a lock file would let two holders in.
  ResourceLock(const fs::path& path, std::string_view holder);

 private:
  File file_;
};

}  // namespace qualify::host
