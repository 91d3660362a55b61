// Whether the weights that count are the ones that the server loaded.
#include "python.hpp"
#include "survey.hpp"

namespace qualify::host {
namespace {

std::set<Inode> inodes_of(const std::vector<fs::path>& sources) {
  std::set<Inode> inodes;
  for (const fs::path& source : sources) {
    if (const auto stamp = stamp_of(source)) {
      inodes.insert(stamp->inode);
    }
  }
  return inodes;
}

// Snapshots share the files that a commit left alone.
std::set<Inode> contents_of(const fs::path& snapshot) {
  try {
    return inodes_of(files_named_by(snapshot));
  } catch (const std::runtime_error&) {
    return {};  // a part of it is missing, so no server started on it
  }
}

// Whether the reference may have named another model when the server read it.
bool has_a_rival(const HubChoice& choice, const std::set<Inode>& held) {
  const fs::path snapshots = choice.snapshot.parent_path();
  const std::set<Inode> chosen = contents_of(choice.snapshot);
  const auto rules_out = [&](const std::set<Inode>& other) {
    return std::ranges::any_of(
        chosen, [&](const Inode& file) { return held.contains(file) && !other.contains(file); });
  };
  // One that was deleted since.
  const auto folder = stamp_of(snapshots);
  if (!folder || (choice.started < folder->modified && !rules_out({}))) {
    return true;
  }
  return std::ranges::any_of(names_in({}, snapshots), [&](const std::string& name) {
    const std::set<Inode> other = contents_of(snapshots / name);
    return !other.empty() && other != chosen && !rules_out(other);
  });
}

// A folder may hold a model in several forms, of which a server loads one, with all its shards.
bool was_seen(const fs::path& declared, const std::map<fs::path, bool>& seen) {
  const auto all_seen = [&](const fs::path& path) {
    return std::ranges::all_of(expand_files(path), [&](const fs::path& file) {
      return !seen.contains(file) || seen.at(file);
    });
  };
  if (!fs::is_directory(declared)) {
    return all_seen(declared);
  }
  std::vector<fs::path> weights = expand_files(declared);
  std::erase_if(weights, [&](const fs::path& file) { return !seen.contains(file); });
  return weights.empty() || std::ranges::any_of(weights, [&](const fs::path& file) {
           return seen.at(file) && all_seen(file);
         });
}

}  // namespace

void check_hub_references(Survey& survey, const std::vector<fs::path>& settled) {
  std::vector<fs::path> held;
  for (const UsedFile& file : survey.files) {
    if (file.role == FileRole::weights && file.held) {
      held.push_back(file.source);
    }
  }
  for (const HubChoice& choice : survey.hub_choices) {
    // huggingface_hub writes the reference anew at each look-up, so its time alone proves nothing.
    const auto reference = stamp_of(choice.reference);
    if (reference && choice.started < reference->changed && !has(settled, choice.known_as) &&
        has_a_rival(choice, inodes_of(held))) {
      survey.problems.push_back(
          {"the hub cache's reference to its model was written after the server started, and may "
           "have named another snapshot; give the server a commit as --revision",
           choice.reference});
    }
  }
}

void check_declared_weights(Survey& survey, const std::vector<fs::path>& entries) {
  const std::vector<bundle::FileIdentity> served = survey.identities(FileRole::weights);
  std::map<fs::path, bool> seen;  // for each declared file of weights
  for (const UsedFile& file : survey.files) {
    if (file.role == FileRole::declared && holds_weights(file.path, file.source)) {
      seen[file.path] = std::ranges::binary_search(served, file.identity);
    }
  }
  if (seen.empty()) {
    return;
  }
  if (!served.empty() && std::ranges::none_of(seen, [](const auto& file) { return file.second; })) {
    survey.problems.push_back(
        {"the server uses none of the weight files that the campaign declares", seen.begin()->first,
         Doubt::another_server});
    return;
  }
  for (const fs::path& declared : entries) {
    if (!was_seen(fs::absolute(declared), seen)) {
      survey.problems.push_back(
          {"the server was not seen to load weights that the campaign declares", declared});
    }
  }
}

}  // namespace qualify::host
