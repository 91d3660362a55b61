#include "qualify/decide/decision.hpp"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "qualify/base/basics.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/base/text.hpp"
#include "qualify/decide/stored_run.hpp"

namespace qualify::decide {

namespace {

constexpr std::array attribution_names = {"candidate", "preexisting", "environment", "harness",
                                          "unattributed"};
constexpr std::array status_names = {"passed", "failed", "inconclusive", "not_run"};

std::string text_in(const Json& fields, const char* name) {
  return fields.value(name, Json()).get<std::optional<std::string>>().value_or("");
}

Json without_text(const Decision& decision) {
  Json fields = {{"decision", decision.verdict()},
                 {"variant", text_or_null(decision.variant)},
                 {"judged", decision.judged},
                 {"reasons", Json::array()},
                 {"variants", mapped(decision.variants, without_text)}};
  for (const Finding& reason : decision.reasons) {
    fields["reasons"].push_back({{"code", reason.code},
                                 {"step", text_or_null(reason.step)},
                                 {"attribution", name_of(reason.attribution)}});
  }

  return fields;
}

}  // namespace

std::string_view name_of(Attribution attribution) {
  return attribution_names.at(static_cast<std::size_t>(attribution));
}

std::string_view name_of(Status status) {
  return status_names.at(static_cast<std::size_t>(status));
}

std::string reasons_in_words(const std::vector<std::string>& labels) {
  static const std::map<std::string, std::string> phrases = {
      {reason::gate_failed, "a failure"},
      {reason::gate_inconclusive, "no clear result"},
      {reason::not_run, "something left unasked"},
      {reason::no_eligible_samples, "nothing to measure"},
      {reason::control_failed, "a test that proved nothing"},
      {reason::identity_unbound, "answers from no known process"},
      {reason::identity_drift, "a server that changed midway"},
      {reason::claim_unsupported, "a requirement not shown"},
      {reason::restoration_incomplete, "an incumbent not restored"},
      {reason::run_incomplete, "an early end"},
      {reason::earlier_failure, "an earlier failure"},
      {reason::review_missing, "no accepting review"},
      {reason::evidence_withheld, "evidence withheld"},
      {reason::stored_decision_differs, "an edited decision"},
      {reason::grades_differ, "edited grades"}};
  const auto in_words = [](std::string label) {
    const std::string code = label.substr(0, label.find(' '));
    const std::string* phrase = find_in(phrases, code);
    return phrase == nullptr ? label : label.replace(0, code.size(), *phrase);
  };
  return first_of(mapped(labels, in_words), 3, ", ");
}

std::string_view IdentityComparison::kind() const {
  if (differences.empty()) {
    return "identical";
  }
  return observed && differences.size() == 1 ? "isolated" : "complete-profile";
}

void Finding::advise(const std::string& text) {
  message += text;
  advice += text;
}

std::string Finding::cause() const {
  return (step.empty() ? "" : step + ": ") + message.substr(0, message.size() - advice.size());
}

std::string Finding::headline() const {
  const std::string whole = cause();
  return whole.substr(0, whole.find('\n'));
}

void Findings::block(std::string code, std::string step, Attribution attribution,
                     std::string message) {
  reasons.push_back({std::move(code), std::move(step), attribution, std::move(message)});
}

void Findings::note(std::string code, std::string step, std::string message,
                    Attribution attribution) {
  notes.push_back({std::move(code), std::move(step), attribution, std::move(message)});
}

void Findings::log_friction(std::string code, std::string step, Attribution attribution,
                            std::string message) {
  friction.push_back({std::move(code), std::move(step), attribution, std::move(message)});
}

void Findings::add(const Findings& more) {
  for (const auto list : {&Findings::reasons, &Findings::notes, &Findings::friction}) {
    append(this->*list, more.*list);
  }
  untested.insert(more.untested.begin(), more.untested.end());
}

bool Findings::blocked_by(std::string_view code) const {
  return has(reasons, code, &Finding::code);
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
  out = {{"metric", result.gate.metric},
         {"relative_to", text_or_null(result.gate.relative_to)},
         {"at_least", result.gate.at_least},
         {"at_most", result.gate.at_most},
         {"status", name_of(result.status)},
         {"value", result.value},
         {"baseline", result.baseline},
         {"ratio", result.ratio},
         {"lower", result.bounds.lower},
         {"upper", result.bounds.upper},
         {"confidence", result.gate.confidence},
         {"floor", result.gate.floor}};
}

void to_json(Json& out, const StepResult& value) {
  QUALIFY_JSON_WRITE(step, kind, profile, complete, attempts, passes, pass_rate_at_least)
  out["executor"] = text_or_null(value.executor);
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

void to_json(Json& out, const SignOffResult& value) {
  const bundle::SignOff& content = value.content;
  out = {{"name", content.name},
         {"models", content.models},
         {"disposition", content.disposition},
         {"findings", content.findings},
         {"excuses", content.excuses},
         {"created", content.created},
         {"file", value.file},
         {"key", value.key_id},
         {"counts", value.counts()},
         {"discounted_because", value.counts() ? Json() : Json(value.discount)}};
}

void to_json(Json& out, const Decision& value) {
  out = {{"decision", value.verdict()},
         {"campaign", {{"name", value.campaign}, {"digest", value.campaign_digest}}},
         {"earlier_runs", value.earlier},
         {"variant", text_or_null(value.variant)},
         {"signer", {{"key", value.signer}, {"trusted", value.signer_trusted}}}};
  QUALIFY_JSON_WRITE(promoted, what_if, reasons, metrics, notes, untested, not_regraded, identities,
                     steps, gates, comparisons, restoration, judged, sign_offs, friction, startups,
                     owners, variants)
}

std::string to_json_text(const Decision& decision) {
  return pretty_json(decision);
}

std::string verdict_text(const Decision& decision) {
  return pretty_json(without_text(decision));
}

void from_json(const Json& in, Status& status) {
  status = enum_named<Status>(in, status_names);
}

void from_json(const Json& in, Finding& finding) {
  finding = {in.at("code"), text_in(in, "step"),
             enum_named<Attribution>(in.at("attribution"), attribution_names),
             in.value("message", "the sealed decision has this reason; its message is withheld")};
}

void from_json(const Json& in, GateResult& result) {
  const auto number = [&](const char* name) { return in.at(name).get<std::optional<double>>(); };
  result = {{in.at("metric"), text_in(in, "relative_to"), number("at_least"), number("at_most"),
             in.at("confidence")},
            in.at("status"),
            number("value"),
            number("baseline"),
            number("ratio"),
            {number("lower"), number("upper")}};
}

void from_json(const Json& in, StepResult& result) {
  result = {in.at("step"),
            in.at("kind"),
            in.at("profile"),
            in.at("complete"),
            in.at("attempts"),
            in.at("passes"),
            in.at("pass_rate_at_least").get<std::optional<double>>(),
            text_in(in, "executor")};
}

void from_json(const Json& in, Restoration& restoration) {
  restoration = {in.at("operational"), in.at("functional")};
}

void from_json(const Json& in, Decision& value) {
  const auto& fields = in.get_ref<const Json::object_t&>();
  QUALIFY_JSON_READ(reasons, notes, friction, untested, metrics, steps, gates, restoration, judged,
                    variants)
  value.variant = text_in(in, "variant");
  if (value.promote() && in.at("decision") != "promote") {
    value.block(reason::stored_decision_differs, "", Attribution::unattributed,
                "the sealed decision is not promote");
  }
}

const IdentityComparison* with_the_incumbent(const std::vector<IdentityComparison>& comparisons) {
  const auto found =
      std::ranges::find(comparisons, campaign::incumbent_name, &IdentityComparison::profile);
  return found == comparisons.end() ? nullptr : &*found;
}

bool counts_against_candidate(const Finding& finding, const Findings& all) {
  if (finding.attribution == Attribution::environment ||
      finding.attribution == Attribution::harness) {
    return false;
  }
  if (finding.code == reason::no_eligible_samples) {
    return finding.attribution == Attribution::candidate;
  }
  if (finding.code == reason::claim_unsupported) {
    return !all.blocked_by(reason::not_run) && !all.blocked_by(reason::run_incomplete) &&
           !all.blocked_by(reason::identity_unbound) && !all.blocked_by(reason::evidence_withheld);
  }
  // A run is incomplete through no fault of the environment only if the candidate crashed or did
  // not start.
  return finding.code == reason::gate_failed || finding.code == reason::run_incomplete ||
         finding.code == reason::earlier_failure;
}

}  // namespace qualify::decide
