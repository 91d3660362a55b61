#include "qualify/campaign/targets.hpp"

#include <set>

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"

namespace qualify::campaign {
namespace {

void check_slurm_keys(const Target& target, const Value& table, Complaints& complaints) {
  for (const char* key : {"partition", "constraint", "gpus", "sbatch"}) {
    if (!target.on_slurm() && table[key].present()) {
      complaints.at_key(member_of(target.where, key), "this is for Slurm, which `via` replaces",
                        "remove one of the two");
    }
  }
  // Jobs that these options made could not be followed, or shown to be gone.
  for (const std::string& option : target.sbatch) {
    const std::string name = option.substr(0, option.starts_with("--") ? option.find('=') : 2);
    if (std::set<std::string>{"-M", "--cluster", "--clusters", "-a", "--array", "-W", "--wait",
                              "--wrap", "-J", "--job-name"}
            .contains(name)) {
      complaints.at_value(target.where + "/sbatch", fmt::format("{} cannot be set here", name),
                          "for an array use shards, and for another cluster SLURM_CLUSTERS");
    }
  }
}

}  // namespace

Key target_key() {
  const Shape table = shape::table({
      required_key("name", shape::name(), "Names its runs."),
      {"partition", shape::text(), "Slurm's partition."},
      {"constraint", shape::text(), "The features that the node must have."},
      {"gpus", shape::integer(1, 1024), "GPUs for each job."},
      {"repeats", shape::integer(1, 100), "Runs of the whole campaign.", "1"},
      {"shards", shape::integer(1, 1000),
       "Splits each run's `cases` and `replay` steps over an array of so many jobs.", "1"},
      {"time_limit", shape::duration(), "For each job. By default, the partition's."},
      {"sbatch", shape::list(shape::text()), "More options for `sbatch`, such as `--mem=64G`."},
      {"via", shape::command(),
       "In place of Slurm, a command that runs its arguments on the machine."},
      {"program", shape::text(), "The path of qualify there, if it is not the same as here."},
      {"acquire", shape::command(), "Rents the machines, and returns once they can take jobs."},
      {"release", shape::command(), "Gives them back. It runs however the fan-out ends."},
      {"list", shape::command(),
       "Prints the instances that are still active: a line each, a JSON array, or their count."},
      {"acquire_timeout", shape::duration(),
       "For `acquire`, and then for a node to take one of the waiting jobs.", R"("30m")"},
      {"teardown_timeout", shape::duration(),
       "For cancelled jobs to end, for `release`, and for `list` to show none.", R"("5m")"},
  });
  return {"target", shape::list(table, 1, 100), "Where `qualify fan-out` runs the campaign."};
}

std::vector<Target> targets_of(const Value& data) {
  std::vector<Target> targets;
  for (const Value& table : data["target"].items()) {
    targets.push_back({.where = fmt::format("/target/{}", targets.size()),
                       .name = table["name"].text(),
                       .repeats = static_cast<std::size_t>(table["repeats"].integer()),
                       .shards = static_cast<std::size_t>(table["shards"].integer()),
                       .time_limit = table["time_limit"].optional_number(),
                       .program = table["program"].text_or_empty(),
                       .partition = table["partition"].text_or_empty(),
                       .constraint = table["constraint"].text_or_empty(),
                       .gpus = table["gpus"].optional_integer(),
                       .sbatch = table["sbatch"].texts(),
                       .via = table["via"].texts(),
                       .acquire = table["acquire"].texts(),
                       .release = table["release"].texts(),
                       .list = table["list"].texts(),
                       .acquire_timeout = table["acquire_timeout"].number(),
                       .teardown_timeout = table["teardown_timeout"].number()});
  }
  return targets;
}

void check_targets(const LoadedCampaign& loaded, Complaints& complaints) {
  const bool splittable = std::ranges::any_of(loaded.campaign.steps, [](const Step& step) {
    return has(step.kind->keys, "shard", &Key::name);
  });
  const std::vector<Target> targets = targets_of(loaded.data);
  std::set<std::string> names;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    const Target& target = targets[index];
    if (!names.insert(target.name).second) {
      complaints.at_value(target.where + "/name", in_quotes(target.name) + " is taken",
                          "give this target a name of its own, or the first one repeats");
    }
    if (target.shards > 1 && !splittable) {
      complaints.at_key(target.where + "/shards", "there is no step to split",
                        "only cases and replay steps can be split");
    }
    if (target.acquire.empty() != target.release.empty() ||
        target.acquire.empty() != target.list.empty()) {
      complaints.at_value(target.where, "a rented target needs acquire, release and list",
                          "give all three, so that its machines can be shown to be gone");
    }
    check_slurm_keys(target, loaded.data["target"].items()[index], complaints);
  }
}

}  // namespace qualify::campaign
