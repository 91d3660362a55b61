// The order of a step that holds other profiles to the incumbent:
//   1. the incumbent is asked;
//   2. each follower is asked, and names what it disputes;
//   3. the incumbent is asked those again;
//   4. each follower is judged.
// Before 4, a follower may read only what the incumbent found in 1: `gate` replays the incumbent to
// its end first, and the follower must come out the same.
#pragma once

#include <set>
#include <string>

#include "qualify/steps/session.hpp"

namespace qualify::steps {

bool is_incumbent(const Session& session);

// What the incumbent's script keeps in its outcome, from its start. Null if there is no incumbent.
Task<const std::any*> await_incumbent(Session& session);

// For the incumbent, after 1.
Task<std::set<std::string>> await_disputes(Session& session);

// For a follower, after 2. Returns once the incumbent has ended.
Task<> dispute(Session& session, std::set<std::string> names);

// Whether a follower serves only after the incumbent's turn, so that it can dispute nothing. The
// incumbent is then asked again beforehand.
bool has_later_follower(const Session& session);

}  // namespace qualify::steps
