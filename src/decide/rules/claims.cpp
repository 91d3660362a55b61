// What the campaign requires of the candidate. No claim is wider than the evidence for it.
#include <boost/algorithm/string/case_conv.hpp>

#include "qualify/base/basics.hpp"
#include "rules.hpp"

namespace qualify::decide {
namespace {

// Prompts within this factor of each other are of one size.
constexpr double like_length = 1.5;

// The median prompt of a step that times its requests. 0 for any other.
double timed_length(const steps::Outcome* outcome) {
  double length = 0;
  if (outcome != nullptr) {
    for (const auto& [name, measure] : outcome->measures) {
      if (name.ends_with("prompt_tokens.p50")) {
        length = std::max(length, measure.value.value_or(0));
      }
    }
  }
  return length;
}

double longest_served(const Evidence& run) {
  double longest = 0;
  for (const campaign::Step& step : run.campaign.steps) {
    if (const auto* outcome = run.complete_outcome(step.id, campaign::candidate_name)) {
      longest = std::max(longest, timed_length(outcome));
      for (const campaign::Claim& claim : outcome->established) {
        longest = std::max(longest, static_cast<double>(claim.context_tokens));
      }
    }
  }
  return longest;
}

double longest_compared(const Evidence& run, const std::string& other) {
  double longest = 0;
  for (const campaign::Step& step : run.campaign.steps) {
    if (timed_length(run.complete_outcome(step.id, other)) > 0) {
      longest =
          std::max(longest, timed_length(run.complete_outcome(step.id, campaign::candidate_name)));
    }
  }
  return longest;
}

// A gain that was measured on short prompts says nothing of long ones, even where those work.
void judge_reach(const Evidence& run, Findings& found) {
  const double served = longest_served(run);
  for (const campaign::Profile& other : run.campaign.profiles) {
    const double compared = longest_compared(run, other.name);
    if (other.role != campaign::Role::candidate && compared > 0 &&
        served > like_length * compared) {
      found.untested.insert(fmt::format("gain_at_{:.0f}_tokens", served));
      found.note("gain_untested", "",
                 fmt::format("speed was compared with {} on prompts of {:.0f} tokens, and not "
                             "at the {:.0f} that the candidate has served",
                             the(other.name), compared, served));
    }
  }
}

void unsupported(Findings& found, std::string message) {
  found.block(reason::claim_unsupported, "", Attribution::unattributed, std::move(message));
}

// The longest context that was shown at all, and with an image in it.
struct Shown {
  std::int64_t context_tokens = 0;
  std::int64_t context_tokens_with_vision = 0;
  bool vision = false;
};

Shown shown_by_the_candidate(const Evidence& run) {
  Shown shown;
  for (const campaign::Step& step : run.campaign.steps) {
    const steps::Outcome* outcome = run.complete_outcome(step.id, campaign::candidate_name);
    if (outcome == nullptr) {
      continue;
    }
    for (const campaign::Claim& claim : outcome->established) {
      shown.context_tokens = std::max(shown.context_tokens, claim.context_tokens);
      if (claim.vision) {
        shown.vision = true;
        shown.context_tokens_with_vision =
            std::max(shown.context_tokens_with_vision, claim.context_tokens);
      }
    }
  }
  return shown;
}

void judge_abilities(const Evidence& run, Findings& found, const campaign::Requirements& required) {
  const Shown shown = shown_by_the_candidate(run);
  if (shown.context_tokens > 0) {
    found.note("established", "", fmt::format("a context of {} tokens", shown.context_tokens));
  }
  if (shown.vision && shown.context_tokens_with_vision < shown.context_tokens) {
    found.untested.insert("vision_in_context");
  }
  if (shown.context_tokens < required.context_tokens) {
    unsupported(found,
                fmt::format("a context of {} tokens is required, and context steps established {}",
                            required.context_tokens, shown.context_tokens));
  }
  if (required.vision && !shown.vision) {
    unsupported(found, "vision is required, and no step established it");
  }
  if (required.combined && shown.context_tokens_with_vision < required.context_tokens) {
    unsupported(
        found,
        fmt::format("vision within {} tokens is required, and passing apart does not show that; "
                    "context steps with image = true established {}",
                    required.context_tokens, shown.context_tokens_with_vision));
  }
}

void judge_weights(Findings& found, std::string format, const bundle::Identity& identity) {
  boost::to_lower(format);
  const bundle::WeightFormat& seen = identity.weight_format;
  if (!has(seen.names, format)) {
    unsupported(found,
                fmt::format("{} weights are required, and the candidate {}{}", format,
                            seen.names.empty() ? "shows none whose format can be read" : "has ",
                            fmt::join(seen.names, ", ")));
  } else if (!seen.complete) {
    unsupported(found,
                "complete weights are required, and a shard is missing or a file is cut short");
  }
}

void judge_runtime(Findings& found, const std::string& digest, const bundle::Identity& identity) {
  const auto among = [&](const std::vector<bundle::FileIdentity>& files) {
    return has(files, digest, &bundle::FileIdentity::sha256);
  };
  if (!among(identity.executables) && !among(identity.libraries)) {
    unsupported(found,
                "no executable or library of the candidate has the required digest " + digest);
  }
}

void judge_routing(const Evidence& run, Findings& found, bool required) {
  const bool shown = std::ranges::any_of(run.campaign.steps, [&](const campaign::Step& step) {
    const steps::Outcome* outcome = run.complete_outcome(step.id, campaign::candidate_name);
    return step.is_routed() && outcome != nullptr && outcome->passes() > 0;
  });
  if (shown) {
    return;
  }
  found.untested.insert("routed");
  if (required) {
    unsupported(found,
                "routed service is required, and no step with routed = true passed an attempt");
  }
}

void judge_new_model(const Evidence& run, Findings& found) {
  const bool has_own_cases =
      std::ranges::any_of(run.campaign.steps, [](const campaign::Step& step) {
        return step.runs_on(campaign::candidate_name) && step.kind->is_users_test &&
               (step.has_users_text() || !has(step.kind->keys, "file", &campaign::Key::name));
      });
  const std::string fact =
      "the candidate is another model, so it cannot be compared token by token";
  if (has_own_cases) {
    found.note("new_model", "", fact + "; its answers were judged on your own cases alone");
  } else {
    unsupported(
        found,
        fact +
            R"(, and nothing here shows that it is as good. Add your own questions: { kind = "cases", file = "FILE" })");
  }
}

}  // namespace

Findings judge_claims(const Evidence& run) {
  Findings found;
  // A smoke run establishes nothing, and says so once.
  const campaign::Requirements required =
      run.facts.smoke ? campaign::Requirements{} : run.campaign.required;
  judge_abilities(run, found, required);
  if (run.campaign.new_model && !run.facts.smoke) {
    judge_new_model(run, found);
  }
  judge_reach(run, found);
  judge_routing(run, found, required.routed);

  // What was seen of a process that did not give the answers says nothing of the candidate.
  const bundle::Identity* seen =
      run.timeline.identity(campaign::candidate_name, bundle::moment::before);
  const bundle::Identity identity =
      seen != nullptr && seen->unbound.empty() ? *seen : bundle::Identity{};
  if (!required.weights.empty()) {
    judge_weights(found, required.weights, identity);
  }
  for (const std::string& digest : required.runtime_sha256) {
    judge_runtime(found, digest, identity);
  }
  return found;
}

}  // namespace qualify::decide
