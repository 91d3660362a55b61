// Append-only files of lines, in which only a line with its newline counts.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "qualify/evidence/file.hpp"

namespace qualify::evidence {

// Adds the line to a file of `size` bytes that is open for appending, and updates `size`. If the
// disk fills part-way, the part is taken back, so that a later line does not follow half of this
// one.
void append_line(const File& file, std::uint64_t& size, std::string_view line);

// Cuts off a last line that has no end, and returns what is left.
std::string keep_whole_lines(const std::filesystem::path& path);

void for_each_whole_line(std::string_view text, const std::function<void(std::string_view)>& visit);

}  // namespace qualify::evidence
