#include <re2/re2.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>
#include <set>

#include "file_stamp.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/json.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/layout.hpp"

namespace qualify::host {
namespace {

using PathSet = std::set<fs::path>;

FileStamp require_stamp(const fs::path& path) {
  const auto stamp = stamp_of(path);
  if (!stamp) {
    fail_to("read", path);
  }
  return *stamp;
}

void add_shard(const fs::path& shard, const fs::path& named, PathSet& files) {
  if (!files.contains(shard) && !stamp_of(shard)) {
    throw Error("cannot read {}: its shard {} is missing", named.string(), shard.string());
  }
  files.insert(shard);
}

void add_with_numbered_shards(const fs::path& file, PathSet& files) {
  static const RE2 numbered(R"((.*)-\d{5}-of-(\d{5,6})(\.gguf|\.safetensors))");
  std::string stem;
  std::string count;
  std::string extension;
  if (files.contains(file)) {
    return;
  }
  files.insert(file);
  if (!RE2::FullMatch(file.filename().string(), numbered, &stem, &count, &extension)) {
    return;
  }
  const auto shard = [&](int number) {
    return file.parent_path() / fmt::format("{}-{:05}-of-{}{}", stem, number, count, extension);
  };
  // Most models count from 1. Some count from 0, and then may or may not reach `count`.
  const int last = parse_integer<int>(count).value_or(0);
  const bool from_zero = stamp_of(shard(0)).has_value();
  for (int number = from_zero ? 0 : 1; number <= last; ++number) {
    if (!from_zero || number < last || stamp_of(shard(number))) {
      add_shard(shard(number), file, files);
    }
  }
}

void add_with_indexed_shards(const fs::path& index, PathSet& files) {
  const std::string text = read_file(index, bundle::layout::max_file_bytes);
  std::set<std::string> shards;
  try {
    const Json parsed = parse_json(text);
    for (const Json& shard : parsed.at("weight_map")) {
      shards.insert(shard.get<std::string>());
    }
  } catch (const std::exception& error) {
    throw Error("cannot read the shard index {}: {}", index.string(), error.what());
  }
  files.insert(index);
  for (const std::string& shard : shards) {
    add_shard(index.parent_path() / shard, index, files);
  }
}

// What tools leave beside a model, and change without changing it.
bool is_folder_noise(const fs::path& entry) {
  return is_listed(entry.filename().string(),
                   ".git .hg .svn .cache .locks .no_exist __pycache__ .DS_Store lost+found") ||
         is_listed(entry.extension().string(), ".incomplete .lock .log .pid");
}

void add_folder(const fs::path& folder, std::set<Inode>& visited, PathSet& files) {
  for (const fs::path& entry : PathSet(fs::directory_iterator(folder), {})) {
    if (is_folder_noise(entry)) {
      continue;
    }
    const FileStamp stamp = require_stamp(entry);
    if (S_ISDIR(stamp.mode) && visited.insert(stamp.inode).second) {
      add_folder(entry, visited, files);
    } else if (S_ISREG(stamp.mode)) {
      add_with_numbered_shards(entry, files);
    }
  }
}

// A link to any of these leads back into the folder.
std::set<Inode> folder_and_ancestors(fs::path folder) {
  std::set<Inode> inodes;
  for (auto stamp = stamp_of(folder); stamp && inodes.insert(stamp->inode).second;
       stamp = stamp_of(folder)) {
    folder /= "..";
  }
  return inodes;
}

}  // namespace

std::vector<fs::path> expand_files(const fs::path& path) {
  PathSet files;
  const FileStamp stamp = require_stamp(path);
  if (S_ISDIR(stamp.mode)) {
    std::set<Inode> visited = folder_and_ancestors(path);
    add_folder(path, visited, files);
  } else if (!S_ISREG(stamp.mode)) {
    throw Error(fmt::format("{} is neither a file nor a folder", path.string()));
  } else if (path.string().ends_with(".safetensors.index.json")) {
    add_with_indexed_shards(path, files);
  } else {
    add_with_numbered_shards(path, files);
  }
  return {files.begin(), files.end()};
}

}  // namespace qualify::host
