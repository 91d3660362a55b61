#pragma once

#include <optional>

#include "qualify/base/basics.hpp"
#include "qualify/decide/decide.hpp"

namespace qualify::publish {

// "run" of "out/run.tar.gz". Nothing if the name does not end like an archive's.
std::optional<std::string> archive_stem(const fs::path& file);

// Packs the folder, under its own name, in the format that the file's name calls for. The archive
// tells nothing of the owner of the files, or of their times.
void write_archive(const fs::path& folder, const fs::path& file);

// Where the copy lies in an archive.
inline constexpr const char* archived_bundle = "bundle";

// Writes what an archive holds beside the copy: its report, how to verify it, and every checksum.
void add_reader_files(const fs::path& folder, const decide::StoredRun& copy,
                      const decide::Decision& decision, const decide::Options& options);

}  // namespace qualify::publish
