#include "schema.hpp"

#include <cmath>

#include "compiled.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "schema_document.hpp"

namespace qualify::steps {
namespace {

// Alternatives inside alternatives can take exponential time, and references any depth of stack.
constexpr std::size_t most_schema_visits = 2'000'000;
constexpr std::size_t most_schema_depth = 1000;

struct TooInvolved {};

// One value, held to one schema.
struct Fitting {
  const Json& schema;
  const Json& value;
  const std::string& place;
  std::string violation;
  // The members and items that some keyword has judged, which `unevaluated…` then leaves alone.
  std::set<const Json*> judged;

  void expect(bool holds, std::string_view otherwise) {
    if (!holds && violation.empty()) {
      violation = fmt::format("at {}: {}", place.empty() ? "the top" : place, otherwise);
    }
  }
};

bool has_type(const Json& value, const Json& name) {
  if (name == "integer") {
    return value.is_number() && value.get<double>() == std::floor(value.get<double>());
  }
  return name == value.type_name();
}

class Validator {
 public:
  explicit Validator(const SchemaDocument& document) : document_(document) {}

  Fitting hold(const Json& schema, const Json& value, const std::string& place) {
    Fitting fitting{schema, value, place};
    fitting.expect(schema != false, "nothing is allowed here");
    if (++visits_ > most_schema_visits || ++depth_ > most_schema_depth) {
      throw TooInvolved();
    }
    if (schema.is_object()) {
      check_kind(fitting);
      check_others(fitting);
      check_condition(fitting);
      if (value.is_object()) {
        check_members(fitting);
        check_names(fitting);
      } else if (value.is_array()) {
        check_items(fitting);
      } else {
        check_scalar(fitting);
      }
    }
    --depth_;
    return fitting;
  }

 private:
  const Json* keyword(const Fitting& fitting, const char* name) const {
    return document_.keyword(fitting.schema, name);
  }

  // An empty list or table where the schema lacks it.
  const Json& entries(const Fitting& fitting, const char* name) const {
    static const Json none = Json::object();
    const Json* held = keyword(fitting, name);
    return held == nullptr ? none : *held;
  }

  // Holds the same value to a further schema.
  bool fits(Fitting& fitting, const Json& schema, bool must = false) {
    Fitting inner = hold(schema, fitting.value, fitting.place);
    if (inner.violation.empty()) {
      fitting.judged.merge(inner.judged);
    } else if (must && fitting.violation.empty()) {
      fitting.violation = inner.violation;
    }
    return inner.violation.empty();
  }

  void hold_part(Fitting& fitting, const Json& schema, const Json& part, const std::string& name) {
    fitting.judged.insert(&part);
    if (fitting.violation.empty()) {
      fitting.violation = hold(schema, part, fmt::format("{}/{}", fitting.place, name)).violation;
    }
  }

  void hold_the_rest(Fitting& fitting, const char* name, const std::set<const Json*>& judged) {
    if (const Json* schema = keyword(fitting, name)) {
      for (const auto& [key, part] : fitting.value.items()) {
        if (!judged.contains(&part)) {
          hold_part(fitting, *schema, part, key);
        }
      }
    }
  }

  void check_range(Fitting& fitting, double amount, const char* least, const char* most) const {
    if (const Json* limit = keyword(fitting, least)) {
      fitting.expect(amount >= limit->get<double>(), fmt::format("{} is {}", least, limit->dump()));
    }
    if (const Json* limit = keyword(fitting, most)) {
      fitting.expect(amount <= limit->get<double>(), fmt::format("{} is {}", most, limit->dump()));
    }
  }

  void check_kind(Fitting& fitting) const {
    const auto is_its_type = [&](const Json& name) { return has_type(fitting.value, name); };
    // A lone name is a list of one.
    if (const Json* types = keyword(fitting, "type");
        types != nullptr && std::ranges::none_of(*types, is_its_type)) {
      fitting.expect(false, "the type is not " + types->dump());
    }
    const Json* choices = keyword(fitting, "enum");
    fitting.expect(choices == nullptr || has(*choices, fitting.value),
                   "the value is not in its enum");
    const Json* constant = keyword(fitting, "const");
    fitting.expect(constant == nullptr || *constant == fitting.value, "the value is not its const");
  }

  void check_others(Fitting& fitting) {
    if (const Json* target = document_.target_of(fitting.schema)) {
      fits(fitting, *target, true);
    }
    for (const Json& schema : entries(fitting, "allOf")) {
      fits(fitting, schema, true);
    }
    const auto count_fitting = [&](const Json& schemas) {
      return std::ranges::count_if(schemas, [&](const Json& one) { return fits(fitting, one); });
    };
    if (const Json* any = keyword(fitting, "anyOf"); any != nullptr && fitting.violation.empty()) {
      fitting.expect(count_fitting(*any) > 0, "the value fits none of anyOf");
    }
    if (const Json* one = keyword(fitting, "oneOf"); one != nullptr && fitting.violation.empty()) {
      fitting.expect(count_fitting(*one) == 1, "the value does not fit exactly one of oneOf");
    }
  }

  void check_condition(Fitting& fitting) {
    if (const Json* banned = keyword(fitting, "not")) {
      fitting.expect(!hold(*banned, fitting.value, fitting.place).violation.empty(),
                     "the value fits what `not` rules out");
    }
    if (const Json* condition = keyword(fitting, "if")) {
      if (const Json* branch = keyword(fitting, fits(fitting, *condition) ? "then" : "else")) {
        fits(fitting, *branch, true);
      }
    }
  }

  void check_scalar(Fitting& fitting) const {
    if (fitting.value.is_string()) {
      const auto& text = fitting.value.get_ref<const std::string&>();
      const auto begins_character = [](char byte) { return (byte & 0xC0) != 0x80; };
      check_range(fitting, static_cast<double>(std::ranges::count_if(text, begins_character)),
                  "minLength", "maxLength");
      const Json* source = keyword(fitting, "pattern");
      if (const auto* pattern = source == nullptr ? nullptr : document_.pattern(*source)) {
        fitting.expect(pattern->matches(text), "the text does not match " + source->dump());
      }
    } else if (fitting.value.is_number()) {
      const double number = fitting.value;
      check_range(fitting, number, "minimum", "maximum");
      check_range(fitting, std::nextafter(number, -HUGE_VAL), "exclusiveMinimum", "");
      check_range(fitting, std::nextafter(number, HUGE_VAL), "", "exclusiveMaximum");
      if (const Json* step = keyword(fitting, "multipleOf")) {
        // 0.07 is a multiple of 0.01, although not in binary.
        const double times = number / step->get<double>();
        fitting.expect(std::abs(times - std::round(times)) <= 1e-15 * std::abs(times),
                       "the number is no multiple of " + step->dump());
      }
    }
  }

  void check_items(Fitting& fitting) {
    const Json& items = fitting.value;
    const bool is_draft_7_tuple = entries(fitting, "items").is_array();
    const Json& first_ones = entries(fitting, is_draft_7_tuple ? "items" : "prefixItems");
    std::set<const Json*> placed;
    for (std::size_t index = 0; index < std::min(first_ones.size(), items.size()); ++index) {
      hold_part(fitting, first_ones[index], items[index], std::to_string(index));
      placed.insert(&items[index]);
    }
    hold_the_rest(fitting, is_draft_7_tuple ? "additionalItems" : "items", placed);
    check_range(fitting, static_cast<double>(items.size()), "minItems", "maxItems");
    if (entries(fitting, "uniqueItems") == true) {
      fitting.expect(std::set(items.begin(), items.end()).size() == items.size(),
                     "an item repeats");
    }
    if (const Json* wanted = keyword(fitting, "contains")) {
      double count = 0;
      for (const Json& item : items) {
        if (hold(*wanted, item, fitting.place).violation.empty()) {
          fitting.judged.insert(&item);
          ++count;
        }
      }
      fitting.expect(count > 0 || keyword(fitting, "minContains") != nullptr,
                     "no item fits contains");
      check_range(fitting, count, "minContains", "maxContains");
    }
    hold_the_rest(fitting, "unevaluatedItems", fitting.judged);
  }

  void check_members(Fitting& fitting) {
    std::set<const Json*> named;
    const Json& properties = entries(fitting, "properties");
    for (const auto& [name, member] : fitting.value.items()) {
      if (properties.contains(name)) {
        hold_part(fitting, properties[name], member, name);
        named.insert(&member);
      }
      for (const auto& [source, schema] : entries(fitting, "patternProperties").items()) {
        const SchemaPattern* pattern = document_.pattern(source);
        if (pattern == nullptr || pattern->matches(name)) {
          hold_part(fitting, pattern == nullptr ? anything_ : schema, member, name);
          named.insert(&member);
        }
      }
    }
    hold_the_rest(fitting, "additionalProperties", named);
  }

  static void require_members(Fitting& fitting, const Json& names) {
    for (const Json& name : names) {
      if (!fitting.value.contains(name.get_ref<const std::string&>())) {
        fitting.expect(false, fmt::format("the member {} is missing", name.dump()));
      }
    }
  }

  void check_names(Fitting& fitting) {
    require_members(fitting, entries(fitting, "required"));
    check_range(fitting, static_cast<double>(fitting.value.size()), "minProperties",
                "maxProperties");
    for (const char* rule : {"dependencies", "dependentRequired", "dependentSchemas"}) {
      for (const auto& [name, needed] : entries(fitting, rule).items()) {
        if (fitting.value.contains(name) && needed.is_array()) {
          require_members(fitting, needed);
        } else if (fitting.value.contains(name)) {
          fits(fitting, needed, true);
        }
      }
    }
    if (const Json* schema = keyword(fitting, "propertyNames")) {
      for (const auto& [name, member] : fitting.value.items()) {
        fitting.expect(hold(*schema, name, fitting.place).violation.empty(),
                       "propertyNames rules out " + json_string(name));
      }
    }
    hold_the_rest(fitting, "unevaluatedProperties", fitting.judged);
  }

  const SchemaDocument& document_;
  Json anything_ = true;
  std::size_t visits_ = 0;
  std::size_t depth_ = 0;
};

const SchemaDocument& document_of(std::string_view schema) {
  return *compiled_once(schema, [&] { return std::make_unique<const SchemaDocument>(schema); });
}

}  // namespace

std::optional<std::string> schema_flaw(std::string_view schema) {
  try {
    const std::string& flaw = document_of(schema).flaw();
    return flaw.empty() ? std::nullopt : std::optional(flaw);
  } catch (const JsonError& error) {
    return error.what();
  }
}

bool is_schema_by_mistake(std::string_view schema) {
  static const RE2 remark(R"(\$\w+|title|description|default|examples|definitions)");
  static const RE2 rule(
      "type|enum|const|required|properties|items|contains|pattern|(?:all|any|one)Of|not|if"
      "|prefixItems|dependent(?:Required|Schemas)|unevaluated(?:Items|Properties)"
      R"(|\$ref|dependencies|multipleOf|uniqueItems|propertyNames|patternProperties)"
      "|additional(?:Items|Properties)|(?:min|max)(?:imum|Length|Items|Properties)"
      "|exclusive(?:Min|Max)imum");
  return compiled_once(schema, [&] {
    const Json document = parse_json(schema);
    bool has_other_keys = false;
    for (auto member = document.begin(); document.is_object() && member != document.end();
         ++member) {
      if (RE2::FullMatch(member.key(), rule)) {
        return false;
      }
      has_other_keys = has_other_keys || !RE2::FullMatch(member.key(), remark);
    }
    return has_other_keys;
  });
}

std::optional<std::string> schema_violation(const Json& value, std::string_view schema) {
  try {
    const SchemaDocument& document = document_of(schema);
    const std::string violation = Validator(document).hold(document.root(), value, "").violation;
    return violation.empty() ? std::nullopt : std::optional(violation);
  } catch (const JsonError&) {
    return std::nullopt;
  } catch (const TooInvolved&) {
    return "the value cannot be validated: the schema has too many ways to fit it";
  }
}

}  // namespace qualify::steps
