#include "phases.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/decide/decide.hpp"

namespace qualify::fan_out {
namespace {

constexpr int incumbent_not_back = 4;

// A job may be killed outright, and its guardian with it, before the incumbent is back.
bool left_incumbent_down(const decide::StoredRun& run, const decide::Decision& decision) {
  const campaign::Profile* incumbent = run.plan.campaign.profile(campaign::incumbent_name);
  return incumbent != nullptr && incumbent->needs_restoration() &&
         has(run.timeline.changes, incumbent->name, &bundle::ChangeIntended::profile) &&
         !(decision.restoration && decision.restoration->operational == decide::Status::passed);
}

class Collector {
 public:
  Collector(const State& state, const bundle::PublicKey& signer, runner::Progress& progress)
      : state_(state), signer_(signer), progress_(progress) {}

  void add(const Job& job) {
    std::vector<compare::NamedRun>& sources = collection.sources;
    if (sources.empty() || sources.back().name != job.run) {
      sources.push_back({job.run});
    }
    bool down = job.exit_code == incumbent_not_back;
    const std::string absence = why_absent(job, down);
    sources.back().parts.push_back({state_.bundle_of(job), absence, job.id, job.state});
    if (down) {
      collection.not_restored.push_back(state_.bundle_of(job));
    }
  }

  Collection collection;

 private:
  std::string why_absent(const Job& job, bool& down) {
    if (compare::bundles_under(state_.bundle_of(job)).empty()) {
      return job.cause();
    }
    try {
      const decide::StoredRun run(state_.bundle_of(job));
      const decide::Decision decision = decide::decide(run, {.trusted = {signer_}});
      if (run.plan.campaign_digest != job.campaign_digest) {
        throw VerifyError("it is a run of another campaign");
      }
      down = down || left_incumbent_down(run, decision);
      return job.ran_to_its_end() && run.bundle.seal_sha256() ? "" : job.cause();
    } catch (const std::exception& error) {
      if (!job.ran_to_its_end()) {
        return job.cause();
      }
      progress_.warn(fmt::format("{}: {}", state_.bundle_of(job).string(), error.what()));
      collection.unverified = true;
      return "its bundle does not verify as a run of this campaign under this key";
    }
  }

  const State& state_;
  const bundle::PublicKey& signer_;
  runner::Progress& progress_;
};

}  // namespace

Collection collect(const State& state, const bundle::PublicKey& signer,
                   runner::Progress& progress) {
  progress.begin("Verifying the bundles");
  Collector collector(state, signer, progress);
  std::size_t done = 0;
  for (const Job& job : state.jobs) {
    collector.add(job);
    progress.advance(++done, state.jobs.size());
  }
  return std::move(collector.collection);
}

}  // namespace qualify::fan_out
