#include "seal.hpp"

#include <fmt/core.h>

#include "qualify/evidence/causes.hpp"
#include "qualify/evidence/layout.hpp"
#include "qualify/gate/decide.hpp"

namespace qualify::runner {

std::optional<gate::Decision> decide_and_seal(Recorder& recorder, int signal, Progress& progress) {
  const evidence::BundleWriter& bundle = recorder.bundle();
  progress.begin("Deciding");
  try {
    if (recorder.lost_evidence()) {
      recorder.record(evidence::FailureObserved{"", evidence::cause::file_error,
                                                "some of the evidence could not be written"});
    }
    recorder.record(evidence::RunEnded{signal});
    gate::Decision decision =
        gate::decide(gate::Run(bundle.folder()), {.about_to_be_sealed = true});
    bundle.write(evidence::layout::decision, gate::to_json_text(decision));
    bundle.seal(signal == 0);
    return decision;
  } catch (const std::exception& error) {
    progress.warn(fmt::format("the run has no decision: {}", error.what()));
    return std::nullopt;
  }
}

}  // namespace qualify::runner
