// What a server has mapped grows as it works. Its own libraries are the same from the start: those
// that its programs link, and all that lie where it looks for more.
#include <re2/re2.h>
#include <sys/stat.h>

#include "files/elf_links.hpp"
#include "python.hpp"
#include "qualify/base/text.hpp"
#include "survey.hpp"

namespace qualify::host {
namespace {

// Shared with every other program on the host.
bool is_system_folder(const fs::path& folder) {
  static const RE2 system(R"((/usr)?/(s?bin|lib(32|64|exec)?(/[\w]+-linux-\w+)?)?/?)");
  return RE2::FullMatch(folder.lexically_normal().string(), system);
}

// A worker of this kind comes and goes with the work.
bool is_helper(const UsedFile& program, const Survey& survey) {
  static const RE2 tool(
      R"((ba|da)?sh|sleep|cat|tee|ninja|make|nvcc|cicc|ptxas|nvidia-smi|ldconfig|ffmpeg|cc1(plus)?)"
      R"(|collect2|(.*-linux-gnu-)?(cc|c\+\+|gcc|g\+\+|as|ld(\.\w+)?)(-\d+)?)");
  return program.of_worker && (RE2::FullMatch(program.path.filename().string(), tool) ||
                               survey.is_python_source(program));
}

void mark_what_is_linked(Survey& survey) {
  std::multimap<std::string, UsedFile*> libraries;
  std::vector<const UsedFile*> to_read;
  for (UsedFile& file : survey.files) {
    if (file.role == FileRole::library && !file.carried) {
      libraries.emplace(file.path.filename(), &file);
      libraries.emplace(elf_links(file.source).name, &file);
    } else if (file.role == FileRole::executable && !is_helper(file, survey)) {
      file.own = true;
      to_read.push_back(&file);
    }
  }
  while (!to_read.empty()) {
    const ElfLinks links = elf_links(to_read.back()->source);
    to_read.pop_back();
    for (const std::string& name : links.needed) {
      // A Python package may bring a namesake, which is mapped only once it is imported.
      for (auto [at, end] = libraries.equal_range(fs::path(name).filename()); at != end; ++at) {
        if (!at->second->own && !survey.is_python_source(*at->second)) {
          at->second->own = true;
          to_read.push_back(at->second);
        }
      }
    }
  }
}

class LibraryFinder {
 public:
  LibraryFinder(const ProcessView& process, Survey& survey) : process_(process), survey_(survey) {
    for (std::size_t index = 0; index < survey.files.size(); ++index) {
      if (survey.files[index].role == FileRole::library) {
        mapped_[survey.files[index].path] = index;
      }
    }
  }

  void add_folder(const fs::path& folder, int depth = 0, std::string_view prefix = "") {
    static const RE2 library(R"(.*\.so(\.[\d.]+)?)");
    if (is_system_folder(folder) || !searched_.insert(folder.lexically_normal() / prefix).second) {
      return;
    }
    for (const std::string& name : names_in(process_, folder)) {
      const fs::path path = folder / name;
      if (name.starts_with(prefix) && RE2::FullMatch(name, library)) {
        add_library(path);
      } else if (depth > 0 && !name.starts_with('.')) {
        add_folder(path, depth - 1);
      }
    }
  }

  void add_library(const fs::path& path) {
    std::error_code missing;
    const fs::path source = process_.reach(path);
    const fs::path real = process_.root == "/" ? fs::canonical(source, missing) : path;
    const auto stamp = stamp_of(source);
    if (const std::size_t* index = find_in(mapped_, real)) {
      survey_.files[*index].own = true;
    } else if (stamp && S_ISREG(stamp->mode) && !survey_.python_inodes.contains(stamp->inode) &&
               added_.insert(stamp->inode).second) {
      survey_.files.push_back(
          {.role = FileRole::loadable, .path = real, .source = source, .own = true});
    }
  }

 private:
  const ProcessView& process_;
  Survey& survey_;
  std::map<fs::path, std::size_t> mapped_;
  std::set<fs::path> searched_;
  std::set<Inode> added_;
};

}  // namespace

std::string library_name(const fs::path& path) {
  static const RE2 stem(R"((.+?)(-[[:xdigit:]]{8})?(\.(so|cpython-|abi3|node).*)?)");
  std::string name;
  RE2::FullMatch(to_valid_utf8(path.filename().string()), stem, &name);
  return name;
}

void survey_own_libraries(const ProcessView& process, Survey& survey) {
  constexpr int plugin_depth = 2;
  mark_what_is_linked(survey);
  LibraryFinder finder(process, survey);
  for (const UsedFile& file : std::vector(survey.files)) {
    if (!file.own || (file.role == FileRole::executable && elf_links(file.source).needed.empty())) {
      continue;
    }
    const fs::path folder = file.path.parent_path();
    finder.add_folder(folder);
    if (folder.filename() == "bin") {
      finder.add_folder(folder.parent_path() / "lib");
    }
    // Plug-ins lie in a folder of their owner's name: lib/ggml/, or lib/ollama/ beside bin/ollama.
    const std::string name = library_name(file.path);
    const std::string owner = name.substr(name.starts_with("lib") ? 3 : 0);
    if (!owner.empty() && !owner.starts_with("py")) {
      const bool program = file.role == FileRole::executable;
      finder.add_folder((program ? folder.parent_path() / "lib" : folder) / owner, plugin_depth);
    }
  }
  for (const std::string& folder : words_of(process.variable("LD_LIBRARY_PATH"), ":")) {
    finder.add_folder(process.folder / folder);
  }
  // ggml also looks for its back ends in these two places.
  finder.add_folder(process.folder, 0, "libggml");
  if (const auto backend = locate(process, process.variable("GGML_BACKEND_PATH"))) {
    finder.add_library(*backend);
  }
}

}  // namespace qualify::host
