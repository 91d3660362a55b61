// What the campaign requires of the candidate. No claim is wider than the evidence for it.
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "judgement.hpp"

namespace qualify::decide {
namespace {

void unsupported(Judgement& judgement, std::string message) {
  judgement.block(reason::claim_unsupported, "", Attribution::unattributed, std::move(message));
}

// The longest context that was shown at all, and with an image in it.
struct Shown {
  std::int64_t context_tokens = 0;
  std::int64_t context_tokens_with_vision = 0;
  bool vision = false;
};

Shown shown_by_the_candidate(const Judgement& judgement) {
  Shown shown;
  for (const campaign::Step& step : judgement.campaign.steps) {
    const steps::Outcome* outcome = judgement.complete_outcome(step.id, campaign::candidate_name);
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

void judge_abilities(Judgement& judgement, const campaign::Requirements& required) {
  const Shown shown = shown_by_the_candidate(judgement);
  if (shown.context_tokens > 0) {
    judgement.note("established", "", fmt::format("a context of {} tokens", shown.context_tokens));
  }
  if (shown.vision && shown.context_tokens_with_vision < shown.context_tokens) {
    judgement.decision.untested.insert("vision_in_context");
  }
  if (shown.context_tokens < required.context_tokens) {
    unsupported(judgement,
                fmt::format("a context of {} tokens is required, and context steps established {}",
                            required.context_tokens, shown.context_tokens));
  }
  if (required.vision && !shown.vision) {
    unsupported(judgement, "vision is required, and no step established it");
  }
  if (required.combined && shown.context_tokens_with_vision < required.context_tokens) {
    unsupported(
        judgement,
        fmt::format("vision within {} tokens is required, and passing apart does not show that; "
                    "context steps with image = true established {}",
                    required.context_tokens, shown.context_tokens_with_vision));
  }
}

void judge_weights(Judgement& judgement, std::string format, const bundle::Identity& identity) {
  boost::to_lower(format);
  const bundle::WeightFormat& found = identity.weight_format;
  if (std::ranges::count(found.names, format) == 0) {
    unsupported(judgement,
                fmt::format("{} weights are required, and the candidate {}{}", format,
                            found.names.empty() ? "shows none whose format can be read" : "has ",
                            fmt::join(found.names, ", ")));
  } else if (!found.complete) {
    unsupported(judgement,
                "complete weights are required, and a shard is missing or a file is cut short");
  }
}

void judge_runtime(Judgement& judgement, const std::string& digest,
                   const bundle::Identity& identity) {
  const auto among = [&](const std::vector<bundle::FileIdentity>& files) {
    return std::ranges::count(files, digest, &bundle::FileIdentity::sha256) > 0;
  };
  if (!among(identity.executables) && !among(identity.libraries)) {
    unsupported(judgement,
                "no executable or library of the candidate has the required digest " + digest);
  }
}

void judge_routing(Judgement& judgement, bool required) {
  const bool shown = std::ranges::any_of(judgement.campaign.steps, [&](const campaign::Step& step) {
    const steps::Outcome* outcome = judgement.complete_outcome(step.id, campaign::candidate_name);
    return step.is_routed() && outcome != nullptr && outcome->passes() > 0;
  });
  if (shown) {
    return;
  }
  judgement.decision.untested.insert("routed");
  if (required) {
    unsupported(judgement,
                "routed service is required, and no step with routed = true passed an attempt");
  }
}

}  // namespace

void judge_claims(Judgement& judgement) {
  // A smoke run establishes nothing, and says so once.
  const campaign::Requirements required =
      judgement.smoke ? campaign::Requirements{} : judgement.campaign.required;
  judge_abilities(judgement, required);
  judge_reach(judgement);
  judge_routing(judgement, required.routed);

  // What was seen of a process that did not give the answers says nothing of the candidate.
  const bundle::Identity* seen =
      judgement.timeline.identity(campaign::candidate_name, bundle::moment::before);
  const bundle::Identity identity =
      seen != nullptr && seen->unbound.empty() ? *seen : bundle::Identity{};
  if (!required.weights.empty()) {
    judge_weights(judgement, required.weights, identity);
  }
  for (const std::string& digest : required.runtime_sha256) {
    judge_runtime(judgement, digest, identity);
  }
}

}  // namespace qualify::decide
