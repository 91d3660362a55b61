// The kernel's cached copies of files. Nothing here writes to a file, or needs root.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace qualify::host {

// The kernel counts the whole of a file that we neither own nor may write.
std::uint64_t cached_bytes(const std::vector<std::filesystem::path>& files);

// Pages that a process has mapped stay.
void drop_from_page_cache(const std::vector<std::filesystem::path>& files);

}  // namespace qualify::host
