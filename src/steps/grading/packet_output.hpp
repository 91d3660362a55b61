#pragma once

#include <string>
#include <string_view>

#include "qualify/steps/replay.hpp"

namespace qualify::steps {

// JSON pointers into a model's output. With no `facts`, none are read.
struct OutputPointers {
  std::string route;
  std::string facts;
};

// From the row's `output`, fills in its route and facts as far as they can be read, and the first
// problem with it. Its hashes take as long again, and no grade depends on them.
void read_output(ReplayRow& row, std::string_view schema, const OutputPointers& pointers,
                 bool with_hashes);

}  // namespace qualify::steps
