#include "baseline.hpp"

#include <nlohmann/json.hpp>

#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/segments.hpp"
#include "qualify/decide/grades.hpp"
#include "qualify/steps/machine.hpp"
#include "serving/server.hpp"
#include "tape.hpp"

namespace qualify::runner {
namespace {

using campaign::incumbent_name;

class BaselineCheck {
 public:
  explicit BaselineCheck(const campaign::LoadedCampaign& loaded)
      : loaded_(loaded),
        run_(loaded.baseline()),
        profile_(run_.plan.run.is_recording ? incumbent_name : campaign::candidate_name) {}

  campaign::BaselineFacts facts() const {
    require_sound_run();
    require_same_requests();
    const decide::Grades grades = decide::audited_grades(run_);
    for (const campaign::Step& step : loaded_.campaign.steps) {
      if (step.runs_on(incumbent_name)) {
        require_step(step, grades);
      }
    }
    const campaign::RunFacts& then = run_.plan.run;
    const bool was_judged = !then.is_recording && run_.sealed_decision;
    return {*run_.bundle.seal_sha256(),
            run_.bundle.signer().id(),
            then.created,
            profile_,
            was_judged ? std::string(run_.sealed_decision->verdict()) : "",
            then.baseline ? then.baseline->first_nonce : then.nonce,
            then.nonce};
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    throw InputError(
        "{} cannot be this campaign's baseline: {}\n`qualify record` makes one that can",
        run_.bundle.folder().string(), problem);
  }

  void require_sound_run() const {
    const bundle::Identity* first = run_.timeline.identity(profile_, bundle::moment::before);
    if (!run_.plan.campaign.variants().empty()) {
      refuse("it has several candidates");
    }
    if (!run_.bundle.seal_sha256() || run_.plan.run.smoke || first == nullptr) {
      refuse("it is no whole run on a server");
    }
    // Or a nightly job would let any fault through on its second day.
    if (run_.sealed_decision && run_.sealed_decision->blocked_by(decide::reason::gate_failed)) {
      refuse("its candidate was refused, so the same faults would pass");
    }
    const auto changes = decide::changes_during_the_run(run_.timeline, profile_, *first);
    if (!changes.empty()) {
      refuse(fmt::format("its {} did not stay the same: {}", profile_, joined(changes, "; ")));
    }
  }

  void require_same_requests() const {
    const Json& ours = loaded_.data[incumbent_name].json();
    const Json& theirs = run_.plan.data[profile_].json();
    for (const char* key : campaign::request_keys) {
      if (ours.value(key, Json()) != theirs.value(key, Json())) {
        refuse(fmt::format("it was asked with another {}", key));
      }
    }
    if (loaded_.campaign.seed != run_.plan.campaign.seed) {
      refuse(fmt::format("its seed is {}", run_.plan.campaign.seed));
    }
  }

  void require_step(const campaign::Step& step, const decide::Grades& grades) const {
    const campaign::Step* recorded = run_.plan.campaign.step(step.id);
    const steps::Outcome* outcome = find_in(grades.outcomes, {step.id, profile_});
    if (recorded == nullptr || outcome == nullptr || !outcome->complete()) {
      refuse(fmt::format("its {} did not finish a step {}", profile_, step.id));
    }
    if (run_.withholds(*recorded)) {
      refuse(fmt::format("this copy withholds the text of its step {}", step.id));
    }
    if (has(grades.not_regraded, step.id)) {
      refuse(fmt::format("its step {} was made by a version that asked other things", step.id));
    }
    for (const Json& change : Json::diff(recorded->settings.json(), step.settings.json())) {
      const std::string key = split(change["path"].get<std::string>(), '/').at(1);
      if (!is_listed(key, "profiles stop_on_failure")) {
        refuse(fmt::format("its step {} has another {}", step.id, key));
      }
    }
  }

  const campaign::LoadedCampaign& loaded_;
  decide::StoredRun run_;
  std::string profile_;
};

void play_step(RunContext& context, const campaign::Step& step, Tape tape) {
  const bundle::Identity& identity = context.first_looks.at(incumbent_name);
  bundle::Receipt receipt{step.id, incumbent_name, context.recorder.bundle().plan_sha256(),
                          identity.digest, identity.reused_digests};
  bundle::SegmentWriter segments(
      context.recorder.bundle().folder(),
      step.text_home() + bundle::layout::observations(step.id, incumbent_name));
  steps::StepMachine machine(
      steps::context_of(context.plan, step, *context.plan.campaign.profile(incumbent_name),
                        identity, &identity, nullptr),
      {});
  std::multimap<std::size_t, steps::Observation> answered;
  while (!machine.finished()) {
    while (machine.paused()) {
      machine.resume();
    }
    for (steps::Action& action : machine.take_actions()) {
      Tape::Answer answer = tape.answer(action.request);
      answered.emplace(answer.order,
                       steps::Observation{std::move(action), std::move(answer.result)});
    }
    if (!answered.empty()) {
      steps::Observation next = std::move(answered.extract(answered.begin()).mapped());
      segments.append(to_line(next));
      machine.observe(std::move(next));
    }
  }
  receipt.segments = segments.close();
  receipt.observation_count = segments.count();
  context.recorder.record(bundle::ActionsStarted{step.id, incumbent_name, segments.count()});
  context.recorder.record_receipt(receipt);
  context.oracles[step.id] = machine.outcome();
}

}  // namespace

std::optional<campaign::BaselineFacts> check_baseline(const campaign::LoadedCampaign& loaded) {
  return loaded.baseline().empty() ? std::nullopt : std::optional(BaselineCheck(loaded).facts());
}

void play_baseline(RunContext& context) {
  const decide::Timeline* earlier =
      context.earlier == nullptr ? nullptr : &context.earlier->timeline;
  if (earlier != nullptr && earlier->identity(incumbent_name, bundle::moment::after) != nullptr) {
    context.first_looks[incumbent_name] =
        *earlier->identity(incumbent_name, bundle::moment::before);
    return;
  }
  context.progress.begin("Reading the baseline");
  const campaign::BaselineFacts& facts = *context.plan.run.baseline;
  const decide::StoredRun baseline(context.loaded.baseline());
  if (baseline.bundle.seal_sha256() != facts.seal_sha256 ||
      (earlier != nullptr &&
       earlier->identity(incumbent_name, bundle::moment::before) != nullptr)) {
    throw TrialFailure({incumbent_name, bundle::cause::identity_changed,
                        "is not the baseline that the plan names, or was read only in part"});
  }
  const bundle::Identity& identity = context.first_looks[incumbent_name] =
      *baseline.timeline.identity(facts.profile, bundle::moment::before);
  const auto record_identity = [&](const char* moment) {
    context.recorder.record_file(bundle::layout::identity(incumbent_name, moment), identity,
                                 bundle::IdentityObserved{incumbent_name, moment});
  };
  record_identity(bundle::moment::before);
  for (const campaign::Step& step : context.plan.campaign.steps) {
    if (step.runs_on(incumbent_name)) {
      play_step(context, step, Tape(baseline, step.id, facts.profile));
    }
  }
  if (const auto* memory = find_in(baseline.timeline.memory, facts.profile)) {
    record_memory(context.recorder, incumbent_name, *memory);
  }
  record_identity(bundle::moment::after);
}

}  // namespace qualify::runner
