// What several commands take in common.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "command.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/bundle/keys.hpp"
#include "qualify/bundle/sign_off.hpp"
#include "qualify/campaign/load.hpp"
#include "qualify/compare/comparison.hpp"
#include "qualify/decide/decide.hpp"
#include "qualify/runner/run.hpp"
#include "qualify/runner/store.hpp"
#include "qualify/runner/verify.hpp"

namespace qualify::cli {

// What every command that judges a stored bundle takes.
struct BundleOptions {
  std::string bundle;
  std::vector<std::string> trusted;
  std::string campaign_file;
  std::string store;
  bool include_text = false;

  void declare(const Arguments& arguments);
  void declare_include_text(const Arguments& arguments);
  std::vector<fs::path> stores_of(const bundle::Bundle& opened) const;
  // With any sign-off that only its store still has.
  decide::StoredRun open() const;
  decide::Options read() const;
};

// The decision on one of the run's variants.
const decide::Decision& decision_on(const std::string& variant, const decide::Decision& decision);

// What the commands that act on a run's servers take.
struct ServersOptions : BundleOptions {
  std::string variant;

  void declare(const Arguments& arguments, bool bundle_is_required = true);
  // The profile that is meant, and the decision on it.
  std::pair<std::string, decide::Decision> judge(const decide::StoredRun& run) const;
  // Whether the commands of its campaign may be run: it was signed with that key, or the user has
  // named keys or the campaign.
  bool vouches_for(const decide::StoredRun& run, const fs::path& own_key) const;
};

// What `review` and `approve` have in common.

struct SigningOptions : BundleOptions {
  std::string key;
  bundle::SignOff sign_off;

  void declare_signer(const Arguments& arguments);
  // Throws InputError unless the sign-off names someone, and its text can be stored.
  void check_text() const;
  bundle::PrivateKey load_key() const;
  // With the signer's own key among the trusted, if any is.
  decide::Options read_with(const bundle::PrivateKey& own) const;
  // Signs over the seal and the decision's evidence, adds the file to the bundle and to its store,
  // and prints its path.
  void sign(const decide::StoredRun& run, const decide::Decision& decision,
            const bundle::PrivateKey& own);
};

// What every command that compares runs takes.
struct ComparisonArguments {
  std::string allowed = "parsed_drift";
  bool all_pairs = false;
  std::string key;
  std::string format;

  void declare(const Arguments& arguments);
};

// Returns the exit code that goes with the comparison.
int print_comparison(const compare::Comparison& comparison, const std::string& format);

// What a signed comparison holds for people to read.
std::map<std::string, std::string> comparison_pages(const compare::Comparison& comparison);

// What every command that runs a campaign takes.
struct RunArguments {
  std::string out;
  std::string store = runner::default_store;
  std::string key;
  std::string format;
  std::string budget;
  std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();
  bool smoke = false;
  bool resume = false;
  bool keep_campaign = false;  // as in runner::RunOptions

  void declare(const Arguments& arguments);
  // Only those that say where the bundle goes, and what signs it.
  void declare_bundle(const Arguments& arguments);
  std::optional<double> budget_seconds() const;
};

// Returns the exit code.
int run_and_report(const campaign::LoadedCampaign& loaded, const RunArguments& given);

// Prints any call for help. That, and a signal, come before `otherwise`.
int exit_code_of(const runner::RunResult& result, int otherwise);

// A sentence on what shows that a server is the one that a run saw.
std::string grounds_of(const runner::Verification& found);

// The named key, or else the user's own. Either is made on first use.
fs::path signing_key(const std::string& file);

std::vector<bundle::PublicKey> read_public_keys(const std::vector<std::string>& files);

}  // namespace qualify::cli
