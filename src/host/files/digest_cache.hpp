// Digests of unchanged files, kept between runs. It only ever saves time: a cache that is missing,
// damaged or unwritable acts as an empty one.
#pragma once

#include <map>
#include <optional>

#include "file_stamp.hpp"
#include "qualify/base/basics.hpp"

namespace qualify::host {

class DigestCache {
 public:
  // An empty path keeps nothing.
  explicit DigestCache(fs::path path);

  std::optional<std::string> find(const FileStamp& stamp) const;
  void add(const FileStamp& stamp, const std::string& sha256);

  // Merges the additions with what other runs have saved meanwhile.
  void save();

 private:
  using Entries = std::map<std::string, std::string>;  // from a stamp as text to a digest

  Entries load() const;

  fs::path path_;
  Entries stored_;
  Entries added_;
};

}  // namespace qualify::host
