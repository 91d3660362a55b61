// The store's index: one JSON object a line, for each run.
#pragma once

#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/decide/history.hpp"

namespace qualify::runner {

inline constexpr const char* index_name = ".index.jsonl";

// In the order in which the runs began. Throws InputError, naming the line, if it is damaged.
std::vector<decide::RunRecord> read_index(const fs::path& store);

// Adds the records, each in place of any with its nonce. Other runs may do so at the same time.
void update_index(const fs::path& store, const std::vector<decide::RunRecord>& records);

// What a record's `stamp` is while neither it nor a file of its bundle has changed.
std::string stamp_of(const fs::path& store, decide::RunRecord record);

}  // namespace qualify::runner
