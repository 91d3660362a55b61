#include "qualify/runner/undo_log.hpp"

#include <fcntl.h>

#include <system_error>

#include "qualify/base/file.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/runner/places.hpp"
#include "restore.hpp"
#include "serving/launcher.hpp"

namespace qualify::host {
QUALIFY_JSON_FIELDS(ProcessId, pid, started)
QUALIFY_JSON_FIELDS(Conditions, nice, scheduler, io_priority, oom_score_adj, cpus, limits,
                    variables)
}  // namespace qualify::host

namespace qualify::runner {
namespace {

std::string boot_id() {
  return read_file("/proc/sys/kernel/random/boot_id");
}

}  // namespace

QUALIFY_JSON_FIELDS(Change, verb, tree_tag, serving, finished)
QUALIFY_JSON_FIELDS(Undo, nonce, bundle, key_file, folder, campaign, incumbent_address, salt, host,
                    boot_id, owner, ended, changes, close_tag, helper_tag, not_as_it_was,
                    conditions, approved_bundle, approved_seal, reverses, switched, identities)

bool Undo::of_this_boot() const {
  return boot_id == runner::boot_id();
}

bool Undo::of_another_node() const {
  return incumbent_address.starts_with("localhost-") && host != qualify::host::host_name();
}

fs::path undo_folder() {
  return state_folder() / "pending";
}

fs::path Undo::file() const {
  return undo_folder() / (nonce + ".json");
}

void Undo::save() const {
  // The spaces are room to grow in, for a disk that is too full for a new file.
  constexpr std::size_t room = 8192;
  std::string text = pretty_json(*this);
  try {
    write_file(file(), text + std::string(room, ' '), 0600);
  } catch (const std::system_error& error) {
    std::error_code missing;
    const std::uintmax_t size = fs::file_size(file(), missing);
    if (missing || size < text.size() || !has(std::array{ENOSPC, EDQUOT}, error.code().value())) {
      throw;
    }
    text.resize(size, ' ');
    const File old(file(), O_WRONLY);
    old.write(text);
    old.sync();
  }
}

void Undo::remove() const {
  std::error_code ignored;
  fs::remove(file(), ignored);
}

std::string bundle_key(const fs::path& bundle) {
  return (fs::weakly_canonical(fs::absolute(bundle)) / "").parent_path();
}

Undo begin_undo(Undo facts) {
  facts.host = host::host_name();
  facts.boot_id = boot_id();
  facts.helper_tag = host::new_tree_tag();
  facts.owner = host::own_process();
  return facts;
}

namespace {

// The oldest comes first.
std::vector<Undo> undos_in(const fs::path& folder) {
  std::multimap<fs::file_time_type, Undo> undos;
  std::error_code none_yet;
  for (const auto& entry : fs::directory_iterator(folder, none_yet)) {
    try {
      if (entry.path().extension() == ".json") {
        undos.emplace(entry.last_write_time(), parse_json(read_file(entry.path())));
      }
    } catch (const std::exception&) {
      continue;  // its run has just finished; or it is damaged, which must hold up no other
    }
  }
  return mapped(undos, [](const auto& one) { return one.second; });
}

fs::path switches_folder() {
  return state_folder() / "switches";
}

}  // namespace

std::vector<Undo> pending_undos() {
  return undos_in(undo_folder());
}

void settle_way_back(const Undo& undo) {
  if (!undo.is_switch_back()) {
    write_file(switches_folder() / undo.file().filename(), pretty_json(undo), 0600);
  } else {
    fs::remove(switches_folder() / (undo.reverses + ".json"));
    fs::remove(undo_folder() / (undo.reverses + ".json"));  // if its router was never opened
  }
}

std::vector<Undo> ways_back() {
  return undos_in(switches_folder());
}

Guardian::Guardian(const RunContext& context)
    : undo_(context.undo), log_(state_folder() / "logs" / (context.undo.nonce + "-_guardian.log")) {
  try {
    undo_.save();
  } catch (const std::system_error&) {
    // A run that starts and stops nothing may do without, as where there is no home folder.
    if (std::ranges::all_of(context.plan.campaign.profiles, [](const campaign::Profile& profile) {
          return profile.launch == campaign::Launch::attached || !profile.serves();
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
