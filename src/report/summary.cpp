#include "qualify/report/summary.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "qualify/decide/stored_run.hpp"
#include "qualify/steps/kinds.hpp"

namespace qualify::report {
namespace {

using decide::Decision;

constexpr std::array headline_endings = {
    ".regressions",      "_exact_rows",       "_max_mass_error",   ".ttft_ms.p50",
    ".e2e_ms.p50",       ".decode_tok_s.p50", ".throughput_tok_s", ".goodput_req_s",
    ".peak_mib",         ".stock_ms",         ".patch_ms",         "_warnings",
    ".top_agreement",    ".divergence",       ".deep_divergence",  ".cached_divergence",
    ".batch_divergence", ".decode_tok_s",     ".max_rate_req_s",   ".failing_rate_req_s"};

const char* unit_of(const campaign::Gate& gate) {
  for (const auto& [ending, unit] : {std::pair("_ms", " ms"), {"_kib", " KiB"}, {"_mib", " MiB"}}) {
    if (contains(gate.quantity(), ending)) {
      return unit;
    }
  }
  return "";
}

std::string figure_or_dash(std::optional<double> value) {
  return value ? decide::figure(*value) : "-";
}

bool is_shown(const Decision& decision, const std::string& metric) {
  const auto gated = [&](const decide::GateResult& result) { return result.gate.metric == metric; };
  const bool says_nothing = std::ranges::any_of(decision.steps, [&](const auto& result) {
    return metric == result.step + ".regressions" && compares_with_incumbent(result);
  });
  return (!says_nothing &&
          std::ranges::any_of(headline_endings,
                              [&](const char* end) { return metric.ends_with(end); })) ||
         (std::ranges::any_of(decision.gates, gated) && !metric.ends_with(".pass_rate"));
}

std::optional<double> metric_of(const Decision& decision, const std::string& profile,
                                const std::string& metric) {
  const auto* metrics = find_in(decision.metrics, profile);
  return metrics == nullptr ? std::nullopt : value_in(*metrics, metric);
}

void add_metric_rows(const Decision& decision, const std::string& step, std::string label,
                     Table& table) {
  std::set<std::string, ByLevelOfLoad> metrics;
  for (const auto& [profile, values] : decision.metrics) {
    for (const auto& [metric, value] : values) {
      if (value && metric.starts_with(step + ".") && is_shown(decision, metric)) {
        metrics.insert(metric);
      }
    }
  }
  for (const std::string& metric : metrics) {
    std::vector<std::string> row = {std::exchange(label, ""), metric.substr(step.size() + 1)};
    for (const std::string& profile : decision.profiles) {
      row.push_back(figure_or_dash(metric_of(decision, profile, metric)));
    }
    const auto before = metric_of(decision, campaign::incumbent_name, metric);
    const auto after = metric_of(decision, campaign::candidate_name, metric);
    if (before > 0 && after) {
      row.push_back(fmt::format("{:+.1f}%", 100 * (*after / *before - 1)));
    }
    table.rows.push_back(row);
  }
}

std::string passes_of(const Decision& decision, const std::string& step,
                      const std::string& profile) {
  for (const decide::StepResult& result : decision.steps) {
    if (result.step == step && result.profile == profile) {
      const char* absence = is_withheld(decision, step) ? "withheld" : "not run";
      return result.complete || result.attempts > 0
                 ? fmt::format("{}/{}{}", result.passes, result.attempts,
                               result.complete ? "" : ", cut")
                 : absence;
    }
  }
  return "-";
}

// Under each variant's figures, its gates and its decision.
void add_variant_rows(const Decision& decision, Table& table) {
  if (decision.variants.empty()) {
    return;
  }
  const auto add_row = [&](std::string label, std::string name, const auto& cell_of) {
    std::vector<std::string> row = {std::move(label), std::move(name)};
    row.resize(table.rows.front().size() - decision.variants.size());
    append(row, mapped(decision.variants, cell_of));
    table.rows.push_back(std::move(row));
  };
  const std::vector<decide::GateResult>& gates = decision.variants.front().gates;
  for (std::size_t index = 0; index < gates.size(); ++index) {
    const campaign::Gate& gate = gates[index].gate;
    add_row(index == 0 ? "Gate" : "", gate.metric,
            [&](const Decision& one) { return std::string(name_of(one.gates[index].status)); });
  }
  add_row("Decision", "", [](const Decision& one) { return std::string(one.verdict()); });
}

}  // namespace

bool ByLevelOfLoad::operator()(const std::string& one, const std::string& other) const {
  const auto key_of = [](const std::string& metric) {
    static const RE2 with_level(R"(([^.]*\.[cr])(\d[\d.]*(?:e[-+]?\d+)?)\.[a-z].*)");
    std::string before = metric;
    double level = 0;
    RE2::FullMatch(metric, with_level, &before, &level);
    return std::tuple(before, level, metric);
  };
  return key_of(one) < key_of(other);
}

bool is_withheld(const Decision& decision, const std::string& step) {
  return std::ranges::any_of(decision.reasons, [&](const decide::Finding& finding) {
    return finding.code == decide::reason::evidence_withheld && finding.step == step;
  });
}

bool compares_with_incumbent(const decide::StepResult& result) {
  const campaign::StepKind* kind = find_kind(steps::step_kinds(), result.kind);
  return kind != nullptr && kind->oracle != campaign::Oracle::none;
}

Table results_table(const Decision& decision) {
  Table table{{{"Step", ""}}, 2};
  append(table.rows.front(), decision.profiles);
  if (decision.metrics.contains(campaign::incumbent_name) && decision.variants.empty()) {
    table.rows.front().emplace_back("change");
  }
  std::set<std::string> seen;
  for (const decide::StepResult& result : decision.steps) {
    if (!seen.insert(result.step).second) {
      continue;
    }
    std::vector<std::string> row = {result.step, "passes"};
    for (const std::string& profile : decision.profiles) {
      row.push_back(passes_of(decision, result.step, profile));
    }
    table.rows.push_back(row);
    add_metric_rows(decision, result.step, "", table);
  }
  add_metric_rows(decision, campaign::memory_metrics, campaign::memory_metrics, table);
  add_variant_rows(decision, table);
  for (auto& row : table.rows) {
    row.resize(table.rows.front().size());
  }
  return table;
}

std::string gate_limits(const campaign::Gate& gate) {
  const std::string unit =
      (gate.relative_to.empty() ? "" : " x " + gate.relative_to) +
      (gate.floor > 0 ? fmt::format(", or within {:g}{}", gate.floor, unit_of(gate)) : "");
  if (gate.at_least && gate.at_most) {
    return fmt::format("{:g} to {:g}{}", *gate.at_least, *gate.at_most, unit);
  }
  return gate.at_least ? fmt::format("at least {:g}{}", *gate.at_least, unit)
                       : fmt::format("at most {:g}{}", *gate.at_most, unit);
}

std::string within_the_floor(const decide::GateResult& result) {
  const bool counts_as_equal = result.gate.floor > 0 && result.ratio == 1 && result.value &&
                               result.baseline && result.status != decide::Status::inconclusive;
  return counts_as_equal ? fmt::format("{:+.3g}{}, taken as equal",
                                       *result.value - *result.baseline, unit_of(result.gate))
                         : "";
}

Table gates_table(const Decision& decision) {
  Table table{{{"Gate", "needs", "found", "result"}}, 4};
  for (const decide::GateResult& result : decision.gates) {
    std::string found =
        figure_or_dash(result.gate.relative_to.empty() ? result.value : result.ratio);
    if (const std::string words = within_the_floor(result); !words.empty()) {
      found = words;
    } else if (result.bounds.lower || result.bounds.upper) {
      found += fmt::format(" ({} to {})", figure_or_dash(result.bounds.lower),
                           figure_or_dash(result.bounds.upper));
    }
    table.rows.push_back(
        {result.gate.metric, gate_limits(result.gate), found, std::string(name_of(result.status))});
  }
  return table;
}

std::string finding_text(const decide::Finding& finding) {
  return finding.step.empty() ? finding.message : finding.step + ": " + finding.message;
}

std::string finding_tag(const decide::Finding& finding) {
  return fmt::format("{}, {}", finding.code, name_of(finding.attribution));
}

std::string verdict_line(const Decision& decision) {
  if (decision.what_if) {
    return "as a WHAT-IF under another policy: it is not the run's decision";
  }
  if (!decision.promote() && !decision.variants.empty()) {
    return fmt::format("as a whole: {} of its {} variants passed",
                       std::ranges::count_if(decision.variants, &Decision::promote),
                       decision.variants.size());
  }
  if (!decision.promote()) {
    const bool is_at_fault = std::ranges::any_of(
        decision.reasons, [&](const auto& one) { return counts_against_candidate(one, decision); });
    return is_at_fault ? "since the candidate fails"
                       : "since the run does not show that the candidate is safe";
  }
  return decision.promoted ? "and approved by a trusted key"
                           : "as a recommendation: no trusted key has approved it";
}

}  // namespace qualify::report
