// A file of one JSON value, or of one on each line.
#pragma once

#include <memory>
#include <vector>

#include "field.hpp"
#include "qualify/formats/read.hpp"

namespace qualify::formats {

class Document {
 public:
  // Throws evidence::InputError unless it holds at least one record.
  explicit Document(const Source& source);

  const std::string& name() const { return name_; }
  const Original& original() const { return original_; }
  // Its values; or, where it is a single list, the items of that.
  const std::vector<Field>& records() const { return records_; }
  const Field& first() const { return records_.front(); }

 private:
  void add(std::string_view text, const std::string& place);

  std::string name_;
  Original original_;
  std::vector<std::shared_ptr<const evidence::Json>> values_;
  std::vector<Field> records_;
};

}  // namespace qualify::formats
