#include <re2/re2.h>
#include <sys/stat.h>

#include <set>

#include "files/file_stamp.hpp"
#include "qualify/base/text.hpp"
#include "survey.hpp"

namespace qualify::host {
namespace {

std::string flag_value(const ProcessView& process, std::string_view flag) {
  std::string last;
  for (const Argument& argument : process.command_line.arguments) {
    last = argument.name == flag ? argument.value : last;
  }
  return last;
}

// --revision is the main model's alone.
std::string revision_of(const ProcessView& process, const std::string& name) {
  const std::pair<const char*, const char*> flags[] = {
      {"--model", "--revision"},
      {"--tokenizer", "--tokenizer-revision"},
      {"--speculative-draft-model-path", "--speculative-draft-model-revision"},
      {"--speculative-config.model", "--speculative-config.revision"}};
  for (const auto& [model, revision] : flags) {
    if (flag_value(process, model) == name) {
      return flag_value(process, revision);
    }
  }
  return "";
}

// In the order of precedence that vLLM and huggingface_hub apply.
fs::path hub_cache_of(const ProcessView& process) {
  const std::pair<std::string, const char*> places[] = {
      {flag_value(process, "--download-dir"), ""},
      {process.variable("HF_HUB_CACHE"), ""},
      {process.variable("HUGGINGFACE_HUB_CACHE"), ""},
      {process.variable("HF_HOME"), "hub"},
      {process.variable("XDG_CACHE_HOME"), "huggingface/hub"},
      {process.variable("HOME"), ".cache/huggingface/hub"}};
  for (const auto& [base, below] : places) {
    if (!base.empty()) {
      return process.folder / base / below;
    }
  }
  return {};
}

// Where a hub cache keeps `org/name`. Empty for a text that is no such name.
fs::path repository_of(const ProcessView& process, const std::string& name) {
  static const RE2 repository_name(R"(\w[\w.-]*(/[\w.-]+)?)");
  std::string folder_name = "models--" + name;
  RE2::Replace(&folder_name, "/", "--");
  return RE2::FullMatch(name, repository_name) ? hub_cache_of(process) / folder_name : "";
}

bool changed_since_start(const ProcessView& process, const fs::path& path) {
  const auto stamp = stamp_of(process.reach(path));
  return !stamp || process.started_before(stamp->changed) || redirected_since_start(process, path);
}

// The same file, or the one that had its name until it was replaced or deleted.
const UsedFile* find_loaded(const UsedFile& named, const Survey& survey) {
  std::error_code missing;
  const fs::path resolved = fs::weakly_canonical(named.source, missing);
  const auto found = std::ranges::find_if(survey.files, [&](const UsedFile& loaded) {
    return loaded.role == named.role && (loaded.path == resolved || loaded.path == named.path ||
                                         fs::equivalent(loaded.source, named.source, missing));
  });
  return found == survey.files.end() ? nullptr : &*found;
}

}  // namespace

std::optional<fs::path> locate(const ProcessView& process, const std::string& name) {
  // A server that has changed folder since its start still has the old one in PWD.
  for (const fs::path& folder : {process.folder, {process.variable("PWD")}}) {
    const fs::path path = folder / name;
    if (!name.empty() && path.is_absolute() && stamp_of(process.reach(path))) {
      return path;
    }
  }
  return std::nullopt;
}

// A server reads only the top of a model folder, and only such files. Whatever else lies there,
// such as its own output, must not count.
std::vector<fs::path> files_named_by(const fs::path& source) {
  if (!fs::is_directory(source)) {
    return expand_files(source);
  }
  std::set<fs::path> files;
  for (const fs::path& entry : fs::directory_iterator(source)) {
    if (is_weight_file(entry) && !files.contains(entry)) {
      std::ranges::copy(expand_files(entry), std::inserter(files, files.end()));
    } else if (is_listed(entry.extension().string(), ".json .txt .model .tiktoken .jinja .py")) {
      files.insert(entry);
    }
  }
  return {files.begin(), files.end()};
}

bool moved_since_start(const ProcessView& process, const fs::path& source) {
  // A new entry moves both of a folder's times. A rename moves one, and the parent's.
  const auto stamp = stamp_of(source);
  if (!stamp || !S_ISDIR(stamp->mode) || !process.started_before(stamp->changed) ||
      stamp->changed == stamp->modified || (stamp->born && process.started_before(*stamp->born))) {
    return false;
  }
  const auto parent = stamp_of(source / "..");
  return parent && parent->inode != stamp->inode &&
         parent->modified + file_time_tick >= stamp->changed;
}

bool redirected_since_start(const ProcessView& process, const fs::path& path) {
  fs::path prefix;
  for (const fs::path& part : path.relative_path()) {
    prefix /= part;
    const fs::path source = process.reach("/" / prefix);
    const auto link = stamp_of_link(source);
    if ((link && S_ISLNK(link->mode) && process.started_before(link->changed)) ||
        moved_since_start(process, source)) {
      return true;
    }
  }
  return false;
}

std::optional<HubChoice> hub_choice(const ProcessView& process, const std::string& name) {
  const fs::path repository = repository_of(process, name);
  if (repository.empty() || locate(process, name)) {
    return std::nullopt;
  }
  const std::string revision = revision_of(process, name);
  const fs::path reference =
      process.reach(repository / "refs" / (revision.empty() ? "main" : revision));
  const std::string commit = trim(read_or_empty(reference));
  const fs::path snapshot = repository / "snapshots" / commit;
  if (commit.empty()) {
    return std::nullopt;
  }
  return HubChoice{reference, process.reach(snapshot), snapshot, process.started};
}

std::optional<fs::path> locate_model(const ProcessView& process, const std::string& name) {
  const fs::path repository = repository_of(process, name);
  if (auto path = locate(process, name); path || repository.empty()) {
    return path;
  }
  if (const auto choice = hub_choice(process, name)) {
    return locate(process, choice->known_as);
  }
  const std::string revision = revision_of(process, name);
  return revision.empty() ? std::nullopt : locate(process, repository / "snapshots" / revision);
}

std::string why_model_is_unseen(const ProcessView& process, const std::string& name) {
  static const RE2 commit("[0-9a-f]{40}");
  static const RE2 plain_path(R"([^$~:{}]+)", RE2::Latin1);
  const fs::path repository = repository_of(process, name);
  if (locate_model(process, name) ||
      (!repository.empty() && RE2::FullMatch(revision_of(process, name), commit))) {
    return "";
  }
  const fs::path place = repository.empty() ? process.folder / name : repository;
  if (!process.mounts || name.empty() || !RE2::FullMatch(place.string(), plain_path) ||
      (!name.starts_with('/') && contains(process.folder.string(), '$'))) {
    return "a model that it names is not to be found";
  }
  if (!process.is_in_image(place)) {
    return "its weights are on a volume that cannot be read here; say where with mounts";
  }
  // What a container downloads is no part of its image.
  const bool is_offline = is_listed(process.variable("HF_HUB_OFFLINE"), "1 true TRUE");
  return !process.may_have_fetched_files && (repository.empty() || is_offline)
             ? ""
             : "it may have downloaded its model to where that cannot be read; mount that folder, "
               "or give a commit as --revision";
}

std::optional<fs::path> locate_module(const ProcessView& process, const std::string& module) {
  std::string relative = module;
  std::ranges::replace(relative, '.', '/');
  for (const fs::path base : words_of(".:" + process.variable("PYTHONPATH"), ":")) {
    for (const char* ending : {".py", "/__main__.py"}) {
      if (auto path = locate(process, base / (relative + ending))) {
        return path;
      }
    }
  }
  return std::nullopt;
}

std::vector<fs::path> survey_named_file(const ProcessView& process, const UsedFile& named,
                                        Survey& survey) {
  if (process.is_in_image(named.path)) {
    return {};
  }
  std::vector<fs::path> sources{process.reach(named.path)};
  try {
    if (stamp_of(sources.front())) {
      sources = files_named_by(sources.front());
    }
  } catch (const std::runtime_error& error) {
    survey.problems.push_back({describe_role(named.role) + " cannot be read", error.what()});
    return {};
  }
  for (fs::path& source : sources) {
    UsedFile file = named;
    file.path = process.known_as(source);
    file.source = source;
    if (const UsedFile* loaded = find_loaded(file, survey)) {
      source = loaded->source;
      continue;
    }
    if (changed_since_start(process, file.path)) {
      survey.problems.push_back(
          {describe_role(file.role) + " changed or went away after the server started",
           file.path.string(), Doubt::newer_file});
    }
    survey.add_file(std::move(file));
  }
  return sources;
}

}  // namespace qualify::host
