#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace qualify::campaign {

// Who must review a run, and who may approve it.
struct SignOffPolicy {
  std::int64_t reviewers = 0;
  std::vector<std::string> authors;
  std::vector<std::string> models;     // the names of the model under test
  std::vector<std::string> approvers;  // key ids; empty: any trusted key
};

}  // namespace qualify::campaign
