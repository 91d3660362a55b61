// For source files that convert structs to and from JSON. Headers include json.hpp instead, which
// is far cheaper to compile.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "qualify/evidence/json.hpp"

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json(nullptr);
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional<T>(in.get<T>());
  }
};

#define QUALIFY_JSON_WRITE_FIELD(field) out[#field] = value.field;
#define QUALIFY_JSON_READ_FIELD(field)                                 \
  if (const auto found = fields.find(#field); found != fields.end()) { \
    found->second.get_to(value.field);                                 \
  }

// Defines to_json and from_json for a struct. A field that the JSON lacks keeps its default, so a
// file written before the field existed still opens.
#define QUALIFY_JSON_FIELDS(Type, ...)                                               \
  void to_json(nlohmann::json& out, const Type& value) {                             \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(QUALIFY_JSON_WRITE_FIELD, __VA_ARGS__)) \
  }                                                                                  \
  /* NOLINTNEXTLINE(bugprone-macro-parentheses): Type is a type */                   \
  void from_json(const nlohmann::json& in, Type& value) {                            \
    const auto& fields = in.get_ref<const nlohmann::json::object_t&>();              \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(QUALIFY_JSON_READ_FIELD, __VA_ARGS__))  \
  }
