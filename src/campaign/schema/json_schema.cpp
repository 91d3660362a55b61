#include <nlohmann/json.hpp>

#include "campaign_keys.hpp"

namespace qualify::campaign {
namespace {

Json schema_of(const Shape& shape, const StepKinds& kinds);

Json table_schema(const std::vector<Key>& keys, const StepKinds& kinds) {
  Json schema = {{"type", "object"}, {"additionalProperties", false}};
  for (const Key& key : keys) {
    Json& property = schema["properties"][key.name] = schema_of(key.shape, kinds);
    property["description"] = key.help;
    if (!key.fallback.empty()) {
      property["default"] = parse_json(key.fallback);
    }
    if (key.required) {
      schema["required"].push_back(key.name);
    }
  }
  return schema;
}

Json step_schema(const StepKinds& kinds) {
  Json schema = {{"type", "object"}, {"required", {"kind"}}};
  for (const StepKind* kind : kinds) {
    schema["properties"]["kind"]["enum"].push_back(kind->name);
    Json rule;
    rule["if"]["properties"]["kind"]["const"] = kind->name;
    rule["then"] = table_schema(step_keys(*kind), kinds);
    rule["then"]["description"] = kind->summary;
    schema["allOf"].push_back(rule);
  }
  return schema;
}

Json list_schema(const Shape& shape, const StepKinds& kinds) {
  const Json item = schema_of(shape.item.front(), kinds);
  const Json list = {{"type", "array"},
                     {"items", item},
                     {"minItems", static_cast<int>(shape.least)},
                     {"maxItems", static_cast<int>(shape.most)}};
  return shape.or_one ? Json{{"anyOf", {item, list}}} : list;
}

Json either_schema(const Shape& either, const StepKinds& kinds) {
  Json schema;
  for (const Shape& shape : either.item) {
    schema["anyOf"].push_back(schema_of(shape, kinds));
  }
  return schema;
}

Json schema_of(const Shape& shape, const StepKinds& kinds) {
  Json number = {{"type", "number"}, {"minimum", shape.least}, {"maximum", shape.most}};
  switch (shape.type) {
    case Type::boolean:
      return {{"type", "boolean"}};
    case Type::integer:
      return {{"type", "integer"},
              {"minimum", static_cast<std::int64_t>(shape.least)},
              {"maximum", static_cast<std::int64_t>(shape.most)}};
    case Type::number:
      return number;
    case Type::duration:
      return {
          {"anyOf",
           {number, {{"type", "string"}, {"pattern", "^( *[0-9.]+ *(ms|s|sec|m|min|h|d))+ *$"}}}}};
    case Type::choice:
      return {{"enum", shape.choices}};
    case Type::name:
      return {{"type", "string"}, {"pattern", "^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"}};
    case Type::any:
      return {{"type", "object"}};
    case Type::list:
      return list_schema(shape, kinds);
    case Type::map:
      return {{"type", "object"}, {"additionalProperties", schema_of(shape.item.front(), kinds)}};
    case Type::table:
      return table_schema(shape.keys, kinds);
    case Type::either:
      return either_schema(shape, kinds);
    case Type::step:
      return step_schema(kinds);
    default:
      return {{"type", "string"}};
  }
}

}  // namespace

std::string json_schema(const StepKinds& kinds) {
  Json schema = schema_of(campaign_shape(kinds), kinds);
  schema["$schema"] = "http://json-schema.org/draft-07/schema#";
  schema["title"] = "A qualify campaign";
  return pretty_json(schema);
}

}  // namespace qualify::campaign
