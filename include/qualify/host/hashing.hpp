// Digests of files that may run to hundreds of gigabytes.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/bundle/identity.hpp"

namespace qualify::host {

// Both callbacks are optional, and are called on the caller's thread, about ten times a second.
struct HashOptions {
  fs::path cache;  // a file that keeps digests between runs; empty: none
  std::function<void(std::uint64_t done, std::uint64_t total)> progress;  // in bytes to be read
  std::function<bool()> cancelled;
};

class HashingCancelled : public std::runtime_error {
 public:
  HashingCancelled() : std::runtime_error("hashing was cancelled") {}
};

struct HashedFile {
  fs::path path;
  bundle::FileIdentity identity;
  bool reused = false;  // the digest came from the cache
};

// One result for each path, in order. Uses every core, and reads a file once however many names it
// has. Throws std::runtime_error, naming the file, if one cannot be read or keeps changing.
std::vector<HashedFile> hash_files(const std::vector<fs::path>& paths,
                                   const HashOptions& options = {});

// The files that a path stands for, sorted: those in a folder, all the shards of a split GGUF or
// safetensors model given one shard or the index, or else the file itself. Links are followed.
// Throws std::runtime_error that names a missing file or shard. Reads no weights, so it is quick.
std::vector<fs::path> expand_files(const fs::path& path);

}  // namespace qualify::host
