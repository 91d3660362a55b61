#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace qualify::exchange {

// "run" of "out/run.tar.gz". Nothing if the name does not end like an archive's.
std::optional<std::string> archive_stem(const std::filesystem::path& file);

// Packs the folder, under its own name, in the format that the file's name calls for. The archive
// tells nothing of the owner of the files, or of their times.
void write_archive(const std::filesystem::path& folder, const std::filesystem::path& file);

}  // namespace qualify::exchange
