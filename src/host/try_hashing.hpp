#pragma once

#include <string>
#include <vector>

#include "qualify/host/hashing.hpp"

namespace qualify::host {

struct HashOutcome {
  HashedFile file;
  std::string error;  // empty on success
};

// As hash_files, but one file's failure does not stop the rest.
std::vector<HashOutcome> try_hash_files(const std::vector<std::filesystem::path>& paths,
                                        const HashOptions& options);

}  // namespace qualify::host
