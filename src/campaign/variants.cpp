#include "variants.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace qualify::campaign {
namespace {

// A variant that is launched in one way takes nothing of the other.
bool clashes(const std::string& key, const Json& stated) {
  return key == "command" ? stated.contains("start")
                          : (key == "start" || key == "stop") && stated.contains("command");
}

void inherit(const Json& shared, const Json& stated, Json& variant) {
  for (const auto& [key, value] : shared.items()) {
    if (!stated.contains(key) && !clashes(key, stated)) {
      variant[key] = value;
    } else if (value.is_object()) {
      variant[key].insert(value.begin(), value.end());
    }
  }
}

void append_arguments(Json& variant, const std::string& where, Complaints& complaints) {
  if (!variant.contains("args")) {
    return;
  }
  if (!variant.contains("command")) {
    complaints.at_key(where + "/args", "there is no command to add these to",
                      "give this variant, or [candidate], a command");
    return;
  }
  std::ranges::copy(variant["args"], std::back_inserter(variant["command"]));
  variant.erase("args");
}

}  // namespace

void fill_in_variants(const Json& document, Json& data, Complaints& complaints) {
  if (!data.contains("variant")) {
    return;
  }
  const Json shared = data.value("candidate", Json::object());
  const Json& stated = document.at("variant");
  const char* server_key = shared.contains("command") ? "command" : "start";
  if (shared.contains(server_key) &&
      std::ranges::all_of(stated, [&](const Json& one) { return one.contains(server_key); })) {
    complaints.at_key(fmt::format("/candidate/{}", server_key),
                      "this would never run: beside variants, [candidate] holds what they share",
                      "make it a [[variant]] too");
  }
  for (std::size_t index = 0; index < stated.size(); ++index) {
    Json& variant = data["variant"][index];
    inherit(shared, stated[index], variant);
    append_arguments(variant, fmt::format("/variant/{}", index), complaints);
  }
  data.erase("candidate");
  complaints.raise();
}

}  // namespace qualify::campaign
