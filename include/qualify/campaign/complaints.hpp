// What is wrong with a campaign, each fault shown at its place in the file.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace qualify::campaign {

class CampaignError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Counted from 1; columns in characters.
struct Position {
  std::size_t line = 1;
  std::size_t column = 1;
};

// A file's text, and where each value and its key stand in it. Both maps are by JSON pointer.
struct SourceText {
  std::string file;
  std::string text;
  std::map<std::string, Position> keys;
  std::map<std::string, Position> values;
};

class Complaints {
 public:
  explicit Complaints(const SourceText& source) : source_(&source) {}

  // `where` is a JSON pointer. One that is not in the file, such as a default's, falls back to the
  // table around it.
  void at_value(std::string where, std::string_view problem, std::string_view remedy = "");
  void at_key(const std::string& where, std::string_view problem, std::string_view remedy = "");
  void at(Position position, std::string_view problem, std::string_view remedy = "");

  // Throws one CampaignError with every complaint, if there is any.
  void raise() const;

 private:
  const SourceText* source_;
  std::multimap<std::size_t, std::string> by_line_;
};

// The pointer to a member of the table at `where`.
std::string member_of(const std::string& where, std::string_view key);

}  // namespace qualify::campaign
