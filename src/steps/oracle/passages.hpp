// A passage is a prompt with the incumbent's greedy reply. Any server is held to it token by token:
// where it writes another token, it is given the incumbent's and asked to go on.
#pragma once

#include "engine/chat.hpp"
#include "grading/token_drift.hpp"
#include "side_by_side.hpp"

namespace qualify::steps {

struct Passage {
  std::string id;
  protocol::ChatRequest request;
  GreedyReply reply;
  Pieces pieces;
  std::int64_t depth = 0;  // the tokens of its prompt
};

// Fails the attempt if logprobs were asked for and none came.
Task<protocol::ChatReply> ask_greedily(Session& session, Attempt& attempt,
                                       protocol::ChatRequest request);

struct Reading {
  Drift drift;
  Pieces pieces;  // of its own reply, with no help
};

// With a `cache_salt`, its first request does without the cache.
Task<Reading> read_passage(Session& session, Attempt& attempt, const Passage& passage,
                           std::string cache_salt);

}  // namespace qualify::steps
