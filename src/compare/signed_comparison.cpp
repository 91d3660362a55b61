#include "qualify/compare/signed_comparison.hpp"

#include <unistd.h>

#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/version.hpp"

namespace qualify::compare {

QUALIFY_JSON_FIELDS(Part, absence, job, state)
QUALIFY_JSON_FIELDS(NamedRun, name, profile, parts)
QUALIFY_JSON_FIELDS(Binding, plan_sha256, seal_sha256, signer)
QUALIFY_JSON_FIELDS(Rental, target, released, active)
QUALIFY_JSON_FIELDS(Teardown, jobs_left, rentals)
QUALIFY_JSON_FIELDS(FanOut, campaign, campaign_digest, interruption, teardown, planned)

namespace {

namespace layout = bundle::layout;
using Bindings = std::vector<std::vector<Binding>>;

constexpr std::string_view comparison_predicate = "urn:qualify:comparison:v1";
constexpr const char* result_name = "comparison.json";

// Where the bundles were. It is not signed, since a bundle is known by its digests alone.
constexpr const char* places_name = "private/places.json";

void note_places(const fs::path& folder, const Request& request) {
  Json places = Json::array();
  for (const NamedRun& source : request.sources) {
    for (const Part& part : source.parts) {
      places.push_back(fs::relative(part.bundle, folder));
    }
  }
  write_file(folder / places_name, pretty_json(places), 0600);
}

std::vector<fs::path> noted_places(const fs::path& folder) {
  std::vector<fs::path> places = {folder / runs_folder};
  if (::access((folder / places_name).c_str(), R_OK) == 0) {
    for (const std::string place :
         parse_json(read_file(folder / places_name, layout::max_file_bytes))) {
      places.push_back(folder / place);
    }
  }
  return places;
}

Bindings bindings_of(const Comparison& comparison) {
  Bindings bindings(comparison.runs.size());
  std::ranges::transform(comparison.runs, bindings.begin(), &ComparedRun::bindings);
  return bindings;
}

// Short enough to be signed as it is, and worded alike by every version.
Json summary_of(const Comparison& comparison) {
  return {{"passed", comparison.passed()},
          {"classes", comparison.totals.by_class},
          {"unsafe_proceed_deltas", comparison.totals.unsafe_proceed_deltas}};
}

std::string read_signed_file(const fs::path& folder, const std::string& name) {
  if (contains(name, '/') || !is_regular_file(symlink_status(folder / name))) {
    throw VerifyError(name + ": is missing");
  }
  return read_file(folder / name);
}

Json open_signature(const fs::path& folder, const std::vector<bundle::PublicKey>& trusted) {
  const std::string envelope = read_signed_file(folder, signature_name);
  const auto signer = bundle::PublicKey::from_pem(read_signed_file(folder, layout::public_key));
  if (!trusted.empty() && !has(trusted, signer.id(), &bundle::PublicKey::id)) {
    throw VerifyError("it was signed by {}, which is not trusted", signer.id());
  }
  bundle::Subjects subjects;
  Json predicate = bundle::open_statement(envelope, comparison_predicate, signer, subjects);
  for (const auto& [name, subject] : subjects) {
    if (sha256(read_signed_file(folder, name)) != subject.sha256) {
      throw VerifyError(name + ": was changed after it was sealed");
    }
  }
  return predicate;
}

void find_bundles(Request& request, const Bindings& bindings, const std::vector<fs::path>& places) {
  std::map<std::string, fs::path> by_plan;
  for (const fs::path& place : places) {
    for (const fs::path& bundle : bundles_under(place)) {
      std::error_code absent;
      if (fs::file_size(bundle / layout::plan, absent) <= layout::max_file_bytes) {
        by_plan[sha256(read_file(bundle / layout::plan, layout::max_file_bytes))] = bundle;
      }
    }
  }
  for (std::size_t run = 0; run < request.sources.size(); ++run) {
    NamedRun& source = request.sources[run];
    for (std::size_t index = 0; index < source.parts.size(); ++index) {
      const std::string& plan = bindings.at(run).at(index).plan_sha256;
      source.parts[index].bundle = by_plan[plan];
      if (source.parts[index].absence.empty() && by_plan[plan].empty()) {
        throw VerifyError(
            "the bundle of {}, whose plan is {}, is not here or was changed; name it to "
            "compare --check",
            source.name, plan);
      }
    }
  }
}

}  // namespace

void sign_comparison(const fs::path& folder, const Comparison& comparison,
                     const std::map<std::string, std::string>& pages,
                     const bundle::PrivateKey& key) {
  bundle::Subjects subjects;
  const auto write = [&](const std::string& name, std::string_view bytes) {
    write_file(folder / name, bytes);
    subjects[name] = {sha256(bytes), bytes.size()};
  };
  write(layout::public_key, key.public_key().pem());
  write(result_name, to_json_text(comparison));
  for (const auto& [name, page] : pages) {
    write(name, page);
  }
  const Request& request = comparison.request;
  if (!request.fan_out) {
    note_places(folder, request);
  }
  const Json predicate = {
      {"version", bundle::product_version()}, {"runs", request.sources},
      {"bundles", bindings_of(comparison)},   {"allowed", name_of(request.allowed)},
      {"all_pairs", request.all_pairs},       {"fan_out", request.fan_out},
      {"result", summary_of(comparison)}};
  write_file(folder / signature_name,
             bundle::sign_statement(comparison_predicate, subjects, predicate, key));
}

Comparison check_signed_comparison(const fs::path& folder, std::vector<fs::path> places,
                                   const std::vector<bundle::PublicKey>& trusted) {
  if (!fs::exists(folder / signature_name)) {
    throw InputError("{} is not a signed comparison: it has no {}", folder.string(),
                     signature_name);
  }
  Request request;
  Bindings bindings;
  Json stated;
  try {
    const Json predicate = open_signature(folder, trusted);
    request = {predicate.at("runs"), allowed_class(predicate.at("allowed").get<std::string>()),
               predicate.at("all_pairs"), predicate.at("fan_out").get<std::optional<FanOut>>()};
    predicate.at("bundles").get_to(bindings);
    stated = predicate.at("result");
    const std::vector<fs::path> noted = noted_places(folder);
    places.insert(places.begin(), noted.begin(), noted.end());
    find_bundles(request, bindings, places);
    if (request.sources.empty() || std::ranges::any_of(request.sources, [](const NamedRun& source) {
          return source.parts.empty();
        })) {
      throw VerifyError("it names no bundle");
    }
  } catch (const std::system_error&) {
    throw;
  } catch (const std::exception& error) {
    throw VerifyError("{}: {}", (folder / signature_name).string(), error.what());
  }
  Comparison comparison = compare(std::move(request), trusted);
  if (bindings_of(comparison) != bindings) {
    throw VerifyError("{}: a bundle's seal is not the one that it names", signature_name);
  }
  // Today's graders have a say in a fan-out's decisions, and in the rows of format 1.
  if (summary_of(comparison) != stated &&
      std::ranges::any_of(comparison.runs, &ComparedRun::of_another_build)) {
    comparison.reasons.emplace_back(
        "another build made these runs, and today's result is not the signed one");
  } else if (summary_of(comparison) != stated) {
    throw VerifyError("{}: its result is not the one that the bundles give", signature_name);
  }
  return comparison;
}

}  // namespace qualify::compare
