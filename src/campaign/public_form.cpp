#include "public_form.hpp"

#include <nlohmann/json.hpp>

#include "campaign_keys.hpp"
#include "conform.hpp"
#include "qualify/evidence/digest.hpp"

namespace qualify::campaign {

Json public_form(const Shape& shape, const Json& data, const std::string& salt,
                 const StepKinds& kinds) {
  if (!shape.is_public()) {
    return evidence::commitment(salt, evidence::canonical_json(data));
  }
  if (shape.type == Type::either) {
    return public_form(*shape_meant(shape, data), data, salt, kinds);
  }
  if (shape.type == Type::step) {
    const StepKind& kind = *find_kind(kinds, data.at("kind").get<std::string>());
    return public_form(shape::table(step_keys(kind)), data, salt, kinds);
  }
  Json shown = data;
  if (shape.type == Type::list || shape.type == Type::map) {
    for (Json& item : shown) {
      item = public_form(shape.item.front(), item, salt, kinds);
    }
  }
  for (const Key& key : shape.keys) {
    if (data.contains(key.name)) {
      shown[key.name] = public_form(key.shape, data.at(key.name), salt, kinds);
    }
  }
  return shown;
}

}  // namespace qualify::campaign
