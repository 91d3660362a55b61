// Everything that is fixed before the first observation. The runner works from the stored plan just
// as the gate does, so the two cannot disagree on what was to be run.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "qualify/base/basics.hpp"
#include "qualify/bundle/bundle.hpp"
#include "qualify/bundle/identity.hpp"
#include "qualify/campaign/campaign.hpp"
#include "qualify/campaign/load.hpp"

namespace qualify::campaign {

// The run whose answers stand for the incumbent's.
struct BaselineFacts {
  std::string seal_sha256;
  std::string signer;
  std::string created;
  std::string profile;  // that gave them there
  std::string verdict;  // on that profile, if it was a candidate
  // Steps that compare keep the prompts of the first run in a chain of baselines. Any other has
  // new ones in each run, so that no cache flatters a server.
  std::string first_nonce;
  std::string nonce;
};

// What a run is made for that only serves the decision of another, and promotes nothing itself.
struct Errand {
  static constexpr const char* bisect = "bisect";
  static constexpr const char* switch_over = "switch";
  static constexpr const char* switch_back = "switch_back";

  std::string kind;
  std::string seal_sha256;  // of that other run
};

// What sets one run of a campaign apart from the others.
struct RunFacts {
  std::string nonce;
  std::string created;  // RFC 3339, in UTC
  bundle::FileIdentity harness;
  bool smoke = false;  // each step stops after a few attempts
  // Runs with the same terms asked the same of their candidates. make_plan() works them out.
  std::string terms;
  std::optional<EarlierRuns> earlier;  // absent where no store was consulted
  std::map<std::string, std::string> variant_terms;
  std::map<std::string, std::string> full_terms;  // with the defaults, by variant or ""
  std::optional<double> budget;  // from the command line, in place of the campaign's
  bool is_recording = false;     // only the incumbent is asked, for later runs to compare with
  std::optional<BaselineFacts> baseline;
  std::optional<Errand> errand;

  bool is_bisection() const { return errand && errand->kind == Errand::bisect; }
  bool is_switch() const { return errand && !is_bisection(); }
  // Whether it counts among the runs of its campaign.
  bool is_trial() const { return !is_recording && !errand; }

  // That a profile's prompts in a step are made from.
  const std::string& nonce_for(const Step& step, const Profile* profile) const;
};

struct Plan {
  Campaign campaign;
  std::string campaign_digest;
  std::string written_digest;  // of only the keys that its file gave
  Value data;                  // what `campaign` was read from
  RunFacts run;
  Inputs inputs;
  // What the references to private inputs in `data` stand for, where this copy has them.
  std::map<std::string, std::string> private_values;
  StepKinds kinds;  // that it was read with
  bool is_what_if = false;
  Campaign as_run;  // before any what-if, which must not change when a step stops
  std::set<std::string> changed_steps;  // by the what-if

  // With the keys that this build does not know.
  const Json& stored_settings(const Step& step) const;
};

// The public plan. Each private value in it is a commitment under `salt`.
Json make_plan(const LoadedCampaign& loaded, const RunFacts& run, const std::string& salt,
               const StepKinds& kinds);

// The files that such a plan names, each with its name in the bundle.
void for_each_input_file(const LoadedCampaign& loaded, const std::string& salt,
                         const std::function<void(const std::string&, std::string_view)>& use);

// The name of the input that a plan's setting would stand for, were it to name one.
std::string input_named(const std::string& setting);

// Reads it as data, so that keys and defaults may have changed since another build made it. Throws
// VerifyError if the plan makes no sense, and InputError if it needs a later version.
Plan read_plan(const bundle::Bundle& bundle, const StepKinds& kinds);

// Nothing unless the plan is a run of that file. Otherwise the keys, as JSON pointers, that the
// file leaves to defaults which have changed since.
std::optional<std::vector<std::string>> defaults_changed(const Plan& plan,
                                                         const LoadedCampaign& loaded);

// Puts the policy file's `gate`, `policy` and `require` in place of the plan's own, and the grading
// keys of any `step` that the file names by id. Throws CampaignError.
void apply_what_if(Plan& plan, const fs::path& policy_file);

}  // namespace qualify::campaign
