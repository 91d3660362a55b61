#include "claims.hpp"

#include <set>

#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/client/url.hpp"
#include "qualify/runner/store.hpp"

namespace qualify::runner {
namespace {

// The one place that every user may write to on any distribution. TMPDIR differs between users.
fs::path lock_file(const std::string& resource) {
  return fs::path("/tmp/qualify-locks") / resource;
}

// Nothing for a profile that qualify neither starts nor stops, or that gets a free port.
std::string claimed_address(const campaign::LoadedCampaign& loaded,
                            const campaign::Profile& profile) {
  const std::string given = loaded.access(profile).url;
  if (profile.launch == campaign::Launch::attached || given.empty()) {
    return "";
  }
  const client::ServerUrl url = client::parse_server_url(given);
  return fit_for_a_file_name(fmt::format("{}-{}", url.loopback ? "localhost" : url.host, url.port));
}

void require_nothing_to_restore(const std::string& address) {
  for (const Undo& undo : pending_undos()) {
    if (undo.incumbent_address == address && !undo.ended && !undo.of_another_node()) {
      throw InputError(
          "an earlier run on this incumbent was killed; first finish its restoration:\n  " +
          shell_line({"qualify", "restore", undo.bundle}));
    }
  }
}

}  // namespace

std::string incumbent_address(const campaign::LoadedCampaign& loaded) {
  const campaign::Profile* incumbent = loaded.campaign.profile(campaign::incumbent_name);
  return incumbent != nullptr && incumbent->needs_restoration()
             ? claimed_address(loaded, *incumbent)
             : "";
}

std::list<host::ResourceLock> claim_resources(const campaign::LoadedCampaign& loaded) {
  const std::vector<std::string> named = loaded.data["resources"].texts();
  std::set<std::string> resources(named.begin(), named.end());
  for (const campaign::Profile& profile : loaded.campaign.profiles) {
    resources.insert(claimed_address(loaded, profile));
  }
  resources.erase("");
  std::list<host::ResourceLock> locks;
  for (const std::string& resource : resources) {
    locks.emplace_back(lock_file(resource), "campaign " + in_quotes(loaded.campaign.name));
  }
  if (const std::string address = incumbent_address(loaded); !address.empty()) {
    require_nothing_to_restore(address);
  }
  return locks;
}

host::ResourceLock claim_bundle(const fs::path& bundle) {
  return {lock_file("run-" + sha256(bundle_key(bundle)).substr(0, 16)), "a resumed run"};
}

std::optional<host::ResourceLock> claim_for_restoration(const Undo& undo) {
  try {
    if (!undo.incumbent_address.empty()) {
      return host::ResourceLock(lock_file(undo.incumbent_address), "a restoration");
    }
  } catch (const host::ResourceBusy&) {
    // A later run may have stopped the incumbent on purpose. None can have, since a kill.
    if (undo.ended) {
      throw;
    }
  } catch (const std::system_error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace qualify::runner
