// What a new run and a resumed one have in common.
#pragma once

#include <optional>

#include "context.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/decide/decide.hpp"
#include "qualify/decide/decision.hpp"
#include "qualify/runner/run.hpp"
#include "recorder.hpp"

namespace qualify::runner {

// Throws InputError if the disk is too full for the run.
void require_room(const campaign::LoadedCampaign& loaded, const fs::path& bundle);

Undo undo_for(const campaign::LoadedCampaign& loaded, const fs::path& bundle,
              const fs::path& key_file, std::string nonce, std::string salt);

// From the freeze to the seal and the entry in the store. A guardian must be watching.
RunResult carry_out(RunContext& context, const fs::path& store);

// Ends the journal, decides and seals. Gives nothing, and says why, if the evidence cannot be
// written or read back.
std::optional<decide::Sealed> end_and_seal(Recorder& recorder, int signal, Progress& progress);

}  // namespace qualify::runner
