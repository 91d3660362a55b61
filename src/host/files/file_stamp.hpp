#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "process/procfs.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/host/hashing.hpp"

namespace qualify::host {

using Inode = std::pair<std::uint64_t, std::uint64_t>;  // the device, and the number on it

// What the file system says of a file without reading it. No write leaves it the same, since a
// program can set `modified` back but not `changed`.
struct FileStamp {
  Inode inode;
  std::uint64_t bytes = 0;
  WallTime modified;
  WallTime changed;
  std::optional<WallTime> born;  // where the file system records it
  mode_t mode = 0;
  std::uint32_t links = 1;

  bool operator==(const FileStamp&) const = default;
};

// File times lag the clock by less than this.
inline constexpr std::chrono::milliseconds file_time_tick{20};

// Each is empty, with errno set, on failure.
std::optional<FileStamp> stamp_of(const fs::path& path);
std::optional<FileStamp> stamp_of_link(const fs::path& path);
std::optional<FileStamp> stamp_of_descriptor(int descriptor);

struct HashOutcome {
  HashedFile file;
  std::string error;  // empty on success
};

// As hash_files, but one file's failure does not stop the rest.
std::vector<HashOutcome> try_hash_files(const std::vector<fs::path>& paths,
                                        const HashOptions& options);

struct TreeFile {
  std::string name;  // within its tree
  fs::path source;
  FileStamp stamp;
};

// One digest for each tree, over its files' names and contents in order. The cache keeps it under
// all their stamps, so an unchanged tree costs no read, and one entry however many files it has.
std::vector<HashOutcome> try_hash_trees(const std::vector<const std::vector<TreeFile>*>& trees,
                                        const HashOptions& options);

}  // namespace qualify::host
