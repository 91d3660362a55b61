#include "haystack.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/chat.hpp"
#include "questions.hpp"

namespace qualify::steps {
namespace {

// Sentences of equal length in a fixed cycle, so that tokens grow in step with words and a prompt
// can be sized in one or two tries.
constexpr std::size_t sentence_words = 5;
constexpr std::array filler_sentences = {
    "The river flows past town. ", "Birds sing in the morning. ", "A train crosses the bridge. ",
    "Snow covers the old road. ",  "The market opens at dawn. ",  "Wind moves the tall grass. ",
    "Boats rest near the shore. "};

}  // namespace

const std::vector<std::string>& haystack_tasks() {
  static const std::vector<std::string> tasks = {"lookup", "distractors", "update", "two_hops",
                                                 "largest"};
  return tasks;
}

Haystack::Haystack(Random& random, std::string_view task, std::int64_t depth) : depth_(depth) {
  const std::vector<const char*> names = random.pick_several(first_names, 3);
  std::vector<std::string> codes = distinct_codes(random, 3);
  const auto door_code = [&](std::size_t person, std::size_t code) {
    return fmt::format("The door code of {} is {}.", names[person], codes[code]);
  };
  const std::array other_depths = {(depth + 33) % 100, (depth + 67) % 100};
  question_ = fmt::format("What is the door code of {}?", names[0]);
  if (task == "largest") {
    std::ranges::sort(codes, std::greater());
    question_ = "Which of the three door codes is the largest number?";
  }
  answer_ = codes[0];

  if (task == "update") {
    hide(depth / 2, door_code(0, 1));
    hide(depth, fmt::format("Correction: the door code of {} is now {}.", names[0], codes[0]));
    question_ = fmt::format("What is the door code of {} now?", names[0]);
  } else if (task == "two_hops") {
    hide(other_depths[0], fmt::format("{} has the same door code as {}.", names[0], names[1]));
    hide(other_depths[1], door_code(2, 2));
    hide(depth, door_code(1, 0));
  } else {
    hide(depth, door_code(0, 0));
  }
  if (task == "distractors" || task == "largest") {
    hide(other_depths[0], door_code(1, 1));
    hide(other_depths[1], door_code(2, 2));
  }
}

void Haystack::hide(std::int64_t depth, std::string_view sentence) {
  needles_.insert(std::ranges::upper_bound(needles_, depth, {}, &Needle::depth),
                  {depth, {.value = fmt::format("\n{}\n", sentence)}});
}

void Haystack::add_picture(Random& random) {
  const Picture picture = colour_pictures(random, 1).front();
  needles_.insert(std::ranges::upper_bound(needles_, depth_, {}, &Needle::depth),
                  {depth_, picture.part});
  example_.clear();
  form_ =
      "Answer with the colour of the square in the image, a space, and that number, in the form: "
      "purple 1000";
  answer_ = fmt::format("{} {}", picture.shows, answer_);
}

protocol::ChatRequest Haystack::request(std::string_view title, std::size_t filler_words) const {
  const std::size_t sentences = filler_words / sentence_words;
  std::vector<protocol::Part> parts = {{.value = fmt::format("Document {}\n\n", title)}};
  std::size_t written = 0;
  const auto fill_to = [&](std::size_t depth) {
    for (; written < sentences * depth / 100; ++written) {
      parts.back().value += filler_sentences.at(written % filler_sentences.size());
    }
  };
  for (const Needle& needle : needles_) {
    fill_to(needle.depth);
    if (needle.part.kind == protocol::Part::Kind::text) {
      parts.back().value += needle.part.value;
    } else {
      parts.push_back(needle.part);
      parts.push_back({.value = "\n"});
    }
  }
  fill_to(100);
  parts.back().value += fmt::format("\n\n{} {}", question_, form_);
  protocol::ChatRequest request = conversation(example_);
  request.messages.push_back({.parts = std::move(parts)});
  return request;
}

}  // namespace qualify::steps
