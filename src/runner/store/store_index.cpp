#include "store_index.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"

namespace qualify::runner {
namespace {

fs::path index_file(const fs::path& store) {
  return store / index_name;
}

// Of two lines for one run, as joining two indexes leaves them, the later stands, unless it is from
// before the run was judged.
std::vector<decide::RunRecord> one_for_each_run(std::vector<decide::RunRecord> records) {
  std::vector<decide::RunRecord> kept;
  std::map<std::string, std::size_t> places;
  for (decide::RunRecord& record : records) {
    const auto [place, is_new] = places.emplace(record.run.nonce, kept.size());
    if (is_new) {
      kept.push_back(std::move(record));
    } else if (!record.run.judged.empty() || kept[place->second].run.judged.empty()) {
      kept[place->second] = std::move(record);
    }
  }
  return kept;
}

}  // namespace

std::vector<decide::RunRecord> read_index(const fs::path& store) {
  std::vector<decide::RunRecord> records;
  if (!fs::exists(index_file(store))) {
    return records;
  }
  std::size_t number = 0;
  const auto read_line = [&](std::string_view line) {
    ++number;
    if (trimmed(line).empty()) {
      return;
    }
    records.push_back(parse_json(line));
    if (records.back().run.nonce.empty()) {
      throw JsonError("it names no run");
    }
  };
  const std::string text = read_file(index_file(store)) + '\n';
  try {
    for_each_whole_line(text, read_line);
  } catch (const std::exception& error) {
    throw InputError(
        "{}:{}: the index of earlier runs is damaged: {}\nmend or delete the line; a run whose "
        "bundle is in the store is found again",
        index_file(store).string(), number, error.what());
  }
  return one_for_each_run(std::move(records));
}

void update_index(const fs::path& store, const std::vector<decide::RunRecord>& records) {
  fs::create_directories(store);
  const File turn(store, O_RDONLY | O_DIRECTORY);
  ::flock(turn.descriptor(), LOCK_EX);
  std::vector<decide::RunRecord> all = read_index(store);
  append(all, records);
  std::string text;
  for (const decide::RunRecord& record : one_for_each_run(std::move(all))) {
    text.append(json_line(record)).push_back('\n');
  }
  write_file(index_file(store), text);
}

std::string stamp_of(const fs::path& store, decide::RunRecord record) {
  const fs::path bundle = store / record.folder;
  std::set<std::string> files;
  for (const auto& entry :
       fs::recursive_directory_iterator(bundle, fs::directory_options::skip_permission_denied)) {
    struct stat facts {};
    if (::lstat(entry.path().c_str(), &facts) == 0 && !S_ISDIR(facts.st_mode)) {
      files.insert(fmt::format("{} {} {}.{}", entry.path().native().substr(bundle.native().size()),
                               facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec));
    }
  }
  record.stamp.clear();
  return sha256(fmt::format("{}\n{}", json_line(record), fmt::join(files, "\n")));
}

}  // namespace qualify::runner
