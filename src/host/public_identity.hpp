#pragma once

#include "qualify/host/observe.hpp"
#include "survey.hpp"

namespace qualify::host {

// The publishable form of a hashed survey. This is the only way from one to the other.
evidence::Identity public_identity(const Survey& survey, const ObserveRequest& request);

}  // namespace qualify::host
