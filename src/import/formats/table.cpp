#include "qualify/import/table.hpp"

#include "qualify/base/json_fields.hpp"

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

// Its rows are converted apart.
QUALIFY_JSON_FIELDS(Table, format, name, originals, workload, declared, defect, remarks, not_run,
                    duration_ms, summary)

std::string table_text(const Table& table) {
  // A row at a time, since a tree of them all would take many times the memory of the text.
  constexpr std::string_view opening = R"("rows":[)";
  Json fields = table;
  fields["rows"] = Json::array();
  const std::string frame = canonical_json(fields);
  const std::size_t within = frame.find(opening) + opening.size();
  std::string text = frame.substr(0, within);
  for (const Row& row : table.rows) {
    text.append(&row == table.rows.data() ? "" : ",").append(canonical_json(row));
  }
  text.append(frame, within).push_back('\n');
  return text;
}

Table parse_table(std::string_view text) {
  try {
    const Json fields = parse_json(text);
    Table table = fields;
    fields.at("rows").get_to(table.rows);
    return table;
  } catch (const Json::exception& error) {
    throw JsonError(error.what());
  }
}

std::string scalar_text(const Scalar& value) {
  return canonical_json(value);
}

}  // namespace qualify::formats
