#include "qualify/gate/sign_off_result.hpp"

#include <nlohmann/json.hpp>

namespace qualify::gate {

void to_json(evidence::Json& out, const SignOffResult& value) {
  const evidence::SignOff& content = value.content;
  out = {
      {"name", content.name},
      {"models", content.models},
      {"disposition", content.disposition},
      {"findings", content.findings},
      {"created", content.created},
      {"file", value.file},
      {"key", value.key_id},
      {"counts", value.counts()},
      {"discounted_because", value.counts() ? evidence::Json() : evidence::Json(value.discount)}};
}

}  // namespace qualify::gate
