// One campaign at a time on an incumbent, a port or a named resource, among all of a machine's
// users.
#pragma once

#include <list>
#include <optional>

#include "qualify/base/basics.hpp"
#include "qualify/campaign/load.hpp"
#include "qualify/host/lock.hpp"
#include "qualify/runner/undo_log.hpp"

namespace qualify::runner {

// "localhost-8000", or nothing if the run leaves its incumbent alone.
std::string incumbent_address(const campaign::LoadedCampaign& loaded);

// Throws host::ResourceBusy, naming the holder; or InputError while a run that was killed has yet
// to restore this incumbent.
std::list<host::ResourceLock> claim_resources(const campaign::LoadedCampaign& loaded);

// So that two processes cannot resume one run. Throws host::ResourceBusy.
host::ResourceLock claim_bundle(const fs::path& bundle);

// Nothing if it cannot be had, which does not stop the restoration of a killed run. For a run that
// has ended, throws host::ResourceBusy.
std::optional<host::ResourceLock> claim_for_restoration(const Undo& undo);

}  // namespace qualify::runner
