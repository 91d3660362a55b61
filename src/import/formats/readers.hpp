// One file for each tool. A reader takes over what was measured, and works out nothing.
#pragma once

#include <vector>

#include "field.hpp"

namespace qualify::formats {

bool is_anvil(const Field& record);
std::vector<Table> read_anvil(const Field& record);

bool is_guidellm(const Field& record);
std::vector<Table> read_guidellm(const Field& record);

bool is_vllm(const Field& record);
std::vector<Table> read_vllm(const Field& record);

// These two tools keep their summary in another file, which may be null.
bool is_aiperf_row(const Field& record);
bool is_aiperf_summary(const Field& record);
std::vector<Table> read_aiperf(const Document& rows, const Document* summary);

bool is_lm_eval_row(const Field& record);
bool is_lm_eval_summary(const Field& record);
std::vector<Table> read_lm_eval(const Document& rows, const Document* summary);

// Braces would copy it.
std::vector<Table> only(Table table);

// The row of a load test, counted from 0.
Row request_row(std::uint64_t index, const char* status);
// Adds the row as the table's next request.
void add_request(Row row, Table& table);

// Adds the figure to the table's summary, if the file has the key at all.
void add_stated(Table& table, const Field& summary, std::string_view key, Stated stated);

inline Number scaled(Number value, double factor) {
  return value ? Number(*value * factor) : value;
}

}  // namespace qualify::formats
