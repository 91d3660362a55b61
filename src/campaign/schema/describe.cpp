#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "campaign_keys.hpp"
#include "conform.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/campaign/step_kind.hpp"

namespace qualify::campaign {

std::string describe(const Shape& shape) {
  switch (shape.type) {
    case Type::boolean:
      return "true or false";
    case Type::integer:
      return fmt::format("a whole number from {:.0f} to {:.0f}", shape.least, shape.most);
    case Type::number:
      return fmt::format("a number from {:g} to {:g}", shape.least, shape.most);
    case Type::duration:
      return R"(seconds or a time such as "90s", "10m" or "1h30m")";
    case Type::choice:
      return fmt::format("one of \"{}\"", fmt::join(shape.choices, "\", \""));
    case Type::name:
      return "a name of letters, digits, - and _";
    case Type::label:
    case Type::text:
      return "text";
    case Type::path:
    case Type::input:
      return "a path";
    case Type::list:
      return fmt::format(fmt::runtime(shape.or_one ? "{}, or a list of such" : "a list, each {}"),
                         describe(shape.item.front()));
    case Type::map:
      return "a table, each value " + describe(shape.item.front());
    case Type::either:
      return joined(mapped(shape.item, describe), "; or ");
    case Type::any:
    case Type::table:
    case Type::step:
      break;
  }
  return "a table";
}

namespace {

std::string value_cell(const Shape& shape) {
  std::string text = shape.type == Type::duration ? "duration" : describe(shape);
  for (const auto& [words, short_form] : {std::pair("a whole number from", "integer,"),
                                          {"a number from", "number,"},
                                          {"a name of letters, digits, - and _", "name"},
                                          {", or a list of such", ", or several"},
                                          {"true or false", "boolean"}}) {
    boost::replace_all(text, words, short_form);
  }
  return text;
}

std::string default_cell(const Key& key) {
  if (key.required) {
    return "required";
  }
  return key.fallback.empty() ? "" : '`' + key.fallback + '`';
}

std::string key_row(const Key& key) {
  return fmt::format("| `{}` | {} | {} | {} |\n", key.name, value_cell(key.shape),
                     default_cell(key), key.help);
}

std::string key_section(std::string_view heading, std::string_view summary,
                        const std::vector<Key>& keys) {
  return fmt::format("\n## {}\n\n{}\n\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n{}",
                     heading, summary, joined(mapped(keys, key_row), ""));
}

// The keys that three kinds or more have alike. Of two with one name, the first stands.
std::vector<Key> shared_keys(const StepKinds& kinds) {
  std::map<std::string, int> uses;
  std::vector<Key> shared;
  for (const StepKind* kind : kinds) {
    for (const Key& key : kind->keys) {
      if (++uses[key_row(key)] == 3 && !has(shared, key.name, &Key::name)) {
        shared.push_back(key);
      }
    }
  }
  return shared;
}

std::string step_section(const StepKind& kind, const std::vector<Key>& shared) {
  std::vector<Key> own;
  std::vector<std::string> borrowed;
  for (const Key& key : kind.keys) {
    if (has(shared, key_row(key), key_row)) {
      borrowed.push_back('`' + key.name + '`');
    } else {
      own.push_back(key);
    }
  }
  std::string summary = kind.summary;
  summary += kind.subject == Subject::candidate ? " It probes the candidate." : "";
  summary += borrowed.empty() ? "" : " [Shared](#shared-keys): " + joined(borrowed, ", ") + '.';
  return key_section("Step `" + kind.name + '`', summary, own);
}

const Shape& table_within(const Shape& shape) {
  return shape.type == Type::list || shape.type == Type::map ? shape.item.front() : shape;
}

// For a key that holds tables, and for those within it.
std::string table_sections(const Key& key, const std::string& prefix) {
  const std::vector<Key>& keys = table_within(key.shape).keys;
  std::string text = keys.empty() ? "" : key_section('`' + prefix + key.name + '`', key.help, keys);
  for (const Key& inner : keys) {
    text += table_sections(inner, fmt::format("{}{}.", prefix, key.name));
  }
  return text;
}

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

std::string key_reference(const StepKinds& kinds) {
  const Shape campaign = campaign_shape(kinds);
  std::string text = fmt::format(
      "# Campaign keys\n\n`qualify schema --format markdown` prints this page. A duration is {}. "
      "A name has letters, digits, - and _.\n",
      describe(shape::duration()));
  text += key_section("Top level", "[Campaigns](campaigns.md) shows how they fit together.",
                      campaign.keys);
  const auto keys_of = [&](const char* name) {
    return table_within(std::ranges::find(campaign.keys, name, &Key::name)->shape).keys;
  };
  const std::vector<Key> profile_keys = keys_of("candidate");
  text +=
      key_section("Profiles", "`[incumbent]`, `[candidate]`, `[[variant]]` and `[control.NAME]`.",
                  profile_keys);
  for (const Key& key : campaign.keys) {
    Key own = {key.name, table_within(key.shape), key.help};
    if (has(own.shape.keys, "ready_timeout", &Key::name)) {
      std::erase_if(own.shape.keys,
                    [&](const Key& inner) { return has(profile_keys, inner.name, &Key::name); });
    }
    text += table_sections(own, "");
  }
  std::vector<Key> common = step_keys({.subject = Subject::every_profile});
  common[0].shape = shape::name();
  common[1].fallback.clear();
  common[1].help += " By default, its kind.";
  text += key_section("Every step", "A `top_p` step has only the first two.", common);
  const std::vector<Key> shared = shared_keys(kinds);
  text += key_section("Shared keys", "Each kind below names those that it takes.", shared);
  for (const StepKind* kind : kinds) {
    text += step_section(*kind, shared);
  }
  return text;
}

std::string json_schema(const StepKinds& kinds) {
  Json schema = schema_of(campaign_shape(kinds), kinds);
  schema["$schema"] = "http://json-schema.org/draft-07/schema#";
  schema["title"] = "A qualify campaign";
  return pretty_json(schema);
}

}  // namespace qualify::campaign
