#include "qualify/evidence/ledger.hpp"

#include <nlohmann/json.hpp>

namespace qualify::evidence {

std::string ledger_text(const Subjects& sealed, const std::set<std::string>& withheld,
                        const Subjects& unsealed) {
  Subjects files = sealed;
  files.insert(unsealed.begin(), unsealed.end());
  Json ledger = {{"withheld", Json::array()}, {"manifest", Json::array()}};
  for (const auto& [name, file] : files) {
    ledger[withheld.contains(name) ? "withheld" : "manifest"].push_back(
        {{"name", name}, {"sha256", file.sha256}, {"bytes", file.bytes}});
  }
  return pretty_json(ledger);
}

}  // namespace qualify::evidence
