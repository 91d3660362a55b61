#include "qualify/base/basics.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/report/history.hpp"

namespace qualify::report {
namespace {

Json nonce_at(const decide::CampaignHistory& history, std::optional<std::size_t> index) {
  return index ? Json(history.runs[*index].run.nonce) : Json();
}

// Both lists have an item for each of the campaign's runs.
Json trend_json(const decide::CampaignHistory& history, const decide::Trend& trend) {
  std::vector<Json> values(history.runs.size());
  std::vector<Json> statuses(history.runs.size());
  for (const decide::Point& point : trend.points) {
    values[point.run] = point.value;
    statuses[point.run] = point.status;
  }
  const decide::CheckRecord& check = trend.check;
  Json fields = {{"name", check.name},
                 {"variant", check.variant},
                 {"values", values},
                 {"change", trend.change}};
  if (!check.status.empty()) {
    fields.update({{"relative_to", text_or_null(check.relative_to)},
                   {"at_least", check.at_least},
                   {"at_most", check.at_most},
                   {"statuses", statuses},
                   {"failing_since", nonce_at(history, trend.failing_since)},
                   {"last_passed", nonce_at(history, trend.last_passed)}});
  }
  return fields;
}

Json campaign_json(const HistoryView& view, const decide::CampaignHistory& history) {
  Json fields = {{"name", history.name},
                 {"runs", Json::array()},
                 {"checks", Json::array()},
                 {"metrics", Json::array()}};
  for (const decide::RunRecord& record : history.runs) {
    fields["runs"].emplace_back(record.run)["folder"] =
        (fs::path(view.store) / record.folder).string();
  }
  for (const decide::Trend& trend : history.checks) {
    fields["checks"].push_back(trend_json(history, trend));
  }
  for (const decide::Trend& trend : history.metrics) {
    fields["metrics"].push_back(trend_json(history, trend));
  }
  return fields;
}

}  // namespace

std::string history_json(const HistoryView& view) {
  Json campaigns = Json::array();
  for (const decide::CampaignHistory& history : view.campaigns) {
    campaigns.push_back(campaign_json(view, history));
  }
  return pretty_json({{"campaigns", campaigns}, {"absent", text_or_null(view.absence)}});
}

}  // namespace qualify::report
