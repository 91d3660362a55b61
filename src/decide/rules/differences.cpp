// Where the candidate works, and not as the incumbent does. Each difference blocks, unless the plan
// accepts it by name or a gate sets another limit for it.
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "qualify/protocol/quirks.hpp"
#include "rules.hpp"

namespace qualify::decide {
namespace {

constexpr std::size_t most_named = 3;

struct Difference {
  std::string name;  // with the step's id
  std::string message;
  bool names_its_cause = true;
};

std::vector<Difference> differences_in(const campaign::Step& step, const steps::Outcome& outcome) {
  std::vector<Difference> all;
  for (const steps::Verdict& verdict : outcome.verdicts) {
    const std::string check = verdict.id.substr(0, verdict.id.find('#'));
    const std::string name = fmt::format("{}.{}", step.id, check);
    if (verdict.is_difference() && !has(all, name, &Difference::name)) {
      // A miss is worded with no text of a reply, so it is there in any copy.
      const std::string* miss = find_in(outcome.paired.misses, check);
      all.push_back({name, miss != nullptr ? *miss : verdict.failure->message,
                     verdict.failure->cause != steps::first_token_differs});
    }
  }
  std::stable_partition(all.begin(), all.end(), std::mem_fn(&Difference::names_its_cause));
  return all;
}

// "features.tools" covers "features.tools/crlf".
bool covers(const std::string& accepted, const std::string& name) {
  return name == accepted || name.starts_with(accepted + '.') || name.starts_with(accepted + '/');
}

bool is_accepted(const Evidence& run, const std::string& name) {
  return std::ranges::any_of(run.campaign.accepted,
                             [&](const auto& one) { return covers(one, name); });
}

std::string what_changed(const IdentityFindings& identities) {
  const IdentityComparison* found = with_the_incumbent(identities.comparisons);
  if (found == nullptr || !found->observed) {
    return "";
  }
  std::vector<std::string> changes = found->differences;
  if (const std::size_t count = std::erase(changes, bundle::withheld_difference); count > 0) {
    changes.push_back(plural(count, "private setting") +
                      ", which the bundle has in private/identities");
  }
  return changes.empty() ? " No setting or file is seen to differ."
                         : fmt::format(" Changed: {}.", first_of(changes, most_named, "; "));
}

Finding unless_accepted(Finding finding, const std::vector<std::string>& names,
                        const IdentityFindings& identities) {
  finding.to_accept = names;
  finding.advise(fmt::format(".{} If that is meant: accept = [{}]", what_changed(identities),
                             joined(mapped(names, json_string), ", ")));
  return finding;
}

Finding refusal(const campaign::Step& step, const std::vector<Difference>& differences,
                const IdentityFindings& identities) {
  const bool are_many = differences.size() > most_named;
  Finding finding = unless_accepted(
      {reason::gate_failed, step.id, Attribution::candidate, differences.front().message},
      are_many ? std::vector{step.id} : mapped(differences, &Difference::name), identities);
  for (std::size_t index = 1; index < std::min(differences.size(), most_named); ++index) {
    finding.advise("\nalso " + differences[index].message);
  }
  finding.advise(fmt::format(
      "\n`qualify show BUNDLE {} --failed` has {}", step.id,
      are_many ? fmt::format("all {} differences", differences.size()) : "the replies"));
  return finding;
}

// A client that works with the incumbent may not work with a candidate that has another.
void judge_quirks(const Evidence& run, const IdentityFindings& identities, Findings& found) {
  const auto* ours = run.timeline.identity(campaign::candidate_name, bundle::moment::before);
  const auto* theirs = run.timeline.identity(campaign::incumbent_name, bundle::moment::before);
  for (const std::string& quirk : ours == nullptr ? protocol::Quirks() : ours->quirks) {
    const std::string name = fmt::format("{}.{}", campaign::quirks_name, quirk);
    const std::string fact = "the candidate " + protocol::describe_quirk(quirk);
    if (theirs != nullptr && theirs->quirks.contains(quirk)) {
      found.note("quirk", "", fact + "; so does the incumbent");
    } else if (is_accepted(run, name)) {
      found.note("difference_accepted", "", fmt::format("the plan accepts {}: {}", name, fact),
                 Attribution::candidate);
    } else if (theirs == nullptr && quirk != protocol::quirk::no_done) {
      found.note("quirk", "", fact);
    } else {
      const Attribution whose =
          theirs == nullptr ? Attribution::unattributed : Attribution::candidate;
      found.reasons.push_back(
          unless_accepted({reason::gate_failed, "", whose, fact}, {name}, identities));
    }
  }
}

}  // namespace

GateFindings with_what_changed(const Evidence& run, const IdentityFindings& identities,
                               GateFindings gates) {
  for (Finding& reason : gates.reasons) {
    const campaign::Step* step = run.campaign.step(reason.step);
    const bool is_a_default = step != nullptr
                                  ? step->goes_by_rounds
                                  : contains(reason.message, campaign::kv_tokens_metric);
    if (reason.code == reason::gate_failed && is_a_default) {
      reason.advise(fmt::format(".{} If that is meant, loosen the gate", what_changed(identities)));
      break;
    }
  }
  return gates;
}

Findings judge_differences(const Evidence& run, const IdentityFindings& identities) {
  Findings found;
  Findings after_any_cause;
  judge_quirks(run, identities, found);
  for (const campaign::Step& step : run.campaign.steps) {
    const steps::Outcome* outcome = run.outcome(step.id, campaign::candidate_name);
    if (outcome == nullptr) {
      continue;
    }
    std::vector<Difference> blocking;
    std::vector<std::string> accepted;
    for (Difference& difference : differences_in(step, *outcome)) {
      if (is_accepted(run, difference.name)) {
        accepted.push_back(difference.name);
      } else if (!has(run.campaign.gates, difference.name, &campaign::Gate::metric)) {
        blocking.push_back(std::move(difference));
      }
    }
    if (!accepted.empty()) {
      found.note("difference_accepted", step.id,
                 "the plan accepts these differences: " + joined(accepted, ", "),
                 Attribution::candidate);
    }
    if (!blocking.empty()) {
      (blocking.front().names_its_cause ? found : after_any_cause)
          .reasons.push_back(refusal(step, blocking, identities));
    }
  }
  found.add(after_any_cause);
  return found;
}

}  // namespace qualify::decide
