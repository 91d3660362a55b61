// A place in another tool's JSON. What is absent reads as null; what has the wrong type is an
// InputError that names the place.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/base/json.hpp"
#include "qualify/import/table.hpp"

namespace qualify::formats {

class Field {
 public:
  // `value` must outlive the field and all that is taken from it.
  Field(const Json* value, std::string place) : value_(value), place_(std::move(place)) {}

  Field operator[](std::string_view key) const;
  // For a field that the tool has renamed.
  Field either(std::string_view key, std::string_view other_key) const;
  bool has(std::string_view key) const;
  bool null() const;
  const Field& required() const;

  Number number() const;
  // A time or a count, which is never negative.
  Number amount() const;
  std::int64_t integer() const;
  // A number, or true or false as 1 or 0. Anything else is no score.
  Number score() const;
  bool is(bool flag) const;
  // Empty unless it is text. It may be private.
  std::string text() const;
  // Fit to publish, whatever it is.
  Scalar scalar() const;
  // For comparing only.
  std::string json_text() const;

  std::vector<Field> items() const;
  std::map<std::string, Field> members() const;

  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  const Json* value_;  // null if absent
  std::string place_;
};

// The text itself if it is a plain name, such as "exact_match". Otherwise a stand-in.
std::string public_name(std::string_view text);

// A file of one JSON value, or of one on each line. Lines are parsed one at a time, since a tree
// takes many times the memory of its text.

class Document {
 public:
  // Throws InputError unless it holds a record. The source must outlive it.
  explicit Document(const ResultFile& source);

  const std::string& name() const { return name_; }
  const Original& original() const { return original_; }
  const Field& first() const { return first_; }
  // Its values; or, where it is a single list, the items of that. Each lasts only for its visit.
  void for_each_record(const std::function<void(const Field&)>& visit) const;

 private:
  std::string name_;
  Original original_;
  std::string_view lines_;  // empty if it is one value
  std::shared_ptr<const Json> first_value_;
  Field first_{nullptr, ""};
};

}  // namespace qualify::formats
