#include "guardian.hpp"

#include "qualify/runner/places.hpp"
#include "serving/server_log.hpp"

namespace qualify::runner {

Guardian::Guardian(const RunContext& context)
    : undo_(context.undo), log_(state_folder() / "logs" / (context.undo.nonce + "-_guardian.log")) {
  try {
    undo_.save();
  } catch (const std::system_error&) {
    // A run that starts and stops nothing may do without, as where there is no home folder.
    if (std::ranges::all_of(context.plan.campaign.profiles, [](const campaign::Profile& profile) {
          return profile.launch == campaign::Launch::attached;
        })) {
      return;
    }
    throw;
  }
  // Through /proc it is this very build, and its name is not "qualify", so `pkill qualify` spares
  // it.
  const std::string program = fmt::format("/proc/{}/exe", undo_.owner.pid);
  process_.emplace(host::Command{.arguments = {program, "restore", "--guard", undo_.bundle},
                                 .log = create_log(log_) ? log_ : ""});
}

Guardian::~Guardian() {
  if (process_ && undo_.ended) {
    process_->end(std::chrono::milliseconds(0));
    std::error_code ignored;
    fs::remove(log_, ignored);
  }
}

}  // namespace qualify::runner
