#include "qualify/report/page.hpp"
#include "run_parts.hpp"

namespace qualify::report::html {

void ContextGrid::add(const steps::Attempt& attempt) {
  const auto* length = std::get_if<std::int64_t>(find_in(attempt.facts, "length"));
  const auto* position = std::get_if<std::int64_t>(find_in(attempt.facts, "position"));
  if (attempt.counted && length != nullptr && position != nullptr) {
    Cell& cell = cells_[*position][*length];
    ++cell.attempts;
    cell.passes += attempt.passed() ? 1 : 0;
    lengths_.insert(*length);
  }
}

Html ContextGrid::cell_at(std::int64_t position, std::int64_t length) const {
  const Cell* found = find_in(cells_.at(position), length);
  if (found == nullptr) {
    return {R"(<td class="figure">-</td>)"};
  }
  const Cell& cell = *found;
  const Tone short_of_all = cell.passes == 0 ? Tone::bad : Tone::doubtful;
  return compose(R"(<td class="figure {}">{}/{}</td>)",
                 class_of(cell.passes == cell.attempts ? Tone::good : short_of_all), cell.passes,
                 cell.attempts);
}

Html ContextGrid::figure(const std::string& profile) const {
  if (cells_.empty()) {
    return {};
  }
  std::vector<std::string> heading = {"Fact at"};
  for (const std::int64_t length : lengths_) {
    heading.push_back(std::to_string(length));
  }
  Html rows;
  for (const auto& [position, by_length] : cells_) {
    Html row;
    for (const std::int64_t length : lengths_) {
      row += cell_at(position, length);
    }
    rows += compose("<tr><th>{}%</th>{}</tr>\n", position, row);
  }
  return compose(
      "<figure class=\"grid\"><figcaption>{}</figcaption>"
      "<p>Attempts passed, by tokens of context</p>{}</figure>\n",
      profile, table(heading, rows, 1));
}

}  // namespace qualify::report::html
