// Where an interpreter looks for modules, worked out as its own start-up does.
#include <re2/re2.h>

#include "files/file_stamp.hpp"
#include "python.hpp"
#include "qualify/base/text.hpp"
#include "survey.hpp"

namespace qualify::host {
namespace {

bool exists_for(const ProcessView& process, const fs::path& path) {
  return stamp_of(process.reach(path)).has_value();
}

// Whether one of the letters is among the interpreter's options, alone or as in -uS.
bool has_option(const ProcessView& process, std::string_view letters) {
  static const RE2 switches("interpreter -([bBdEiIOPqRsSuvx]+)");
  return std::ranges::any_of(process.command_line.arguments, [&](const Argument& argument) {
    std::string given;
    return RE2::FullMatch(argument.name, switches, &given) &&
           given.find_first_of(letters) != std::string::npos;
  });
}

std::string python_variable(const ProcessView& process, const std::string& name) {
  return has_option(process, "EI") ? "" : process.variable(name);
}

fs::path resolved(const ProcessView& process, const fs::path& path) {
  std::error_code missing;
  const fs::path real = process.root == "/" && !process.mounts ? fs::canonical(path, missing) : "";
  return real.empty() ? path : real;
}

// The kernel shows the executable with its links resolved, which leads out of a virtual
// environment. The name that it was called by does not.
fs::path called_as(const ProcessView& process) {
  const std::string& name = process.command_line.masked.front();
  if (contains(name, '/')) {
    return locate(process, name).value_or(process.executable);
  }
  for (const fs::path folder : words_of(process.variable("PATH"), ":")) {
    if (const auto found = locate(process, folder / name)) {
      return *found;
    }
  }
  return process.executable;
}

struct VirtualEnvironment {
  fs::path prefix;  // empty if there is none
  std::map<std::string, std::string> settings;
};

VirtualEnvironment virtual_environment(const ProcessView& process) {
  const fs::path programs = called_as(process).lexically_normal().parent_path();
  for (const fs::path& folder : {programs, programs.parent_path()}) {
    if (!exists_for(process, folder / "pyvenv.cfg")) {
      continue;
    }
    VirtualEnvironment found{programs.parent_path()};
    for (const std::string& line :
         split(read_or_empty(process.reach(folder / "pyvenv.cfg")), '\n')) {
      const std::size_t equals = line.find('=');
      found.settings[trim(line.substr(0, equals))] = trim(line.substr(equals + 1));
    }
    return found;
  }
  return {};
}

// Such as "python3.12", which names the interpreter's folders under each prefix.
std::string release_of(const ProcessView& process, const fs::path& prefix) {
  static const RE2 release(R"((python|pypy)\d\.\d+t?)");
  std::vector<std::string> names = {resolved(process, process.executable).filename()};
  append(names, names_in(process, prefix / "lib"));
  const auto found =
      std::ranges::find_if(names, [](const auto& name) { return RE2::FullMatch(name, release); });
  return found == names.end() ? "python3" : *found;
}

// Debian and Fedora have their own beside the usual one.
std::vector<fs::path> sites_under(const fs::path& prefix, const std::string& release) {
  std::vector<fs::path> sites;
  for (const char* library : {"local/lib64", "local/lib", "lib64", "lib"}) {
    sites.push_back(prefix / library / release / "site-packages");
    sites.push_back(prefix / library / release / "dist-packages");
  }
  sites.push_back(prefix / "lib/python3/dist-packages");
  return sites;
}

std::vector<fs::path> sites_of(const ProcessView& process, const VirtualEnvironment& own,
                               const fs::path& base, const std::string& release) {
  std::vector<fs::path> sites;
  if (!own.prefix.empty()) {
    sites = sites_under(own.prefix, release);
    if (value_in(own.settings, "include-system-site-packages") == "false") {
      return sites;
    }
  }
  if (!has_option(process, "sI") && python_variable(process, "PYTHONNOUSERSITE").empty()) {
    const std::string user = process.variable("PYTHONUSERBASE");
    sites.push_back(process.folder / (user.empty() ? process.variable("HOME") + "/.local" : user) /
                    "lib" / release / "site-packages");
  }
  append(sites, sites_under(base, release));
  return sites;
}

std::vector<fs::path> launch_folders_of(const ProcessView& process) {
  static const RE2 application(R"((\w+)[\w.]*:[\w.()]+)");
  const CommandLine& line = process.command_line;
  const bool safe_path =
      has_option(process, "PI") || !python_variable(process, "PYTHONSAFEPATH").empty();
  std::vector<fs::path> folders;
  if (const auto script = locate(process, line.script)) {
    if (exists_for(process, *script / "__main__.py")) {
      folders.push_back(*script);
    } else if (!safe_path) {
      folders.push_back(resolved(process, *script).parent_path());
    }
  } else if (!safe_path && line.script.empty()) {
    folders.push_back(process.folder);
  }
  // As in `uvicorn app:api`, which puts the working folder on the path itself.
  for (const Argument& argument : line.arguments) {
    std::string module;
    if (argument.name == "--app-dir") {
      folders.push_back(process.folder / argument.value);
    } else if (RE2::FullMatch(argument.value, application, &module) &&
               (locate(process, module) || locate(process, module + ".py"))) {
      folders.push_back(process.folder);
    }
  }
  return folders;
}

}  // namespace

std::vector<std::string> names_in(const ProcessView& process, const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(process.reach(folder), error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::optional<PythonEnvironment> python_environment(const ProcessView& process) {
  static const RE2 interpreter(R"((python|pypy)[\d.]*t?)");
  if (!RE2::FullMatch(process.executable.filename().string(), interpreter) ||
      process.command_line.masked.empty()) {
    return std::nullopt;
  }
  const VirtualEnvironment own = virtual_environment(process);
  fs::path base = resolved(process, process.executable).parent_path().parent_path();
  if (const auto home = words_of(python_variable(process, "PYTHONHOME"), ":"); !home.empty()) {
    base = process.folder / home.front();
  } else if (own.settings.contains("home") && base == resolved(process, own.prefix)) {
    base = fs::path(own.settings.at("home")).parent_path();  // its interpreter is a copy
  }
  const std::string release = release_of(process, own.prefix.empty() ? base : own.prefix);

  PythonEnvironment found{.launch_folders = launch_folders_of(process)};
  for (const char* library : {"lib64", "lib"}) {
    if (exists_for(process, base / library / release / "os.py")) {
      found.standard_library = base / library / release;
    }
  }
  // An empty entry stands for the working folder.
  if (const std::string path = python_variable(process, "PYTHONPATH"); !path.empty()) {
    for (const std::string& entry : split(path + ":", ':')) {
      found.path.push_back(locate(process, entry).value_or(process.folder / entry));
    }
  }
  if (!has_option(process, "S")) {
    found.sites = sites_of(process, own, base, release);
  }
  return found;
}

}  // namespace qualify::host
