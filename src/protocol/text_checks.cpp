#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "qualify/base/text.hpp"
#include "reply_reader.hpp"
#include "strings.hpp"

namespace qualify::protocol {
namespace {

// What the request itself holds, the reply may quote.
bool request_holds(const ChatRequest& request, std::string_view text) {
  const auto in_part = [text](const Part& part) {
    return part.kind == Part::Kind::text && contains(part.value, text);
  };
  const auto in_call = [text](const ToolCall& call) { return contains(call.arguments, text); };
  const auto in_message = [&](const Message& message) {
    return std::ranges::any_of(message.parts, in_part) ||
           std::ranges::any_of(message.tool_calls, in_call);
  };
  const auto in_tool = [text](const Tool& tool) {
    return contains(tool.description, text) || contains(tool.parameters, text);
  };
  return std::ranges::any_of(request.messages, in_message) ||
         std::ranges::any_of(request.tools, in_tool) || contains(request.schema, text);
}

void check_markup(const ChatRequest& request, ChatReply& reply) {
  static const RE2 markup(
      // Reasoning and tool tags, with or without a vendor's prefix.
      R"((</?(?:\w{1,16}:)?(?:think|thinking|tool_?calls?|TOOLCALL|tool_response|function_calls?)"
      R"(|arg_key|arg_value)>|<(?:function|parameter)=|◁/?think▷)"
      // Special tokens: <|im_end|>, <|channel>, <turn|>, and DeepSeek's with wide bars.
      R"(|<\|[\w.:/-]{1,40}\|?>|<\w{1,40}\|>|</?｜[^<>\n]{1,60}>)"
      R"(|<(?:start_of_turn|end_of_turn|bos|eos|pad|unk|unused\d+|SPECIAL_\d+)>|</s>)"
      R"(|\[/?(?:INST|THINK|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS|SYSTEM_PROMPT)\]))");
  re2::StringPiece rest = reply.content;
  std::set<std::string> allowed;
  if (contains(reply.content, "<s>")) {
    allowed.insert("</s>");  // HTML's strike-through
  }
  for (std::string tag; RE2::FindAndConsume(&rest, markup, &tag);) {
    if (!allowed.insert(tag).second) {
      continue;
    }
    std::string opening = tag;
    std::erase(opening, '/');
    if (!request_holds(request, tag) && !request_holds(request, opening)) {
      add_fault(reply, FaultCode::markup_leak, R"(the content holds the template markup "{}")",
                visible(tag, 60));
      return;
    }
  }
}

void check_encoding(const ChatRequest& request, ChatReply& reply, std::string_view field,
                    std::string_view text) {
  constexpr std::string_view replacement = "\uFFFD";
  if (!is_valid_utf8(text)) {  // the bytes were, but an escape named half a surrogate pair
    add_fault(reply, FaultCode::invalid_utf8, "the {} is not valid Unicode", field);
  }
  // The token limit may fall inside a character.
  while (reached_token_limit(request, reply) && text.ends_with(replacement)) {
    text.remove_suffix(replacement.size());
  }
  if (contains(text, replacement) && !request_holds(request, replacement)) {
    add_fault(reply, FaultCode::replacement_character,
              "the {} holds U+FFFD, the mark of bytes that were decoded wrongly", field);
  }
}

// A stretch of text that is one fragment over and over, byte for byte. Counting and lists are not.
struct Repetition {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::size_t period = 1;

  std::size_t size() const { return end - begin; }
  std::size_t repeats() const { return size() / period; }
};

// The period is the distance to the next copy of the bytes at `anchor`.
Repetition repetition_at(std::string_view text, std::size_t anchor) {
  constexpr std::size_t probe_size = 16;
  constexpr std::size_t longest_period = 1024;
  const std::size_t gap =
      text.substr(anchor + 1, longest_period + probe_size).find(text.substr(anchor, probe_size));
  if (gap == std::string_view::npos) {
    return {.begin = anchor, .end = anchor};
  }
  Repetition run{.begin = anchor, .end = anchor + gap + 1, .period = gap + 1};
  while (run.begin > 0 && text[run.begin - 1] == text[run.begin - 1 + run.period]) {
    --run.begin;
  }
  while (run.end < text.size() && text[run.end] == text[run.end - run.period]) {
    ++run.end;
  }
  return run;
}

// Rules, padding and rows of zeros repeat too, so the less a run looks like a model that is stuck,
// the longer it must be.
bool is_loop(const Repetition& run, std::size_t text_size) {
  const bool whole_text = run.size() * 10 >= text_size * 9 && run.repeats() >= 16;
  const bool never_left = run.end == text_size;
  return run.repeats() >= 5 && (run.size() >= 512 || (never_left && run.size() >= 128) ||
                                (whole_text && run.size() >= 32));
}

void check_loop(const ChatRequest& request, ChatReply& reply, std::string_view field,
                std::string_view text) {
  const std::size_t stride = std::clamp<std::size_t>(text.size() / 8, 1, 64);
  for (std::size_t anchor = 0; anchor < text.size(); anchor += stride) {
    const Repetition run = repetition_at(text, anchor);
    // A quotation may differ at its ends, by the space around it.
    if (is_loop(run, text.size()) &&
        !request_holds(request, text.substr(run.begin + run.period, run.size() - 2 * run.period))) {
      add_fault(reply, FaultCode::loop, R"(the {} repeats one fragment {} times: "{}")", field,
                run.repeats(), visible(text.substr(run.begin, run.size()), 60));
      return;
    }
    if (run.repeats() >= 2) {
      anchor = std::max(anchor, run.end - run.period);
    }
  }
}

}  // namespace

void check_text(const ChatRequest& request, ChatReply& reply) {
  // A model that is forced on past its own end writes anything at all.
  const auto check_field = [&](std::string_view field, std::string_view text) {
    check_encoding(request, reply, field, text);
    if (!request.allow_repetition && !request.ignore_eos) {
      check_loop(request, reply, field, text);
    }
  };
  check_field("content", reply.content);
  check_field("reasoning", reply.reasoning);
  for (const ToolCall& call : reply.tool_calls) {
    check_field("tool call", call.arguments);
  }
  if (!request.ignore_eos) {
    check_markup(request, reply);
  }
}

}  // namespace qualify::protocol
