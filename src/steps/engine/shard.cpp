#include "qualify/steps/shard.hpp"

#include <nlohmann/json.hpp>

#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/stats/summary.hpp"
#include "qualify/steps/kinds.hpp"

namespace qualify::steps {
namespace {

std::optional<double> value_of_samples(const Samples& samples, int percent) {
  std::vector<double> amounts;
  stats::Share total{0, 0};
  for (const auto& [number, share] : samples) {
    amounts.push_back(share.amount);
    total = {total.amount + share.amount, total.weight + share.weight};
  }
  if (percent != 0) {
    return stats::percentile(std::move(amounts), percent);
  }
  return total.weight > 0 ? std::optional(total.amount / total.weight) : std::nullopt;
}

Measure pool_measure(std::span<const Outcome> shards, const std::string& name) {
  Measure pooled = shards.front().measures.at(name);
  Samples samples;
  double sum = 0;
  for (const Outcome& shard : shards) {
    const Measure& measure = shard.measures.at(name);
    sum += measure.value.value_or(0);
    if (measure.samples) {
      samples.insert(measure.samples->begin(), measure.samples->end());
    }
  }
  pooled.value = pooled.samples ? value_of_samples(samples, pooled.percent) : sum;
  if (pooled.samples) {
    pooled.samples = std::make_shared<const Samples>(std::move(samples));
  }
  return pooled;
}

}  // namespace

campaign::Key shard_key() {
  return {"shard", campaign::shape::list(campaign::shape::integer(1, most_shards), 2, 2),
          "`[2, 4]` asks the second of every four cases. `run --shard` fills it in."};
}

void check_shard(const campaign::Value& settings, const campaign::Complain& complain) {
  if (const Shard shard = shard_of(settings); shard.number > shard.count) {
    complain("shard", "there are not so many shards", "write its number first, as in [2, 4]");
  }
}

bool can_be_split(const campaign::Step& step) {
  return has(step.kind->keys, "shard", &campaign::Key::name);
}

Shard shard_of(const campaign::Value& settings) {
  const std::vector<std::int64_t> given = settings["shard"].integers();
  return given.size() != 2
             ? Shard()
             : Shard{static_cast<std::size_t>(given[0]), static_cast<std::size_t>(given[1])};
}

campaign::LoadedCampaign as_shard(const campaign::LoadedCampaign& loaded, Shard shard) {
  const std::vector<campaign::Step>& all = loaded.campaign.steps;
  if (std::ranges::none_of(all, can_be_split)) {
    throw InputError("only cases and replay steps can be split, and there is none");
  }
  const auto cut_down = [&](const campaign::Value& whole) {
    Json data = whole.json();
    for (std::size_t index = 0; index < all.size(); ++index) {
      if (can_be_split(all[index])) {
        data["step"][index]["shard"] = {shard.number, shard.count};
      }
    }
    return data;
  };
  campaign::LoadedCampaign part =
      campaign::reload(cut_down(loaded.data).dump(), loaded.folder, step_kinds());
  part.source = loaded.source;
  part.inputs = loaded.inputs;
  part.written = campaign::Value(cut_down(loaded.written));
  return part;
}

Outcome pool_outcomes(std::span<const Outcome> shards) {
  Outcome pooled{.finished = true};
  for (const Outcome& shard : shards) {
    pooled.finished = pooled.finished && shard.finished;
    pooled.cut_short = pooled.cut_short.empty() ? shard.cut_short : pooled.cut_short;
    append(pooled.verdicts, shard.verdicts);
  }
  if (pooled.complete()) {
    for (const auto& [name, measure] : shards.front().measures) {
      pooled.measures[name] = pool_measure(shards, name);
    }
  }
  return pooled;
}

}  // namespace qualify::steps
