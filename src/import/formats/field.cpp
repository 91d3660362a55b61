#include "field.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"

namespace qualify::formats {
namespace {

// Far past any time or count, and small enough that sums and quotients stay finite.
constexpr double largest_number = 1e30;

}  // namespace

bool Field::null() const {
  return value_ == nullptr || value_->is_null();
}

bool Field::has(std::string_view key) const {
  return value_ != nullptr && value_->contains(key);
}

Field Field::operator[](std::string_view key) const {
  return {has(key) ? &value_->at(key) : nullptr, fmt::format("{}/{}", place_, key)};
}

Field Field::either(std::string_view key, std::string_view other_key) const {
  return (*this)[has(other_key) && !has(key) ? other_key : key];
}

void Field::refuse(std::string_view problem) const {
  throw InputError("{} {}", place_, problem);
}

const Field& Field::required() const {
  if (null()) {
    refuse("is missing; import the file as the tool wrote it");
  }
  return *this;
}

Number Field::number() const {
  if (null()) {
    return std::nullopt;
  }
  if (!value_->is_number()) {
    refuse(fmt::format("must be a number, and is of type {}", value_->type_name()));
  }
  if (std::abs(value_->get<double>()) > largest_number) {
    refuse("is too large");
  }
  return value_->get<double>();
}

Number Field::amount() const {
  const Number value = number();
  if (value && *value < 0) {
    refuse("must not be negative");
  }
  return value;
}

std::int64_t Field::integer() const {
  constexpr double largest = 9e18;
  const double value = *required().amount();
  if (value > largest || value != std::floor(value)) {
    refuse("must be a whole number");
  }
  return value_->get<std::int64_t>();
}

Number Field::score() const {
  if (is(true) || is(false)) {
    return is(true) ? 1 : 0;
  }
  return !null() && value_->is_number() ? number() : std::nullopt;
}

bool Field::is(bool flag) const {
  return !null() && value_->is_boolean() && value_->get<bool>() == flag;
}

std::string Field::text() const {
  return !null() && value_->is_string() ? value_->get<std::string>() : "";
}

Scalar Field::scalar() const {
  if (null()) {
    return {};
  }
  if (value_->is_boolean()) {
    return is(true);
  }
  if (value_->is_number()) {
    return *number();
  }
  return public_name(value_->is_string() ? text() : value_->dump());
}

std::string Field::json_text() const {
  return null() ? "null" : value_->dump();
}

std::vector<Field> Field::items() const {
  std::vector<Field> all;
  if (null()) {
    return all;
  }
  if (!value_->is_array()) {
    refuse(fmt::format("must be a list, and is of type {}", value_->type_name()));
  }
  for (const Json& item : *value_) {
    all.emplace_back(&item, fmt::format("{}/{}", place_, all.size()));
  }
  return all;
}

std::map<std::string, Field> Field::members() const {
  std::map<std::string, Field> all;
  if (!null() && value_->is_object()) {
    for (const auto& [key, member] : value_->items()) {
      all.emplace(key, (*this)[key]);
    }
  }
  return all;
}

std::string public_name(std::string_view text) {
  static const RE2 plain(R"((sha256:)?[\w.-]{0,64}(@\d+)?)");
  return RE2::FullMatch(text, plain) ? std::string(text) : "withheld-" + sha256(text).substr(0, 8);
}

}  // namespace qualify::formats
