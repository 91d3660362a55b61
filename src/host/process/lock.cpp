#include "qualify/host/lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "procfs.hpp"
#include "qualify/base/text.hpp"

namespace qualify::host {
namespace {

File open_lock_file(const fs::path& path) {
  // Every user of the machine must be able to take the lock, whatever the first one's umask was.
  if (const fs::path folder = fs::absolute(path).parent_path(); fs::create_directories(folder)) {
    fs::permissions(folder, fs::perms::all | fs::perms::sticky_bit);
  }
  // In such a folder, Linux refuses O_CREAT on another user's file.
  File file(path, O_NOFOLLOW | O_RDWR | (fs::exists(path) ? 0 : O_CREAT), 0666);
  ::fchmod(file.descriptor(), 0666);
  return file;
}

}  // namespace

ResourceLock::ResourceLock(const fs::path& path, std::string_view holder)
    : file_(open_lock_file(path)) {
  if (::flock(file_.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) {
      fail_to("lock", path);
    }
    const std::string name = trim(read_or_empty(path));
    throw ResourceBusy(
        fmt::format("{} is held by {}", path.string(), name.empty() ? "another process" : name));
  }
  // The name is a courtesy: a restoration must get its lock on a full disk too.
  if (::ftruncate(file_.descriptor(), 0) == 0) {
    ::dprintf(file_.descriptor(), "%s (pid %d)\n", std::string(holder).c_str(), ::getpid());
  }
}

}  // namespace qualify::host
