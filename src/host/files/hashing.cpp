#include "qualify/host/hashing.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include <atomic>
#include <cstring>
#include <future>
#include <map>
#include <optional>
#include <system_error>
#include <thread>

#include "file_stamp.hpp"
#include "qualify/base/basics.hpp"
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

// Digests of unchanged files, kept between runs. It only ever saves time: a cache that is missing,
// damaged or unwritable acts as an empty one.
class DigestCache {
 public:
  // An empty path keeps nothing.
  explicit DigestCache(fs::path path) : path_(std::move(path)), stored_(load()) {}

  std::optional<std::string> find(const std::string& key) const {
    const auto found = stored_.find(key);
    return found == stored_.end() ? std::nullopt : std::optional(found->second);
  }

  void add(const std::string& key, const std::string& sha256) { added_[key] = sha256; }

  // Merges the additions with what other runs have saved meanwhile.
  void save() {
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

 private:
  using Entries = std::map<std::string, std::string>;  // from a stamp as text to a digest

  // The file is the SHA-256 of its other lines, then
  // "BYTES:DEVICE:INODE:MTIME:CTIME DIGEST" or "BYTES:tree:STAMPS DIGEST" lines.
  Entries load() const {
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

  fs::path path_;
  Entries stored_;
  Entries added_;
};

using namespace std::chrono_literals;

// One file, under whichever of its names came first.
struct HashJob {
  FileStamp stamp;
  HashOutcome outcome;
  bool cacheable = false;
};

// A write in the same clock tick as the previous one leaves the stamp as it was, so a stamp vouches
// only for bytes read after that tick. False if the file system's clock is too far ahead to wait.
bool wait_out_timestamp_tick(const FileStamp& stamp) {
  const bool whole_seconds = stamp.changed.time_since_epoch() % 1s == 0s;
  const std::chrono::milliseconds tick = whole_seconds ? 2000ms : file_time_tick;
  const auto remaining = stamp.changed + tick - std::chrono::system_clock::now();
  if (remaining > 2 * tick) {
    return false;
  }
  std::this_thread::sleep_for(remaining);
  return true;
}

// Counts the cores that a cpuset or taskset leaves us, unlike hardware_concurrency.
std::size_t usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0
             ? CPU_COUNT(&cores)
             : std::max(1U, std::thread::hardware_concurrency());
}

// SHA-256 cannot split a file between cores. Starting the largest first ends the batch soonest.
class HashPool {
 public:
  explicit HashPool(std::vector<HashJob*> jobs) : jobs_(std::move(jobs)) {
    std::ranges::sort(jobs_, std::greater(), [](const HashJob* job) { return job->stamp.bytes; });
    for (const HashJob* job : jobs_) {
      total_bytes_ += job->stamp.bytes;
    }
    while (workers_.size() < std::min(usable_cores(), jobs_.size())) {
      workers_.push_back(std::async(std::launch::async, &HashPool::work, this));
    }
  }
  ~HashPool() { stopping_ = true; }

  // False if cancelled.
  bool wait(const HashOptions& options) {
    for (const std::future<void>& worker : workers_) {
      do {
        if (options.cancelled && options.cancelled()) {
          return false;
        }
        report(options, std::min(bytes_read_.load(), total_bytes_));
      } while (worker.wait_for(100ms) != std::future_status::ready);
    }
    report(options, total_bytes_);
    return true;
  }

 private:
  void report(const HashOptions& options, std::uint64_t done) const {
    if (options.progress && total_bytes_ > 0) {
      options.progress(done, total_bytes_);
    }
  }

  void work() {
    std::vector<char> buffer(std::size_t{256} << 10);  // stays in the core's cache
    for (std::size_t index = next_++; index < jobs_.size() && !stopping_; index = next_++) {
      HashJob& job = *jobs_[index];
      try {
        const bool steady = read_once(job, buffer) || read_once(job, buffer);
        if (!steady) {
          job.outcome.error = fmt::format("cannot hash {}: it keeps changing while it is read",
                                          job.outcome.file.path.string());
        }
      } catch (const std::exception& error) {
        job.outcome.error = error.what();
      }
    }
  }

  // False if the file changed meanwhile, or the pool is stopping.
  bool read_once(HashJob& job, std::span<char> buffer) {
    const File file(job.outcome.file.path, O_RDONLY | O_NONBLOCK);
    ::posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_SEQUENTIAL);
    const FileStamp before = stamp_of_descriptor(file.descriptor()).value();
    const bool settled = wait_out_timestamp_tick(before);
    Sha256 hash;
    std::uint64_t bytes = 0;
    while (const std::size_t count = file.read(buffer)) {
      bytes += count;
      bytes_read_ += count;
      if (stopping_ || bytes > before.bytes) {
        return false;
      }
      hash.update({buffer.data(), count});
    }
    if (stamp_of_descriptor(file.descriptor()) != before) {
      return false;
    }
    job.stamp = before;
    job.outcome.file.identity = {hash.hex(), bytes};
    job.cacheable = settled;
    return true;
  }

  std::vector<HashJob*> jobs_;
  std::uint64_t total_bytes_ = 0;
  std::atomic<std::uint64_t> bytes_read_ = 0;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::future<void>> workers_;  // last, so that they are joined first
};

// Adds to the cache the files of at least `worth_keeping` bytes.
void complete_jobs(std::map<Inode, HashJob>& jobs, DigestCache& cache, const HashOptions& options,
                   std::uint64_t worth_keeping = 0) {
  std::vector<HashJob*> unknown;
  for (auto& [inode, job] : jobs) {
    if (const auto sha256 = cache.find(cache_key(job.stamp))) {
      job.outcome.file.identity = {*sha256, job.stamp.bytes};
      job.outcome.file.reused = job.cacheable = true;
    } else {
      unknown.push_back(&job);
    }
  }
  const bool finished = HashPool(unknown).wait(options);
  // Also after a cancellation, so that the next run goes on from here.
  for (const HashJob* job : unknown) {
    if (job->cacheable && job->stamp.bytes >= worth_keeping) {
      cache.add(cache_key(job->stamp), job->outcome.file.identity.sha256);
    }
  }
  if (!finished) {
    cache.save();
    throw HashingCancelled();
  }
}

std::string tree_key(const std::vector<TreeFile>& tree) {
  Sha256 stamps;
  std::uint64_t bytes = 0;
  for (const TreeFile& file : tree) {
    stamps.update(fmt::format("{}/{}\n", cache_key(file.stamp), file.name));
    bytes += file.stamp.bytes;
  }
  return fmt::format("{:016}:tree:{}", bytes, stamps.hex());
}

HashOutcome tree_outcome(const std::vector<TreeFile>& tree, const std::map<Inode, HashJob>& jobs) {
  Sha256 contents;
  for (const TreeFile& file : tree) {
    const HashJob& job = jobs.at(file.stamp.inode);
    if (!job.outcome.error.empty()) {
      return job.outcome;
    }
    if (job.stamp.inode != file.stamp.inode || job.stamp.modified != file.stamp.modified) {
      return {.error = fmt::format("cannot hash {}: it has just changed", file.source.string())};
    }
    contents.update(fmt::format("{}  {}\n", job.outcome.file.identity.sha256, file.name));
  }
  return {{.identity = {contents.hex()}}};
}

}  // namespace

std::vector<HashOutcome> try_hash_files(const std::vector<fs::path>& paths,
                                        const HashOptions& options) {
  std::vector<HashOutcome> outcomes(paths.size());
  std::map<Inode, HashJob> jobs;
  std::map<std::size_t, const HashJob*> job_of_path;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    const auto stamp = stamp_of(paths[index]);
    if (stamp && S_ISREG(stamp->mode)) {
      const HashJob job{*stamp, {.file = {paths[index]}}};
      job_of_path[index] = &jobs.emplace(stamp->inode, job).first->second;
    } else {
      const char* const cause = stamp ? "not a regular file" : std::strerror(errno);
      outcomes[index] = {{paths[index]},
                         fmt::format("cannot hash {}: {}", paths[index].string(), cause)};
    }
  }
  DigestCache cache(options.cache);
  complete_jobs(jobs, cache, options);
  cache.save();
  for (const auto& [index, job] : job_of_path) {
    outcomes[index] = job->outcome;
    outcomes[index].file.path = paths[index];
  }
  return outcomes;
}

std::vector<HashOutcome> try_hash_trees(const std::vector<const std::vector<TreeFile>*>& trees,
                                        const HashOptions& options) {
  constexpr std::uint64_t slow_to_read_again = std::uint64_t{1} << 20;
  if (trees.empty()) {
    return {};
  }
  DigestCache cache(options.cache);
  std::vector<HashOutcome> outcomes(trees.size());
  std::map<std::size_t, std::string> unknown;  // the key of each such tree
  std::map<Inode, HashJob> jobs;
  for (std::size_t index = 0; index < trees.size(); ++index) {
    const std::string key = tree_key(*trees[index]);
    if (const auto sha256 = cache.find(key)) {
      outcomes[index].file = {.identity = {*sha256}, .reused = true};
      continue;
    }
    unknown[index] = key;
    for (const TreeFile& file : *trees[index]) {
      jobs.emplace(file.stamp.inode, HashJob{file.stamp, {.file = {file.source}}});
    }
  }
  complete_jobs(jobs, cache, options, slow_to_read_again);
  for (const auto& [index, key] : unknown) {
    outcomes[index] = tree_outcome(*trees[index], jobs);
    if (outcomes[index].error.empty() &&
        std::ranges::all_of(*trees[index], [&](const TreeFile& file) {
          return jobs.at(file.stamp.inode).cacheable;
        })) {
      cache.add(key, outcomes[index].file.identity.sha256);
    }
  }
  cache.save();
  return outcomes;
}

std::vector<HashedFile> hash_files(const std::vector<fs::path>& paths, const HashOptions& options) {
  std::vector<HashedFile> files;
  for (HashOutcome& outcome : try_hash_files(paths, options)) {
    if (!outcome.error.empty()) {
      throw std::runtime_error(outcome.error);
    }
    files.push_back(std::move(outcome.file));
  }
  return files;
}

}  // namespace qualify::host
