// The source of a Python server, found by reading files alone: nothing of the server's is run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "process_view.hpp"

namespace qualify::host {

// Every path here is as the process knows it.

struct PythonEnvironment {
  fs::path standard_library;             // empty if it was not found
  std::vector<fs::path> path;            // from PYTHONPATH
  std::vector<fs::path> sites;           // where packages are installed
  std::vector<fs::path> launch_folders;  // the script's folder, or the working one
};

// Empty unless the process is a Python interpreter.
std::optional<PythonEnvironment> python_environment(const ProcessView& process);

// Sorted. None if the folder cannot be listed.
std::vector<std::string> names_in(const ProcessView& process, const fs::path& folder);

// What an installer left of one package.
struct Distribution {
  std::string name;
  std::string version;
  fs::path metadata;               // its folder or file in the site
  std::vector<std::string> files;  // below the site, less bytecode and the installer's own records
  std::vector<std::string> top_level;
  fs::path project;  // of an editable install
};

std::vector<Distribution> distributions_in(const ProcessView& process, const fs::path& site);

// Where a file in a site sends imports.
struct Redirects {
  std::vector<fs::path> folders;   // added to the path
  std::vector<fs::path> packages;  // each is one package or module
  bool runs_code = false;          // other than to redirect
};

// Nothing unless it is a .pth file, or the import hook of an editable install.
std::optional<Redirects> redirects_of(const ProcessView& process, const fs::path& file);

// What a piece of source may import.
struct Imports {
  std::vector<std::string> names;    // top-level ones
  std::vector<std::string> folders;  // that it adds to sys.path
  bool computed = false;             // it imports by a name that it works out as it runs
};

Imports imports_in(std::string_view source);

}  // namespace qualify::host
