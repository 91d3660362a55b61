// The phases of a run, from the freeze to the restoration.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "server.hpp"

namespace qualify::runner {

class Trial {
 public:
  explicit Trial(Stage& stage);

  // Throws nothing: every failure is journalled, and is followed by restoration.
  void run();

  // Whether the incumbent was serving when the run began, and is not now.
  bool incumbent_down() const { return incumbent_down_; }
  // What to tell a person about an incumbent that is not back.
  std::string advice();

 private:
  void enter(const char* phase);
  void try_candidate();
  bool run_pre_weight_steps();
  // Returns whether the trial goes on.
  bool run_sitting(const std::vector<Server*>& servers);
  void stop_incumbent();
  void stop(Server& server);
  Server* server_of(std::string_view profile);

  Stage& stage_;
  const campaign::Campaign& campaign_;
  std::list<Server> servers_;
  Server* incumbent_ = nullptr;  // null unless it needs restoration
  bool changed_host_ = false;
  bool incumbent_down_ = false;
};

}  // namespace qualify::runner
