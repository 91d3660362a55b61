// The labelled lines under a decision's tables.
#include <fmt/format.h>

#include <algorithm>

#include "summary.hpp"
#include "trust_lines.hpp"

namespace qualify::report {
namespace {

using gate::Decision;

std::string startup_text(const evidence::StartupObserved& startup) {
  std::vector<std::string> parts;
  for (const auto& [what, mib] : {std::pair("weights", startup.weights_mib),
                                  {"KV cache", startup.kv_mib},
                                  {"offloaded", startup.offloaded_mib}}) {
    if (mib) {
      parts.push_back(fmt::format("{} {} MiB", what, gate::figure(*mib)));
    }
  }
  if (startup.kv_tokens) {
    parts.push_back(fmt::format("room for {} tokens", *startup.kv_tokens));
  }
  if (startup.gpu_layers && startup.total_layers) {
    parts.push_back(
        fmt::format("{} of {} layers on a GPU", *startup.gpu_layers, *startup.total_layers));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

using Lines = std::vector<std::pair<std::string, std::string>>;

void add_comparisons(const Decision& decision, Lines& lines) {
  for (const gate::Comparison& comparison : decision.comparisons) {
    lines.emplace_back("Comparison",
                       fmt::format("{}{}with {}, {}{}{}", decision.variant,
                                   decision.variant.empty() ? "" : " ", comparison.profile,
                                   comparison.kind(), comparison.differences.empty() ? "" : ": ",
                                   fmt::join(comparison.differences, "; ")));
  }
  for (const Decision& variant : decision.variants) {
    add_comparisons(variant, lines);
  }
}

void add_host_lines(const Decision& decision, Lines& lines) {
  for (const auto& [role, owner] : decision.owners) {
    lines.emplace_back("Owner", fmt::format("of the {}: {}, verified", role, owner));
  }
  for (const auto& [profile, startup] : decision.startups) {
    if (const std::string sizes = startup_text(startup); !sizes.empty()) {
      lines.emplace_back("Start-up", fmt::format("{} reports {}", profile, sizes));
    }
  }
  // What blocks, or has a note, is shown as that.
  for (const gate::Finding& entry : decision.friction) {
    const auto says_it = [&](const gate::Finding& other) {
      return other.message.starts_with(entry.message);
    };
    if (std::ranges::none_of(decision.reasons, says_it) &&
        std::ranges::none_of(decision.notes, says_it)) {
      lines.emplace_back("Friction",
                         fmt::format("[{}] {}", name_of(entry.attribution), finding_text(entry)));
    }
  }
}

std::string proofs(const Decision& decision) {
  std::vector<std::string> parts;
  for (const gate::StepResult& result : decision.steps) {
    if (result.profile == campaign::candidate_name && result.pass_rate_at_least > 0) {
      parts.push_back(fmt::format("{} {:.1f}%", result.step, 100 * *result.pass_rate_at_least));
    }
  }
  return parts.empty() ? ""
                       : fmt::format("true pass rates of at least {} (95% confidence)",
                                     fmt::join(parts, ", "));
}

std::string restoration_text(const Decision& decision) {
  const gate::Restoration& restoration = *decision.restoration;
  if (restoration.operational == gate::Status::not_run) {
    return "not needed: nothing was changed";
  }
  if (decision.blocked_by(gate::reason::restoration_incomplete)) {
    return fmt::format("INCOMPLETE: operational check {}, functional check {}",
                       name_of(restoration.operational), name_of(restoration.functional));
  }
  if (is_withheld(decision, campaign::restored_step)) {
    return "the incumbent has the same identity and is ready; its answers are withheld";
  }
  return restoration.functional == gate::Status::passed
             ? "the incumbent has the same identity, is ready, and passes its checks"
             : "the incumbent has the same identity, is ready, and fails only checks that it "
               "failed before";
}

}  // namespace

std::vector<std::pair<std::string, std::string>> circumstances(const Decision& decision) {
  std::vector<std::pair<std::string, std::string>> lines;
  add_comparisons(decision, lines);
  add_host_lines(decision, lines);
  for (const gate::StepResult& result : decision.steps) {
    if (!result.executor.empty()) {
      lines.emplace_back("Kernels",
                         fmt::format("{} ran on the {} executor", result.step, result.executor));
    }
  }
  if (decision.restoration) {
    lines.emplace_back("Restoration", restoration_text(decision));
  }
  if (const std::string text = proofs(decision); !text.empty()) {
    lines.emplace_back("Proved", text);
  }
  lines.emplace_back("Untested", fmt::to_string(fmt::join(decision.untested, ", ")));
  std::ranges::copy(trust_lines(decision), std::back_inserter(lines));
  lines.emplace_back(
      "Signer",
      fmt::format("{:.16}, {}", decision.signer,
                  decision.signer_trusted ? "trusted" : "not checked (see gate --trust)"));
  return lines;
}

}  // namespace qualify::report
