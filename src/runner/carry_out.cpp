#include "carry_out.hpp"

#include <nlohmann/json.hpp>

#include "claims.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/decide/forecast.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/runner/signals.hpp"
#include "qualify/runner/store.hpp"
#include "trial.hpp"

namespace qualify::runner {

void require_room(const campaign::LoadedCampaign& loaded, const fs::path& bundle) {
  const std::uint64_t needed = decide::forecast(loaded.campaign, loaded.inputs, {}).disk_bytes +
                               bundle::layout::reserved_bytes;
  const std::uint64_t free = host::free_disk_bytes(bundle);
  if (free < needed) {
    throw InputError(fmt::format(
        "the run needs about {} KiB in {}, and {} KiB are free; make room, or use --out",
        needed / 1024, bundle.string(), free / 1024));
  }
}

Undo undo_for(const campaign::LoadedCampaign& loaded, const fs::path& bundle,
              const fs::path& key_file, std::string nonce, std::string salt) {
  return begin_undo({.nonce = std::move(nonce),
                     .bundle = bundle_key(bundle),
                     .key_file = fs::absolute(key_file),
                     .folder = loaded.folder,
                     .campaign = loaded.data.json().dump(),
                     .incumbent_address = incumbent_address(loaded),
                     .salt = std::move(salt)});
}

RunResult carry_out(RunContext& context, const fs::path& store) {
  Trial trial(context);
  trial.run();

  RunResult result{.bundle = context.recorder.bundle().folder(), .signal = caught_signal()};
  if (auto sealed = end_and_seal(context.recorder, result.signal, context.progress)) {
    result.decision = std::move(sealed->decision);
    result.can_be_resumed = sealed->can_be_resumed;
  }
  result.call_for_help = trial.conclude(result.decision);
  enter_in_store(store, result.bundle, result.decision, context.progress);
  return result;
}

std::optional<decide::Sealed> end_and_seal(Recorder& recorder, int signal, Progress& progress) {
  progress.begin("Deciding");
  try {
    if (recorder.lost_evidence()) {
      recorder.record(bundle::FailureObserved{"", bundle::cause::file_error,
                                              "some of the evidence could not be written"});
    }
    recorder.record(bundle::RunEnded{signal});
    return decide::decide_and_seal(recorder.bundle(), steps::step_kinds());
  } catch (const std::exception& error) {
    progress.warn(fmt::format("the run has no decision: {}", error.what()));
    return std::nullopt;
  }
}

}  // namespace qualify::runner
