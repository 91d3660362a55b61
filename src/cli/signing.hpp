// What `review` and `approve` have in common.
#pragma once

#include <string>

#include "bundle_options.hpp"
#include "qualify/bundle/sign_off.hpp"

namespace qualify::cli {

struct SigningOptions : BundleOptions {
  std::string key;
  bundle::SignOff sign_off;

  void declare_signer(const Arguments& arguments);
  // Throws InputError unless the sign-off names someone, and its text can be stored.
  void check_text() const;
  bundle::PrivateKey load_key() const;
  // With the signer's own key among the trusted, if any is.
  decide::Options read_with(const bundle::PrivateKey& own) const;
};

// Signs over the seal and the decision's evidence, adds the file to the bundle, and prints its
// path.
void add_sign_off(const decide::StoredRun& run, const decide::Decision& decision,
                  bundle::SignOff sign_off, const bundle::PrivateKey& key);

}  // namespace qualify::cli
