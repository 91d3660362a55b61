#include <algorithm>
#include <set>

#include "qualify/base/text.hpp"
#include "reply_reader.hpp"
#include "strings.hpp"

namespace qualify::protocol {
namespace {

void check_finish_reason(const ChatRequest& request, ChatReply& reply) {
  const std::string& reason = reply.finish_reason;
  if (reason.empty()) {
    add_fault(reply, FaultCode::missing_finish_reason, "the reply has no finish reason");
  } else if (!is_one_of(reason, {"stop", "length", "tool_calls", "content_filter"})) {
    add_fault(reply, FaultCode::finish_reason_mismatch,
              R"(the reply ended with "{}", which is not a normal finish)", visible(reason, 40));
  } else if (reason == "tool_calls" && reply.tool_calls.empty()) {
    add_fault(reply, FaultCode::finish_reason_mismatch,
              R"(the finish reason is "tool_calls", but there is no call)");
  } else if (reason == "stop" && !reply.tool_calls.empty() &&
             request.tool_choice != ToolChoice::named) {  // there "stop" is usual
    add_fault(reply, FaultCode::finish_reason_mismatch,
              R"(the reply calls a tool, but its finish reason is "stop")");
  }
}

void check_arguments(const ChatRequest& request, ChatReply& reply, const ToolCall& call) {
  if (call.arguments_type != WireType::string) {
    add_fault(reply, FaultCode::tool_arguments_invalid,
              "the arguments of {} have type {}, not a string of JSON", visible(call.name, 60),
              name_of(call.arguments_type));
    return;
  }
  JsonParser parser;
  if (parser.parse(call.arguments).is(WireType::object)) {
    return;
  }
  add_fault(reply, FaultCode::tool_arguments_invalid,
            R"(the arguments of {} are not a JSON object: "{}")", visible(call.name, 60),
            visible(call.arguments, 120));
  if (&call == &reply.tool_calls.back() && reached_token_limit(request, reply)) {
    add_fault(reply, FaultCode::finish_reason_mismatch,
              R"(the token limit cut a tool call, but the finish reason is "{}", not "length")",
              visible(reply.finish_reason, 40));
  }
}

void check_tool_calls(const ChatRequest& request, ChatReply& reply) {
  std::set<std::string_view> ids;
  for (const ToolCall& call : reply.tool_calls) {
    if (reply.finish_reason == "length" && &call == &reply.tool_calls.back()) {
      break;  // the limit may have cut it anywhere, and the reply says so
    }
    if (!has(request.tools, call.name, &Tool::name)) {
      add_fault(reply, FaultCode::tool_call_malformed,
                R"(the reply calls "{}", which the request did not offer)", visible(call.name, 60));
    } else if (call.id.empty() || !ids.insert(call.id).second) {
      add_fault(reply, FaultCode::tool_call_malformed, "the call of {} has no id of its own",
                visible(call.name, 60));
    }
    check_arguments(request, reply, call);
  }
}

void check_tool_choice(const ChatRequest& request, ChatReply& reply) {
  const std::vector<ToolCall>& calls = reply.tool_calls;
  const bool named = request.tool_choice == ToolChoice::named;
  const bool cut = reply.finish_reason == "length";
  const auto is_another = [&](const ToolCall& call) {
    return cut ? !request.named_tool.starts_with(call.name) : call.name != request.named_tool;
  };
  constexpr FaultCode code = FaultCode::tool_choice_ignored;
  if (request.tool_choice == ToolChoice::none && !calls.empty()) {
    add_fault(reply, code, R"(the reply calls a tool although tool_choice is "none")");
  } else if ((named || request.tool_choice == ToolChoice::required) && calls.empty() && !cut) {
    add_fault(reply, code, "tool_choice demands a call, and the reply has none");
  } else if (named && std::ranges::any_of(calls, is_another)) {
    add_fault(reply, code, "tool_choice names {}, and the reply calls another tool",
              visible(request.named_tool, 60));
  } else if (!request.parallel_tool_calls.value_or(true) && calls.size() > 1) {
    add_fault(reply, code, "the reply has {} calls although parallel_tool_calls is false",
              calls.size());
  }
}

void check_stop_strings(const ChatRequest& request, ChatReply& reply) {
  for (const std::string& stop : request.stop) {
    if (request.api == Api::chat && !stop.empty() && contains(reply.content, stop)) {
      add_fault(reply, FaultCode::stop_ignored, R"(the content holds the stop string "{}")",
                visible(stop, 60));
    }
  }
}

// The bounds are loose enough for any tokenizer, and for the special tokens of any template.
void check_usage_against_text(const ChatRequest& request, ChatReply& reply, const Usage& usage) {
  constexpr std::int64_t most_bytes_a_token = 64;
  constexpr std::int64_t slack = 256;
  const std::int64_t bytes = reply.output_bytes();
  const std::int64_t tokens = usage.completion_tokens;
  const bool all_shown =
      reply.finish_reason == "stop" && request.tools.empty() && !request.ignore_eos;
  if ((tokens == 0 && bytes > 0) || bytes > tokens * most_bytes_a_token + slack ||
      (all_shown && tokens - usage.reasoning_tokens.value_or(0) > bytes + slack)) {
    add_fault(reply, FaultCode::usage_implausible,
              "usage counts {} output tokens for {} bytes of output", tokens, bytes);
  }
}

void check_usage(const ChatRequest& request, ChatReply& reply) {
  if (!reply.usage) {
    add_fault(reply, FaultCode::usage_missing, "the reply has no usage");
    return;
  }
  const Usage usage = *reply.usage;
  const std::int64_t sum = usage.prompt_tokens + usage.completion_tokens;
  const std::int64_t total = usage.total_tokens.value_or(sum);
  const std::int64_t reasoning = usage.reasoning_tokens.value_or(0);
  // Some hosted services count reasoning in the total, but not in the output.
  const bool reasoning_apart = total == sum + reasoning;
  constexpr FaultCode code = FaultCode::usage_implausible;
  if (usage.prompt_tokens == 0) {
    add_fault(reply, code, "usage counts no prompt tokens");
  } else if (total != sum && !reasoning_apart) {
    add_fault(reply, code, "usage gives a total of {} for {} prompt and {} output tokens", total,
              usage.prompt_tokens, usage.completion_tokens);
  } else if (usage.cached_tokens.value_or(0) > usage.prompt_tokens) {
    add_fault(reply, code, "usage counts more cached tokens than the prompt's {}",
              usage.prompt_tokens);
  } else if (reasoning > usage.completion_tokens && !reasoning_apart) {
    add_fault(reply, code, "usage counts {} reasoning tokens among {} output tokens", reasoning,
              usage.completion_tokens);
  } else if (request.max_tokens && usage.completion_tokens > *request.max_tokens) {
    add_fault(reply, code, "usage counts {} output tokens, past the limit of {}",
              usage.completion_tokens, *request.max_tokens);
  }
  check_usage_against_text(request, reply, usage);
}

void check_answered(const ChatRequest& request, ChatReply& reply) {
  if (!reply.tool_calls.empty() || !skip_space(reply.content).empty()) {
    return;
  }
  const bool thought =
      !reply.reasoning.empty() || (reply.usage && reply.usage->reasoning_tokens.value_or(0) > 0);
  if (reached_token_limit(request, reply)) {
    if (thought) {
      add_fault(reply, FaultCode::thinking_exhausted_budget,
                "the model spent all its tokens on thinking, and gave no answer");
    }
  } else if (reply.finish_reason == "stop" && request.stop.empty()) {
    add_fault(reply, FaultCode::empty_reply, "the reply finished with {}",
              thought ? "reasoning, but no content" : "no content");
  }
}

}  // namespace

void check_finished(const ChatRequest& request, ChatReply& reply) {
  check_finish_reason(request, reply);
  check_tool_calls(request, reply);
  check_tool_choice(request, reply);
  check_stop_strings(request, reply);
  check_usage(request, reply);
  check_answered(request, reply);
}

}  // namespace qualify::protocol
