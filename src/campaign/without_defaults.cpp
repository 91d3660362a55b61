#include "without_defaults.hpp"

#include <nlohmann/json.hpp>

#include "campaign_keys.hpp"
#include "conform.hpp"

namespace qualify::campaign {
namespace {

bool has_its_default(const Key& key, const Json& value, const StepKinds& kinds) {
  const Source nowhere;
  Complaints none(nowhere);
  return !key.fallback.empty() &&
         Conformer(kinds, none).conform(key.shape, evidence::parse_json(key.fallback), "") == value;
}

}  // namespace

Json without_defaults(const Shape& shape, const Json& data, const StepKinds& kinds) {
  if (shape.type == Type::either) {
    return without_defaults(*shape_meant(shape, data), data, kinds);
  }
  if (shape.type == Type::step) {
    const StepKind& kind = *find_kind(kinds, data.at("kind").get<std::string>());
    return without_defaults(shape::table(step_keys(kind)), data, kinds);
  }
  Json stated = data;
  if (shape.type == Type::list || shape.type == Type::map) {
    for (Json& item : stated) {
      item = without_defaults(shape.item.front(), item, kinds);
    }
  }
  for (const Key& key : shape.keys) {
    if (!data.contains(key.name)) {
      continue;
    }
    if (has_its_default(key, data.at(key.name), kinds)) {
      stated.erase(key.name);
    } else {
      stated[key.name] = without_defaults(key.shape, data.at(key.name), kinds);
    }
  }
  return stated;
}

}  // namespace qualify::campaign
