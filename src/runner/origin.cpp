#include "qualify/runner/origin.hpp"

#include <nlohmann/json.hpp>

#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/campaign/earlier.hpp"

namespace qualify::runner {

namespace layout = bundle::layout;

bool has_origin(const fs::path& bundle) {
  std::error_code closed;
  return fs::exists(bundle / layout::private_folder / layout::run_facts, closed);
}

RunOrigin origin_of(const fs::path& bundle) {
  if (!has_origin(bundle)) {
    throw InputError("{} is a copy with no private/ in it; name the run's own folder",
                     bundle.string());
  }
  const Json facts = parse_json(read_file(bundle / layout::private_folder / layout::run_facts));
  const fs::path kept = bundle / layout::private_folder / layout::kept_campaign;
  const fs::path file = fs::exists(kept) ? kept : facts.at("campaign_file").get<fs::path>();
  return {file, facts.value("folder", fs::absolute(file).parent_path()), facts.at("store"),
          facts.at("salt")};
}

campaign::LoadedCampaign servers_of(const decide::StoredRun& run, const fs::path& file) {
  if (!file.empty() && !has_origin(run.bundle.folder())) {
    if (!defaults_changed(run.plan, campaign::load_campaign(file, run.plan.kinds,
                                                            campaign::Paths::may_be_absent))) {
      throw InputError("{} is not the campaign that the bundle ran", file.string());
    }
    return load_servers(run.plan, file, "");
  }
  const RunOrigin origin = origin_of(run.bundle.folder());
  if (file.empty() && !fs::exists(origin.campaign_file)) {
    throw InputError("the run's campaign is no longer at {}; name it with --campaign",
                     origin.campaign_file.string());
  }
  campaign::LoadedCampaign loaded =
      load_servers(run.plan, file.empty() ? origin.campaign_file : file, origin.salt);
  loaded.folder = file.empty() ? origin.folder : loaded.folder;
  return loaded;
}

std::string private_text(const decide::StoredRun& run, const std::string& name) {
  const auto file = run.bundle.sealed_file(layout::private_folder + name);
  return file ? run.bundle.read(*file) : "";
}

}  // namespace qualify::runner
