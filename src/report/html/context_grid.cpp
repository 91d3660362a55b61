#include "context_grid.hpp"

#include "qualify/report/page.hpp"

namespace qualify::report::html {
namespace {

const std::int64_t* whole_fact(const steps::Attempt& attempt, const std::string& name) {
  const auto found = attempt.facts.find(name);
  return found == attempt.facts.end() ? nullptr : std::get_if<std::int64_t>(&found->second);
}

}  // namespace

void ContextGrid::add(const steps::Attempt& attempt) {
  const std::int64_t* length = whole_fact(attempt, "length");
  const std::int64_t* position = whole_fact(attempt, "position");
  if (attempt.counted && length != nullptr && position != nullptr) {
    Cell& cell = cells_[*position][*length];
    ++cell.attempts;
    cell.passes += attempt.passed() ? 1 : 0;
    lengths_.insert(*length);
  }
}

Html ContextGrid::cell_at(std::int64_t position, std::int64_t length) const {
  const auto found = cells_.at(position).find(length);
  if (found == cells_.at(position).end()) {
    return {R"(<td class="figure">-</td>)"};
  }
  const Cell& cell = found->second;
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
