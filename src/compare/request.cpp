#include "qualify/compare/request.hpp"

#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/bundle.hpp"

namespace qualify::compare {
namespace {

void collect_bundles(const fs::path& folder, int depth, std::vector<fs::path>& found) {
  if (bundle::is_bundle(folder)) {
    found.push_back(folder);
  } else if (depth > 0 && fs::is_directory(folder)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      collect_bundles(entry.path(), depth - 1, found);
    }
  }
}

NamedRun source_named(const std::string& argument) {
  const std::size_t colon = fs::exists(argument) ? std::string::npos : argument.rfind(':');
  const fs::path folder = argument.substr(0, colon);
  NamedRun source{fs::weakly_canonical(fs::absolute(folder)).filename().string()};
  if (colon != std::string::npos) {
    source.profile = argument.substr(colon + 1);
    source.name += argument.substr(colon);
  }
  for (const fs::path& bundle : bundles_under(folder)) {
    source.parts.push_back({bundle});
  }
  if (source.parts.empty()) {
    bundle::refuse_as_no_bundle(folder);
  }
  return source;
}

}  // namespace

std::string_view name_of(Class drift) {
  return class_names.at(static_cast<std::size_t>(drift));
}

Class allowed_class(std::string_view name) {
  const std::vector<std::string> choices(class_names.begin(), class_names.end() - 2);
  const auto found = std::ranges::find(choices, name);
  if (found == choices.end()) {
    throw InputError("{} is no class that can be allowed; {}", in_quotes(name),
                     suggest(name, choices));
  }
  return static_cast<Class>(found - choices.begin());
}

std::vector<std::string> Teardown::leftovers() const {
  std::vector<std::string> found;
  if (jobs_left != 0U) {
    found.push_back(jobs_left ? fmt::format("jobs that have not ended: {}", *jobs_left)
                              : "Slurm did not say whether any job is left");
  }
  for (const Rental& rental : rentals) {
    if (rental.active != 0U) {
      found.push_back(rental.active
                          ? fmt::format("instances of {} that are still active: {}", rental.target,
                                        *rental.active)
                          : fmt::format("`list` did not say whether instances of {} are active",
                                        rental.target));
    }
  }
  return found;
}

std::vector<SetPlace> sets_of(const campaign::Campaign& campaign, const std::string& profile) {
  std::vector<SetPlace> places;
  for (const campaign::Step& step : campaign.steps) {
    for (const std::string& name : step.profiles) {
      if (!step.kind->is_compared) {
        break;
      }
      if (name == profile) {
        places.push_back({step.id, &step, name});
      } else if (profile == campaign::candidate_name &&
                 campaign.profile(name)->role == campaign::Role::candidate) {
        places.push_back({fmt::format("{}:{}", step.id, name), &step, name});
      }
    }
  }
  return places;
}

std::vector<fs::path> bundles_under(const fs::path& folder) {
  std::vector<fs::path> found;
  collect_bundles(folder, 2, found);
  std::ranges::sort(found);
  return found;
}

std::vector<NamedRun> runs_named(const std::vector<std::string>& arguments) {
  std::vector<NamedRun> sources = mapped(arguments, source_named);
  std::map<std::string, int> uses;
  for (const NamedRun& source : sources) {
    ++uses[source.name];
  }
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (uses[sources[index].name] > 1) {
      sources[index].name += fmt::format(" ({})", index + 1);
    }
  }
  return sources;
}

}  // namespace qualify::compare
