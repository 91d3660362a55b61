#include "qualify/decide/sign_off_result.hpp"

#include <nlohmann/json.hpp>

namespace qualify::decide {

void to_json(Json& out, const SignOffResult& value) {
  const bundle::SignOff& content = value.content;
  out = {{"name", content.name},
         {"models", content.models},
         {"disposition", content.disposition},
         {"findings", content.findings},
         {"created", content.created},
         {"file", value.file},
         {"key", value.key_id},
         {"counts", value.counts()},
         {"discounted_because", value.counts() ? Json() : Json(value.discount)}};
}

}  // namespace qualify::decide
