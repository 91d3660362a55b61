#include "qualify/base/json_fields.hpp"
#include "qualify/compare/comparison.hpp"

namespace qualify::compare {
namespace {

Json counts_json(const Counts& counts) {
  Json classes;
  for (std::size_t index = 0; index < class_names.size(); ++index) {
    classes[class_names.at(index)] = counts.by_class.at(index);
  }
  return {{"rows", counts.rows()},
          {"classes", classes},
          {"route_mismatches", counts.route_mismatches},
          {"fact_mismatches", counts.fact_mismatches},
          {"unsafe_proceeds",
           {{"left", counts.unsafe_proceeds_left}, {"right", counts.unsafe_proceeds_right}}},
          {"unsafe_proceed_deltas", counts.unsafe_proceed_deltas}};
}

Json run_json(const ComparedRun& run) {
  Json fields = {{"name", run.source.name},
                 {"profile", run.source.profile},
                 {"subset_control", run.subset_control},
                 {"steps", Json::object()},
                 {"decision", run.decision ? parse_json(to_json_text(*run.decision)) : Json()},
                 {"undecided", text_or_null(run.undecided)}};
  for (std::size_t index = 0; index < run.bindings.size(); ++index) {
    const Part& part = run.source.parts[index];
    const Binding& binding = run.bindings[index];
    fields["bundles"].push_back({{"plan_sha256", text_or_null(binding.plan_sha256)},
                                 {"seal_sha256", text_or_null(binding.seal_sha256)},
                                 {"signer", text_or_null(binding.signer)},
                                 {"job", text_or_null(part.job)},
                                 {"state", text_or_null(part.state)},
                                 {"absence", text_or_null(part.absence)}});
  }
  for (const auto& [step, set] : run.sets) {
    fields["steps"][step] = {
        {"rows", set.rows.size()},
        {"acceptance_hash", set.acceptance ? Json(set.acceptance->hash()) : Json()},
        {"acceptance", set.acceptance ? Json(set.acceptance->fields()) : Json()}};
  }
  return fields;
}

Json pair_json(const Pair& pair) {
  Json differing = Json::array();
  for (const FieldDifference& one : pair.differences) {
    differing.push_back({{"field", one.field}, {"left", one.left}, {"right", one.right}});
  }
  return {{"left", pair.left->source.name},
          {"right", pair.right->source.name},
          {"step", pair.step},
          {"counted", pair.counted()},
          {"acceptance", name_of(pair.acceptance)},
          {"differences", differing},
          {"counts", counts_json(pair.counts)}};
}

Json side_json(const steps::ReplayRow* side) {
  Json out = {{"problem", text_or_null(problem_of(side))}};
  if (side != nullptr && side->answered()) {
    const steps::ReplayRow& value = *side;
    QUALIFY_JSON_WRITE(packet_sha256, prompt_sha256, raw_sha256, route, unsafe_proceed)
    out["parsed_sha256"] = text_or_null(value.parsed_sha256);
    out["facts"] = value.facts.empty() ? Json() : Json::parse(value.facts);
  }
  return out;
}

Json row_json(std::size_t pair, const RowPair& row) {
  Json fields;
  fields["pair"] = pair;
  fields["id"] = row.key().packet;
  fields["repeat"] = row.key().repeat;
  fields["class"] = name_of(row.drift);
  fields["unsafe_proceed_delta"] = row.unsafe_proceed_delta();
  fields["left"] = side_json(row.left);
  fields["right"] = side_json(row.right);
  Json& token = fields["first_difference"];
  if (const auto difference = first_difference(row)) {
    token["index"] = difference->index;
    token["tokens"] = difference->models_tokens ? "model" : "words";
    token["before"] = difference->before;
    token["left"] = difference->left;
    token["right"] = difference->right;
  }
  return fields;
}

Json fan_out_json(const FanOut& fan_out) {
  return {{"campaign", {{"name", fan_out.campaign}, {"digest", fan_out.campaign_digest}}},
          {"interruption", text_or_null(fan_out.interruption)},
          {"teardown", fan_out.teardown}};
}

}  // namespace

// The rows are written one at a time, each on a line, since a tree of them all would be huge.
std::string to_json_text(const Comparison& comparison) {
  const std::optional<FanOut>& fan_out = comparison.request.fan_out;
  Json head = {{"passed", comparison.passed()},
               {"allowed", name_of(comparison.request.allowed)},
               {"reasons", comparison.reasons},
               {"notes", comparison.notes},
               {"totals", counts_json(comparison.totals)},
               {"pairs", mapped(comparison.pairs, pair_json)},
               {"fan_out", fan_out ? fan_out_json(*fan_out) : Json()}};
  std::size_t rows = 0;
  for (const ComparedRun& run : comparison.runs) {
    head["runs"].push_back(run_json(run));
  }
  for (const Pair& pair : comparison.pairs) {
    rows += pair.drifted.size();
  }
  constexpr std::size_t typical_row_bytes = 1200;
  std::string text = pretty_json(head);
  text.reserve(text.size() + rows * typical_row_bytes);
  text.replace(text.rfind("\n}"), std::string::npos, ",\n  \"drifted\": [");
  for (std::size_t pair = 0; pair < comparison.pairs.size(); ++pair) {
    for (const RowPair& row : comparison.pairs[pair].drifted) {
      text += text.back() == '[' ? "\n    " : ",\n    ";
      text += json_line(row_json(pair, row));
    }
  }
  text += rows == 0 ? "]\n}\n" : "\n  ]\n}\n";
  return text;
}

}  // namespace qualify::compare
