#pragma once

#include <filesystem>

#include "qualify/gate/decide.hpp"

namespace qualify::exchange {

// Where the copy lies in an archive.
inline constexpr const char* archived_bundle = "bundle";

// Writes what an archive holds beside the copy: its report, how to verify it, and every checksum.
void add_reader_files(const std::filesystem::path& folder, const gate::Run& copy,
                      const gate::Decision& decision);

}  // namespace qualify::exchange
