#include "soak_mix.hpp"

#include <fmt/core.h>

#include <array>

#include "engine/chat.hpp"
#include "prompts/marker.hpp"

namespace qualify::steps {
namespace {

struct SoakSort {
  const char* name;
  bool graded = false;
  bool long_prompt = false;
  bool whole = false;
};

constexpr std::array<SoakSort, soak_sorts> soak_mix = {
    {{"short", true}, {"story"}, {"long", true, true}, {"whole", false, false, true}, {"story"}}};

// A whole reply is given time for each token that it may hold, so a stall shows sooner with few.
constexpr std::int64_t whole_reply_tokens = 16;

}  // namespace

Case soak_request(const Session& session, std::size_t number,
                  const std::optional<PromptFile>& file) {
  const SoakSort& sort = soak_mix[number % soak_sorts];
  Random random = session.cases(fmt::format("soak/{}", number));
  Case asked;
  if (sort.graded) {
    asked = copying_case(random);
  } else {
    asked.request = file ? file->request(random.next() % file->size())
                         : conversation({fmt::format("Write a long, detailed story about a {}.",
                                                     random_words(random, 1))});
    const std::int64_t limit = session.settings()["max_tokens"].integer();
    asked.request.max_tokens = sort.whole ? std::min(limit, whole_reply_tokens) : limit;
  }
  if (sort.long_prompt) {
    const std::string notes = random_words(random, session.settings()["prompt_tokens"].integer());
    begin_with(asked.request, fmt::format("Notes: {}\n\n", notes));
  }
  // The marker defeats the cache, and gives away a reply that belongs to another request.
  Random fresh = session.fresh(std::to_string(number));
  begin_with(asked.request, make_marker(fresh, session.context().plan->run.nonce) + "\n");
  asked.request.stream = !sort.whole;
  asked.id = fmt::format("{}/{}", sort.name, number + 1);
  return asked;
}

}  // namespace qualify::steps
