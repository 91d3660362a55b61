#include <fmt/core.h>

#include <algorithm>

#include "qualify/base/json_fields.hpp"
#include "qualify/import/import.hpp"
#include "qualify/import/table.hpp"

namespace qualify::imports {
namespace {

Json scalars_json(const std::map<std::string, formats::Scalar>& scalars) {
  Json fields = Json::object();
  for (const auto& [name, value] : scalars) {
    fields[name] = parse_json(formats::scalar_text(value));
  }
  return fields;
}

Json check_json(const formats::Check& check) {
  const bool compared = check.stated.value && check.recomputed;
  return {{"figure", check.stated.scope + check.stated.figure},
          {"rule", check.stated.rule},
          {"stated", check.stated.value},
          {"recomputed", check.recomputed},
          {"agrees", compared ? Json(check.agrees()) : Json()}};
}

Json imported_step_json(const ImportedStep& step) {
  const std::vector<formats::Check> checks = formats::check_summary(step.table);
  const std::string shortfall = formats::shortfall(step.table, checks);
  return {{"step", step.id},
          {"profile", step.profile},
          {"format", step.table.format},
          {"originals", mapped(step.table.originals, &formats::Original::sha256)},
          {"rows", step.table.rows.size()},
          {"shortfall", text_or_null(shortfall)},
          {"workload", scalars_json(step.table.workload)},
          {"declared", scalars_json(step.table.declared)},
          {"summary", mapped(checks, check_json)}};
}

}  // namespace

std::string import_text(const Import& done) {
  std::string text;
  for (const auto& [id, profile, table] : done.steps) {
    text += fmt::format("{} of {}: {} rows from {}, of which {} failed\n", id, profile,
                        table.rows.size(), table.format,
                        std::ranges::count_if(table.rows, &formats::Row::has_failed));
    const std::vector<formats::Check> checks = formats::check_summary(table);
    std::vector<std::string> lines = formats::describe_checks(checks);
    append(lines, table.remarks);
    if (const std::string shortfall = formats::shortfall(table, checks); !shortfall.empty()) {
      lines.push_back(fmt::format("no gate can pass on it: {}", shortfall));
    }
    for (const std::string& line : lines) {
      text += fmt::format("  {}\n", line);
    }
  }
  return text;
}

std::string import_json(const Import& done) {
  return pretty_json(
      {{"steps", mapped(done.steps, imported_step_json)}, {"warnings", done.warnings}});
}

}  // namespace qualify::imports
