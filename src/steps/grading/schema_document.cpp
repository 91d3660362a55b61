#include "schema_document.hpp"

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"

namespace qualify::steps {
namespace {

// Keywords that hold schemas for the same value, and for its parts.
constexpr std::string_view same_value_keywords =
    "allOf anyOf oneOf not if then else dependencies dependentSchemas";
constexpr std::string_view part_keywords =
    "items prefixItems additionalItems unevaluatedItems contains properties patternProperties "
    "additionalProperties unevaluatedProperties propertyNames definitions $defs";
constexpr std::string_view keywords_with_names =
    "properties patternProperties definitions $defs dependencies dependentSchemas";

bool is_a_schema(const Json& value) {
  return value.is_object() || value.is_boolean();
}

bool is_list_of_names(const Json& value) {
  return value.is_array() && std::ranges::all_of(value, &Json::is_string);
}

bool is_type_name(const Json& value) {
  return value.is_string() &&
         is_listed(value.get<std::string>(), "null boolean integer number string array object");
}

bool is_well_formed(const std::string& keyword, const Json& held) {
  const auto all = [&](bool is_container, auto fits) {
    return is_container && std::ranges::all_of(held, fits);
  };
  if (keyword == "type") {
    return is_type_name(held) || all(held.is_array(), is_type_name);
  }
  if (is_listed(keyword, "dependencies dependentRequired")) {
    return all(held.is_object(), [&](const Json& one) {
      return is_list_of_names(one) || (keyword == "dependencies" && is_a_schema(one));
    });
  }
  if (is_listed(keyword, keywords_with_names)) {
    return all(held.is_object(), is_a_schema);
  }
  if (is_listed(keyword, "allOf anyOf oneOf prefixItems") ||
      (keyword == "items" && held.is_array())) {
    return all(held.is_array(), is_a_schema);
  }
  if (is_listed(keyword, same_value_keywords) || is_listed(keyword, part_keywords)) {
    return is_a_schema(held);
  }
  if (is_listed(keyword,
                "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength "
                "minItems maxItems minContains maxContains minProperties maxProperties")) {
    return held.is_number() && (keyword != "multipleOf" || held > 0);
  }
  if (is_listed(keyword, "pattern $ref $dynamicRef $recursiveRef $anchor $dynamicAnchor")) {
    return held.is_string();
  }
  return (keyword != "required" || is_list_of_names(held)) &&
         (keyword != "enum" || held.is_array()) && (keyword != "uniqueItems" || held.is_boolean());
}

std::vector<const Json*> schemas_under(const Json& schema, std::string_view keywords) {
  std::vector<const Json*> found;
  for (const auto& [keyword, held] : schema.items()) {
    if (!is_listed(keyword, keywords) || !is_well_formed(keyword, held)) {
      continue;
    }
    if (held.is_array() || is_listed(keyword, keywords_with_names)) {
      append(found, mapped(held, [](const Json& inner) { return &inner; }));
    } else {
      found.push_back(&held);
    }
  }
  std::erase_if(found, [](const Json* inner) { return !is_a_schema(*inner); });
  return found;
}

// The place of the bracket that closes the group with which the pattern begins.
std::size_t end_of_group(std::string_view pattern) {
  int depth = 0;
  bool in_class = false;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char letter = pattern[at];
    if (letter == '\\') {
      ++at;
    } else if (letter == '[' || letter == ']') {
      in_class = letter == '[';
    } else if (!in_class && letter == '(') {
      ++depth;
    } else if (!in_class && letter == ')' && --depth == 0) {
      return at;
    }
  }
  return std::string_view::npos;
}

}  // namespace

SchemaPattern::SchemaPattern(std::string source) {
  static const RE2 code_point(R"(((?:^|[^\\])(?:\\\\)*)\\u(?:([[:xdigit:]]{4})|\{(\w+)\}))");
  while (RE2::GlobalReplace(&source, code_point, R"(\1\\x{\2\3})") > 0) {
  }
  while (source.starts_with("^(?!") || source.starts_with("^(?=")) {
    const std::size_t length = end_of_group(std::string_view(source).substr(1));
    if (length == std::string_view::npos) {
      break;
    }
    add(fmt::format("^(?:{})", source.substr(4, length - 3)), source[3] == '=');
    source.erase(1, length + 1);
  }
  add(source, true);
}

void SchemaPattern::add(const std::string& source, bool must_match) {
  parts_.emplace_back(std::make_unique<const RE2>(source, RE2::Quiet), must_match);
  problem_ = parts_.back().first->ok() ? problem_ : in_quotes(parts_.back().first->error_arg());
}

bool SchemaPattern::matches(const std::string& text) const {
  return std::ranges::all_of(parts_, [&](const auto& part) {
    return RE2::PartialMatch(text, *part.first) == part.second;
  });
}

SchemaDocument::SchemaDocument(std::string_view text) : root_(parse_json(text)) {
  if (!is_a_schema(root_)) {
    note_flaw("it is not a JSON object");
    return;
  }
  survey(root_);
  std::ranges::sort(schemas_);
  for (const Json* schema : schemas_) {
    for (const char* name : {"$ref", "$dynamicRef", "$recursiveRef"}) {
      if (const Json* reference = keyword(*schema, name);
          reference != nullptr && (targets_[schema] = look_up(*reference)) == nullptr) {
        note_flaw(fmt::format("{} {} is not a part of this schema", name, reference->dump()));
      }
    }
  }
  std::set<const Json*> done;
  for (const Json* schema : schemas_) {
    std::set<const Json*> open;
    follow(*schema, open, done);
  }
}

void SchemaDocument::note_flaw(std::string flaw) {
  flaw_ = flaw_.empty() ? std::move(flaw) : flaw_;
}

void SchemaDocument::learn_pattern(const std::string& source) {
  const SchemaPattern& made = patterns_.try_emplace(source, source).first->second;
  if (!made.problem().empty()) {
    note_flaw("a pattern is not RE2, at " + made.problem());
  }
}

void SchemaDocument::survey(const Json& schema) {
  schemas_.push_back(&schema);
  if (!schema.is_object()) {
    return;
  }
  for (const auto& [name, held] : schema.items()) {
    if (!is_well_formed(name, held)) {
      malformed_.insert(&held);
      note_flaw(fmt::format("{} cannot be {}", name, visible(held.dump(), 60)));
    } else if (name == "pattern") {
      learn_pattern(held);
    } else if (name == "patternProperties") {
      std::ranges::for_each(keys_in(held.get_ref<const Json::object_t&>()),
                            [&](const std::string& source) { learn_pattern(source); });
    } else if (name == "$anchor" || name == "$dynamicAnchor") {
      anchors_.emplace('#' + held.get<std::string>(), &schema);
    }
  }
  for (const std::string_view keywords : {same_value_keywords, part_keywords}) {
    for (const Json* inner : schemas_under(schema, keywords)) {
      survey(*inner);
    }
  }
}

const Json* SchemaDocument::look_up(const std::string& reference) const {
  if (reference != "#" && !reference.starts_with("#/")) {
    return value_in(anchors_, reference);
  }
  try {
    const Json* target = &root_.at(Json::json_pointer(reference.substr(1)));
    return std::ranges::binary_search(schemas_, target) ? target : nullptr;
  } catch (const Json::exception&) {
    return nullptr;
  }
}

// A circle that never steps into a part of the value would not end, so it is cut.
void SchemaDocument::follow(const Json& schema, std::set<const Json*>& open,
                            std::set<const Json*>& done) {
  if (!schema.is_object() || done.contains(&schema)) {
    return;
  }
  if (!open.insert(&schema).second || open.size() > max_json_depth) {
    note_flaw("its references go round in a circle, or too deep");
    std::ranges::for_each(open, [&](const Json* one) { targets_.erase(one); });
    return;
  }
  if (const Json* target = target_of(schema)) {
    follow(*target, open, done);
  }
  for (const Json* inner : schemas_under(schema, same_value_keywords)) {
    follow(*inner, open, done);
  }
  done.insert(&schema);
  open.erase(&schema);
}

const Json* SchemaDocument::keyword(const Json& schema, const char* name) const {
  const auto found = schema.find(name);
  return found == schema.end() || malformed_.contains(&*found) ? nullptr : &*found;
}

const Json* SchemaDocument::target_of(const Json& schema) const {
  return value_in(targets_, &schema);
}

const SchemaPattern* SchemaDocument::pattern(const std::string& source) const {
  const SchemaPattern* found = find_in(patterns_, source);
  return found != nullptr && found->problem().empty() ? found : nullptr;
}

}  // namespace qualify::steps
