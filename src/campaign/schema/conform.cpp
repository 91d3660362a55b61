#include "conform.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "campaign_keys.hpp"
#include "document/document.hpp"
#include "load/step_files.hpp"
#include "qualify/base/text.hpp"

namespace qualify::campaign {
namespace {

constexpr std::size_t max_name_length = 64;
constexpr std::size_t max_map_members = 1000;

bool is_name(std::string_view text) {
  const auto alphanumeric = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  return !text.empty() && text.size() <= max_name_length && alphanumeric(text.front()) &&
         std::ranges::all_of(text, [&](char letter) {
           return alphanumeric(letter) || letter == '-' || letter == '_';
         });
}

// The key that a pointer ends in, passing over list indexes.
std::string key_at(std::string_view where) {
  where = where.substr(0, where.find('/', where.find_last_not_of("/0123456789")));
  return in_quotes(where.substr(where.rfind('/') + 1));
}

std::string shown(const Json& data) {
  if (data.is_structured()) {
    return data.is_array() ? "a list" : "a table";
  }
  return data.is_string() ? "the text " + in_quotes(data.get<std::string>()) : data.dump();
}

std::string remedy_for(const Shape& shape, const Json& data) {
  const bool wants_text = shape.type == Type::text || shape.type == Type::label;
  if (shape.type == Type::list && data.is_object()) {
    return "in TOML, head each one with double brackets, as in [[step]]";
  }
  if (shape.type == Type::list) {
    return R"(write it in brackets, each item by itself: ["one", "two"])";
  }
  if (wants_text && data.is_primitive()) {
    return "put it in quotes";
  }
  const bool quoted_literal = data.is_string() && Json::accept(data.get<std::string>());
  return quoted_literal ? "remove the quotes" : "write " + describe(shape);
}

std::string nearest_file(const fs::path& missing) {
  std::vector<std::string> names;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(missing.parent_path(), unreadable)) {
    names.push_back(entry.path().filename().string());
  }
  std::ranges::sort(names);
  const std::string suggestion = suggest(missing.filename().string(), names);
  return suggestion.ends_with('?') ? suggestion
                                   : "paths are relative to the campaign file; looked for " +
                                         in_quotes(missing.lexically_normal().string());
}

bool is_written_like(const Shape& shape, const Json& data) {
  switch (shape.type) {
    case Type::boolean:
      return data.is_boolean();
    case Type::integer:
    case Type::number:
      return data.is_number();
    case Type::duration:
      return data.is_number() || data.is_string();
    case Type::choice:
      return data.is_string() && is_name(data.get_ref<const std::string&>());
    case Type::list:
      return data.is_array();
    case Type::any:
    case Type::map:
    case Type::table:
      return data.is_object();
    default:
      return data.is_string();
  }
}

}  // namespace

const Shape* shape_meant(const Shape& either, const Json& data) {
  const auto found = std::ranges::find_if(
      either.item, [&](const Shape& shape) { return is_written_like(shape, data); });
  return found == either.item.end() ? nullptr : &*found;
}

Json Conformer::conform(const Shape& shape, const Json& data, const std::string& where) {
  switch (shape.type) {
    case Type::boolean:
      return data.is_boolean() ? data : wrong_type(shape, data, where);
    case Type::integer:
    case Type::number:
    case Type::duration:
      return conform_number(shape, data, where);
    case Type::list:
      return conform_list(shape, data, where);
    case Type::map:
      return data.is_object() ? conform_map(shape, data, where) : wrong_type(shape, data, where);
    case Type::table:
      return data.is_object() ? conform_table(shape.keys, data, where)
                              : wrong_type(shape, data, where);
    case Type::step:
      return data.is_object() ? conform_step(data, where) : wrong_type(shape, data, where);
    case Type::either:
      return conform_either(shape, data, where);
    case Type::any:
      return data.is_object() ? conform_any(data, where) : wrong_type(shape, data, where);
    default:
      return data.is_string() ? conform_text(shape, data, where) : wrong_type(shape, data, where);
  }
}

Json with_defaults(const Shape& shape, const Json& data, const StepKinds& kinds) {
  const SourceText nowhere;
  Complaints unheard(nowhere);
  return Conformer(kinds, unheard).conform(shape, data, "");
}

Json Conformer::wrong_type(const Shape& shape, const Json& data, const std::string& where) {
  complaints_.at_value(
      where, fmt::format("{} must be {}, not {}", key_at(where), describe(shape), shown(data)),
      remedy_for(shape, data));
  return data;
}

Json Conformer::conform_number(const Shape& shape, const Json& data, const std::string& where) {
  std::optional<double> value;
  if (data.is_number()) {
    value = data.get<double>();
  } else if (shape.type == Type::duration && data.is_string()) {
    value = parse_duration(data.get<std::string>());
  }
  if (shape.type == Type::duration && value > shape.most) {
    complaints_.at_value(where, key_at(where) + " is too long", "write at most 30 days");
    return data;
  }
  const bool whole = value && std::floor(*value) == *value;
  if (!value || !(*value >= shape.least && *value <= shape.most) ||
      (shape.type == Type::integer && !whole)) {
    return wrong_type(shape, data, where);
  }
  return whole ? Json(static_cast<std::int64_t>(*value)) : Json(*value);
}

Json Conformer::conform_text(const Shape& shape, const Json& data, const std::string& where) {
  const auto& text = data.get_ref<const std::string&>();
  if (contains(text, '\0')) {
    complaints_.at_value(where, key_at(where) + " holds a NUL character", "remove it");
  } else if (shape.type == Type::choice && !has(shape.choices, text)) {
    complaints_.at_value(where, fmt::format("{} cannot be {}", key_at(where), in_quotes(text)),
                         suggest(text, shape.choices));
  } else if (shape.type == Type::name && text.size() > max_name_length) {
    complaints_.at_value(where, key_at(where) + " is too long",
                         fmt::format("a name has at most {} characters", max_name_length));
  } else if (shape.type == Type::name && !is_name(text)) {
    wrong_type(shape, data, where);
  } else if ((shape.type == Type::path && paths_ == Paths::must_exist) ||
             (shape.type == Type::input && !stored())) {
    return conform_file(shape, text, where);
  }
  return data;
}

Json Conformer::conform_file(const Shape& shape, const std::string& name,
                             const std::string& where) {
  if (shape.type == Type::input && inputs_->contains(name)) {
    return name;  // it came with a baseline's steps
  }
  const fs::path path = folder_ / name;
  std::error_code unreadable;
  if (name.empty() || !fs::exists(path, unreadable)) {
    complaints_.at_value(where, fmt::format("cannot find the file {}", in_quotes(name)),
                         unreadable ? unreadable.message() : nearest_file(path));
  } else if (shape.type == Type::input && (!shape.may_be_a_log || !is_regular_file(path))) {
    try {
      return add_input(path, *inputs_);
    } catch (const std::system_error& error) {
      complaints_.at_value(where, error.what());
    }
  }
  return name;
}

Json Conformer::conform_list(const Shape& shape, const Json& data, const std::string& where) {
  if (!data.is_array()) {
    return shape.or_one ? Json::array({conform(shape.item.front(), data, where)})
                        : wrong_type(shape, data, where);
  }
  const auto size = static_cast<double>(data.size());
  if (size < shape.least || size > shape.most) {
    complaints_.at_value(where, fmt::format("{} has {} items here", key_at(where), size),
                         shape.least == shape.most
                             ? fmt::format("give {}", shape.least)
                             : fmt::format("give {} to {}", shape.least, shape.most));
  }
  Json items = Json::array();
  for (const Json& item : data) {
    items.push_back(
        conform(shape.item.front(), item, member_of(where, std::to_string(items.size()))));
  }
  return items;
}

Json Conformer::conform_map(const Shape& shape, const Json& data, const std::string& where) {
  if (data.size() > max_map_members) {
    complaints_.at_value(where, fmt::format("{} has {} keys here", key_at(where), data.size()),
                         fmt::format("give at most {}", max_map_members));
  }
  Json members = Json::object();
  for (const auto& [key, member] : data.items()) {
    // The keys of a public map are published, and name folders in the bundle.
    if (shape.is_public() && !is_name(key)) {
      complaints_.at_key(member_of(where, key), in_quotes(key) + " cannot be used as a name",
                         "write " + describe(shape::name()));
    }
    members[key] = conform(shape.item.front(), member, member_of(where, key));
  }
  return members;
}

Json Conformer::conform_table(const std::vector<Key>& keys, const Json& data,
                              const std::string& where) {
  Json table = Json::object();
  std::vector<std::string> names;
  for (const Key& key : keys) {
    names.push_back(key.name);
    const std::string inner = member_of(where, key.name);
    if (data.contains(key.name)) {
      const Json& given = data.at(key.name);
      table[key.name] =
          stored() && !key.shape.is_public() ? given : conform(key.shape, given, inner);
    } else if (stored() && !key.fallback.empty()) {
      table[key.name] = conform(key.shape, parse_json(key.fallback), inner);
    } else if (key.required) {
      complaints_.at_value(where, fmt::format("\"{}\" is missing", key.name),
                           fmt::format("add {}: {}", key.name, key.help));
    }
  }
  for (const auto& [name, member] : data.items()) {
    if (!has(names, name)) {
      complaints_.at_key(member_of(where, name), "unknown key " + in_quotes(name),
                         suggest(name, names));
    }
  }
  return table;
}

Json Conformer::conform_step(const Json& data, const std::string& where) {
  const Shape kind_shape = shape::choice(mapped(kinds_, &StepKind::name));
  if (!data.contains("kind")) {
    complaints_.at_value(where, "this step has no \"kind\"", "add kind = " + describe(kind_shape));
    return data;
  }
  const Json name = conform(kind_shape, data.at("kind"), member_of(where, "kind"));
  const StepKind* kind = name.is_string() ? find_kind(kinds_, name.get<std::string>()) : nullptr;
  return kind == nullptr ? data : conform_table(step_keys(*kind), data, where);
}

Json Conformer::conform_either(const Shape& shape, const Json& data, const std::string& where) {
  const Shape* meant = shape_meant(shape, data);
  const bool is_commitment = stored() && data.is_string() &&
                             (meant == nullptr || !meant->is_public()) &&
                             !std::ranges::all_of(shape.item, &Shape::is_public);
  if (is_commitment) {
    return data;
  }
  return meant == nullptr ? wrong_type(shape, data, where) : conform(*meant, data, where);
}

Json Conformer::conform_any(const Json& data, const std::string& where) {
  try {
    canonical_json(data);
  } catch (const JsonError& error) {
    complaints_.at_value(where, error.what());
  }
  return data;
}

}  // namespace qualify::campaign
