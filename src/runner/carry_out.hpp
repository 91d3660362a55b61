// What a new run and a resumed one have in common.
#pragma once

#include "qualify/runner/run.hpp"
#include "stage.hpp"

namespace qualify::runner {

// Throws InputError if the disk is too full for the run.
void require_room(const campaign::LoadedCampaign& loaded, const std::filesystem::path& bundle);

Undo undo_for(const campaign::LoadedCampaign& loaded, const std::filesystem::path& bundle,
              const std::filesystem::path& key_file, std::string nonce, std::string salt);

// From the freeze to the seal and the entry in the store. A guardian must be watching.
RunResult carry_out(Stage& stage, const std::filesystem::path& store);

}  // namespace qualify::runner
