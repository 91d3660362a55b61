#include "qualify/formats/table.hpp"

#include <fmt/core.h>

#include "qualify/evidence/json_fields.hpp"

template <>
struct nlohmann::adl_serializer<qualify::formats::Scalar> {
  static void to_json(json& out, const qualify::formats::Scalar& value) {
    std::visit(
        [&]<typename Held>(const Held& held) {
          if constexpr (!std::is_same_v<Held, std::monostate>) {
            out = held;
          }
        },
        value);
  }
  static void from_json(const json& in, qualify::formats::Scalar& value) {
    if (in.is_boolean()) {
      value = in.get<bool>();
    } else if (in.is_number()) {
      value = in.get<double>();
    } else if (!in.is_null()) {
      value = in.get<std::string>();
    }
  }
};

namespace qualify::formats {

QUALIFY_JSON_FIELDS(Row, id, number, status, cause, values, gaps_ms, scores, case_sha256)
QUALIFY_JSON_FIELDS(Stated, figure, value, rule, scope)
QUALIFY_JSON_FIELDS(Original, sha256, label)
QUALIFY_JSON_FIELDS(Table, format, name, originals, workload, declared, defect, remarks, not_run,
                    duration_ms, summary, rows)

std::string table_text(const Table& table) {
  return evidence::canonical_json(table) + '\n';
}

Table parse_table(std::string_view text) {
  try {
    return evidence::parse_json(text).get<Table>();
  } catch (const evidence::Json::exception& error) {
    throw evidence::JsonError(error.what());
  }
}

std::string scalar_text(const Scalar& value) {
  return evidence::canonical_json(value);
}

}  // namespace qualify::formats
