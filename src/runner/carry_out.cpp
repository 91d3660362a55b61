#include "carry_out.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "claims.hpp"
#include "qualify/evidence/errors.hpp"
#include "qualify/evidence/layout.hpp"
#include "qualify/gate/forecast.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/runner/store.hpp"
#include "seal.hpp"
#include "signals.hpp"
#include "trial.hpp"

namespace qualify::runner {

void require_room(const campaign::LoadedCampaign& loaded, const std::filesystem::path& bundle) {
  const std::uint64_t needed = gate::forecast(loaded.campaign, loaded.inputs, {}).disk_bytes +
                               evidence::layout::reserved_bytes;
  const std::uint64_t free = host::free_disk_bytes(bundle);
  if (free < needed) {
    throw evidence::InputError(fmt::format(
        "the run needs about {} KiB in {}, and {} KiB are free; make room, or use --out",
        needed / 1024, bundle.string(), free / 1024));
  }
}

Undo undo_for(const campaign::LoadedCampaign& loaded, const std::filesystem::path& bundle,
              const std::filesystem::path& key_file, std::string nonce, std::string salt) {
  return begin_undo({.nonce = std::move(nonce),
                     .bundle = bundle_key(bundle),
                     .key_file = std::filesystem::absolute(key_file),
                     .folder = loaded.folder,
                     .campaign = loaded.data.json().dump(),
                     .incumbent_address = incumbent_address(loaded),
                     .salt = std::move(salt)});
}

RunResult carry_out(Stage& stage, const std::filesystem::path& store) {
  Trial trial(stage);
  trial.run();

  RunResult result{.bundle = stage.recorder.bundle().folder(), .signal = caught_signal()};
  Sealed sealed = decide_and_seal(stage.recorder, result.signal, stage.progress);
  result.decision = std::move(sealed.decision);
  result.can_be_resumed = sealed.can_be_resumed;
  result.call_for_help = trial.conclude(result.decision);
  enter_in_store(store, result.bundle, result.decision, stage.progress);
  return result;
}

}  // namespace qualify::runner
