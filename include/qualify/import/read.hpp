#pragma once

#include <string>
#include <vector>

#include "qualify/import/table.hpp"

namespace qualify::formats {

struct ResultFile {
  std::string name;  // for messages only
  std::string label;
  std::string bytes;
};

// What the name of a file adds to its content.
std::string label_of(const std::string& file_name);

struct Reading {
  std::vector<Table> tables;
  std::vector<std::string> warnings;
};

// The files of one profile, in any of the formats. A table depends on its own originals alone, so
// that the gate can read it again. Throws InputError, naming the file and the field.
Reading read_sources(const std::vector<ResultFile>& sources);

}  // namespace qualify::formats
