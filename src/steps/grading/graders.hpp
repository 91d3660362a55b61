// Graders compare whole answers, never parts. White space around the content is let pass, since a
// thinking model's answer begins with some; nothing in a tool's arguments is.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "qualify/protocol/reply.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::steps {

void fail_with_difference(Attempt& attempt, std::string cause, std::string_view expected,
                          std::string_view received);

void expect_text(Attempt& attempt, std::string_view content, std::string_view expected);

// For a one-word answer, where a final full stop and letter case are a matter of style.
void expect_word(Attempt& attempt, std::string_view content, std::string_view expected);

// The whole content is JSON, equal to `expected` but for spacing and the order of keys.
void expect_json(Attempt& attempt, std::string_view content, std::string_view expected);

// The whole content is JSON that is valid under the schema.
void expect_schema(Attempt& attempt, std::string_view content, std::string_view schema);

struct ExpectedCall {
  std::string name;
  std::string arguments;  // JSON text
};

// Exactly these calls, in any order.
void expect_calls(Attempt& attempt, const protocol::ChatReply& reply,
                  const std::vector<ExpectedCall>& expected);

}  // namespace qualify::steps
