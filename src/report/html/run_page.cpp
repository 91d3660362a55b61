#include "chart.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/report/attempt.hpp"
#include "qualify/report/decision.hpp"
#include "qualify/report/differences.hpp"
#include "qualify/report/summary.hpp"
#include "run_parts.hpp"

namespace qualify::report::html {
namespace {

using decide::Decision;

// What only the attempts themselves can show.
struct StepViews {
  Html distributions;
  Html sweeps;
  Html grids;
  Html depths;
  FailureList failures;
};

// Fills in the views as it reads the grades.
decide::Grades view_steps(const decide::StoredRun& run, bool include_text, StepViews& views) {
  const campaign::Campaign& campaign = run.plan.campaign;
  std::map<decide::StepAndProfile, ContextGrid> grids;
  std::map<decide::StepAndProfile, DepthProfile> depths;
  decide::Grades grades =
      sealed_grades(run, [&](const std::string& step, const std::string& profile) {
        const bool may_quote = include_text || !campaign.step(step)->has_users_text();
        return [&, step, profile, may_quote,
                &grid = grids[{step, profile}]](const steps::Attempt& attempt) {
          grid.add(attempt);
          depths[{step, profile}].add(attempt, profile == campaign::incumbent_name);
          if (is_listed_as_failed(*campaign.step(step), attempt)) {
            views.failures.add(step, profile, attempt, may_quote);
          }
        };
      });
  for (const campaign::Step* step : campaign.all_steps()) {
    OutcomesByProfile outcomes;
    Html drawn;
    Chart by_depth{"Divergence from the incumbent", "prompt tokens", "nats", {}, true, true};
    for (const std::string& profile : step->profiles) {
      if (const auto found = grades.outcomes.find({step->id, profile});
          found != grades.outcomes.end()) {
        outcomes[profile] = found->second;
      }
      drawn += grids[{step->id, profile}].figure(profile);
      if (const auto points = depths[{step->id, profile}].points(); !points.empty()) {
        by_depth.series.push_back({profile, look_of(campaign, profile),
                                   mapped(points,
                                          [](const auto& one) {
                                            return Point{one.depth, one.divergence};
                                          }),
                                   profile == campaign::incumbent_name ? "when asked again" : ""});
      }
    }
    views.distributions += subsection(step->id, distribution_charts(campaign, outcomes));
    views.sweeps += subsection(step->id, sweep_charts(campaign, outcomes));
    views.depths += subsection(step->id, figures(chart(by_depth)));
    views.grids += subsection(step->id, figures(drawn));
  }
  return grades;
}

Html finding_list(const std::vector<decide::Finding>& findings, Tone tone) {
  Html items;
  for (const decide::Finding& finding : findings) {
    const bool blames =
        tone == Tone::bad || finding.attribution != decide::Attribution::unattributed;
    items += compose("<li>{} {} <b>{}</b><p>{}</p></li>\n", badge(tone, finding.code),
                     blames ? badge(Tone::neutral, name_of(finding.attribution)) : Html{},
                     finding.step, finding.message);
  }
  return around("<ul class=\"findings\">\n{}</ul>\n", items);
}

Html verdict_banner(const Decision& decision) {
  const Tone tone = decision.promote() ? Tone::good : Tone::bad;
  return banner(decision.what_if ? Tone::doubtful : tone, decision.verdict(),
                verdict_line(decision), labelled_lines(brief(decision, {})));
}

Html gates_part(const Decision& decision) {
  Html part = gate_figures(decision.gates);
  for (const Decision& variant : decision.variants) {
    part += subsection(variant.variant, gate_figures(variant.gates));
  }
  return part;
}

// Moves the lines with those labels out, for a section of their own.
Lines take_lines(Lines& lines, const std::set<std::string>& labels) {
  const auto has_label = [&](const auto& line) { return labels.contains(line.first); };
  Lines taken;
  std::ranges::copy_if(lines, std::back_inserter(taken), has_label);
  std::erase_if(lines, has_label);
  return taken;
}

Html restoration_part(const decide::StoredRun& run, const Decision& decision, Lines lines) {
  if (!decision.restoration) {
    return {};
  }
  const auto changes =
      mapped(run.timeline.changes, [](const auto& one) { return one.change + " " + one.profile; });
  lines.emplace_back("Changes made", changes.empty() ? "none" : joined(changes, " → "));
  const auto [operational, functional] = *decision.restoration;
  return compose("<p>Its process {} &ensp; Its answers {}</p>\n",
                 badge(tone_of(operational), name_of(operational)),
                 badge(tone_of(functional), name_of(functional))) +
         labelled_lines(lines);
}

Html provenance(const decide::StoredRun& run, const Decision& decision) {
  return labelled_lines({{"Begun", run.plan.run.created},
                         {"Run by", "qualify " + run.bundle.version()},
                         {"Campaign", decision.campaign_digest},
                         {"Seal", run.bundle.seal_sha256().value_or("none")},
                         {"Signer", decision.signer}}) +
         Html{
             "<p class=\"aside\">This page is not signed, and takes the grades as sealed. To check "
             "it, run <code>qualify gate "
             "BUNDLE --trust KEY.pub</code> on the bundle with this seal.</p>\n"};
}

// The decision's figures as tables.

// Each step heads its own rows, which saves a column that a phone has no room for.
Html headline_results(const decide::Decision& decision) {
  const Table results = results_table(decision);
  const std::vector<std::string> heading(results.rows.front().begin() + 1,
                                         results.rows.front().end());
  Html rows;
  for (std::size_t index = 1; index < results.rows.size(); ++index) {
    const std::vector<std::string>& row = results.rows[index];
    Html cells = row[0].empty() ? compose("<td>{}</td>", row[1])
                                : compose("<td><b>{}</b> {}</td>", row[0], row[1]);
    for (std::size_t column = 2; column < row.size(); ++column) {
      cells += compose(R"(<td class="figure">{}</td>)", row[column]);
    }
    rows += compose("<tr class=\"{}\">{}</tr>\n", row[0].empty() ? "under" : "lead", cells);
  }
  return table(heading, rows, 1);
}

Html every_metric(const decide::Decision& decision) {
  Table all{{{"Metric"}}};
  std::set<std::string, ByLevelOfLoad> names;
  for (const auto& [profile, metrics] : decision.metrics) {
    all.rows.front().push_back(profile);
    for (const auto& [name, value] : metrics) {
      names.insert(name);
    }
  }
  for (const std::string& name : names) {
    std::vector<std::string>& row = all.rows.emplace_back(1, name);
    for (const auto& [profile, metrics] : decision.metrics) {
      const std::optional<double> value = value_in(metrics, name);
      row.push_back(value ? decide::figure(*value) : "-");
    }
  }
  return compose("<div class=\"screen-only\">{}</div>\n", folded("Every metric", table(all)));
}

Html results_tables(const decide::Decision& decision) {
  return headline_results(decision) + every_metric(decision);
}

Html variants_table(const decide::Decision& decision) {
  Html rows;
  for (const decide::Decision& variant : decision.variants) {
    Html reasons;
    for (const decide::Finding& reason : variant.reasons) {
      reasons += compose("<div>{} {}</div>", reason.code, reason.step);
    }
    rows += compose("<tr><td>{}</td><td>{}</td><td>{}</td></tr>\n", variant.variant,
                    badge(variant.promote() ? Tone::good : Tone::bad, variant.verdict()), reasons);
  }
  return table({"Variant", "Decision", "Reasons"}, rows, 3);
}

}  // namespace

std::size_t look_of(const campaign::Campaign& campaign, const std::string& profile) {
  if (profile == campaign::incumbent_name) {
    return 1;
  }
  // The candidates come last among the profiles, and first among the looks.
  const auto found = std::ranges::find(campaign.profiles, profile, &campaign::Profile::name);
  const auto after = static_cast<std::size_t>(campaign.profiles.end() - found);
  return after <= 1 ? 0 : after;
}

}  // namespace qualify::report::html

namespace qualify::report {

std::string run_page(const decide::StoredRun& run, const decide::Options& options) {
  using namespace html;
  StepViews views;
  const Decision decision =
      decide::decide(run, view_steps(run, options.include_text, views), options);
  Lines lines = circumstances(decision);
  const Html comparisons = labelled_lines(take_lines(lines, {"Changed", "Owner"}));
  const Html startups = labelled_lines(take_lines(lines, {"Start-up"}));
  const Html sign_offs = labelled_lines(take_lines(lines, {"Review", "Approval"}));
  const Lines restoration = take_lines(lines, {"Restoration"});
  take_lines(lines, {"Mishap"});  // the page has room for the whole log
  return page(decision.campaign, verdict_banner(decision),
              {{"Reasons", finding_list(decision.reasons, Tone::bad)},
               {"Variants", variants_table(decision)},
               {"Gates", gates_part(decision)},
               {"Sign-offs", sign_offs},
               {"Results", results_tables(decision)},
               {"Divergence", views.depths},
               {"Latency", views.distributions},
               {"Load", views.sweeps},
               {"Context", views.grids},
               {"Memory", memory_charts(run) + startups},
               {"Identity", comparisons + identity_tables(run)},
               {"Restoration", restoration_part(run, decision, restoration)},
               {"Failed attempts", views.failures.markup()},
               {"Mishaps", finding_list(decision.friction, Tone::doubtful)},
               {"Notes", finding_list(decision.notes, Tone::neutral)},
               {"Evidence", labelled_lines(lines) + provenance(run, decision)}});
}

}  // namespace qualify::report
