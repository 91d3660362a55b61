#include <fmt/core.h>

#include "campaign_keys.hpp"
#include "qualify/base/digest.hpp"

namespace qualify::campaign {

std::vector<Key> trust_policy_keys() {
  const Shape count = shape::integer(1, RerunRule::widest);
  const Shape reruns = shape::table({
      required_key("passes", count, "So many runs must have passed,"),
      required_key("of_last", count, "of the last so many that passed or failed, this one too."),
  });
  const Shape review = shape::table({
      required_key("author", shape::one_or_list(shape::label()),
                   "Who made the candidate or the campaign. The names are public."),
      {"model", shape::one_or_list(shape::label()),
       "Each name of the model under test. Needed if the campaign has a server."},
      {"reviewers", shape::integer(1, 20), "How many must accept the run.", "1"},
  });
  return {
      {"reruns", reruns,
       "An [earlier failure](lineage.md) stops blocking once `passes` of the last `of_last` runs "
       "have passed. By default, 3 of 3."},
      {"review", review,
       "Requires [reviews](sign-offs.md), `reviewers` of them, by others than the `author` and the "
       "`model` under test."},
      {"approvers", shape::one_or_list(shape::name()),
       "The ids of the keys that may approve, as `keygen` prints them. By default, any trusted "
       "key."},
  };
}

void read_trust_policy(const Value& policy, Campaign& campaign) {
  if (const Value reruns = policy["reruns"]; reruns.present()) {
    campaign.reruns = {reruns["passes"].integer(), reruns["of_last"].integer()};
  }
  const Value review = policy["review"];
  campaign.sign_offs = {.reviewers = review["reviewers"].optional_integer().value_or(0),
                        .authors = review["author"].texts(),
                        .models = review["model"].texts(),
                        .approvers = policy["approvers"].texts()};
}

void check_trust_policy(const Campaign& campaign, Complaints& complaints) {
  if (campaign.reruns && campaign.reruns->passes > campaign.reruns->of_last) {
    complaints.at_value("/policy/reruns/passes", "more runs cannot pass than are counted",
                        "keep passes at or below of_last");
  }
  const SignOffPolicy& policy = campaign.sign_offs;
  if (policy.reviewers > 0 && policy.models.empty() && !campaign.profiles.empty()) {
    complaints.at_key("/policy/review", "nothing says which model may not review this run",
                      R"(add model = "NAME", the name of the model under test)");
  }
  for (std::size_t index = 0; index < policy.approvers.size(); ++index) {
    if (!is_sha256(policy.approvers[index])) {
      complaints.at_value(fmt::format("/policy/approvers/{}", index), "this is not a key's id",
                          "write the 64 hex digits that `qualify keygen --show FILE` prints");
    }
  }
}

}  // namespace qualify::campaign
