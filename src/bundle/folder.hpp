#pragma once

#include <sys/types.h>

#include <set>

#include "qualify/base/basics.hpp"
#include "qualify/bundle/statement.hpp"

namespace qualify::bundle {

// Every file in the bundle, by relative path. Throws VerifyError on a link, a device or a pipe,
// through which a bundle could make its reader open something outside it.
std::set<std::string> list_bundle(const fs::path& bundle);

// Hashes the file without holding it in memory.
Subject describe_file(const fs::path& bundle, const std::string& name);

// What macOS or Windows leaves in a folder that someone has looked at. It is never sealed or read.
bool is_desktop_litter(const std::string& name);

// Makes the folder that a file of that name goes in, and returns the file's mode. `private` is open
// to the owner alone.
mode_t prepare_place(const fs::path& bundle, const std::string& name);

}  // namespace qualify::bundle
