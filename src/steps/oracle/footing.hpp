// What the incumbent can do. Every profile is asked in the way that suits the incumbent.
#pragma once

#include <set>
#include <string>

#include "engine/chat.hpp"

namespace qualify::steps {

// Those that a kind of step is named for are spelt as it is, since they may end up as `untested`.
namespace ability {
inline constexpr const char* none = "";
inline constexpr const char* chat = "chat";
inline constexpr const char* logprobs = "logprobs";
inline constexpr const char* tools = "tools";
inline constexpr const char* vision = "vision";
inline constexpr const char* reasoning = "reasoning";
}  // namespace ability

inline constexpr const char* no_chat_to_compare_with =
    "the incumbent did not answer a greeting, so nothing was compared";

struct Footing {
  bundle::ServerIdentity server;
  std::set<std::string> abilities = {ability::none};
  bool thinks_unasked = false;
  int most_alternatives = 0;  // that it lists for a token, up to 20

  bool can(const std::string& name) const { return abilities.contains(name); }
  const protocol::DialectTraits& dialect() const { return traits_of(dialect_of(server)); }
};

// From a few greetings, which are recorded as one attempt that does not count.
Task<Footing> find_footing(Session& session);

// Whether the campaign lets the two servers be compared token by token.
inline bool is_same_model(const Session& session) {
  return !session.context().plan->campaign.new_model;
}

}  // namespace qualify::steps
