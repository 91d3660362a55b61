// A parsed schema, with its references and its patterns.
#pragma once

#include <re2/re2.h>

#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>
#include <vector>

#include "qualify/base/json.hpp"

namespace qualify::steps {

// RE2 takes linear time, and so has no look-ahead. Those that follow a leading ^, as Zod and
// Pydantic write them, become patterns of their own.
class SchemaPattern {
 public:
  explicit SchemaPattern(std::string source);

  // Empty if it is usable.
  const std::string& problem() const { return problem_; }
  bool matches(const std::string& text) const;

 private:
  void add(const std::string& source, bool must_match);

  std::vector<std::pair<std::unique_ptr<const RE2>, bool>> parts_;
  std::string problem_;
};

class SchemaDocument {
 public:
  // Throws JsonError.
  explicit SchemaDocument(std::string_view text);
  SchemaDocument(const SchemaDocument&) = delete;
  SchemaDocument& operator=(const SchemaDocument&) = delete;

  const Json& root() const { return root_; }
  // The first that was found. Empty if there is none.
  const std::string& flaw() const { return flaw_; }

  // Null unless the schema has that keyword, with a value of the right form.
  const Json* keyword(const Json& schema, const char* name) const;
  // Null for a schema with no reference, or with one that leads nowhere.
  const Json* target_of(const Json& schema) const;
  // Null if it is not usable.
  const SchemaPattern* pattern(const std::string& source) const;

 private:
  void survey(const Json& schema);
  void learn_pattern(const std::string& source);
  const Json* look_up(const std::string& reference) const;
  void follow(const Json& schema, std::set<const Json*>& open, std::set<const Json*>& done);
  void note_flaw(std::string flaw);

  Json root_;
  std::vector<const Json*> schemas_;
  std::set<const Json*> malformed_;  // the values of keywords
  std::map<std::string, const Json*> anchors_;
  std::map<const Json*, const Json*> targets_;
  std::map<std::string, SchemaPattern> patterns_;
  std::string flaw_;
};

}  // namespace qualify::steps
