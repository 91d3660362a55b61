#include "qualify/import/import.hpp"

#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/staging.hpp"
#include "qualify/bundle/writer.hpp"
#include "qualify/decide/decide.hpp"
#include "qualify/import/kind.hpp"
#include "qualify/import/table.hpp"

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

// All but the decision and the seal. The tables are its inputs, and the originals are private.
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

std::vector<formats::ResultFile> load_sources(const std::vector<fs::path>& files) {
  std::vector<formats::ResultFile> sources;
  for (const fs::path& file : files) {
    if (fs::is_directory(file)) {
      throw InputError("{} is a folder; name the result files in it", file.string());
    }
    if (fs::is_regular_file(file) && fs::file_size(file) > bundle::layout::max_file_bytes) {
      throw InputError("{} is larger than the {} MiB that can be imported", file.string(),
                       bundle::layout::max_file_bytes >> 20);
    }
    formats::ResultFile source{file.string(), formats::label_of(file.filename().string()),
                               read_file_or_pipe(file, bundle::layout::max_file_bytes)};
    const auto same = std::ranges::find(sources, source.bytes, &formats::ResultFile::bytes);
    if (same != sources.end()) {
      throw InputError("{} and {} are the same results; give them once", same->name, source.name);
    }
    sources.push_back(std::move(source));
  }
  return sources;
}

std::string fit_for_a_step(std::string name) {
  constexpr std::size_t longest = 58;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
  name.erase(0, name.find_first_not_of("-_"));
  return name.empty() || name == campaign::memory_metrics ? "results" : name.substr(0, longest);
}

// Tables never pool. A second one of a name is a step of its own.
void add_steps(const std::string& profile, formats::Reading reading, Import& done) {
  std::set<std::string> taken;
  for (formats::Table& table : reading.tables) {
    const std::string name = fit_for_a_step(table.name);
    std::string id = name;
    for (int number = 2; !taken.insert(id).second; ++number) {
      id = fmt::format("{}-{}", name, number);
    }
    if (id == fmt::format("{}-2", name) && profile == campaign::candidate_name) {
      done.warnings.push_back(
          fmt::format("the candidate has several results for {0}, which become {0}, {0}-2 and so "
                      "on; to compare two files, name the baseline with --incumbent",
                      name));
    }
    done.steps.push_back({id, profile, std::move(table)});
  }
  std::ranges::move(reading.warnings, std::back_inserter(done.warnings));
}

// Or a candidate could pass by leaving out the results that it would fail on.
void require_candidate_in_every_step(const Import& done) {
  for (const ImportedStep& step : done.steps) {
    if (std::ranges::none_of(done.steps, [&](const ImportedStep& other) {
          return other.id == step.id && other.profile == campaign::candidate_name;
        })) {
      throw InputError(
          "{} has results for {}, and the candidate has none; give both the same kinds of file",
          step.profile, step.id);
    }
  }
}

}  // namespace

Import import_files(const ImportRequest& request, const bundle::PrivateKey& key) {
  bundle::require_unused_folder(request.out);
  Import done;
  std::vector<formats::ResultFile> originals;
  for (const auto& [profile, files] : request.files) {
    std::vector<formats::ResultFile> sources = load_sources(files);
    add_steps(profile, formats::read_sources(sources), done);
    std::ranges::move(sources, std::back_inserter(originals));
  }
  require_candidate_in_every_step(done);

  const bundle::Staging staging(request.out);
  const bundle::BundleWriter bundle =
      write_imported_bundle(staging / "bundle", request, done.steps, originals, key);
  try {
    decide::decide_and_seal(bundle, steps::bundle_kinds());
  } catch (const VerifyError& error) {
    throw InputError("these files make no sound bundle: {}", error.what());
  }
  staging.deliver(bundle.folder());
  return done;
}

}  // namespace qualify::imports
