#include "seal.hpp"

#include <fmt/core.h>

#include "qualify/evidence/causes.hpp"
#include "qualify/evidence/layout.hpp"
#include "qualify/gate/decide.hpp"

namespace qualify::runner {

Sealed decide_and_seal(Recorder& recorder, int signal, Progress& progress) {
  const evidence::BundleWriter& bundle = recorder.bundle();
  progress.begin("Deciding");
  try {
    if (recorder.lost_evidence()) {
      recorder.record(evidence::FailureObserved{"", evidence::cause::file_error,
                                                "some of the evidence could not be written"});
    }
    recorder.record(evidence::RunEnded{signal});
    const gate::Run run(bundle.folder());
    gate::Decision decision = gate::decide(run, {.about_to_be_sealed = true});
    bundle.write(evidence::layout::decision, gate::to_json_text(decision));
    const bool can_be_resumed = gate::can_be_resumed(run.plan.campaign, run.history);
    bundle.seal(signal == 0 && !can_be_resumed);
    return {std::move(decision), can_be_resumed};
  } catch (const std::exception& error) {
    progress.warn(fmt::format("the run has no decision: {}", error.what()));
    return {};
  }
}

}  // namespace qualify::runner
