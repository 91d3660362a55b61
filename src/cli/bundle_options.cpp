#include "bundle_options.hpp"

#include "keys.hpp"
#include "qualify/steps/kinds.hpp"

namespace qualify::cli {

void BundleOptions::declare(const Arguments& arguments) {
  arguments.required("BUNDLE", bundle, "A run's folder");
  arguments.repeated("--trust", trusted,
                     "A public key. The run must be signed by one, and only their sign-offs count");
  arguments.if_given("--campaign", campaign_file, "The campaign that the bundle must have run");
}

decide::Options BundleOptions::read() const {
  decide::Options options;
  options.trusted = read_public_keys(trusted);
  if (!campaign_file.empty()) {
    options.campaign =
        campaign::load_campaign(campaign_file, steps::step_kinds(), campaign::Paths::may_be_absent);
  }
  return options;
}

}  // namespace qualify::cli
