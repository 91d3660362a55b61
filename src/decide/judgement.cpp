#include "judgement.hpp"

namespace qualify::decide {

const steps::Outcome* Judgement::outcome(const std::string& step,
                                         const std::string& profile) const {
  const auto found = outcomes.find({step, profile});
  return found == outcomes.end() ? nullptr : &found->second;
}

const steps::Outcome* Judgement::complete_outcome(const std::string& step,
                                                  const std::string& profile) const {
  const steps::Outcome* found = outcome(step, profile);
  return found != nullptr && found->complete() ? found : nullptr;
}

void Judgement::block(std::string code, std::string step, Attribution attribution,
                      std::string message) {
  decision.reasons.push_back({std::move(code), std::move(step), attribution, std::move(message)});
}

void Judgement::note(std::string code, std::string step, std::string message,
                     Attribution attribution) {
  decision.notes.push_back({std::move(code), std::move(step), attribution, std::move(message)});
}

void Judgement::log_friction(std::string code, std::string step, Attribution attribution,
                             std::string message) {
  decision.friction.push_back({std::move(code), std::move(step), attribution, std::move(message)});
}

std::string the(const std::string& profile) {
  const bool control = profile != campaign::candidate_name && profile != campaign::incumbent_name;
  return (control ? "control " : "the ") + profile;
}

}  // namespace qualify::decide
