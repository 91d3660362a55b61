#include "questions.hpp"

#include <fmt/format.h>

#include "engine/chat.hpp"

namespace qualify::steps {

using protocol::ChatRequest;

TextQuestion capital_question(Random& random) {
  const auto wording = [](std::string_view country) {
    return fmt::format("What is the capital of {}? Answer with one word.", country);
  };
  const Capital capital = random.pick(capitals);
  return {conversation({wording("Spain"), "Madrid", wording(capital.country)}), capital.city};
}

TextQuestion tool_result_question(Random& random) {
  constexpr const char* call_id = "call00001";  // Mistral's templates take nine characters only
  const std::string name = random.pick(first_names);
  const std::string code = distinct_codes(random, 1).front();
  ChatRequest request = conversation({fmt::format(
      "Look up the door code of {}. Then answer with the four digits and no other text.", name)});
  request.tools = {{"get_door_code", "Gives a person's door code.", object_schema({{"person"}})}};
  request.tool_choice = protocol::ToolChoice::automatic;
  request.messages.push_back(
      {.role = protocol::Role::assistant,
       .tool_calls = {{call_id, "get_door_code", fmt::format(R"({{"person": "{}"}})", name)}}});
  request.messages.push_back(
      protocol::tool_result(call_id, fmt::format(R"({{"door_code": "{}"}})", code)));
  return {request, code};
}

ChatRequest copy_request(std::string_view text) {
  const auto order = [](std::string_view what) {
    return fmt::format("Copy this text exactly, and write nothing else: {}", what);
  };
  constexpr const char* example = "Good morning, Tom! The shop opens at nine.";
  return conversation({order(example), example, order(text)});
}

ChatRequest ticket_request(std::string_view marker, std::string_view prefix,
                           std::string_view notes) {
  const auto wording = [](std::string_view ticket, std::string_view text) {
    return fmt::format("Ticket: {}\nNotes: {}\n\nWhat is the ticket? Answer with it alone.", ticket,
                       text);
  };
  constexpr const char* example = "A1EU0O-Y1LA0E";
  return conversation(
      {wording(example, prefix.empty() ? "none" : prefix), example, wording(marker, notes)});
}

std::vector<std::string> distinct_codes(Random& random, std::size_t count) {
  std::vector<std::string> codes;
  for (const char first : random.pick_several(std::string_view("123456789"), count)) {
    codes.push_back(fmt::format("{}{}", first, random.between(101, 989)));
  }
  return codes;
}

std::string object_schema(const std::vector<Parameter>& members) {
  std::vector<std::string> names;
  std::vector<std::string> properties;
  for (const Parameter& member : members) {
    names.push_back(fmt::format(R"("{}")", member.name));
    properties.push_back(fmt::format(R"("{}":{})", member.name, member.schema));
  }
  return fmt::format(
      R"({{"type":"object","properties":{{{}}},"required":[{}],"additionalProperties":false}})",
      fmt::join(properties, ","), fmt::join(names, ","));
}

ToolQuestion forecast_question(Random& random, std::size_t cities) {
  ToolQuestion question;
  std::vector<std::string> wishes;
  for (const Capital& capital : random.pick_several(capitals, cities)) {
    const std::int64_t days = random.between(2, 9);
    wishes.push_back(fmt::format("for {} for {} days", capital.city, days));
    question.calls.push_back(
        {"get_forecast", fmt::format(R"({{"city": "{}", "days": {}}})", capital.city, days)});
  }
  question.request =
      conversation({fmt::format("Call get_forecast {}.{}", fmt::join(wishes, ", and "),
                                cities > 1 ? " Make all the calls at once, in this reply." : "")});
  question.request.tools = {
      {"get_forecast", "Gives the weather forecast for one city.",
       object_schema({{"city", R"({"type":"string","description":"The city's name alone"})"},
                      {"days", R"({"type":"integer"})"}})}};
  return question;
}

}  // namespace qualify::steps
