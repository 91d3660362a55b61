#include "qualify/host/lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <system_error>

#include "procfs.hpp"
#include "text.hpp"

namespace qualify::host {
namespace {

evidence::File open_lock_file(const std::filesystem::path& path) {
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
  // flock needs no write access, so another user's lock file serves too.
  const bool foreign = ::access(path.c_str(), W_OK) != 0 && errno == EACCES;
  return {path, O_NOFOLLOW | (foreign ? O_RDONLY : O_RDWR | O_CREAT), 0666};
}

}  // namespace

ResourceLock::ResourceLock(const std::filesystem::path& path, std::string_view holder)
    : file_(open_lock_file(path)) {
  if (::flock(file_.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) {
      throw std::system_error(errno, std::generic_category(), "cannot lock " + path.string());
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
