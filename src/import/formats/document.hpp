// A file of one JSON value, or of one on each line. Lines are parsed one at a time, since a tree
// takes many times the memory of its text.
#pragma once

#include <functional>
#include <memory>

#include "field.hpp"
#include "qualify/import/read.hpp"

namespace qualify::formats {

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
