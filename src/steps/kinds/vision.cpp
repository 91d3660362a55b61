// The model sees the images that were sent. Each question is asked of several images with different
// answers, so neither a guess nor a cache that is keyed by the text alone can pass.
#include <fmt/core.h>

#include "engine/checklist.hpp"
#include "grading/graders.hpp"
#include "prompts/pictures.hpp"

namespace qualify::steps::vision {
namespace {

constexpr std::size_t images_in_turn = 2;
constexpr std::size_t images_at_once = 8;

constexpr const char* colour_question = "What colour is the square? Answer with one word.";

Task<> ask_about(Probe& probe, std::vector<protocol::Part> parts, std::string question,
                 std::string expected) {
  parts.push_back({.value = std::move(question)});
  protocol::ChatRequest request;
  request.messages.push_back({.parts = std::move(parts)});
  const Answer answer = co_await probe.ask(request);
  expect_word(probe.attempt, answer.reply.content, expected);
}

Task<> ask_of_each(Probe& probe, std::vector<Picture> pictures, const char* question,
                   std::size_t concurrency) {
  const auto ask = [&](std::size_t index) {
    return ask_about(probe, {pictures[index].part}, question, pictures[index].shows);
  };
  co_await probe.session.for_each(pictures.size(), concurrency, ask);
}

Check in_turn(const char* name, std::vector<Picture> (*draw)(Random&, std::size_t),
              const char* question) {
  return {name,
          [draw, question](Probe& probe) {
            return ask_of_each(probe, draw(probe.random, images_in_turn), question, 1);
          },
          images_in_turn};
}

// Of one size, and with no text between them.
Task<> two_images(Probe& probe) {
  const std::vector<Picture> pictures = colour_pictures(probe.random, 2);
  const std::vector<protocol::Part> parts = {pictures[0].part, pictures[1].part};
  for (std::size_t index = 0; index < pictures.size(); ++index) {
    const std::string question =
        fmt::format("What colour is the square in the {} image? Answer with one word.",
                    index == 0 ? "first" : "second");
    co_await ask_about(probe, parts, question, pictures[index].shows);
  }
}

constexpr const char* digits_question =
    "What number is written in the image? Answer with the number only.";

Task<> concurrent(Probe& probe) {
  return ask_of_each(probe, digit_pictures(probe.random, images_at_once), digits_question,
                     images_at_once);
}

Task<> script(Session& session) {
  co_await run_checks(session, checks());
  Outcome& outcome = session.outcome();
  if (!session.cut_short() && outcome.passes() == outcome.attempts()) {
    outcome.established.push_back({.vision = true});
  }
}

}  // namespace

const Checks& checks() {
  static const Checks all = {
      in_turn("colour", colour_pictures, colour_question),
      in_turn("count", count_pictures,
              "How many black circles are in the image? Answer with one digit."),
      in_turn("position", position_pictures,
              "Is the black square at the top, bottom, left or right of the image? Answer with one "
              "word."),
      in_turn("digits", digit_pictures, digits_question),
      {"two_images", two_images, 2},
      {"concurrent", concurrent, images_at_once}};
  return all;
}

Kind kind() {
  Kind vision = checklist_kind<checks>(
      "vision", "Questions on generated images, one at a time, in pairs and concurrently.");
  vision.script = script;
  vision.may_establish = [](const Value&) { return campaign::Claim{.vision = true}; };
  return vision;
}

}  // namespace qualify::steps::vision
