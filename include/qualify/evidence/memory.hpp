#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "qualify/evidence/json.hpp"

namespace qualify::evidence {

// A profile's memory by one measure, sampled while it was probed.
struct MemorySeries {
  std::string scope;  // one of memory_scope
  std::vector<std::int64_t> at_ms;
  std::vector<double> mib;
};

namespace memory_scope {
inline constexpr const char* host = "host";            // the process tree, in main memory
inline constexpr const char* gpu = "gpu";              // the process tree, on the GPUs
inline constexpr const char* whole_gpu = "whole_gpu";  // everything on the GPUs
}  // namespace memory_scope

void to_json(Json& out, const MemorySeries& value);
void from_json(const Json& in, MemorySeries& value);

}  // namespace qualify::evidence
