// What answered for each profile, side by side: first the facts that differ, then the rest.
#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/text.hpp"
#include "run_parts.hpp"

namespace qualify::report::html {
namespace {

using IdentityFacts = std::map<std::string, std::string>;

// Many files get one digest, which is enough to tell two sets apart.
std::string files_text(const std::vector<bundle::FileIdentity>& files) {
  Sha256 together;
  double bytes = 0;
  for (const bundle::FileIdentity& file : files) {
    together.update(file.sha256);
    bytes += static_cast<double>(file.bytes);
  }
  const std::string size = decide::figure(bytes / (1 << 20)) + " MiB";
  if (files.size() == 1) {
    return fmt::format("{:.12}, {}", files.front().sha256, size);
  }
  return files.empty() ? ""
                       : fmt::format("{} files ({:.8}), {}", files.size(), together.hex(), size);
}

// Digests and commitments are cut to a length that a person can compare.
std::string shortened(const std::string& text) {
  for (const std::string_view mark : {"sha256:", "withheld:"}) {
    if (const std::size_t at = text.find(mark); at != std::string::npos) {
      return text.substr(0, at + mark.size() + 8);
    }
  }
  return std::string(first_characters(text, 200));
}

IdentityFacts facts_of(const bundle::Identity& identity) {
  const std::optional<std::int64_t>& context = identity.server.context_tokens;
  IdentityFacts facts = {
      {"Unbound", identity.unbound},
      {"Executables", files_text(identity.executables)},
      {"Libraries", identity.own_libraries.empty() ? files_text(identity.libraries) : ""},
      {"Weights", files_text(identity.weights)},
      {"Weight format", joined(identity.weight_format.names, ", ")},
      {"Declared files", files_text(identity.files)},
      {"Server", identity.server.dialect},
      {"Server version", identity.server.version},
      {"Context limit", context ? std::to_string(*context) : ""},
      {"CPU", identity.machine.cpu},
      {"GPUs", joined(identity.machine.gpus, " + ")},
      {"Driver", identity.machine.driver},
      {"Identity digest", identity.digest.substr(0, 16)}};
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  for (const auto& [name, package] : identity.packages) {
    facts["Package " + shortened(name)] =
        fmt::format("{} ({:.8})", shortened(package.version), package.sha256);
  }
  for (const auto& [name, digests] : identity.own_libraries) {
    if (!digests.empty()) {
      facts["Library " + shortened(name)] = digests.begin()->substr(0, 8);
    }
  }
  for (const auto& [name, value] : identity.settings) {
    facts[shortened(name)] = value.empty() ? "set" : shortened(value);
  }
  return facts;
}

}  // namespace

Html identity_tables(const decide::StoredRun& run) {
  std::vector<std::string> heading = {""};
  std::vector<IdentityFacts> columns;
  std::set<std::string> names;
  for (const campaign::Profile& profile : run.plan.campaign.profiles) {
    if (const auto* identity = run.timeline.identity(profile.name, bundle::moment::before)) {
      heading.push_back(profile.name);
      columns.push_back(facts_of(*identity));
      for (const auto& [name, value] : columns.back()) {
        names.insert(name);
      }
    }
  }
  Table different{{heading}, heading.size()};
  Lines shared;
  for (const std::string& name : names) {
    std::vector<std::string> row = {name};
    for (const IdentityFacts& facts : columns) {
      row.push_back(facts.contains(name) ? facts.at(name) : "-");
    }
    if (std::equal(row.begin() + 2, row.end(), row.begin() + 1)) {
      shared.emplace_back(name, row[1]);
    } else {
      different.rows.push_back(row);
    }
  }
  return columns.size() == 1 ? labelled_lines(shared)
                             : table(different) + folded("What they share", labelled_lines(shared));
}

}  // namespace qualify::report::html
