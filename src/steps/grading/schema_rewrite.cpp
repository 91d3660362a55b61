#include <fmt/core.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>
#include <set>

#include "qualify/base/errors.hpp"
#include "schema.hpp"

namespace qualify::steps {
namespace {

using Keywords = std::set<std::string>;

const Keywords later_keywords = {"$anchor",          "$dynamicAnchor",   "$dynamicRef",
                                 "$recursiveAnchor", "$recursiveRef",    "prefixItems",
                                 "minContains",      "maxContains",      "dependentRequired",
                                 "dependentSchemas", "unevaluatedItems", "unevaluatedProperties"};
const Keywords inert_keywords = {"$ref",        "$schema", "$id",     "$comment",    "$defs",
                                 "definitions", "title",   "default", "description", "examples"};
// Keywords that hold schemas for the same value, for its parts, and by name.
const Keywords same_value_keywords = {"allOf", "anyOf", "oneOf", "not",
                                      "if",    "then",  "else",  "dependencies"};
const Keywords part_keywords = {
    "items",        "additionalItems",   "contains",    "additionalProperties",
    "properties",   "patternProperties", "definitions", "$defs",
    "propertyNames"};
const Keywords named_keywords = {"properties", "patternProperties", "definitions", "$defs",
                                 "dependencies"};

std::vector<Json*> schemas_under(Json& schema, const Keywords& keywords) {
  std::vector<Json*> found;
  for (const auto& [keyword, held] : schema.items()) {
    if (!keywords.contains(keyword)) {
      continue;
    }
    if (!held.is_array() && !named_keywords.contains(keyword)) {
      found.push_back(&held);
      continue;
    }
    for (Json& inner : held) {
      found.push_back(&inner);
    }
  }
  std::erase_if(found, [](const Json* inner) { return !inner->is_object(); });
  return found;
}

// Each comes after those inside it.
void list_schemas(Json& schema, std::vector<Json*>& all) {
  for (const Keywords* keywords : {&same_value_keywords, &part_keywords}) {
    for (Json* inner : schemas_under(schema, *keywords)) {
      list_schemas(*inner, all);
    }
  }
  all.push_back(&schema);
}

void list_member_names(const Json& value, std::set<std::string>& names) {
  if (!value.is_structured()) {
    return;
  }
  for (const auto& [name, member] : value.items()) {
    if (value.is_object()) {
      names.insert(name);
    }
    list_member_names(member, names);
  }
}

void require_draft_7(const Json& schema) {
  for (const auto& [keyword, held] : schema.items()) {
    if (later_keywords.contains(keyword)) {
      throw Error("{} is not in draft 7", keyword);
    }
    if (schema.contains("$ref") && !inert_keywords.contains(keyword)) {
      throw Error("draft 7 ignores {} beside $ref; put the two in an allOf", keyword);
    }
  }
}

class ReferenceCheck {
 public:
  ReferenceCheck(Json& root, const std::vector<Json*>& all)
      : root_(root), all_(all.begin(), all.end()) {}

  void follow(Json& schema) {
    if (!schema.is_object() || sound_.contains(&schema)) {
      return;
    }
    if (!open_.insert(&schema).second || open_.size() > max_json_depth) {
      throw std::runtime_error("its references go round in a circle, or too deep");
    }
    if (schema.contains("$ref")) {
      follow(target_of(schema.at("$ref")));
    }
    for (Json* inner : schemas_under(schema, same_value_keywords)) {
      follow(*inner);
    }
    sound_.insert(open_.extract(&schema));
  }

 private:
  Json& target_of(const std::string& reference) const {
    if (reference == "#" || reference.starts_with("#/")) {
      const Json::json_pointer pointer(reference.substr(1));
      if (root_.contains(pointer) &&
          (root_.at(pointer).is_boolean() || all_.contains(&root_.at(pointer)))) {
        return root_.at(pointer);
      }
    }
    throw Error("$ref {} is not a part of this schema", reference);
  }

  Json& root_;
  std::set<Json*> all_;
  std::set<Json*> open_;
  std::set<Json*> sound_;
};

void require_re2(const RE2& pattern) {
  if (!pattern.ok()) {
    throw std::runtime_error("a pattern is not RE2: " + pattern.error());
  }
}

// Each pattern gives way to the names in the value that it matches.
void spell_out_pattern_properties(Json& schema, const std::set<std::string>& names) {
  const Json patterns = schema.value("patternProperties", Json::object());
  schema.erase("patternProperties");
  for (const auto& [source, inner] : patterns.items()) {
    const RE2 pattern(source, RE2::Quiet);
    require_re2(pattern);
    Json matched = Json::object();
    for (const std::string& name : names) {
      if (RE2::PartialMatch(name, pattern)) {
        matched[name] = inner;
        schema["properties"].emplace(name, true);
      }
    }
    schema["allOf"].push_back({{"properties", std::move(matched)}});
  }
}

}  // namespace

void rewrite_schema(Json& schema, const Json& value) {
  if (schema.is_boolean()) {
    return;
  }
  if (!schema.is_object()) {
    throw std::runtime_error("it is not a JSON object");
  }
  std::vector<Json*> all;
  list_schemas(schema, all);
  ReferenceCheck references(schema, all);
  for (Json* inner : all) {
    require_draft_7(*inner);
    references.follow(*inner);
  }
  std::set<std::string> names;
  list_member_names(value, names);
  for (Json* inner : all) {
    inner->erase("format");
    inner->erase("$id");
    if (inner->contains("pattern")) {
      require_re2(RE2(inner->at("pattern").get<std::string>(), RE2::Quiet));
      (*inner)[re2_pattern_keyword] = inner->at("pattern");
      inner->erase("pattern");
    }
    spell_out_pattern_properties(*inner, names);
  }
}

}  // namespace qualify::steps
