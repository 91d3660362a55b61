#include "launches.hpp"

#include "qualify/base/errors.hpp"
#include "qualify/client/url.hpp"
#include "qualify/runner/inherit.hpp"
#include "qualify/runner/origin.hpp"

namespace qualify::runner {
namespace {

using host::LaunchSetting;

std::uint16_t port_of(const std::string& url) {
  return client::parse_server_url(url).port;
}

host::Launch as_written(const campaign::Access& access) {
  const host::Launch launch = host::launch_with_keys(access.command, access.environment);
  return access.url.empty() ? launch : on_a_free_port(launch, port_of(access.url));
}

host::Launch as_seen(const decide::StoredRun& run, const std::string& profile) {
  return host::launch_in_sidecar(
      private_text(run, bundle::layout::identity(profile, bundle::moment::before)));
}

// A sidecar has only the variables that count towards identity.
void require_unchanged(const host::Launch& now, const host::Launch& then) {
  std::vector moved = changes_between(now, then);
  std::erase_if(moved, [](const auto& one) { return one.is_variable() && one.words.empty(); });
  if (!moved.empty()) {
    throw InputError("the incumbent has changed since that run, when it ran {}; make a new run",
                     joined(mapped(moved, &LaunchSetting::text), ", "));
  }
}

// As it was seen, with the campaign's further variables. One that never started was not seen.
host::Launch candidates_launch(host::Launch seen, const campaign::Access& access,
                               const fs::path& folder) {
  if (access.command.empty()) {
    return seen;
  }
  const host::Launch written =
      with_whole_paths(host::launch_of(access.command, access.environment), folder);
  if (seen.empty()) {
    return on_a_free_port(written, access.url.empty() ? 0 : port_of(access.url));
  }
  for (const LaunchSetting& setting : written) {
    if (setting.is_variable() && !has(seen, setting.name, &LaunchSetting::name)) {
      seen.push_back(setting);
    }
  }
  return seen;
}

// `before` is the base, as far as `after` can be compared with it.
void find_changes(Launches& launches, const host::Launch& before, const host::Launch& after) {
  launches.changes =
      changes_between(with_repeats_apart(before, after), with_repeats_apart(after, before));
  launches.base = with_repeats_apart(launches.base, after);
}

Launches from_process(const decide::StoredRun& run, const campaign::LoadedCampaign& servers,
                      const campaign::Profile& candidate) {
  const std::string url = servers.data[campaign::incumbent_name]["url"].text();
  const campaign::Access access = servers.access(candidate);
  const host::RunningServer incumbent = running_incumbent(url);
  Launches launches{incumbent.launch(), on_a_free_port(incumbent.launch(), port_of(url))};
  const host::Launch before = as_seen(run, campaign::incumbent_name);
  const host::Launch after =
      candidates_launch(as_seen(run, candidate.name), access, servers.folder);
  if (before.empty() || after.empty()) {
    throw InputError("the run did not see both processes, so their settings are not known");
  }
  require_unchanged(with_whole_paths(launches.base, incumbent.command.folder), before);
  if (access.inherits) {
    std::map variables = access.environment;
    variables.merge(inherited_command(incumbent, access).origin->environment);
    find_changes(launches, launches.base, host::launch_of(access.command, variables));
  } else {
    find_changes(launches, before, after);
    std::erase_if(launches.changes,
                  [](const auto& one) { return contains(one.meaning, host::secret_mask); });
  }
  return launches;
}

}  // namespace

void Launches::give(campaign::Access& access, const stats::Subset& subset) const {
  set_launch(access, inherited,
             with_changes(base, mapped(subset, [&](std::size_t one) { return changes[one]; })));
}

Launches launches_in(const decide::StoredRun& run, const campaign::LoadedCampaign& servers,
                     const campaign::Profile& candidate) {
  const campaign::Profile* incumbent = servers.campaign.profile(campaign::incumbent_name);
  if (incumbent == nullptr) {
    throw InputError(
        "that run had no live incumbent to begin from; try the candidate beside one, and bisect "
        "that");
  }
  Launches launches;
  if (incumbent->needs_restoration()) {
    launches = from_process(run, servers, candidate);
  } else if (candidate.launch == campaign::Launch::child) {
    launches.base = as_written(servers.access(*incumbent));
    find_changes(launches, launches.base, as_written(servers.access(candidate)));
  } else {
    throw InputError("the incumbent is a command, so the candidate must be one too");
  }
  if (launches.changes.empty()) {
    throw InputError(
        "the two were started alike, so there is nothing to bisect: they differ in their files, or "
        "in how they were asked");
  }
  return launches;
}

}  // namespace qualify::runner
