// The file is the SHA-256 of its other lines, then "BYTES:DEVICE:INODE:MTIME:CTIME DIGEST" lines.
#include "digest_cache.hpp"

#include <system_error>

#include "qualify/base/digest.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"

namespace qualify::host {
namespace {

constexpr std::size_t max_cache_entries = 20'000;

// Sorts by size, so that the first entries are the cheapest to lose.
std::string cache_key(const FileStamp& stamp) {
  return fmt::format("{:016}:{}:{}:{}:{}", stamp.bytes, stamp.inode.first, stamp.inode.second,
                     stamp.modified.time_since_epoch().count(),
                     stamp.changed.time_since_epoch().count());
}

}  // namespace

DigestCache::DigestCache(fs::path path) : path_(std::move(path)), stored_(load()) {}

DigestCache::Entries DigestCache::load() const {
  const std::string text = read_or_empty(path_);
  const std::size_t end_of_check = text.find('\n');
  const std::string_view body = std::string_view(text).substr(end_of_check + 1);
  Entries entries;
  if (text.substr(0, end_of_check) == sha256(body)) {
    const std::vector<std::string> words = words_of(body);
    for (std::size_t index = 0; index + 1 < words.size(); index += 2) {
      entries.emplace(words[index], words[index + 1]);
    }
  }
  return entries;
}

std::optional<std::string> DigestCache::find(const FileStamp& stamp) const {
  const auto found = stored_.find(cache_key(stamp));
  return found == stored_.end() ? std::nullopt : std::optional(found->second);
}

void DigestCache::add(const FileStamp& stamp, const std::string& sha256) {
  added_[cache_key(stamp)] = sha256;
}

void DigestCache::save() {
  if (path_.empty() || added_.empty()) {
    return;
  }
  stored_ = load();
  while (!stored_.empty() && stored_.size() + added_.size() > max_cache_entries) {
    stored_.erase(stored_.begin());
  }
  stored_.merge(added_);
  added_.clear();
  std::string body;
  for (const auto& [key, sha256] : stored_) {
    body += fmt::format("{} {}\n", key, sha256);
  }
  try {
    write_file(path_, sha256(body) + "\n" + body, 0600);
  } catch (const std::system_error&) {
    // The next run reads those files again.
  }
}

}  // namespace qualify::host
