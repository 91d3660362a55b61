#include "state.hpp"

#include <csignal>

#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/compare/signed_comparison.hpp"

namespace qualify::fan_out {

QUALIFY_JSON_FIELDS(Job, target, run, shard, campaign_digest, id, state, ended, exit_code, refusal)
QUALIFY_JSON_FIELDS(State, label, campaign_name, campaign_digest, campaign_file, key_file, store,
                    program, allowed, all_pairs, smoke, campaign, jobs, trees, acquiring, rented,
                    released)

namespace {

constexpr const char* state_name = "state.json";

}  // namespace

// Slurm calls a job FAILED that exits 1, which is how qualify says do_not_promote. Of a job that it
// has forgotten, only the bundle can tell.
bool Job::ran_to_its_end() const {
  return state == "COMPLETED" || state == forgotten;
}

void Job::end(std::string last_state) {
  state = last_state == "FAILED" && exit_code == 1 ? "COMPLETED" : std::move(last_state);
  ended = true;
}

std::string Job::cause() const {
  static const std::map<std::string, std::string> causes = {
      {"CANCELLED", "the job was cancelled"},
      {"TIMEOUT", "the job ran past its time limit"},
      {"DEADLINE", "the job missed its deadline"},
      {"NODE_FAIL", "the job's node failed"},
      {"BOOT_FAIL", "the job's node did not boot"},
      {"OUT_OF_MEMORY", "the job ran out of memory"},
      {"PREEMPTED", "the job was preempted"},
      {"COMPLETED", "the job ended, and left no sealed bundle in the folder, which must be shared"},
      {requeued, "the job was requeued, and a second try does not count"},
      {forgotten,
       "the job left the queue with no bundle: it was cancelled while it waited, or "
       "ended too long ago for Slurm to say how"}};
  if (state == not_submitted) {
    return "the job was not submitted: " + refusal;
  }
  if (!refusal.empty()) {
    return "the job was cancelled: " + refusal;
  }
  if (state == "COMPLETED" && exit_code == 1) {
    return "the job failed with status 1, and left no sealed bundle";
  }
  if (const std::string* known = find_in(causes, state)) {
    return *known;
  }
  if (!ended || !exit_code) {
    return fmt::format("the job was last seen {}", state);
  }
  return *exit_code > signal_base && *exit_code < signal_base + NSIG
             ? fmt::format("the job was killed by signal {}", *exit_code - signal_base)
             : fmt::format("the job failed with status {}", *exit_code);
}

fs::path private_file(const fs::path& folder, const std::string& name) {
  return folder / bundle::layout::private_folder / name;
}

State State::load(const fs::path& folder) {
  const fs::path file = private_file(folder, state_name);
  if (!fs::exists(file)) {
    throw InputError("{} is not the folder of a fan-out", folder.string());
  }
  State state = parse_json(read_file(file));
  state.folder = fs::absolute(folder);
  state.targets = campaign::targets_of(campaign::Value(parse_json(state.campaign)));
  return state;
}

void State::save() const {
  write_file(private_file(folder, state_name), pretty_json(*this), 0600);
}

const campaign::Target& State::target_of(const Job& job) const {
  return *std::ranges::find(targets, job.target, &campaign::Target::name);
}

fs::path State::campaign_folder() const {
  return fs::path(campaign_file).parent_path();
}

fs::path State::bundle_of(const Job& job) const {
  return folder / compare::runs_folder / job.name();
}

fs::path State::log_of(const Job& job) const {
  return private_file(folder, fmt::format("{}-{}.log", job.run, std::max(job.shard, 1UL)));
}

std::vector<std::string> State::run_command(const Job& job) const {
  const std::string& own = target_of(job).program;
  std::vector<std::string> command = {own.empty() ? program : own,
                                      "run",
                                      campaign_file,
                                      "--key",
                                      key_file,
                                      "--store",
                                      store,
                                      "--out",
                                      bundle_of(job)};
  if (job.shard != 0) {
    command.push_back(fmt::format("--shard={}/{}", job.shard, target_of(job).shards));
  }
  if (smoke) {
    command.emplace_back("--smoke");
  }
  return command;
}

}  // namespace qualify::fan_out
