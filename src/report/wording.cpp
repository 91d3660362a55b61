#include "qualify/report/wording.hpp"

#include <fmt/core.h>

#include <cmath>

#include "qualify/protocol/text.hpp"

namespace qualify::report {

std::string printable(std::string_view text) {
  std::string shown;
  // Backslashes pass too, since model text in a message has been escaped once already.
  for (auto end = text.find_first_of("\\\n");; end = text.find_first_of("\\\n")) {
    shown += protocol::visible(text.substr(0, end), text.size());
    if (end == std::string_view::npos) {
      return shown;
    }
    shown += text[end];
    text.remove_prefix(end + 1);
  }
}

std::string duration_text(double seconds) {
  const long long whole = std::llround(seconds);
  if (whole < 60) {
    return fmt::format("{} s", whole);
  }
  return whole < 3600 ? fmt::format("{} min {:02} s", whole / 60, whole % 60)
                      : fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

}  // namespace qualify::report
