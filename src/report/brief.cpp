#include "qualify/report/brief.hpp"

#include <boost/algorithm/string/erase.hpp>

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/identity.hpp"

namespace qualify::report {
namespace {

using decide::Attribution;
using decide::Decision;
using decide::Finding;
namespace reason = decide::reason;

std::string command(const Whereabouts& where, const char* verb, std::string_view rest,
                    std::string_view purpose) {
  return fmt::format("{}: qualify {} {}{}", purpose, verb, shell_line({where.bundle}), rest);
}

bool is_worth_a_bisection(const Decision& decision) {
  const decide::IdentityComparison* comparison = with_the_incumbent(decision.comparisons);
  return comparison != nullptr && comparison->observed &&
         !has(decision.notes, "baseline", &Finding::code) &&
         std::ranges::count_if(comparison->differences, [](const std::string& one) {
           return one.starts_with('-') || one.starts_with('$') ||
                  one == bundle::withheld_difference || one.starts_with("the weights");
         }) > 1;
}

std::vector<std::string> after_a_failure(const Decision& decision, const Finding& cause,
                                         const Whereabouts& where) {
  std::vector<std::string> next;
  if (is_worth_a_bisection(decision)) {
    next.push_back(command(where, "bisect", "", "find the setting"));
  }
  const bool has_attempts = std::ranges::any_of(decision.steps, [&](const auto& result) {
    return result.step == cause.step && result.passes < result.attempts;
  });
  next.push_back(has_attempts
                     ? command(where, "show", " " + cause.step + " --failed", "see what failed")
                     : command(where, "report", " -o report.html", "see the figures"));
  if (const std::vector<std::string>& names = cause.to_accept; !names.empty()) {
    next.push_back(where.had_no_file
                       ? "if it is meant, run again with --accept " + joined(names, " --accept ")
                       : fmt::format("if it is meant, put accept = [{}] in the campaign",
                                     joined(mapped(names, json_string), ", ")));
  } else if (!cause.advice.empty()) {
    next.emplace_back("if it is meant, loosen that gate in the campaign");
  }
  return next;
}

std::vector<std::string> after_a_refusal(const Decision& decision, const Whereabouts& where) {
  const Finding& cause = decision.reasons.front();
  if (cause.code == reason::gate_failed) {
    return after_a_failure(decision, cause, where);
  }
  if (cause.code == reason::restoration_incomplete) {
    return {command(where, "restore", "", "bring the incumbent back")};
  }
  if (cause.code == reason::run_incomplete && cause.attribution == Attribution::candidate) {
    return {"read its log: " + shell_line({where.bundle + "/private/logs/candidate.log"})};
  }
  if (cause.code == reason::run_incomplete && decision.can_be_resumed) {
    return {command(where, "run --resume", "", "go on from where it was")};
  }
  if (cause.code == reason::review_missing) {
    return {command(where, "review", " --name NAME --disposition accept", "have it reviewed")};
  }
  if (cause.code == reason::earlier_failure) {
    return {"see the earlier runs: qualify history"};
  }
  if (cause.code == reason::gate_inconclusive) {
    return {
        "this is no finding against the candidate",
        cause.advice.empty() ? "run again with more time, on a quiet machine" : trim(cause.advice)};
  }
  return {cause.attribution == Attribution::harness && cause.code == reason::not_run
              ? "for a decision, make a whole run"
              : "mend that, and run again"};
}

std::vector<std::string> after_a_pass(const Decision& decision, const Whereabouts& where) {
  std::vector<std::string> next;
  if (!decision.promoted) {
    next.push_back(command(where, "approve", "", "put your approval on record"));
  }
  if (!decision.identities.empty()) {
    next.push_back(
        command(where, "verify", " --url URL", "once it is deployed, check what serves"));
  }
  return next;
}

std::string what_passed(const Decision& decision) {
  std::vector<std::string> steps;
  for (const decide::StepResult& result : decision.steps) {
    if (!has(steps, result.step) && !result.step.starts_with('_')) {
      steps.push_back(result.step);
    }
  }
  const auto gates =
      std::ranges::count(decision.gates, decide::Status::passed, &decide::GateResult::status);
  return first_of(steps, 10, ", ") + (gates > 0 ? ", with " + plural(gates, "gate") : "");
}

Lines brief_of_variants(const Decision& decision, const Whereabouts& where) {
  std::vector<std::string> passed;
  std::vector<std::string> refused;
  for (const Decision& variant : decision.variants) {
    if (variant.promote()) {
      passed.push_back(variant.variant);
    } else {
      refused.push_back(variant.variant + ": " + variant.reasons.front().headline());
    }
  }
  return {{"Passed", passed.empty() ? "none" : joined(passed, ", ")},
          {"Refused", joined(refused, "\n")},
          {"Next", command(where, "gate", " --variant NAME", "see one variant's decision")}};
}

// What a reader must not miss, though it is neither the cause nor the remedy.
void add_cautions(const Decision& decision, Lines& lines) {
  std::vector<std::string> others;
  for (const Finding& other : decision.reasons) {
    if (&other != &decision.reasons.front() && decision.variants.empty() &&
        !has(others, other.label())) {
      others.push_back(other.label());
    }
  }
  lines.emplace_back("Also", decide::reasons_in_words(others));
  for (const Finding& note : decision.notes) {
    if (is_listed(note.code,
                  "difference_accepted identity_declared other_machine unsealed grades_differ")) {
      lines.emplace_back("Note", finding_text(note));
    }
  }
  if (decision.promote()) {
    lines.emplace_back("Not tested", first_of(untested_in_words(decision), 6, ", "));
  }
  for (const auto& line : circumstances(decision)) {
    if (is_listed(line.first, "Restoration Review Approval Signer") ||
        line.first == "Not regraded") {
      lines.push_back(line);
    }
  }
}

}  // namespace

std::string changes_text(const decide::IdentityComparison& comparison,
                         const std::vector<std::string>& private_changes) {
  std::vector<std::string> changes = comparison.differences;
  if (!private_changes.empty()) {
    std::erase(changes, bundle::withheld_difference);
    append(changes, private_changes);
  } else if (std::ranges::count(changes, bundle::withheld_difference) > 1) {
    const std::size_t count = std::erase(changes, bundle::withheld_difference);
    changes.push_back(fmt::format("{} private settings differ", count));
  }
  for (std::string& change : changes) {
    boost::erase_last(change, ", not unset");
  }
  return changes.empty() ? "nothing that can be seen" : joined(changes, "; ");
}

Lines brief(const Decision& decision, const Whereabouts& where) {
  Lines lines;
  if (!decision.variants.empty()) {
    lines = brief_of_variants(decision, where);
  } else {
    lines.emplace_back(
        decision.promote() ? "Passed" : "Cause",
        decision.promote() ? what_passed(decision) : decision.reasons.front().cause());
    if (const decide::IdentityComparison* comparison = with_the_incumbent(decision.comparisons)) {
      const bool hides_some = where.private_changes.empty() &&
                              has(comparison->differences, bundle::withheld_difference);
      lines.emplace_back("Changed",
                         changes_text(*comparison, where.private_changes) +
                             (hides_some ? " (named only on the operator's terminal)" : ""));
    }
    if (!decision.what_if) {
      lines.emplace_back("Next", joined(decision.promote() ? after_a_pass(decision, where)
                                                           : after_a_refusal(decision, where),
                                        "\n"));
    }
  }
  add_cautions(decision, lines);
  std::erase_if(lines, [](const auto& line) { return line.second.empty(); });
  return lines;
}

}  // namespace qualify::report
