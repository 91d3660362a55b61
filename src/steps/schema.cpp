#include "schema.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

namespace qualify::steps {

std::optional<std::string> schema_violation(const evidence::Json& value, std::string_view schema) {
  using valijson::adapters::NlohmannJsonAdapter;
  const evidence::Json document = evidence::parse_json(schema);
  valijson::Schema compiled;
  valijson::SchemaParser(valijson::SchemaParser::kDraft7)
      .populateSchema(NlohmannJsonAdapter(document), compiled);

  valijson::ValidationResults results;
  if (valijson::Validator().validate(compiled, NlohmannJsonAdapter(value), &results)) {
    return std::nullopt;
  }
  valijson::ValidationResults::Error first;
  results.popError(first);
  return fmt::format("at {}: {}", fmt::join(first.context, ""), first.description);
}

}  // namespace qualify::steps
