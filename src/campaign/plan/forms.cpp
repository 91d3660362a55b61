#include "forms.hpp"

#include <functional>
#include <nlohmann/json.hpp>

#include "qualify/base/digest.hpp"
#include "schema/campaign_keys.hpp"
#include "schema/conform.hpp"

namespace qualify::campaign {
namespace {

// Is shown each value before its parts, and says whether to go on into them.
using Rewrite = std::function<bool(const Shape& shape, Json& value)>;

void rewrite(const Shape& shape, Json& data, const StepKinds& kinds, const Rewrite& change) {
  if (shape.type == Type::either) {
    rewrite(*shape_meant(shape, data), data, kinds, change);
  } else if (shape.type == Type::step) {
    const StepKind& kind = *find_kind(kinds, data.at("kind").get<std::string>());
    rewrite(shape::table(step_keys(kind)), data, kinds, change);
  } else if (change(shape, data)) {
    if (shape.type == Type::list || shape.type == Type::map) {
      for (Json& item : data) {
        rewrite(shape.item.front(), item, kinds, change);
      }
    }
    for (const Key& key : shape.keys) {
      if (data.contains(key.name)) {
        rewrite(key.shape, data.at(key.name), kinds, change);
      }
    }
  }
}

}  // namespace

Json public_form(const Json& data, const std::string& salt, const StepKinds& kinds) {
  Json shown = data;
  rewrite(campaign_shape(kinds), shown, kinds, [&](const Shape& shape, Json& value) {
    if (!shape.is_public()) {
      value = commitment(salt, canonical_json(value));
    }
    return shape.is_public();
  });
  return shown;
}

}  // namespace qualify::campaign
