// The rows of a log of any size, read once from its start to its end.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "datasets/rows.hpp"
#include "qualify/base/basics.hpp"

namespace qualify::steps {

inline constexpr std::size_t most_log_row_bytes = 64 << 20;

// `text` is that of a JSON object, as far as its braces show. It is empty for a line with none, and
// for a row that is too long.
using UseLogRow = std::function<void(std::uint64_t line, std::string_view text)>;

// The file has JSON objects in any layout, or is a table with some of those columns, and may be
// compressed. Throws RowError if it cannot be read to its end.
void for_each_log_row(const fs::path& path, const Fields& columns, const UseLogRow& use);

}  // namespace qualify::steps
