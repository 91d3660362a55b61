#include "import_bundle.hpp"

#include <algorithm>

#include "qualify/evidence/digest.hpp"
#include "qualify/evidence/json_fields.hpp"
#include "qualify/evidence/layout.hpp"
#include "qualify/evidence/version.hpp"
#include "qualify/steps/imported.hpp"

namespace qualify::exchange {
namespace {

using evidence::Json;
namespace layout = evidence::layout;

// Its profiles are empty: there is no server to reach, start or restore.
Json imported_campaign(const std::string& name, const std::vector<ImportedStep>& steps,
                       campaign::Inputs& inputs) {
  Json data = {{"name", name}, {"step", Json::array()}};
  std::map<std::string, std::size_t> positions;
  for (const ImportedStep& step : steps) {
    const bool control =
        step.profile != campaign::candidate_name && step.profile != campaign::incumbent_name;
    (control ? data["control"] : data)[step.profile] = Json::object();

    std::string text = formats::table_text(step.table);
    const std::string digest = evidence::sha256(text);
    inputs[digest] = std::move(text);
    Json& entry = data["step"][positions.emplace(step.id, positions.size()).first->second];
    entry["kind"] = steps::imported_kind().name;
    entry["id"] = step.id;
    entry["profiles"].push_back(step.profile);
    entry["tables"][step.profile] = digest;
    auto metrics = entry.value("metrics", std::set<std::string>());
    std::ranges::copy(steps::imported_metrics(step.table), std::inserter(metrics, metrics.end()));
    entry["metrics"] = metrics;
  }
  return data;
}

Json imported_plan(const Json& data, const campaign::Inputs& inputs,
                   const campaign::RunFacts& run) {
  Json digests = Json::array();
  for (const auto& [digest, bytes] : inputs) {
    digests.push_back(digest);
  }
  const campaign::StepKind& kind = steps::imported_kind();
  return {{"campaign", data},
          {"campaign_digest", evidence::json_digest(data)},
          {"created", run.created},
          {"graders", {{kind.name, kind.version}}},
          {"harness", {{"version", evidence::product_version()}, {"executable", run.harness}}},
          {"inputs", digests},
          {"nonce", run.nonce},
          {"smoke", false}};
}

void record_profile(evidence::BundleWriter& bundle, const std::string& profile,
                    const std::vector<ImportedStep>& steps) {
  std::set<std::string> originals;
  std::vector<std::string> ids;
  for (const ImportedStep& step : steps) {
    if (step.profile == profile) {
      ids.push_back(step.id);
      originals.insert(step.table.originals.front().sha256);
    }
  }
  const evidence::Identity identity{.unbound = "they were imported from another tool's files",
                                    .digest = evidence::json_digest(originals)};
  const auto store = [&](const std::string& name, const Json& content) {
    return bundle.write(name, evidence::pretty_json(content));
  };
  const auto record_identity = [&](const char* moment) {
    const evidence::FileReference file = store(layout::identity(profile, moment), identity);
    bundle.journal().append(evidence::IdentityObserved{profile, moment, file}, 0);
  };
  record_identity(evidence::moment::before);
  for (const std::string& id : ids) {
    const evidence::Receipt receipt{id, profile, bundle.plan_sha256(), identity.digest};
    bundle.journal().append(evidence::ReceiptWritten{store(layout::receipt(id, profile), receipt)},
                            0);
  }
  record_identity(evidence::moment::after);
}

}  // namespace

evidence::BundleWriter write_imported_bundle(const std::filesystem::path& folder,
                                             const ImportRequest& request,
                                             const std::vector<ImportedStep>& steps,
                                             const std::vector<formats::Source>& originals,
                                             const evidence::PrivateKey& key) {
  campaign::Inputs inputs;
  const Json data = imported_campaign(request.name, steps, inputs);
  evidence::BundleWriter bundle(folder, imported_plan(data, inputs, request.run), key);
  for (const auto& [digest, bytes] : inputs) {
    bundle.write(layout::input(digest), bytes);
  }
  // This comes first, since it closes the private folder to other users.
  const std::filesystem::path names_file = bundle.private_path("imported.json");
  Json names = Json::object();
  for (const formats::Source& original : originals) {
    const std::string digest = evidence::sha256(original.bytes);
    names[digest] = original.name;
    bundle.write(layout::original(digest), original.bytes);
  }
  evidence::write_file(names_file, evidence::pretty_json(names));
  for (const auto& [profile, files] : request.files) {
    record_profile(bundle, profile, steps);
  }
  bundle.journal().append(evidence::RunEnded{}, 0);
  return bundle;
}

}  // namespace qualify::exchange
