#pragma once

#include <string>
#include <string_view>

namespace qualify::report {

// Keeps line breaks, and makes every other control or invisible character visible. A bundle may
// come from anyone, so all its text goes through here on the way to a person.
std::string printable(std::string_view text);

// "4 s", "3 min 20 s", "1 h 05 min".
std::string duration_text(double seconds);

}  // namespace qualify::report
