// Another tool's results as a bundle. Nothing observed what answered, so its identity is unbound.
#pragma once

#include <map>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/bundle/keys.hpp"
#include "qualify/campaign/plan.hpp"
#include "qualify/import/table.hpp"

namespace qualify::imports {

struct ImportRequest {
  std::string name;
  std::map<std::string, std::vector<fs::path>> files;  // by profile
  fs::path out;
  campaign::RunFacts run;
};

struct ImportedStep {
  std::string id;
  std::string profile;
  formats::Table table;
};

struct Import {
  std::vector<ImportedStep> steps;
  std::vector<std::string> warnings;
};

// Reads every file before it writes anything. Throws InputError.
Import import_files(const ImportRequest& request, const bundle::PrivateKey& key);

// What was read, and how each file's summary compares with its rows.
std::string import_text(const Import& done);
std::string import_json(const Import& done);

}  // namespace qualify::imports
