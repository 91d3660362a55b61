// What weight files say of themselves. Only their headers are read.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "identity/survey.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/bundle/identity.hpp"

namespace qualify::host {

struct WeightFile {
  std::set<std::string> formats;  // in lower case
  bool whole = false;             // it is long enough for every tensor that it lists
  std::uint64_t shards = 1;       // that its header says its model has
};

// Throws a std::exception if the header cannot be followed.
void read_gguf(const fs::path& source, WeightFile& weights);

// Of the weights that the server shows. Files that are only declared prove nothing.
bundle::WeightFormat weight_format(const Survey& survey);

}  // namespace qualify::host
