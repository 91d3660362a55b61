#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/staging.hpp"
#include "qualify/decide/decide.hpp"
#include "qualify/import/kind.hpp"
#include "write_bundle.hpp"

namespace qualify::imports {
namespace {

std::vector<formats::ResultFile> load_sources(const std::vector<fs::path>& files) {
  std::vector<formats::ResultFile> sources;
  for (const fs::path& file : files) {
    if (fs::is_directory(file)) {
      throw InputError(fmt::format("{} is a folder; name the result files in it", file.string()));
    }
    if (fs::is_regular_file(file) && fs::file_size(file) > bundle::layout::max_file_bytes) {
      throw InputError(fmt::format("{} is larger than the {} MiB that can be imported",
                                   file.string(), bundle::layout::max_file_bytes >> 20));
    }
    formats::ResultFile source{file.string(), formats::label_of(file.filename().string()),
                               read_file(file, bundle::layout::max_file_bytes)};
    const auto same = std::ranges::find(sources, source.bytes, &formats::ResultFile::bytes);
    if (same != sources.end()) {
      throw InputError(
          fmt::format("{} and {} are the same results; give them once", same->name, source.name));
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
      throw InputError(fmt::format(
          "{} has results for {}, and the candidate has none; give both the same kinds of file",
          step.profile, step.id));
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
    throw InputError(fmt::format("these files make no sound bundle: {}", error.what()));
  }
  staging.deliver(bundle.folder());
  return done;
}

}  // namespace qualify::imports
