#include "side_by_side.hpp"

#include <nlohmann/json.hpp>

#include "qualify/base/basics.hpp"

namespace qualify::steps {

Pieces words_in(std::string_view text) {
  constexpr std::string_view spaces = " \n";
  Pieces words;
  while (!text.empty()) {
    words.emplace_back(text.substr(0, text.find_first_of(spaces, text.find_first_not_of(spaces))));
    text.remove_prefix(words.back().size());
  }
  return words;
}

Pieces pieces_of(const protocol::ChatReply& reply) {
  if (!reply.logprobs.empty()) {
    return mapped(reply.logprobs, [](const auto& position) { return position.chosen.token; });
  }
  std::string text = reply.reasoning + reply.content;
  for (const protocol::ToolCall& call : reply.tool_calls) {
    text += fmt::format("{}{}({})", text.empty() ? "" : " ", call.name, call.arguments);
  }
  return words_in(text);
}

void set_side_by_side(Attempt& attempt, const Pieces& incumbents, const Pieces& ours) {
  if (incumbents.empty() && ours.empty()) {
    return;
  }
  const auto [theirs_part, ours_part] = std::ranges::mismatch(incumbents, ours);
  const auto text = [](auto from, auto to) { return fmt::to_string(fmt::join(from, to, "")); };
  const auto from = [&](auto part, auto end) {
    return part == end ? Json{{"token", ""}, {"rest", ""}}
                       : Json{{"token", *part}, {"rest", text(part + 1, end)}};
  };
  attempt.facts["replies"] = JsonText{json_line({{"shared", text(ours.begin(), ours_part)},
                                                 {"incumbent", from(theirs_part, incumbents.end())},
                                                 {"own", from(ours_part, ours.end())}})};
}

}  // namespace qualify::steps
