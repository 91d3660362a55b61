#include "turns.hpp"

#include <algorithm>

#include "footing.hpp"

namespace qualify::steps {
namespace {

enum Turn : int { follower_asks = 2, incumbent_asks_again = 3, follower_judges = 4 };

}  // namespace

bool is_incumbent(const Session& session) {
  return session.profile().role == campaign::Role::incumbent;
}

Task<const std::any*> await_incumbent(Session& session) {
  const Outcome* incumbent = session.context().incumbent;
  if (incumbent == nullptr) {
    co_return nullptr;
  }
  const MeetAction action{follower_asks};
  co_await session.perform(action);
  // Any candidate may be a later run's baseline, and that begins with these greetings.
  if (session.context().step->kind->oracle != campaign::Oracle::none) {
    co_await find_footing(session);
  }
  co_return &incumbent->kept;
}

Task<std::set<std::string>> await_disputes(Session& session) {
  const MeetAction action{incumbent_asks_again};
  Done<MeetAction> done = co_await session.perform(action);
  co_return std::move(done.result.names);
}

Task<> dispute(Session& session, std::set<std::string> names) {
  const MeetAction action{follower_judges, std::move(names)};
  co_await session.perform(action);
}

bool has_later_follower(const Session& session) {
  const Context& context = session.context();
  const std::vector<const campaign::Profile*> beside = sittings(context.plan->campaign).front();
  return std::ranges::any_of(context.plan->campaign.profiles, [&](const campaign::Profile& one) {
    return context.step->runs_on(one.name) && std::ranges::count(beside, &one) == 0;
  });
}

}  // namespace qualify::steps
