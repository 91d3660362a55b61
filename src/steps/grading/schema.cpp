#include "schema.hpp"

#include <re2/re2.h>

#include <nlohmann/json.hpp>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/constraint_builder.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "compiled.hpp"
#include "qualify/base/basics.hpp"

namespace qualify::steps {
namespace {

using valijson::adapters::NlohmannJsonAdapter;

class Re2Constraint : public valijson::constraints::PolyConstraint {
 public:
  explicit Re2Constraint(const std::string& source)
      : pattern_(std::make_shared<const RE2>(source, RE2::Quiet)) {}

  bool validate(const valijson::adapters::Adapter& target, const std::vector<std::string>& context,
                valijson::ValidationResults* results) const override {
    if (!target.isString() || RE2::PartialMatch(target.asString(), *pattern_)) {
      return true;
    }
    if (results != nullptr) {
      results->pushError(context, "The text does not match " + pattern_->pattern());
    }
    return false;
  }

 private:
  Constraint* cloneInto(void* place) const override { return new (place) Re2Constraint(*this); }
  std::size_t sizeOf() const override { return sizeof(Re2Constraint); }

  std::shared_ptr<const RE2> pattern_;
};

class Re2Builder : public valijson::ConstraintBuilder {
  // The parser deletes it.
  valijson::constraints::Constraint* make(
      const valijson::adapters::Adapter& source) const override {
    return new Re2Constraint(source.asString());
  }
};

using CompiledSchema = std::shared_ptr<const valijson::Schema>;

CompiledSchema compile_schema(std::string_view text, const Json& value) {
  Json document = parse_json(text);
  rewrite_schema(document, value);
  valijson::SchemaParser parser(valijson::SchemaParser::kDraft7);
  parser.addConstraintBuilder(re2_pattern_keyword, new Re2Builder);  // which it then owns
  auto compiled = std::make_shared<valijson::Schema>();
  parser.populateSchema(NlohmannJsonAdapter(document), *compiled);
  return compiled;
}

// What patternProperties compiles to depends on the value's members, and an escape could spell that
// word.
CompiledSchema compiled_for(std::string_view text, const Json& value) {
  if (value.is_structured() && (contains(text, "patternProperties") || contains(text, "\\u"))) {
    return compile_schema(text, value);
  }
  return compiled_once(text, [&] { return compile_schema(text, nullptr); });
}

}  // namespace

std::optional<std::string> schema_flaw(std::string_view schema) {
  try {
    compiled_for(schema, nullptr);
    return std::nullopt;
  } catch (const std::exception& error) {
    return error.what();
  }
}

bool is_schema_by_mistake(std::string_view schema) {
  static const RE2 remark(R"(\$\w+|title|description|default|examples|definitions)");
  static const RE2 rule(
      "type|enum|const|required|properties|items|contains|pattern|(?:all|any|one)Of|not|if"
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
    const CompiledSchema compiled = compiled_for(schema, value);
    valijson::ValidationResults results;
    if (valijson::Validator().validate(*compiled, NlohmannJsonAdapter(value), &results)) {
      return std::nullopt;
    }
    valijson::ValidationResults::Error first;
    results.popError(first);
    return fmt::format("at {}: {}", fmt::join(first.context, ""), first.description);
  } catch (const std::runtime_error& error) {
    return fmt::format("the value cannot be validated: {}", error.what());
  }
}

}  // namespace qualify::steps
