// The decision's figures as tables.
#include "qualify/report/summary.hpp"
#include "run_parts.hpp"

namespace qualify::report::html {
namespace {

// Each step heads its own rows, which saves a column that a phone has no room for.
Html headline_results(const decide::Decision& decision) {
  const Table results = results_table(decision);
  const std::vector<std::string> heading(results.rows.front().begin() + 1,
                                         results.rows.front().end());
  Html rows;
  for (std::size_t index = 1; index < results.rows.size(); ++index) {
    const std::vector<std::string>& row = results.rows[index];
    Html cells = row[0].empty() ? compose("<td>{}</td>", row[1])
                                : compose("<td><b>{}</b> {}</td>", row[0], row[1]);
    for (std::size_t column = 2; column < row.size(); ++column) {
      cells += compose(R"(<td class="figure">{}</td>)", row[column]);
    }
    rows += compose("<tr class=\"{}\">{}</tr>\n", row[0].empty() ? "under" : "lead", cells);
  }
  return table(heading, rows, 1);
}

Html every_metric(const decide::Decision& decision) {
  Table all{{{"Metric"}}};
  std::set<std::string> names;
  for (const auto& [profile, metrics] : decision.metrics) {
    all.rows.front().push_back(profile);
    for (const auto& [name, value] : metrics) {
      names.insert(name);
    }
  }
  for (const std::string& name : names) {
    std::vector<std::string>& row = all.rows.emplace_back(1, name);
    for (const auto& [profile, metrics] : decision.metrics) {
      const auto found = metrics.find(name);
      row.push_back(found != metrics.end() && found->second ? decide::figure(*found->second) : "-");
    }
  }
  return compose("<div class=\"screen-only\">{}</div>\n", folded("Every metric", table(all)));
}

}  // namespace

Html results_tables(const decide::Decision& decision) {
  return headline_results(decision) + every_metric(decision);
}

Html variants_table(const decide::Decision& decision) {
  Html rows;
  for (const decide::Decision& variant : decision.variants) {
    Html reasons;
    for (const decide::Finding& reason : variant.reasons) {
      reasons += compose("<div>{} {}</div>", reason.code, reason.step);
    }
    rows += compose("<tr><td>{}</td><td>{}</td><td>{}</td></tr>\n", variant.variant,
                    badge(variant.promote() ? Tone::good : Tone::bad, variant.verdict()), reasons);
  }
  return table({"Variant", "Decision", "Reasons"}, rows, 3);
}

}  // namespace qualify::report::html
