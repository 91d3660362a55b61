#include <nlohmann/json.hpp>

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "qualify/report/decision.hpp"
#include "qualify/report/summary.hpp"

namespace qualify::report {
namespace {

std::string launch_text(const campaign::Profile& profile, const campaign::Access& access) {
  const std::string alone = profile.exclusive ? ", alone" : "";
  switch (profile.launch) {
    case campaign::Launch::child:
      return fmt::format("started from {}{}", access.command.front(), alone);
    case campaign::Launch::service:
      return fmt::format("a service at {}{}", access.url, alone);
    case campaign::Launch::recorded:
      return "from a baseline";
    default:
      return "attached at " + access.url;
  }
}

std::string time_text(std::optional<double> seconds, const decide::Forecast& forecast) {
  return seconds ? "about " + duration_text(*seconds)
                 : "not known: " + joined(forecast.unknown, "; ");
}

Json whole_seconds(std::optional<double> seconds) {
  return seconds ? Json(std::round(*seconds)) : Json();
}

Table steps_table(const decide::Forecast& forecast) {
  Table table{{{"Step", "kind", "on", "attempts", "if all pass, the true rate is"}}, 3};
  for (const auto& [step, workload, proves] : forecast.steps) {
    table.rows.push_back({step->id, step->kind->name,
                          step->is_pre_weight() ? "kernels" : joined(step->profiles, ", "),
                          std::to_string(workload.attempts),
                          fmt::format("at least {:.1f}%", 100 * proves)});
  }
  return table;
}

}  // namespace

std::string forecast_text(const campaign::LoadedCampaign& loaded,
                          const decide::Forecast& forecast) {
  const campaign::Campaign& campaign = loaded.campaign;
  Table profiles{{{"Profile", ""}}, 2};
  for (const campaign::Profile& profile : campaign.profiles) {
    profiles.rows.push_back({profile.name, launch_text(profile, loaded.access(profile))});
  }
  Table gates{{{"Gate", "needs"}}, 2};
  for (const campaign::Gate& gate : campaign.gates) {
    gates.rows.push_back({gate.metric, gate_limits(gate)});
  }
  std::string text = fmt::format("Campaign {} is valid.\n\n", printable(campaign.name));
  for (const Table& table : {profiles, steps_table(forecast), gates}) {
    text += table.rows.size() > 1 ? table_text(table) + '\n' : "";
  }
  text += table_text(
      {{{"Requests",
         fmt::format("at most {}, besides health and identity queries", forecast.most_requests)},
        {"Time", time_text(forecast.seconds, forecast) +
                     (campaign.budget ? "; the budget is " + duration_text(*campaign.budget) : "")},
        {"Downtime", forecast.downtime_seconds == 0.0
                         ? "none"
                         : time_text(forecast.downtime_seconds, forecast)},
        {"Disk", fmt::format("about {:.1f} MB", static_cast<double>(forecast.disk_bytes) / 1e6)}},
       2});
  for (const std::string& warning : forecast.warnings) {
    text += fmt::format("\nWarning: {}\n", printable(warning));
  }
  return text;
}

std::string forecast_json(const campaign::LoadedCampaign& loaded,
                          const decide::Forecast& forecast) {
  nlohmann::json steps = nlohmann::json::array();
  for (const auto& [step, workload, proves] : forecast.steps) {
    steps.push_back({{"step", step->id},
                     {"kind", step->kind->name},
                     {"profiles", step->profiles},
                     {"attempts", workload.attempts},
                     {"most_requests", workload.requests},
                     {"proves_pass_rate_at_least", proves}});
  }
  return pretty_json({{"campaign", {{"name", loaded.campaign.name}, {"digest", loaded.digest()}}},
                      {"steps", steps},
                      {"most_requests", forecast.most_requests},
                      {"seconds", whole_seconds(forecast.seconds)},
                      {"downtime_seconds", whole_seconds(forecast.downtime_seconds)},
                      {"disk_bytes", forecast.disk_bytes},
                      {"warnings", forecast.warnings}});
}

}  // namespace qualify::report
