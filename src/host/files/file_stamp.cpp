#include "file_stamp.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

namespace qualify::host {
namespace {

WallTime to_wall_time(statx_timestamp time) {
  return WallTime(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

std::optional<FileStamp> stamp_at(int folder, const char* path, int flags) {
  struct statx facts {};
  // A network file system would otherwise answer from attributes up to a minute old.
  flags |= AT_STATX_FORCE_SYNC;
  if (::statx(folder, path, flags, STATX_BASIC_STATS | STATX_BTIME, &facts) != 0) {
    return std::nullopt;
  }
  const bool has_birth = (facts.stx_mask & STATX_BTIME) != 0;
  return FileStamp{.inode = {makedev(facts.stx_dev_major, facts.stx_dev_minor), facts.stx_ino},
                   .bytes = facts.stx_size,
                   .modified = to_wall_time(facts.stx_mtime),
                   .changed = to_wall_time(facts.stx_ctime),
                   .born = has_birth ? std::optional(to_wall_time(facts.stx_btime)) : std::nullopt,
                   .mode = facts.stx_mode,
                   .links = facts.stx_nlink};
}

}  // namespace

std::optional<FileStamp> stamp_of(const fs::path& path) {
  return stamp_at(AT_FDCWD, path.c_str(), 0);
}

std::optional<FileStamp> stamp_of_link(const fs::path& path) {
  return stamp_at(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW);
}

std::optional<FileStamp> stamp_of_descriptor(int descriptor) {
  return stamp_at(descriptor, "", AT_EMPTY_PATH);
}

}  // namespace qualify::host
