// Everything that is fixed before the first observation. The runner works from the stored plan just
// as the gate does, so the two cannot disagree on what was to be run.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "qualify/bundle/bundle.hpp"
#include "qualify/bundle/identity.hpp"
#include "qualify/campaign/campaign.hpp"
#include "qualify/campaign/load.hpp"

namespace qualify::campaign {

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
};

struct Plan {
  Campaign campaign;
  std::string campaign_digest;
  RunFacts run;
  Inputs inputs;
  StepKinds kinds;  // that it was read with
};

// The public plan. Each private value in it is a commitment under `salt`.
Json make_plan(const LoadedCampaign& loaded, const RunFacts& run, const std::string& salt,
               const StepKinds& kinds);

// Throws VerifyError if the plan makes no sense, and InputError if it needs a later version.
Plan read_plan(const bundle::Bundle& bundle, const StepKinds& kinds);

// Other rules for the same evidence. They were not declared before the run, so the answer is only a
// what-if.

// The bundle's campaign, with the policy file's `gate`, `policy` and `require` in place of its own,
// and the grading keys of any `step` that the file names by id. Throws CampaignError.
Campaign what_if(const bundle::Bundle& bundle, const Plan& plan,
                 const std::filesystem::path& policy_file, const StepKinds& kinds);

}  // namespace qualify::campaign
