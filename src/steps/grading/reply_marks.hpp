// What sets the answers to one logged request apart from each other, with no label to go by.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "qualify/protocol/reply.hpp"

namespace qualify::steps {

// As much of a reply as is compared.
struct ReplyTraits {
  // Each by the property that it falls under, and in words that quote nothing.
  std::set<std::pair<std::string, std::string>> marks;
  // It is an error, or broke off, so that nothing else is known of it.
  bool is_lost = false;
  std::string calls;  // the tools' names, sorted
  std::size_t bytes = 0;
  std::optional<std::int64_t> prompt_tokens;
  std::optional<std::int64_t> cached_tokens;
  double milliseconds = 0;
  std::vector<protocol::TokenLogprobs> first_tokens;
};

ReplyTraits traits_of_reply(const protocol::ChatRequest& request, const protocol::ChatReply& reply,
                            int status);

struct Comparable {
  bool tokens = true;  // the model is the same
  bool times = true;   // and so is the kind of machine
};

struct Marking {
  // For each answer, in order. The candidate's is last.
  std::vector<bool> marked;
  // It says whether the candidate is past a tolerance, which half of an equal one's answers may be.
  bool is_a_sign = false;
};

// By property and words. `answers` has the incumbent's one or two, and then the candidate's.
using Markings = std::map<std::pair<std::string, std::string>, Marking>;
Markings mark_answers(const std::vector<const ReplyTraits*>& answers, Comparable comparable);

// In the order in which they best name a cause.
const std::vector<std::string>& traffic_properties();

}  // namespace qualify::steps
