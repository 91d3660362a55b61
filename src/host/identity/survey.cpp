#include "survey.hpp"

#include <re2/re2.h>

#include <map>
#include <set>

#include "files/file_stamp.hpp"
#include "qualify/base/digest.hpp"

namespace qualify::host {
namespace {

// One file stands as its own digest, and several as the digest of theirs.
std::string content_value(const std::vector<fs::path>& sources,
                          const std::vector<UsedFile>& files) {
  std::set<std::string> digests;
  for (const UsedFile& file : files) {
    if (has(sources, file.source)) {
      digests.insert(file.identity.sha256);
    }
  }
  std::string lines;
  for (const std::string& digest : digests) {
    lines += digest + "\n";
  }
  return "sha256:" + (digests.size() == 1 ? *digests.begin() : sha256(lines));
}

// Such as a compiler's temporary script, which went with it while we were looking.
bool belonged_to_a_passing_helper(const UsedFile& file) {
  return file.of_worker && file.role == FileRole::executable && !stamp_of(file.source);
}

void hash_packages(Survey& survey, const HashOptions& options) {
  const std::vector<HashOutcome> outcomes = try_hash_trees(
      mapped(survey.packages, [](const auto& entry) { return &entry.second.files; }), options);
  auto outcome = outcomes.begin();
  for (auto& [name, package] : survey.packages) {
    package.sha256 = outcome->error.empty() ? outcome->file.identity.sha256 : sha256("");
    if (!outcome->error.empty()) {
      survey.problems.push_back(
          {"the Python source of " + name + " cannot be read", outcome->error});
    }
    ++outcome;
  }
}

}  // namespace

std::string describe_role(FileRole role) {
  static const std::map<FileRole, std::string> phrases{
      {FileRole::executable, "an executable or script"},
      {FileRole::library, "a library"},
      {FileRole::loadable, "a library"},
      {FileRole::weights, "a model file"},
      {FileRole::input, "a configuration file"},
      {FileRole::declared, "a declared file"}};
  return phrases.at(role);
}

bool is_weight_file(const fs::path& path) {
  // Plain ".bin" also names caches and saved state.
  static const RE2 name(R"(.*\.(gguf|ggml|safetensors|pt|pth|ckpt|onnx|engine|plan))"
                        R"(|(pytorch_model|model|ggml).*\.bin)");
  return RE2::FullMatch(path.filename().string(), name);
}

void Survey::add_file(UsedFile file) {
  const bool known = std::ranges::any_of(files, [&](const UsedFile& other) {
    return other.role == file.role && other.source.native() == file.source.native();
  });
  if (!known) {
    files.push_back(std::move(file));
  }
}

void Survey::add_declared_files(const std::vector<fs::path>& paths) {
  for (const fs::path& path : paths) {
    for (const fs::path& file : expand_files(fs::absolute(path))) {
      files.push_back({FileRole::declared, file, file});
    }
  }
}

void Survey::hash(const HashOptions& options) {
  std::vector<fs::path> sources = mapped(files, &UsedFile::source);
  const std::vector<HashOutcome> outcomes = try_hash_files(sources, options);

  std::vector<UsedFile> hashed;
  for (std::size_t index = 0; index < files.size(); ++index) {
    UsedFile& file = files[index];
    const HashOutcome& outcome = outcomes[index];
    if (outcome.error.empty()) {
      file.identity = outcome.file.identity;
      file.reused = outcome.file.reused;
      hashed.push_back(std::move(file));
    } else if (file.role == FileRole::declared) {
      throw std::runtime_error(outcome.error);
    } else if (!file.carried && file.role != FileRole::loadable &&
               !belonged_to_a_passing_helper(file)) {
      problems.push_back({describe_role(file.role) + " cannot be read", outcome.error});
    }
  }
  files = std::move(hashed);
  hash_packages(*this, options);
  for (UsedSetting& setting : settings) {
    if (!setting.sources.empty()) {
      setting.value = content_value(setting.sources, files);
    }
  }
}

bool Survey::is_python_source(const UsedFile& file) const {
  const auto stamp = python_inodes.empty() ? std::nullopt : stamp_of(file.source);
  return stamp && python_inodes.contains(stamp->inode);
}

std::vector<bundle::FileIdentity> Survey::identities(FileRole role) const {
  std::set<bundle::FileIdentity> distinct;
  for (const UsedFile& file : files) {
    if (file.role == role) {
      distinct.insert(file.identity);
    }
  }
  return {distinct.begin(), distinct.end()};
}

}  // namespace qualify::host
