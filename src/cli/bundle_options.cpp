#include "bundle_options.hpp"

#include "keys.hpp"
#include "qualify/evidence/errors.hpp"
#include "qualify/steps/kinds.hpp"

namespace qualify::cli {

void BundleOptions::declare(const Arguments& arguments) {
  arguments.required("BUNDLE", bundle, "A run's folder");
  arguments.repeated("--trust", trusted,
                     "A public key. The run must be signed by one, and only their sign-offs count");
  arguments.repeated("--campaign", campaigns, "The campaign that the bundle must have run");
}

gate::Options BundleOptions::read() const {
  gate::Options options;
  for (const std::string& file : trusted) {
    options.trusted.push_back(read_public_key(file));
  }
  if (campaigns.size() > 1 || (campaigns.size() == 1 && campaigns.front().empty())) {
    throw evidence::InputError("--campaign takes the name of one file");
  }
  if (!campaigns.empty()) {
    options.campaign_digest = campaign::load_campaign(campaigns.front(), steps::step_kinds(),
                                                      campaign::Paths::may_be_absent)
                                  .digest();
  }
  return options;
}

}  // namespace qualify::cli
