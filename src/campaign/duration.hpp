#pragma once

#include <optional>
#include <string_view>

namespace qualify::campaign {

// The seconds in "250ms", "90s", "1.5 min" or "1h30m".
std::optional<double> parse_duration(std::string_view text);

}  // namespace qualify::campaign
