// Questions that several kinds of step ask. Most begin with a worked example, which shows a small
// model the form of the answer.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "grading/graders.hpp"
#include "qualify/protocol/request.hpp"
#include "qualify/steps/random.hpp"

namespace qualify::steps {

inline constexpr std::array first_names = {"Maria", "Daniel", "Sofia", "Peter", "Laura", "Victor"};

struct Capital {
  const char* country;
  const char* city;
};

inline constexpr std::array capitals = {Capital{"France", "Paris"}, Capital{"Japan", "Tokyo"},
                                        Capital{"England", "London"}, Capital{"Germany", "Berlin"}};

// A request with one right answer.
struct TextQuestion {
  protocol::ChatRequest request;
  std::string answer;
};

TextQuestion capital_question(Random& random);
// The answer is in a tool's result, which the conversation already holds.
TextQuestion tool_result_question(Random& random);
protocol::ChatRequest copy_request(std::string_view text);
// Asks for the marker back. Requests with one `prefix` begin alike.
protocol::ChatRequest ticket_request(std::string_view marker, std::string_view prefix,
                                     std::string_view notes);

// Four-digit numbers that differ in their first digit. At most nine.
std::vector<std::string> distinct_codes(Random& random, std::size_t count);

struct Parameter {
  std::string name;
  std::string schema = R"({"type":"string"})";
};

// An object with exactly these members.
std::string object_schema(const std::vector<Parameter>& members);

// A request that these calls answer.
struct ToolQuestion {
  protocol::ChatRequest request;
  std::vector<ExpectedCall> calls;
};

// One call of get_forecast for each city, all in one reply.
ToolQuestion forecast_question(Random& random, std::size_t cities);

}  // namespace qualify::steps
