// Where a run came from, as the private part of its bundle says.
#pragma once

#include "qualify/campaign/load.hpp"
#include "qualify/decide/stored_run.hpp"

namespace qualify::runner {

struct RunOrigin {
  fs::path campaign_file;
  fs::path folder;  // in which its commands ran
  fs::path store;
  std::string salt;
};

bool has_origin(const fs::path& bundle);
// Throws InputError if it has none.
RunOrigin origin_of(const fs::path& bundle);

// The servers of the run's campaign, from `file` if that is given. Its commands will be run, so the
// caller must trust the bundle or the file. Throws InputError if they are not the run's.
campaign::LoadedCampaign servers_of(const decide::StoredRun& run, const fs::path& file);

// A file under private/, or nothing if this copy lacks it.
std::string private_text(const decide::StoredRun& run, const std::string& name);

}  // namespace qualify::runner
