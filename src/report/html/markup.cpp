#include "markup.hpp"

#include "qualify/report/wording.hpp"

namespace qualify::report::html {

Html escaped(std::string_view text) {
  Html safe;
  for (const char letter : printable(text)) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      safe.markup += letter;
    } else {
      safe.markup += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return safe;
}

}  // namespace qualify::report::html
