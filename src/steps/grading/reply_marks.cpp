#include "reply_marks.hpp"

#include <re2/re2.h>

#include <array>
#include <nlohmann/json.hpp>

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "schema.hpp"
#include "token_drift.hpp"

namespace qualify::steps {
namespace {

using protocol::ChatReply;
using protocol::ChatRequest;
using protocol::FaultCode;

constexpr std::size_t most_compared_tokens = 32;
// The limit that `fidelity` has for the mean.
constexpr double tolerated_divergence = 0.01;
constexpr double tolerated_slowness = 1.5;
constexpr double slowness_floor_ms = 30;

void mark_fault(const protocol::Fault& fault, int status, ReplyTraits& traits) {
  const auto mark = [&](const char* property, std::string words) {
    traits.marks.emplace(property, std::move(words));
  };
  switch (fault.code) {
    case FaultCode::tool_arguments_invalid:
      return mark("arguments", "have arguments that are not valid");
    case FaultCode::empty_reply:
    case FaultCode::thinking_exhausted_budget:
      return mark("empty", "are empty");
    case FaultCode::loop:
      return mark("loops", "go round in a loop");
    case FaultCode::http_status:
      traits.is_lost = true;
      return mark("errors", fmt::format("are HTTP {}", status));
    default:
      traits.is_lost = traits.is_lost || kind_of(fault.code) == protocol::FaultKind::transport ||
                       fault.code == FaultCode::error_in_reply;
      return mark("errors", fmt::format("have the fault {}", name_of(fault.code)));
  }
}

bool fits_schema(std::string_view text, std::string_view schema) {
  try {
    return !schema_violation(parse_json(text), schema);
  } catch (const JsonError&) {
    return false;
  }
}

// How many letters of each script, in the first part of the text.
std::vector<std::size_t> letters_by_script(std::string_view text) {
  static const std::array<RE2, 8> scripts = {
      R"(\p{Latin})",      R"([\p{Han}\p{Hiragana}\p{Katakana}])",
      R"(\p{Hangul})",     R"(\p{Cyrillic})",
      R"(\p{Arabic})",     R"(\p{Hebrew})",
      R"(\p{Devanagari})", R"(\p{Thai})"};
  return mapped(scripts, [&](const RE2& script) {
    re2::StringPiece rest(first_characters(text, 4000));
    std::size_t count = 0;
    while (RE2::FindAndConsume(&rest, script)) {
      ++count;
    }
    return count;
  });
}

void mark_script(const ChatRequest& request, const ChatReply& reply, ReplyTraits& traits) {
  std::string asked;
  for (const protocol::Message& message : request.messages) {
    asked = message.role == protocol::Role::user ? message.parts.front().value : asked;
  }
  const std::vector<std::size_t> theirs = letters_by_script(asked);
  const std::vector<std::size_t> ours = letters_by_script(reply.content);
  const auto most = [](const auto& counts) {
    return std::ranges::max_element(counts) - counts.begin();
  };
  if (std::ranges::max(ours) > 0 && most(ours) != most(theirs)) {
    traits.marks.emplace("script", "are in another script than their question");
  }
  for (std::size_t script = 1; script < ours.size(); ++script) {
    if (ours[script] > 0 && theirs[script] == 0) {
      traits.marks.emplace("script", "have letters of a script that their question lacks");
    }
  }
}

void mark_content(const ChatRequest& request, const ChatReply& reply, ReplyTraits& traits) {
  const bool was_cut = reply.finish_reason == "length";
  traits.marks.emplace("finish_reason",
                       was_cut ? "run into their token limit" : "end by themselves");
  if (reply.finish_reason == "content_filter") {
    traits.marks.emplace("finish_reason", "end with content_filter");
  }
  if (!request.tools.empty()) {
    traits.marks.emplace("tools", reply.tool_calls.empty() ? "call no tool" : "call a tool");
  }
  std::multiset<std::string> names;
  for (const protocol::ToolCall& call : reply.tool_calls) {
    names.insert(call.name);
    const auto tool = std::ranges::find(request.tools, call.name, &protocol::Tool::name);
    if (!was_cut && tool != request.tools.end() && !fits_schema(call.arguments, tool->parameters)) {
      traits.marks.emplace("arguments", "have arguments that are not valid");
    }
  }
  traits.calls = joined(names, " ");
  // The token limit excuses JSON that is unfinished, and not text that never was any.
  static const RE2 beginning_of_json(R"(^\s*([-\[{"\d]|true|false|null|$))");
  if (!request.schema.empty() && names.empty() &&
      !(was_cut ? RE2::PartialMatch(reply.content, beginning_of_json)
                : fits_schema(reply.content, request.schema))) {
    traits.marks.emplace("json", "are not the JSON that was asked for");
  }
  mark_script(request, reply, traits);
}

std::optional<double> divergence_between(const ReplyTraits& reference, const ReplyTraits& other) {
  Drift drift;
  drift.add({.tokens = reference.first_tokens, .length = reference.first_tokens.size()},
            {.tokens = other.first_tokens, .length = other.first_tokens.size()});
  return drift.divergence();
}

// Each rule treats the answers alike, whichever server gave them. So with equal servers, any of
// them is as likely as another to be the one that is marked.
void compare_sizes(const std::vector<const ReplyTraits*>& answers, Markings& all) {
  constexpr std::size_t slack_bytes = 8;
  const auto is_longer = [](std::size_t one, std::size_t other) {
    return one > other + other / 5 + slack_bytes;
  };
  const auto [least, most] = std::ranges::minmax(mapped(answers, &ReplyTraits::bytes));
  for (const ReplyTraits* one : answers) {
    all[{"length", "are the longer ones"}].marked.push_back(is_longer(one->bytes, least));
    all[{"length", "are the shorter ones"}].marked.push_back(is_longer(most, one->bytes));
  }
}

// With one answer of the incumbent's there is no odd one out, and any other value is a sign.
template <typename Value>
Marking odd_one_out(const std::vector<const ReplyTraits*>& answers, Value ReplyTraits::*member) {
  const std::vector<Value> values = mapped(answers, member);
  if (values.size() == 2) {
    return {{false, values[0] != values[1]}, true};
  }
  const std::set<Value> kinds(values.begin(), values.end());
  return {mapped(values, [&](const Value& one) {
    return kinds.size() == 2 && std::ranges::count(values, one) == 1;
  })};
}

void compare_signs(const std::vector<const ReplyTraits*>& answers, Comparable comparable,
                   Markings& all) {
  const ReplyTraits& first = *answers.front();
  const ReplyTraits& ours = *answers.back();
  if (const auto divergence = divergence_between(first, ours); divergence && comparable.tokens) {
    const double noise =
        answers.size() > 2 ? divergence_between(first, *answers[1]).value_or(0) : 0;
    all[{"divergence", "have other probabilities, by over 0.01 nats a token"}] = {
        {false, *divergence > tolerated_divergence + 2 * noise}, true};
  }
  // A longer reply takes longer, and a prompt that only one side had cached says nothing.
  const double longer =
      std::max(1.0, static_cast<double>(ours.bytes + 1) / static_cast<double>(first.bytes + 1));
  if (comparable.times &&
      first.cached_tokens.value_or(0) <=
          ours.cached_tokens.value_or(0) + first.prompt_tokens.value_or(0) / 4) {
    all[{"latency", "take over 1.5 times as long"}] = {
        {false,
         ours.milliseconds > tolerated_slowness * longer * first.milliseconds + slowness_floor_ms},
        true};
  }
}

}  // namespace

const std::vector<std::string>& traffic_properties() {
  static const std::vector<std::string> names = {
      "errors", "prompt_tokens", "arguments",     "json",       "tools",  "empty",
      "loops",  "script",        "finish_reason", "divergence", "length", "latency"};
  return names;
}

ReplyTraits traits_of_reply(const ChatRequest& request, const ChatReply& reply, int status) {
  ReplyTraits traits{.bytes = static_cast<std::size_t>(reply.output_bytes()),
                     .milliseconds = static_cast<double>(reply.timing.e2e_us) / 1e3};
  for (const protocol::Fault& fault : reply.faults) {
    mark_fault(fault, status, traits);
  }
  if (!traits.is_lost) {
    mark_content(request, reply, traits);
  }
  if (reply.usage) {
    traits.prompt_tokens = reply.usage->prompt_tokens;
    traits.cached_tokens = reply.usage->cached_tokens;
  }
  traits.first_tokens.assign(
      reply.logprobs.begin(),
      reply.logprobs.begin() +
          std::min<std::ptrdiff_t>(std::ssize(reply.logprobs), most_compared_tokens));
  return traits;
}

Markings mark_answers(const std::vector<const ReplyTraits*>& answers, Comparable comparable) {
  Markings all;
  const bool any_is_lost = has(answers, true, &ReplyTraits::is_lost);
  for (const ReplyTraits* answer : answers) {
    for (const auto& mark : answer->marks) {
      if (!any_is_lost || mark.first == "errors") {
        all[mark].marked =
            mapped(answers, [&](const ReplyTraits* one) { return one->marks.contains(mark); });
      }
    }
  }
  if (any_is_lost) {
    return all;
  }
  if (comparable.tokens && answers.front()->prompt_tokens) {
    all[{"prompt_tokens", "count other prompt tokens"}] =
        odd_one_out(answers, &ReplyTraits::prompt_tokens);
  }
  if (!has(answers, "", &ReplyTraits::calls) && answers.size() > 2) {
    all[{"tools", "call other tools than the rest"}] = odd_one_out(answers, &ReplyTraits::calls);
  }
  compare_sizes(answers, all);
  compare_signs(answers, comparable, all);
  return all;
}

}  // namespace qualify::steps
