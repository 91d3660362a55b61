#include "write_bundle.hpp"

#include "qualify/base/digest.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/import/kind.hpp"

namespace qualify::imports {
namespace {

namespace layout = bundle::layout;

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
    const std::string digest = sha256(text);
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

void record_profile(bundle::BundleWriter& bundle, const std::string& profile,
                    const std::vector<ImportedStep>& steps) {
  std::set<std::string> originals;
  std::vector<std::string> ids;
  for (const ImportedStep& step : steps) {
    if (step.profile == profile) {
      ids.push_back(step.id);
      originals.insert(step.table.originals.front().sha256);
    }
  }
  const bundle::Identity identity{.unbound = "they were imported from another tool's files",
                                  .digest = json_digest(originals)};
  const auto store = [&](const std::string& name, const Json& content) {
    return bundle.write(name, pretty_json(content));
  };
  const auto record_identity = [&](const char* moment) {
    const bundle::FileReference file = store(layout::identity(profile, moment), identity);
    bundle.journal().append(bundle::IdentityObserved{profile, moment, file}, 0);
  };
  record_identity(bundle::moment::before);
  for (const std::string& id : ids) {
    const bundle::Receipt receipt{id, profile, bundle.plan_sha256(), identity.digest};
    bundle.journal().append(bundle::ReceiptWritten{store(layout::receipt(id, profile), receipt)},
                            0);
  }
  record_identity(bundle::moment::after);
}

}  // namespace

bundle::BundleWriter write_imported_bundle(const fs::path& folder, const ImportRequest& request,
                                           const std::vector<ImportedStep>& steps,
                                           const std::vector<formats::ResultFile>& originals,
                                           const bundle::PrivateKey& key) {
  campaign::Inputs inputs;
  const Json data = imported_campaign(request.name, steps, inputs);
  campaign::LoadedCampaign loaded = campaign::reload(data.dump(), folder, steps::bundle_kinds());
  loaded.written = campaign::Value(data);
  loaded.inputs = std::move(inputs);
  bundle::BundleWriter bundle(folder, make_plan(loaded, request.run, "", steps::bundle_kinds()),
                              key);
  for (const auto& [digest, bytes] : loaded.inputs) {
    bundle.write(layout::input(digest), bytes);
  }
  // This comes first, since it closes the private folder to other users.
  const fs::path names_file = bundle.private_path("imported.json");
  Json names = Json::object();
  for (const formats::ResultFile& original : originals) {
    const std::string digest = sha256(original.bytes);
    names[digest] = original.name;
    bundle.write(layout::original(digest), original.bytes);
  }
  write_file(names_file, pretty_json(names));
  for (const auto& [profile, files] : request.files) {
    record_profile(bundle, profile, steps);
  }
  bundle.journal().append(bundle::RunEnded{}, 0);
  return bundle;
}

}  // namespace qualify::imports
