// Binds one step's observations of one profile to the plan and to what answered.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "qualify/evidence/records.hpp"

namespace qualify::evidence {

struct Receipt {
  std::string step;
  std::string profile;
  std::string plan_sha256;
  std::string identity_digest;
  // How many file digests in that identity came from the cache instead of a fresh read.
  std::uint64_t reused_digests = 0;
  // For a kernel step, what ran the kernels: "host", or "cuda" and the GPU's name.
  std::string executor;
  std::uint64_t observation_count = 0;
  std::vector<FileReference> segments;
};

void to_json(Json& out, const Receipt& value);
void from_json(const Json& in, Receipt& value);

}  // namespace qualify::evidence
