// Whether a server still gives the answers that a run recorded.
#pragma once

#include <string>
#include <vector>

#include "qualify/steps/action.hpp"

namespace qualify::steps {

struct RecordedAnswer {
  HttpAction action;
  protocol::Exchange reply;
};

// A short sample of the answers that should repeat: greedy ones, and vectors.
class AnswerSample {
 public:
  void offer(const std::string& step, const Observation& observation);
  // Shared out among the steps, and those with logprobs first.
  std::vector<RecordedAnswer> chosen() const;

 private:
  struct Offer {
    RecordedAnswer answer;
    std::size_t place = 0;  // among its like in its step
    std::size_t tokens = 0;
    bool has_logprobs = false;
  };
  std::vector<Offer> offers_;
  std::map<std::pair<std::string, bool>, std::size_t> counts_;
};

// How the replies, which are in the same order, depart from the recorded ones by more than noise.
// It quotes none.
std::vector<std::string> answers_depart(const std::vector<RecordedAnswer>& recorded,
                                        const std::vector<protocol::Exchange>& replies);

}  // namespace qualify::steps
