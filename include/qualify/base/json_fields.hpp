// For source files that convert structs to and from JSON. Headers include json.hpp instead, which
// is far cheaper to compile.
#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <variant>

#include "qualify/base/json.hpp"

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json(nullptr);
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional<T>(in.get<T>());
  }
};

namespace qualify {

inline Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

// `names` are in the order of the enumerators.
template <typename Enum>
Enum enum_named(const Json& name, const auto& names) {
  const auto found = std::ranges::find(names, name.get_ref<const std::string&>());
  if (found == names.end()) {
    throw JsonError(name.dump() + " is unknown");
  }
  return static_cast<Enum>(found - names.begin());
}

// For a variant of structs that each have a static `type`, which is stored beside their fields.
template <typename Variant>
Json tagged_to_json(const Variant& value) {
  return std::visit(
      [](const auto& held) {
        Json fields = held;
        fields["type"] = held.type;
        return fields;
      },
      value);
}

template <typename Variant, std::size_t index = 0>
Variant tagged_from_json(const Json& fields) {
  if constexpr (index == std::variant_size_v<Variant>) {
    throw JsonError("the type " + fields.at("type").dump() + " is unknown");
  } else {
    using Held = std::variant_alternative_t<index, Variant>;
    if (fields.at("type").get_ref<const std::string&>() == Held::type) {
      return fields.get<Held>();
    }
    return tagged_from_json<Variant, index + 1>(fields);
  }
}

}  // namespace qualify

#define QUALIFY_JSON_WRITE_FIELD(field) out[#field] = value.field;
#define QUALIFY_JSON_READ_FIELD(field)                                 \
  if (const auto found = fields.find(#field); found != fields.end()) { \
    found->second.get_to(value.field);                                 \
  }

#define QUALIFY_JSON_WRITE(...) \
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(QUALIFY_JSON_WRITE_FIELD, __VA_ARGS__))
#define QUALIFY_JSON_READ(...) \
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(QUALIFY_JSON_READ_FIELD, __VA_ARGS__))

// Defines to_json and from_json for a struct. A field that the JSON lacks keeps its default, so a
// file written before the field existed still opens.
#define QUALIFY_JSON_FIELDS(Type, ...)                                  \
  void to_json(nlohmann::json& out, const Type& value) {                \
    QUALIFY_JSON_WRITE(__VA_ARGS__)                                     \
  }                                                                     \
  /* NOLINTNEXTLINE(bugprone-macro-parentheses): Type is a type */      \
  void from_json(const nlohmann::json& in, Type& value) {               \
    const auto& fields = in.get_ref<const nlohmann::json::object_t&>(); \
    QUALIFY_JSON_READ(__VA_ARGS__)                                      \
  }
