#include <fmt/chrono.h>

#include <nlohmann/json.hpp>

#include "phases.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/writer.hpp"
#include "qualify/host/process.hpp"
#include "qualify/steps/shard.hpp"
#include "slurm.hpp"

namespace qualify::fan_out {
namespace {

constexpr const char* planned_name = "rows.json";

void check_target(const campaign::Target& target, const fs::path& folder,
                  campaign::Complaints& complaints) {
  for (const auto& [key, arguments] : {std::pair("via", target.via),
                                       {"acquire", target.acquire},
                                       {"release", target.release},
                                       {"list", target.list}}) {
    if (!arguments.empty() && !host::find_executable({arguments, folder})) {
      complaints.at_value(fmt::format("{}/{}/0", target.where, key),
                          "cannot find a program " + in_quotes(arguments.front()),
                          "install it, or give its path; each argument is an item of its own");
    }
  }
  if (!target.on_slurm()) {
    return;
  }
  for (const char* client : {"sbatch", "squeue", "scancel"}) {
    if (!host::find_executable({{client}})) {
      complaints.at_value(target.where, fmt::format("cannot find Slurm's {}", client),
                          "run this on a login node, or give the target `via`");
      return;
    }
  }
  // Slurm may not know a rented node before it is there.
  if (const std::string objection = target.is_rented() ? "" : slurm::objection(target);
      !objection.empty()) {
    complaints.at_value(
        target.where,
        "Slurm would not take this job: " + objection.substr(objection.rfind('\n') + 1),
        "see sinfo for its partitions, features and GPUs");
  }
}

void add_jobs(const campaign::LoadedCampaign& loaded, const campaign::Target& target,
              std::vector<Job>& jobs) {
  std::vector<std::string> digests;
  for (std::size_t shard = 1; shard <= target.shards; ++shard) {
    digests.push_back(target.shards == 1
                          ? loaded.digest()
                          : steps::as_shard(loaded, {shard, target.shards}).digest());
  }
  for (std::size_t repeat = 1; repeat <= target.repeats; ++repeat) {
    const std::string run =
        target.repeats == 1 ? target.name : fmt::format("{}.{}", target.name, repeat);
    for (std::size_t shard = 1; shard <= target.shards; ++shard) {
      jobs.push_back({target.name, run, target.shards == 1 ? 0 : shard, digests[shard - 1]});
    }
  }
}

void write_planned_rows(const campaign::LoadedCampaign& loaded, const fs::path& folder) {
  Json planned = Json::object();
  for (const auto& place : compare::sets_of(loaded.campaign, campaign::candidate_name)) {
    planned[place.name] = steps::planned_rows(*place.step, loaded.inputs);
  }
  write_file(private_file(folder, planned_name), planned.dump());
}

}  // namespace

State prepare(const campaign::LoadedCampaign& loaded, const Options& options) {
  const std::vector<campaign::Target> targets = campaign::targets_of(loaded.data);
  if (targets.empty()) {
    throw InputError(
        "{} names no target; add a [[target]] table, with a name and a partition or constraint",
        loaded.source.file);
  }
  campaign::Complaints complaints(loaded.source);
  for (const campaign::Target& target : targets) {
    check_target(target, loaded.folder, complaints);
  }
  complaints.raise();

  const std::string nonce = to_hex(bundle::random_bytes(8));
  const std::string name =
      fmt::format("fan-out-{:%Y%m%d-%H%M%S}-{:.4}", fmt::gmtime(std::time(nullptr)), nonce);
  State state{.folder = fs::absolute(options.out.empty() ? options.store / name : options.out),
              .label = "qualify-" + nonce,
              .campaign_name = loaded.campaign.name,
              .campaign_digest = loaded.digest(),
              .campaign_file = fs::absolute(loaded.source.file),
              .key_file = fs::absolute(options.key_file),
              .store = fs::absolute(options.store),
              .program = fs::read_symlink("/proc/self/exe"),
              .allowed = std::string(name_of(options.allowed)),
              .all_pairs = options.all_pairs,
              .smoke = options.smoke,
              .campaign = loaded.data.json().dump(),
              .targets = targets};
  for (const campaign::Target& target : targets) {
    add_jobs(loaded, target, state.jobs);
    state.trees[target.name] = host::new_tree_tag();
  }
  bundle::require_unused_folder(state.folder);
  fs::create_directories(private_file(state.folder, ""));
  fs::permissions(private_file(state.folder, ""), fs::perms::owner_all);
  write_planned_rows(loaded, state.folder);
  state.save();
  return state;
}

std::map<std::string, std::vector<steps::RowKey>> planned_rows_of(const State& state) {
  return parse_json(read_file(private_file(state.folder, planned_name)));
}

}  // namespace qualify::fan_out
