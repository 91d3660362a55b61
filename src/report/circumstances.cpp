#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "qualify/report/brief.hpp"
#include "qualify/report/history.hpp"
#include "qualify/report/summary.hpp"

namespace qualify::report {
namespace {

constexpr std::size_t most_listed_runs = 5;

std::string earlier_runs_text(const std::optional<campaign::EarlierRuns>& earlier) {
  if (!earlier) {
    return "unknown: the plan does not name earlier runs";
  }
  const std::vector<campaign::EarlierRun>& runs = earlier->runs;
  if (runs.empty()) {
    return earlier->store_found
               ? "none: the store had no earlier run of this campaign"
               : "absent: there was no run store before this run, so no earlier one could show";
  }
  const std::size_t count = runs.size() + earlier->left_out;
  const std::size_t listed = std::min(runs.size(), most_listed_runs);
  std::string text =
      plural(count, "earlier run") + (listed < count ? ", of which the latest:" : ":");
  for (std::size_t index = runs.size() - listed; index < runs.size(); ++index) {
    text += fmt::format("\n{} of {}: {}", runs[index].short_name(), runs[index].created,
                        result_of_run(runs[index]));
  }
  return text;
}

std::string sign_off_text(const decide::SignOffResult& result) {
  const bundle::SignOff& content = result.content;
  const std::string key = fmt::format("key {:.16}", result.key_id);
  std::string text =
      fmt::format("{} by {}{}{}{}{}{}", content.disposition, content.name,
                  content.models.empty() ? "" : " with ", fmt::join(content.models, ", "),
                  content.name == key ? "" : " (" + key + ")",
                  result.counts() ? "" : ", which does not count: ", result.discount);
  for (const std::string& finding : content.findings) {
    text += fmt::format("\n> {}", finding);
  }
  return text;
}

// The labelled lines under a decision's tables.

using decide::Decision;

std::string startup_text(const bundle::StartupObserved& startup) {
  std::vector<std::string> parts;
  for (const auto& [what, mib] : {std::pair("weights", startup.weights_mib),
                                  {"KV cache", startup.kv_mib},
                                  {"offloaded", startup.offloaded_mib}}) {
    if (mib) {
      parts.push_back(fmt::format("{} {} MiB", what, decide::figure(*mib)));
    }
  }
  if (startup.kv_tokens) {
    parts.push_back(fmt::format("room for {} tokens", *startup.kv_tokens));
  }
  if (startup.gpu_layers && startup.total_layers) {
    parts.push_back(
        fmt::format("{} of {} layers on a GPU", *startup.gpu_layers, *startup.total_layers));
  }
  return joined(parts, ", ");
}

void add_comparisons(const Decision& decision, Lines& lines) {
  for (const decide::IdentityComparison& comparison : decision.comparisons) {
    const bool is_control = comparison.profile != campaign::incumbent_name;
    lines.emplace_back(
        "Changed",
        fmt::format("{}{}{}", decision.variant.empty() ? "" : "in " + decision.variant + ", ",
                    is_control ? "from " + comparison.profile + ", " : "",
                    changes_text(comparison)));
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
  for (const decide::Finding& entry : decision.friction) {
    const auto says_it = [&](const decide::Finding& other) {
      return other.message.starts_with(entry.message);
    };
    if (std::ranges::none_of(decision.reasons, says_it) &&
        std::ranges::none_of(decision.notes, says_it)) {
      lines.emplace_back("Mishap",
                         fmt::format("[{}] {}", name_of(entry.attribution), finding_text(entry)));
    }
  }
}

// Only where the attempts are a sample, and a pass rate is what the step is about.
std::string pass_rates(const Decision& decision) {
  std::vector<std::string> parts;
  for (const decide::StepResult& result : decision.steps) {
    if (result.profile == campaign::candidate_name && result.pass_rate_at_least > 0 &&
        !compares_with_incumbent(result) && !is_listed(result.kind, "fidelity sampler speed") &&
        !has(decision.reasons, result.step, &decide::Finding::step)) {
      parts.push_back(fmt::format("{:.1f}% in {}", 100 * *result.pass_rate_at_least, result.step));
    }
  }
  return parts.empty() ? ""
                       : fmt::format("with 95% confidence, at least {}", fmt::join(parts, ", "));
}

std::string restoration_text(const Decision& decision) {
  const decide::Restoration& restoration = *decision.restoration;
  if (restoration.operational == decide::Status::not_run) {
    return "not needed: nothing was changed";
  }
  if (decision.blocked_by(decide::reason::restoration_incomplete)) {
    return fmt::format(
        "INCOMPLETE: the check of the incumbent's process {}, and that of its answers {}",
        name_of(restoration.operational), name_of(restoration.functional));
  }
  if (is_withheld(decision, campaign::restored_step)) {
    return "the incumbent has the same identity and is ready; its answers are withheld";
  }
  return restoration.functional == decide::Status::passed
             ? "the incumbent has the same identity, is ready, and passes its checks"
             : "the incumbent has the same identity, is ready, and fails only checks that it "
               "failed before";
}

// Labelled lines for the earlier runs, the reviews and the approvals.
Lines trust_lines(const decide::Decision& decision) {
  Lines lines = {{"History", earlier_runs_text(decision.earlier)}};
  for (const decide::SignOffResult& result : decision.sign_offs) {
    lines.emplace_back(result.content.is_approval() ? "Approval" : "Review", sign_off_text(result));
  }
  return lines;
}

}  // namespace

std::string result_of_run(const campaign::EarlierRun& run) {
  std::vector<std::string> parts = {run.verdict.empty() ? "no verdict is known" : run.verdict};
  if (run.smoke) {
    parts.emplace_back("a smoke run");
  }
  for (const campaign::CandidateResult& judged : run.judged) {
    const std::string whose = judged.variant.empty() ? "" : judged.variant + ": ";
    if (!judged.reasons.empty() && !run.smoke) {
      parts.push_back(whose + decide::reasons_in_words(judged.reasons));
    } else if (!run.smoke && run.verdict != "promote") {
      parts.push_back(whose + (judged.outcome == campaign::judged_as::passed
                                   ? "the candidate passed, and something else blocked the run"
                                   : "the run could not tell"));
    }
  }
  if (run.bundle != campaign::bundle_state::verified) {
    parts.push_back("its bundle is " + run.bundle);
  }
  return joined(parts, "; ");
}

Lines circumstances(const Decision& decision) {
  Lines lines;
  add_comparisons(decision, lines);
  add_host_lines(decision, lines);
  for (const decide::StepResult& result : decision.steps) {
    if (!result.executor.empty()) {
      lines.emplace_back("Kernels",
                         fmt::format("{} ran on the {} executor", result.step, result.executor));
    }
  }
  if (decision.restoration) {
    lines.emplace_back("Restoration", restoration_text(decision));
  }
  if (const std::string text = pass_rates(decision); !text.empty()) {
    lines.emplace_back("Pass rates", text);
  }
  if (!decision.not_regraded.empty()) {
    lines.emplace_back(
        "Not regraded",
        fmt::format("{}: taken as sealed, since another build made them or their text is withheld",
                    fmt::join(decision.not_regraded, ", ")));
  }
  if (!decision.untested.empty()) {
    lines.emplace_back("Not tested", joined(untested_in_words(decision), ", "));
  }
  append(lines, trust_lines(decision));
  lines.emplace_back(
      "Signer",
      fmt::format("{:.16}, {}", decision.signer,
                  decision.signer_trusted ? "trusted" : "not checked (see gate --trust)"));
  return lines;
}

}  // namespace qualify::report
