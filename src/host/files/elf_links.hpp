#pragma once

#include <string>
#include <vector>

#include "qualify/base/basics.hpp"

namespace qualify::host {

// What the dynamic loader reads in a program or a library.
struct ElfLinks {
  std::string name;  // by which others ask for it; may be empty
  std::vector<std::string> needed;
};

// Empty for anything but a readable, dynamically linked 64-bit ELF file.
ElfLinks elf_links(const fs::path& file);

}  // namespace qualify::host
