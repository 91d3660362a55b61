#include "packet_output.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "json_pointer.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/text.hpp"
#include "schema.hpp"

namespace qualify::steps {
namespace {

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
