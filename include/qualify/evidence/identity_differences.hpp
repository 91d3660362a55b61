// Comparing two public identities, in plain words that name nothing private. Withheld settings
// compare only under one salt, that is, within a run: across runs, compare Identity::digest.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "qualify/evidence/identity.hpp"

namespace qualify::evidence {

// Starts the name of a setting that comes from a worker's arguments: "worker --ctx-size".
inline constexpr std::string_view worker_setting_prefix = "worker ";

// Ends the variables by which a scheduler gives a job its GPUs.
inline constexpr std::string_view device_choice_suffix = "_VISIBLE_DEVICES";

// Every difference, such as "the weights differ" or "--threads is 2, not 1". A restart is none.
std::vector<std::string> identity_differences(const Identity& from, const Identity& to);

// The same, less those that only repeat another: new weights are also a new --model and new
// declared files, and a new --ctx-size is also a new context limit.
std::vector<std::string> independent_differences(const Identity& from, const Identity& to);

// The differences that make `later` another server than `earlier`. What a server loads on demand
// is not drift: more libraries, more workers, or its first model.
std::vector<std::string> identity_drift(const Identity& earlier, const Identity& later);

}  // namespace qualify::evidence
