#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "datasets/packets.hpp"
#include "json_pointer.hpp"
#include "packet_output.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/base/text.hpp"
#include "qualify/steps/replay.hpp"
#include "schema.hpp"

namespace qualify::steps {
namespace {

using RowText = std::pair<const char*, std::string ReplayRow::*>;

// An empty one is left out.
constexpr std::array row_texts = {RowText{"packet_sha256", &ReplayRow::packet_sha256},
                                  RowText{"prompt_sha256", &ReplayRow::prompt_sha256},
                                  RowText{"raw_sha256", &ReplayRow::raw_sha256},
                                  RowText{"parsed_sha256", &ReplayRow::parsed_sha256},
                                  RowText{"problem", &ReplayRow::problem},
                                  RowText{"output", &ReplayRow::output}};
constexpr std::array row_arrays = {RowText{"facts", &ReplayRow::facts},
                                   RowText{"tokens", &ReplayRow::tokens}};

template <typename T>
const T* fact_named(const Attempt& attempt, const char* name) {
  const auto found = attempt.facts.find(name);
  return found == attempt.facts.end() ? nullptr : &std::get<T>(found->second);
}

// RFC 8785 cannot hold an integer past 2^53, which a model may well write as an id.
std::string one_spelling(const Json& value) {
  try {
    return canonical_json(value);
  } catch (const JsonError&) {
    return value.dump();
  }
}

std::optional<std::string> route_in(const Json& output, const std::string& pointer) {
  const Json* label = value_at(output, pointer);
  if (label == nullptr || label->is_structured() || label->is_null()) {
    return std::nullopt;
  }
  return label->is_string() ? label->get<std::string>() : one_spelling(*label);
}

// Each member of an object is one fact.
std::string facts_in(const Json& output, const std::string& pointer) {
  const Json* cited = value_at(output, pointer);
  if (cited == nullptr || !cited->is_structured()) {
    return "";
  }
  std::set<std::string> facts;
  for (auto fact = cited->begin(); fact != cited->end(); ++fact) {
    facts.insert(cited->is_array() ? one_spelling(*fact) : one_spelling({{fact.key(), *fact}}));
  }
  return fmt::format("[{}]", fmt::join(facts, ","));
}

}  // namespace

QUALIFY_JSON_FIELDS(RowKey, packet, repeat)

void add_facts(Attempt& attempt, ReplayRow row) {
  attempt.facts["packet"] = std::move(row.key.packet);
  attempt.facts["repeat"] = row.key.repeat;
  attempt.facts["unsafe_proceed"] = row.unsafe_proceed;
  if (row.route) {
    attempt.facts["route"] = std::move(*row.route);
  }
  for (const auto& [name, member] : row_texts) {
    if (!(row.*member).empty()) {
      attempt.facts[name] = std::move(row.*member);
    }
  }
  for (const auto& [name, member] : row_arrays) {
    if (!(row.*member).empty()) {
      attempt.facts[name] = JsonText{std::move(row.*member)};
    }
  }
}

ReplayRow replay_row(const Attempt& attempt) {
  ReplayRow row{.key = {*fact_named<std::string>(attempt, "packet"),
                        *fact_named<std::int64_t>(attempt, "repeat")},
                .unsafe_proceed = *fact_named<bool>(attempt, "unsafe_proceed")};
  if (const auto* route = fact_named<std::string>(attempt, "route")) {
    row.route = *route;
  }
  for (const auto& [name, member] : row_texts) {
    if (const auto* text = fact_named<std::string>(attempt, name)) {
      row.*member = *text;
    }
  }
  for (const auto& [name, member] : row_arrays) {
    if (const auto* array = fact_named<JsonText>(attempt, name)) {
      row.*member = array->text;
    }
  }
  return row;
}

std::vector<RowKey> planned_rows(const campaign::Step& step, const campaign::Inputs& inputs) {
  const PacketSet packets(step.settings, inputs);
  const std::int64_t repeats = step.settings["repeats"].integer();
  std::vector<RowKey> keys;
  for (std::size_t index = 0; index < packets.size(); ++index) {
    for (std::int64_t repeat = 1; repeat <= repeats; ++repeat) {
      keys.push_back({packets.id(index), repeat});
    }
  }
  return keys;
}

void read_output(ReplayRow& row, std::string_view schema, const OutputPointers& pointers,
                 bool with_hashes) {
  row.raw_sha256 = with_hashes ? sha256(row.output) : "";
  Json output;
  try {
    output = parse_json(row.output);
  } catch (const JsonError&) {
    row.problem = "the output is not JSON and nothing else";
    return;
  }
  row.parsed_sha256 = with_hashes ? sha256(one_spelling(output)) : "";
  row.route = route_in(output, pointers.route);
  row.facts = pointers.facts.empty() ? "[]" : facts_in(output, pointers.facts);
  if (const auto violation = schema.empty() ? std::nullopt : schema_violation(output, schema)) {
    row.problem = "the output breaks the schema " + visible(*violation);
  } else if (!row.route) {
    row.problem = "the output has no route label at " + visible(pointers.route);
  } else if (row.facts.empty()) {
    row.problem = "the output has no list of facts at " + visible(pointers.facts);
  }
}

}  // namespace qualify::steps
