// The phases of a run, from the freeze to the restoration.
#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "context.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/decide/decide.hpp"
#include "qualify/decide/decision.hpp"
#include "qualify/runner/run.hpp"
#include "recorder.hpp"
#include "restoration/restore.hpp"
#include "serving/server.hpp"

namespace qualify::runner {

class Trial {
 public:
  explicit Trial(RunContext& context);

  // Throws nothing: every failure is journalled, and is followed by restoration.
  void run();

  // Undoes what a killed run left.
  void take_over();

  // Settles the undo log. Returns what a person must do if the incumbent is not back, or nothing.
  std::string conclude(const std::optional<decide::Decision>& decision);

 private:
  void enter(const char* phase);
  void freeze_and_snapshot();
  void try_candidate();
  bool downtime_is_pointless() const;
  bool run_pre_weight_steps();
  // These two return whether the trial goes on.
  bool run_sitting(const std::vector<Server*>& servers);
  bool probe(const std::vector<Server*>& servers);
  bool has_refused(const campaign::Step& step, const std::vector<Server*>& servers,
                   const steps::Outcome& outcome);
  double parts_of_the_time(const campaign::Step& step, const std::vector<Server*>& servers) const;
  void run_repeats(Server& incumbent);
  std::string why_out_of_budget() const;
  void try_variant(Server& variant);
  bool was_done_earlier(const campaign::Profile& profile) const;
  void stop_incumbent();
  void stop(Server& server);
  void switch_over();
  void share_router();
  void require_arrival();
  void finish_switch();
  void put_back(bool restore_incumbent);
  bool failure_has_passed(const decide::Decision& decision);
  void note_exclusive_leftovers();
  Server* server_of(std::string_view profile);

  RunContext& context_;
  const campaign::Campaign& campaign_;
  std::list<Server> servers_;
  Server* incumbent_ = nullptr;  // null unless it needs restoration
  RestorationResult restoration_;
  bool owes_repeats_ = false;
  std::map<std::string, double> repeat_seconds_;  // that each took the first time
  double work_done_ = 0;
  double seconds_when_work_was_done_ = 0;
};

// As run_campaign, with a call that sets the context's steering before anything is started.
RunResult run_steered(const campaign::LoadedCampaign& loaded, const RunOptions& options,
                      Progress& progress, const std::function<void(RunContext&)>& steer);

// What a new run and a resumed one have in common.

// Throws InputError if the disk is too full for the run.
void require_room(const campaign::LoadedCampaign& loaded, const fs::path& bundle);

Undo undo_for(const campaign::LoadedCampaign& loaded, const fs::path& bundle,
              const fs::path& key_file, std::string nonce, std::string salt);

// From the freeze to the seal and the entry in the store. A guardian must be watching.
RunResult carry_out(RunContext& context, const fs::path& store, const RunOptions& options);

// Ends the journal, decides and seals. Gives nothing, and says why, if the evidence cannot be
// written or read back.
std::optional<decide::Decision> end_and_seal(Recorder& recorder, int signal, Progress& progress);

}  // namespace qualify::runner
