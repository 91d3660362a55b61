#include <map>
#include <set>

#include "consistency.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/text.hpp"
#include "schema/campaign_keys.hpp"
#include "typed.hpp"

namespace qualify::campaign {
namespace {

std::vector<std::string> profile_names(const Campaign& campaign) {
  return mapped(campaign.profiles, &Profile::name);
}

void check_step_profiles(const Campaign& campaign, const Step& step, const std::string& where,
                         Complaints& complaints) {
  if (campaign.profile(candidate_name) == nullptr) {
    complaints.at_value(where, fmt::format("a {} step needs a server to probe", step.kind->name),
                        "add a [candidate] table");
    return;
  }
  if (!step.runs_on(incumbent_name) && step.kind->oracle == Oracle::required) {
    complaints.at_value(where,
                        fmt::format("a {} step compares with the incumbent", step.kind->name),
                        "add an [incumbent], and let the step run on it");
  }
  for (std::size_t index = 0; index < step.profiles.size(); ++index) {
    const std::string& name = step.profiles[index];
    const std::string item = fmt::format("{}/profiles/{}", where, index);
    if (campaign.profile(name) == nullptr) {
      complaints.at_value(item, "there is no profile " + in_quotes(name),
                          suggest(name, profile_names(campaign)));
    } else if (std::ranges::count(step.profiles, name) > 1) {
      complaints.at_value(item, in_quotes(name) + " is listed twice", "keep one");
    } else if (step.is_routed() && !campaign.profile(name)->has_router) {
      complaints.at_value(where + "/routed", name + " has no router", "give it a router_url");
    }
  }
}

// A candidate that no step looks at would pass with no evidence at all.
void check_every_profile_is_probed(const Campaign& campaign, Complaints& complaints) {
  const bool candidate_probed = std::ranges::any_of(campaign.steps, [](const Step& step) {
    return !step.is_pre_weight() && step.runs_on(candidate_name);
  });
  if (!campaign.profiles.empty() && !candidate_probed) {
    complaints.at_value("/step", "no step probes a candidate server",
                        "add a [candidate] and a step such as preflight, or remove the profiles");
  }
}

void check_steps(const Campaign& campaign, const Inputs& inputs, Complaints& complaints) {
  std::set<std::string> ids = {memory_metrics};
  for (std::size_t index = 0; index < campaign.steps.size(); ++index) {
    const Step& step = campaign.steps[index];
    const std::string where = fmt::format("/step/{}", index);
    if (!ids.insert(step.id).second) {
      complaints.at_value(where + "/id", fmt::format("the id \"{}\" is taken", step.id),
                          "give this step an id of its own");
    }
    if (!step.is_pre_weight()) {
      check_step_profiles(campaign, step, where, complaints);
    }
    if (step.kind->check && step.misfit.empty()) {
      step.kind->check(step.settings, inputs, [&](auto key, auto problem, auto remedy) {
        complaints.at_value(fmt::format("{}/{}", where, key), problem, remedy);
      });
    }
  }
  complaints.raise();
  check_every_profile_is_probed(campaign, complaints);
}

void check_requirements(const Requirements& required, Complaints& complaints) {
  if (required.combined && (!required.vision || required.context_tokens == 0)) {
    complaints.at_key("/require/combined", "there are not two claims to combine",
                      "add context_tokens and vision = true");
  }
  for (const std::string& digest : required.runtime_sha256) {
    if (!is_sha256(digest)) {
      complaints.at_value("/require/runtime_sha256", in_quotes(digest) + " is no SHA-256",
                          "give what sha256sum prints");
    }
  }
}

std::map<std::string, MetricKind> metrics_of(const Campaign& campaign) {
  std::map<std::string, MetricKind> metrics;
  const auto add = [&](const std::string& prefix, const std::vector<MetricKind>& kinds) {
    for (const MetricKind& kind : kinds) {
      metrics[prefix + "." + kind.name] = kind;
    }
  };
  for (const Step& step : campaign.steps) {
    add(step.id, {{"pass_rate"}});
    if (!step.is_pre_weight()) {
      add(step.id, {{"regressions", true}});
      add(memory_metrics, {{"peak_mib"}, {"after_mib"}, {"kv_tokens"}});
    }
    add(step.id, step.metrics());
  }
  return metrics;
}

void check_gate_profiles(const Campaign& campaign, const Gate& gate, const MetricKind& metric,
                         const std::string& where, Complaints& complaints) {
  if (metric.paired && !gate.relative_to.empty()) {
    complaints.at_key(where + "/relative_to", gate.metric + " already compares with the incumbent",
                      "remove relative_to");
    return;
  }
  std::vector<std::string> others = profile_names(campaign);
  std::erase(others, candidate_name);
  if (!gate.relative_to.empty() && !has(others, gate.relative_to)) {
    complaints.at_value(where + "/relative_to",
                        "there is no other profile called " + in_quotes(gate.relative_to),
                        others.empty() ? "add an [incumbent]" : suggest(gate.relative_to, others));
    return;
  }
  const Step* step = campaign.step(gate.step());
  for (const std::string& needed :
       {std::string(candidate_name), metric.paired ? incumbent_name : gate.relative_to}) {
    if (step != nullptr && !needed.empty() && !step->runs_on(needed)) {
      complaints.at_value(where + "/metric",
                          fmt::format("step \"{}\" does not run on the {}", step->id, needed),
                          "this gate needs that profile, and the step's profiles to include it");
    }
  }
}

void check_gates(const Campaign& campaign, Complaints& complaints) {
  const std::map<std::string, MetricKind> metrics = metrics_of(campaign);

  for (std::size_t index = 0; index < campaign.gates.size(); ++index) {
    const Gate& gate = campaign.gates[index];
    const std::string where = fmt::format("/gate/{}", index);
    if (!gate.at_least && !gate.at_most) {
      complaints.at_value(where, "this gate has no limit", "add at_least or at_most");
    } else if (gate.at_least && gate.at_most && *gate.at_least > *gate.at_most) {
      complaints.at_value(where + "/at_least", "no value can pass", "keep at_least below at_most");
    }
    if (const auto found = metrics.find(gate.metric); found != metrics.end()) {
      check_gate_profiles(campaign, gate, found->second, where, complaints);
    } else if (const Step* step = campaign.step(gate.step());
               step == nullptr || step->misfit.empty()) {
      complaints.at_value(where + "/metric", "no step yields the metric " + in_quotes(gate.metric),
                          suggest(gate.metric, keys_in(metrics)));
    }
  }
}

void check_accepted(const Campaign& campaign, Complaints& complaints) {
  std::vector<std::string> comparing;
  for (const Step& step : campaign.steps) {
    if (step.follows_incumbent(candidate_name) || !step.misfit.empty()) {
      comparing.push_back(step.id);
    }
  }
  for (const std::string& name : campaign.accepted) {
    if (const std::string step = name.substr(0, name.find('.'));
        !has(comparing, step) && step != quirks_name) {
      complaints.at_value("/accept",
                          fmt::format("no step {} compares with the incumbent", in_quotes(step)),
                          comparing.empty() ? "remove it" : suggest(step, comparing));
    }
  }
}

// Each is judged as if it were the only candidate, so each must make a sound campaign by itself.
void check_variants(const Campaign& campaign, const Inputs& inputs, Complaints& complaints) {
  const std::vector<std::string> names = profile_names(campaign);
  for (const Profile& profile : campaign.profiles) {
    if (profile.variant && (profile.name == candidate_name || profile.name == incumbent_name ||
                            std::ranges::count(names, profile.name) > 1)) {
      complaints.at_value(pointer_to(profile) + "/name", in_quotes(profile.name) + " is taken",
                          "give this variant a name of its own");
    }
  }
  if (campaign.profile(candidate_name) != nullptr) {
    complaints.at_value("/candidate", "there is a candidate beside the variants");
  }
  for (std::size_t index = 0; index < campaign.steps.size(); ++index) {
    for (const std::string& name : campaign.steps[index].settings["profiles"].texts()) {
      if (const Profile* named = campaign.profile(name); named != nullptr && named->variant) {
        complaints.at_value(fmt::format("/step/{}/profiles", index),
                            "every variant is put to the same steps", R"(write "candidate")");
      }
    }
  }
  for (const std::string& variant : campaign.variants()) {
    complaints.raise();
    check_steps_and_gates(as_sole_candidate(campaign, variant), inputs, complaints);
  }
}

}  // namespace

void check_steps_and_gates(const Campaign& campaign, const Inputs& inputs, Complaints& complaints) {
  if (!campaign.variants().empty()) {
    check_variants(campaign, inputs, complaints);
    return;
  }
  check_steps(campaign, inputs, complaints);
  check_gates(campaign, complaints);
  check_accepted(campaign, complaints);
  if (campaign.longest_absence && *campaign.longest_absence <= 0) {
    complaints.at_value("/restoration/restart_time", "this leaves no time for the trial",
                        "keep it below max_downtime");
  }
  check_requirements(campaign.required, complaints);
  check_trust_policy(campaign, complaints);
}

}  // namespace qualify::campaign
