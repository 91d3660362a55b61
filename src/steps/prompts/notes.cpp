#include "notes.hpp"

#include <fmt/core.h>

#include "engine/chat.hpp"
#include "questions.hpp"

namespace qualify::steps {

protocol::ChatRequest notes_request(Random random, std::size_t words, std::string_view question) {
  constexpr std::size_t words_in_a_note = 8;
  constexpr std::array verbs = {"keeps", "left", "found", "painted", "sold", "hid"};
  constexpr std::array places = {"near", "under", "behind", "beside"};
  std::string text = fmt::format("Notebook {}.", random.between(1000, 9999));
  for (std::size_t note = 0; note < words / words_in_a_note; ++note) {
    const char* name = random.pick(first_names);
    const char* verb = random.pick(verbs);
    const std::string thing = random_words(random, 1);
    const char* place = random.pick(places);
    text +=
        fmt::format(" {} {} a {} {} the {}.", name, verb, thing, place, random_words(random, 1));
  }
  return conversation({fmt::format("{}\n\n{}", text, question)});
}

}  // namespace qualify::steps
