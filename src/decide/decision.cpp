#include "qualify/decide/decision.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "qualify/base/json_fields.hpp"

namespace qualify::decide {
namespace {}  // namespace

std::string_view name_of(Attribution attribution) {
  constexpr std::array names = {"candidate", "preexisting", "environment", "harness",
                                "unattributed"};
  return names.at(static_cast<std::size_t>(attribution));
}

std::string_view name_of(Status status) {
  constexpr std::array names = {"passed", "failed", "inconclusive", "not_run"};
  return names.at(static_cast<std::size_t>(status));
}

std::string_view IdentityComparison::kind() const {
  if (differences.empty()) {
    return "identical";
  }
  return observed && differences.size() == 1 ? "isolated" : "complete-profile";
}

bool Decision::blocked_by(std::string_view code) const {
  return std::ranges::count(reasons, code, &Finding::code) > 0;
}

std::string figure(double value) {
  return std::abs(value) >= 1000 ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
}

void to_json(Json& out, const Finding& finding) {
  out = {{"code", finding.code},
         {"step", text_or_null(finding.step)},
         {"attribution", name_of(finding.attribution)},
         {"message", finding.message}};
}

void to_json(Json& out, const GateResult& result) {
  out = {
      {"metric", result.gate.metric},        {"relative_to", text_or_null(result.gate.relative_to)},
      {"at_least", result.gate.at_least},    {"at_most", result.gate.at_most},
      {"status", name_of(result.status)},    {"value", result.value},
      {"baseline", result.baseline},         {"ratio", result.ratio},
      {"lower", result.bounds.lower},        {"upper", result.bounds.upper},
      {"confidence", result.gate.confidence}};
}

void to_json(Json& out, const StepResult& result) {
  out = {{"step", result.step},
         {"kind", result.kind},
         {"profile", result.profile},
         {"complete", result.complete},
         {"attempts", result.attempts},
         {"passes", result.passes},
         {"pass_rate_at_least", result.pass_rate_at_least},
         {"executor", text_or_null(result.executor)}};
}

void to_json(Json& out, const IdentityComparison& comparison) {
  out = {{"profile", comparison.profile},
         {"kind", comparison.kind()},
         {"differences", comparison.differences}};
}

void to_json(Json& out, const Restoration& restoration) {
  out = {{"operational", name_of(restoration.operational)},
         {"functional", name_of(restoration.functional)}};
}

void to_json(Json& out, const Decision& decision) {
  out = {{"decision", decision.verdict()},
         {"promoted", decision.promoted},
         {"what_if", decision.what_if},
         {"reasons", decision.reasons},
         {"metrics", decision.metrics},
         {"notes", decision.notes},
         {"untested", decision.untested},
         {"campaign", {{"name", decision.campaign}, {"digest", decision.campaign_digest}}},
         {"identities", decision.identities},
         {"steps", decision.steps},
         {"gates", decision.gates},
         {"comparisons", decision.comparisons},
         {"restoration", decision.restoration},
         {"judged", decision.judged},
         {"earlier_runs", decision.earlier},
         {"sign_offs", decision.sign_offs},
         {"friction", decision.friction},
         {"startups", decision.startups},
         {"owners", decision.owners},
         {"variant", text_or_null(decision.variant)},
         {"variants", decision.variants},
         {"signer", {{"key", decision.signer}, {"trusted", decision.signer_trusted}}}};
}

std::string to_json_text(const Decision& decision) {
  return pretty_json(decision);
}

}  // namespace qualify::decide
