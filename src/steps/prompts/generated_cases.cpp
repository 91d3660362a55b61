#include "generated_cases.hpp"

#include <fmt/core.h>

#include <array>

#include "engine/chat.hpp"

namespace qualify::steps {
namespace {

struct Puzzle {
  std::string text;
  std::string answer;
};

Puzzle copy_question(Random& random) {
  const std::string first = random_words(random, 1);
  const std::string second = random_words(random, 1);
  std::string text = fmt::format("The {} is near the {}.", first, second);
  return {"Copy this text exactly, and write nothing else: " + text, text};
}

Puzzle sum_question(Random& random) {
  const std::int64_t first = random.between(11, 89);
  const std::int64_t second = random.between(2, 9);
  return {fmt::format("What is {} + {}? Answer with the number only.", first, second),
          std::to_string(first + second)};
}

Puzzle next_number_question(Random& random) {
  const std::int64_t number = random.between(100, 998);
  return {fmt::format("Which number comes after {}? Answer with the number only.", number),
          std::to_string(number + 1)};
}

Puzzle lookup_question(Random& random) {
  constexpr std::array colours = {"red", "blue", "green"};
  const std::int64_t asked = random.between(0, colours.size() - 1);
  Puzzle question;
  for (std::int64_t box = 0; box < std::ssize(colours); ++box) {
    const std::string count = std::to_string(random.between(11, 99));
    question.text += fmt::format("The {} box holds {} coins. ", colours[box], count);
    question.answer = box == asked ? count : question.answer;
  }
  question.text += fmt::format("How many coins does the {} box hold? Answer with the number only.",
                               colours[asked]);
  return question;
}

struct QuestionSort {
  const char* name;
  Puzzle (*make)(Random&);
};

constexpr std::array question_sorts = {
    QuestionSort{"copy", copy_question}, QuestionSort{"sum", sum_question},
    QuestionSort{"next", next_number_question}, QuestionSort{"lookup", lookup_question}};

}  // namespace

// A worked example shows a small model the form of the answer, and never the answer itself.
Case generated_case(std::size_t number, Random& random) {
  const QuestionSort& sort = question_sorts[number % question_sorts.size()];
  const Puzzle example = sort.make(random);
  Puzzle asked = sort.make(random);
  while (asked.answer == example.answer) {
    asked = sort.make(random);
  }
  return {fmt::format("{}/{}", sort.name, number / question_sorts.size() + 1),
          conversation({example.text, example.answer, asked.text}), asked.answer};
}

Case copying_case(Random& random) {
  return generated_case(0, random);
}

}  // namespace qualify::steps
