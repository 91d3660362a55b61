// Which files make up each package of a Python server. docs/reference/identity.md says what counts.
#include <re2/re2.h>
#include <sys/stat.h>

#include <unordered_map>
#include <unordered_set>

#include "python.hpp"
#include "qualify/base/text.hpp"
#include "survey.hpp"

namespace qualify::host {
namespace {

constexpr const char* standard_package = "standard library";

// "sampler" of "sampler.py" or "sampler.cpython-312-x86_64-linux-gnu.so". Empty for other files.
std::string module_name(const std::string& file) {
  static const RE2 module(R"((\w+)\.(?:py|pyc|(?:[\w-]+\.)?so))");
  std::string name;
  RE2::FullMatch(file, module, &name);
  return name;
}

// For a file that no installer lists: what is imported, compiled or rendered, and tuned kernel
// configurations. Anything else may be the server's own output.
bool is_source(const std::string& file) {
  static const RE2 source(
      R"(\.(py|pyc|so(\.[\d.]+)?|jinja2?|j2|cu|cuh|cubin|ptx|h|hpp|cpp)$|/configs/.*\.json$)");
  // Some kernel libraries compile into their own folder as they run.
  static const RE2 compiled(R"(/(jit|\w*cache)/(.*/)?(build/.*|.*\.(so|cubin|ptx))$)");
  return RE2::PartialMatch(file, source) && !RE2::PartialMatch(file, compiled);
}

// No package has such a name, and compilers write source into their caches.
bool is_scratch_folder(const std::string& name) {
  static const RE2 scratch(R"(\..*|__pycache__|node_modules|.*\.(dist|egg)-info|torchinductor.*)"
                           R"(|(torch_compile|triton|jit)_cache|cached_ops|torch_extensions)");
  return RE2::FullMatch(name, scratch);
}

// Python makes that folder as it imports, which is no change to the source.
bool lost_or_gained_entries(const ProcessView& process, const fs::path& folder) {
  const auto stamp = stamp_of(process.reach(folder));
  const auto cache = stamp_of(process.reach(folder / "__pycache__"));
  return stamp && process.started_before(stamp->modified) &&
         !(cache && stamp->modified <= cache->born.value_or(cache->changed) + file_time_tick);
}

class SourceFinder {
 public:
  SourceFinder(const ProcessView& process, Survey& survey) : process_(process), survey_(survey) {}

  // In the order of the import path, which decides between namesakes.
  void find(const PythonEnvironment& environment) {
    if (const auto script = locate(process_, process_.command_line.script)) {
      script_ = stamp_of(process_.reach(*script));
      follow_imports(*script, environment.launch_folders);
    }
    for (const fs::path& folder : environment.path) {
      add_path_entry(folder, "");
    }
    if (!environment.standard_library.empty()) {
      add_standard_library(environment.standard_library);
    }
    for (const fs::path& site : environment.sites) {
      add_site(site);
    }
    want_what_the_arguments_name();
    for (const fs::path& folder : environment.launch_folders) {
      add_loose_folder(folder, "", false);
    }
    add_what_is_imported();
  }

  // The rest of a container's environment counts by its image.
  void add_mounted_patches() {
    static const RE2 in_a_site(R"((.*/(?:site|dist)-packages)(?:/(([^/.]+).*))?)");
    for (const fs::path& inside : keys_in(process_.mounts.value_or(Mounts()))) {
      std::string site;
      std::string name;
      std::string package;
      if (RE2::FullMatch(inside.string(), in_a_site, &site, &name, &package)) {
        name.empty() ? add_site(site) : walk({site, package}, name);
      }
    }
  }

 private:
  // A folder on the path that may hold anything: other scripts, logs, output.
  struct LooseFolder {
    fs::path path;
    std::string package;  // that all of it belongs to; if empty, each module is its own
    bool whole = false;   // its modules count even if nothing is seen to import them
    std::set<std::string> pending;
  };

  // What is being walked.
  struct Tree {
    fs::path root;
    std::string package;
    const std::unordered_map<std::string, const Distribution*>* installed = nullptr;
    bool python_only = false;
  };

  void report_change(const std::string& package, const fs::path& path) {
    if (changed_.insert(package).second) {
      survey_.problems.push_back(
          {"the Python source of " + package + " changed after the server started", path,
           Doubt::newer_file});
    }
  }

  // False for a folder that is missing, or was taken already under another name.
  bool enter(const fs::path& folder) {
    const auto stamp = stamp_of(process_.reach(folder));
    if (!stamp || !S_ISDIR(stamp->mode) || !survey_.python_inodes.insert(stamp->inode).second) {
      return false;
    }
    if (redirected_since_start(process_, folder)) {
      report_change("a folder on its path", folder);
    }
    return true;
  }

  void add_file(const Tree& tree, const std::string& name, const fs::path& source,
                const FileStamp& stamp) {
    const Distribution* owner =
        tree.installed == nullptr ? nullptr : value_in(*tree.installed, name);
    if (owner == nullptr && !(tree.python_only ? name.ends_with(".py") : is_source(name))) {
      return;
    }
    // uv and conda link one file into many environments, and each new link moves its change time.
    const bool only_linked =
        owner != nullptr && stamp.links > 1 && !process_.started_before(stamp.modified);
    const std::string& package = owner == nullptr ? tree.package : owner->name;
    if (process_.started_before(stamp.changed) && !only_linked) {
      report_change(package, tree.root / name);
    }
    survey_.python_inodes.insert(stamp.inode);
    survey_.packages[package].files.push_back({name, source, stamp});
  }

  // `name` is a file or folder below the root.
  void walk(const Tree& tree, const std::string& name, const fs::path& source) {
    auto stamp = stamp_of_link(source);
    bool relinked = false;
    if (stamp && S_ISLNK(stamp->mode)) {
      relinked = process_.started_before(stamp->changed);
      stamp = stamp_of(source);
    }
    if (!stamp) {
      return;
    }
    const bool folder = S_ISDIR(stamp->mode);
    if (folder && (is_scratch_folder(source.filename()) ||
                   !survey_.python_inodes.insert(stamp->inode).second)) {
      return;
    }
    if (folder ? relinked || moved_since_start(process_, source) : relinked && is_source(name)) {
      report_change(tree.package, tree.root / name);
    }
    if (S_ISREG(stamp->mode)) {
      add_file(tree, name, source, *stamp);
    } else if (folder) {
      for (const std::string& entry : names_in(process_, tree.root / name)) {
        walk(tree, fmt::format("{}/{}", name, entry), source / entry);
      }
    }
  }

  void walk(const Tree& tree, const std::string& name) {
    walk(tree, name, process_.reach(tree.root / name));
  }

  void add_standard_library(const fs::path& folder) {
    if (!enter(folder)) {
      return;
    }
    for (const std::string& entry : names_in(process_, folder)) {
      if (!contains(entry, '-') && !is_listed(entry,
                                              "test idlelib lib2to3 tkinter turtledemo "
                                              "ensurepip pydoc_data")) {
        provided_.insert(entry.substr(0, entry.find('.')));
        walk({.root = folder, .package = standard_package, .python_only = true}, entry);
      }
    }
  }

  void add_site(const fs::path& site) {
    if (!enter(site)) {
      return;
    }
    const std::vector<Distribution> distributions = distributions_in(process_, site);
    std::unordered_map<std::string, const Distribution*> installed;
    std::map<std::string, std::string> owners;  // by top-level name
    for (const Distribution& one : distributions) {
      UsedPackage& package = survey_.packages[one.name];
      package.version = package.version.empty() ? one.version : package.version;
      for (const std::string& file : one.files) {
        installed.emplace(file, &one);
        owners.emplace(file.substr(0, file.find_first_of("/.")), one.name);
      }
      for (const std::string& name : one.top_level) {
        owners.emplace(name, one.name);
      }
    }
    std::set<std::string> redirected;
    const std::size_t known_changes = changed_.size();
    for (const std::string& entry : names_in(process_, site)) {
      const std::string name = entry.substr(0, entry.find('.'));
      const Distribution* listed = value_in(installed, entry);
      const std::string package =
          listed != nullptr ? listed->name : owners.emplace(name, name).first->second;
      provided_.insert(name);
      const std::optional<Redirects> redirects = redirects_of(process_, site / entry);
      if (!redirects) {
        walk({site, package, &installed}, entry);
      } else if (add_redirects(site / entry, *redirects, package)) {
        redirected.insert(package);
      }
    }
    for (const Distribution& one : distributions) {
      check_installation(site, one);
      if (!one.project.empty() && !redirected.contains(one.name)) {
        add_loose_folder(one.project, one.name, true);
        add_loose_folder(one.project / "src", one.name, true);
      }
    }
    if (changed_.size() == known_changes && lost_or_gained_entries(process_, site)) {
      report_change("its installed packages", site);
    }
  }

  // Such a file holds paths, so what it leads to counts in its place. False if it leads nowhere.
  bool add_redirects(const fs::path& file, const Redirects& redirects, const std::string& package) {
    const auto stamp = stamp_of(process_.reach(file));
    if (!stamp) {
      return false;
    }
    if (process_.started_before(stamp->links > 1 ? stamp->modified : stamp->changed)) {
      report_change(package, file);
    }
    if (redirects.runs_code) {
      survey_.packages[package].files.push_back({file.filename(), process_.reach(file), *stamp});
    }
    for (const fs::path& folder : redirects.folders) {
      add_path_entry(folder, package);
    }
    for (const fs::path& path : redirects.packages) {
      if (redirected_since_start(process_, path)) {
        report_change(package, path);
      }
      walk({path.parent_path(), package}, path.filename());
    }
    return !redirects.folders.empty() || !redirects.packages.empty();
  }

  // Neither a new installation from old, linked files nor a deleted file shows in a file's times.
  void check_installation(const fs::path& site, const Distribution& one) {
    const auto metadata = stamp_of(process_.reach(one.metadata));
    if (metadata && process_.started_before(metadata->modified)) {
      report_change(one.name, one.metadata);
    }
    std::unordered_set<std::string_view> present;
    for (const TreeFile& file : survey_.packages[one.name].files) {
      present.insert(file.name);
    }
    for (const std::string& file : one.files) {
      if (present.contains(file) || stamp_of(process_.reach(site / file))) {
        continue;
      }
      fs::path folder = (site / file).parent_path();
      while (folder.has_relative_path() && !stamp_of(process_.reach(folder))) {
        folder = folder.parent_path();
      }
      if (lost_or_gained_entries(process_, folder)) {
        report_change(one.name, site / file);
      }
    }
  }

  void add_path_entry(const fs::path& entry, const std::string& package) {
    const auto stamp = stamp_of(process_.reach(entry));
    if (stamp && S_ISREG(stamp->mode)) {  // a zip archive
      const Distribution archive{package.empty() ? "archives on its path" : package};
      const std::unordered_map<std::string, const Distribution*> listed{
          {entry.filename(), &archive}};
      walk({entry.parent_path(), archive.name, &listed}, entry.filename());
    } else if (std::ranges::any_of(names_in(process_, entry), [](const std::string& name) {
                 return name.ends_with(".dist-info");
               })) {
      add_site(entry);
    } else {
      add_loose_folder(entry, package, true);
    }
  }

  void add_loose_folder(const fs::path& folder, const std::string& package, bool whole) {
    if (enter(folder)) {
      const std::vector<std::string> names = names_in(process_, folder);
      loose_.push_back({folder, package, whole, {names.begin(), names.end()}});
    }
  }

  void want_what_the_arguments_name() {
    static const RE2 dotted(R"((\w+)[.:][\w.:()]+)");
    const CommandLine& line = process_.command_line;
    wanted_.insert(line.module.substr(0, line.module.find('.')));
    for (const Argument& argument : line.arguments) {
      if (std::string name;
          RE2::FullMatch(argument.value, dotted, &name) && !locate(process_, argument.value)) {
        wanted_.insert(name);
      } else if (argument.name == "interpreter -c") {
        want(imports_in(argument.value), {process_.folder});
      }
    }
    if (locate(process_, line.script + "/__main__.py")) {
      wanted_.insert("__main__");
    }
  }

  void want(const Imports& imports, const std::vector<fs::path>& bases) {
    wanted_.insert(imports.names.begin(), imports.names.end());
    if (imports.computed) {
      imported_blindly_.insert(bases.begin(), bases.end());
    }
    for (const std::string& name : imports.folders) {
      for (const fs::path& base : bases) {
        extra_folders_.push_back(base / name);
      }
      extra_folders_.emplace_back("/" + name);
    }
  }

  void follow_imports(const fs::path& file, const std::vector<fs::path>& bases) {
    want(imports_in(read_or_empty(process_.reach(file))), bases);
  }

  // A plain folder is a package to Python too, but far more often it holds output.
  bool counts(const LooseFolder& folder, const std::string& entry,
              const std::string& module) const {
    if (module.empty() && !stamp_of(process_.reach(folder.path / entry / "__init__.py"))) {
      const bool installed = !folder.package.empty() &&
                             (folder.path.filename() == "src" || folder.package.starts_with(entry));
      // A service starts in /, where `import sys` must not lead to the kernel's files.
      const bool is_the_systems =
          folder.path.lexically_normal() == "/" &&
          is_listed(entry, "bin boot dev etc home lib media mnt proc root run sys tmp usr var");
      return installed ||
             (wanted_.contains(entry) && !provided_.contains(entry) && !is_the_systems);
    }
    const std::string& name = module.empty() ? entry : module;
    return folder.whole || imported_blindly_.contains(folder.path) || wanted_.contains(name) ||
           provided_.contains(name);
  }

  // False if nothing more of it counts.
  bool take_from(LooseFolder& folder) {
    return std::erase_if(folder.pending, [&](const std::string& entry) {
             const std::string module = module_name(entry);
             const auto stamp = counts(folder, entry, module)
                                    ? stamp_of(process_.reach(folder.path / entry))
                                    : std::nullopt;
             // The script counts as an executable, under any name.
             if (!stamp || (script_ && stamp->inode == script_->inode)) {
               return false;
             }
             add_module(folder, entry, module.empty() ? entry : module);
             return true;
           }) > 0;
  }

  void add_module(const LooseFolder& folder, const std::string& entry, const std::string& name) {
    const std::string& package = folder.package.empty() ? name : folder.package;
    const std::size_t known = survey_.packages[package].files.size();
    walk({folder.path, package}, entry);
    found_.insert(name);
    // What an installed package imports is installed too, and there may be thousands of its files.
    const std::vector<TreeFile>& files = survey_.packages[package].files;
    for (std::size_t index = known; folder.package.empty() && index < files.size(); ++index) {
      if (files[index].name.ends_with(".py")) {
        follow_imports(folder.path / files[index].name, {folder.path});
      }
    }
  }

  void add_what_is_imported() {
    for (bool more = true; more;) {
      for (const fs::path& folder : std::exchange(extra_folders_, {})) {
        add_loose_folder(folder, "", false);
      }
      more = false;
      for (LooseFolder& folder : loose_) {
        more = take_from(folder) || more;
      }
    }
    for (const LooseFolder& folder : loose_) {
      check_for_deleted_modules(folder.path);
    }
  }

  // Such a module leaves its bytecode behind.
  void check_for_deleted_modules(const fs::path& folder) {
    for (const std::string& bytecode : names_in(process_, folder / "__pycache__")) {
      const std::string name = bytecode.substr(0, bytecode.find('.'));
      if (wanted_.contains(name) && !found_.contains(name) &&
          !stamp_of(process_.reach(folder / (name + ".py"))) &&
          lost_or_gained_entries(process_, folder)) {
        report_change(name, folder / (name + ".py"));
      }
    }
  }

  const ProcessView& process_;
  Survey& survey_;
  std::optional<FileStamp> script_;
  std::vector<LooseFolder> loose_;
  std::vector<fs::path> extra_folders_;
  // These three hold top-level names. A loose module hides an installed one of its name.
  std::set<std::string> wanted_;
  std::set<std::string> provided_;
  std::set<std::string> found_;
  std::set<fs::path> imported_blindly_;  // folders whose source computes what it imports
  std::set<std::string> changed_;
};

// Such as a compiler's pool, which comes and goes and runs only what is counted already.
bool runs_known_source(const ProcessView& worker, const Survey& survey) {
  const auto script = locate(worker, worker.command_line.script);
  const auto stamp = script ? stamp_of(worker.reach(*script)) : std::nullopt;
  if (stamp) {
    return survey.python_inodes.contains(stamp->inode);
  }
  return !survey.packages.empty() && worker.command_line.module.empty();
}

}  // namespace

void survey_python_source(const ProcessView& process, bool worker, Survey& survey) {
  if (worker && runs_known_source(process, survey)) {
    return;
  }
  SourceFinder finder(process, survey);
  // A container's program may be a script such as `vllm`, whose interpreter is not shown.
  finder.add_mounted_patches();
  if (const auto environment = python_environment(process)) {
    finder.find(*environment);
  }
  std::erase_if(survey.packages, [](const auto& entry) {
    return entry.second.files.empty() && entry.second.version.empty();
  });
}

}  // namespace qualify::host
