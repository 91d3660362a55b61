// Each field of a chat request has the effect that it has on the incumbent, and the reply has the
// incumbent's fields. No question needs a model that can follow an instruction.
#include <nlohmann/json.hpp>

#include "oracle/comparison.hpp"
#include "prompts/prompt_size.hpp"
#include "prompts/questions.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"

namespace qualify::steps::parameters {
namespace {

using protocol::ChatRequest;
using protocol::FaultCode;
using protocol::Fields;

ChatRequest story(Asking& asking, std::int64_t tokens, double temperature = 0) {
  ChatRequest request =
      conversation({fmt::format("Begin a story about a {}.", random_words(asking.random, 1))});
  request.max_tokens = tokens;
  request.temperature = temperature;
  request.allow_repetition = true;
  return request;
}

ChatOptions tolerating(FaultCode code) {
  ChatOptions options = text_ignored();
  options.tolerated.push_back(code);
  return options;
}

Task<std::string> text_of(Asking& asking, ChatRequest request) {
  const Answer answer = co_await asking.ask(std::move(request), text_ignored());
  co_return answer.reply.reasoning + answer.reply.content;
}

// A prompt from the cache is computed a little otherwise, so only later replies are compared.
Task<> warm_up(Asking& asking, ChatRequest request) {
  request.max_tokens = 1;
  co_await text_of(asking, request);
}

// The plainest replies, so that a fault in them is not first met in some rarer one

Task<> ending(Asking& asking) {
  ChatRequest request = capital_question(asking.random).request;
  request.max_tokens = asking.most_tokens ? std::optional(16) : std::nullopt;
  const Answer answer = co_await asking.ask(request);
  asking.expect(answer.reply.finish_reason == "stop", "no_ending",
                "the reply does not end by itself");
}

Task<> stream(Asking& asking) {
  const ChatRequest request = story(asking, 12);
  co_await warm_up(asking, request);
  const std::string whole = co_await text_of(asking, request);
  asking.stream = true;
  const std::string streamed = co_await text_of(asking, request);
  asking.expect(trimmed(streamed) == trimmed(whole), "stream_mismatch",
                fmt::format("its text is {}, and that of the whole reply {}", in_quotes(streamed),
                            in_quotes(whole)));
}

// Limits

Task<> max_tokens(Asking& asking) {
  const Answer answer = co_await asking.ask(story(asking, 4), text_ignored());
  asking.note("the finish reason", answer.reply.finish_reason);
  asking.note("the count of output tokens",
              answer.reply.usage.value_or(protocol::Usage()).completion_tokens);
  asking.seen.fields = fields_in(answer.exchange);
}

// The client hangs up on a reply that goes past `tokens`.
Task<Answer> stream_without_limit(Asking& asking, Fields fields, std::size_t tokens) {
  ChatRequest request = conversation({"Write a long, detailed story about a harbour."});
  request.temperature = 0;
  request.allow_repetition = asking.stream = true;
  request.fields = std::move(fields);
  ChatOptions options = text_ignored();
  options.unlimited = true;
  options.hang_up_after = tokens;
  return asking.ask(request, options);
}

Task<> max_completion_tokens(Asking& asking) {
  const Fields limit = {{"max_completion_tokens", "4"}};
  const Answer answer = co_await stream_without_limit(asking, limit, 10);
  asking.expect(answer.reply.usage && answer.reply.usage->completion_tokens <= 4, "limit_ignored",
                "the reply goes on past the limit");
}

// As a stream does once a chunk holds all the text so far.
bool starts_over(std::string_view text) {
  for (std::size_t size = 3; 2 * size <= text.size(); ++size) {
    if (text.substr(size).starts_with(text.substr(0, size))) {
      return true;
    }
  }
  return false;
}

Task<> no_limit(Asking& asking) {
  const Fields none;
  const Answer answer = co_await stream_without_limit(asking, none, 100);
  asking.expect(answer.reply.finish_reason != "length", "default_limit",
                fmt::format("the reply is cut after {} tokens",
                            answer.reply.usage.value_or(protocol::Usage()).completion_tokens));
  asking.expect(!starts_over(answer.reply.content), "stream_starts_over",
                "the stream repeats all its text so far");
}

Task<> goes_past_its_end(Asking& asking, Fields fields) {
  constexpr std::int64_t tokens = 8;
  ChatRequest request = capital_question(asking.random).request;
  request.max_tokens = tokens;
  request.allow_repetition = true;
  request.fields = std::move(fields);
  const Answer answer = co_await asking.ask(request, text_ignored());
  asking.expect(answer.reply.usage && answer.reply.usage->completion_tokens == tokens,
                "field_ignored", "the reply ends early all the same");
}

// The stop string is taken from the server's own reply, so that any model comes to it.
Task<> stop(Asking& asking) {
  ChatRequest request = story(asking, 10);
  co_await warm_up(asking, request);
  const Pieces words = words_in(co_await text_of(asking, request));
  if (words.size() < 3) {
    co_return;
  }
  const std::string word = trim(words[words.size() / 2]);
  request.stop = {word, "never written"};
  if (!asking.stream) {
    request.fields["stop"] = json_string(word);
  }
  const Answer answer = co_await asking.ask(request, text_ignored());
  asking.expect(answer.reply.finish_reason == "stop", "stop_ignored",
                fmt::format("the finish reason is {}", in_quotes(answer.reply.finish_reason)));
}

// Sampling, as far as texts show it. `sampler` goes further where there are logprobs.

Task<> temperature(Asking& asking) {
  const ChatRequest request = story(asking, 6, 1.5);
  co_await warm_up(asking, request);
  std::set<std::string> texts;
  for (int tries = 0; tries < 5 && texts.size() < 2; ++tries) {
    texts.insert(co_await text_of(asking, request));
  }
  asking.expect(texts.size() > 1, "temperature_ignored", "five replies are all the same");
}

Task<> repeats_itself(Asking& asking, Fields fields) {
  ChatRequest request = story(asking, 7, 1.5);
  request.fields = std::move(fields);
  co_await warm_up(asking, request);
  const std::string first = co_await text_of(asking, request);
  const std::string second = co_await text_of(asking, request);
  asking.expect(first == second, "field_ignored", "two replies differ, where they should not");
}

Task<> changes_text(Asking& asking, ChatRequest request, Fields fields) {
  co_await warm_up(asking, request);
  const std::string without = co_await text_of(asking, request);
  fields.merge(request.fields);
  request.fields = std::move(fields);
  const std::string with = co_await text_of(asking, request);
  asking.expect(with != without, "field_ignored", "the reply stays the same");
}

Task<> other_seed(Asking& asking) {
  ChatRequest request = story(asking, 7, 1.5);
  request.seed = 7;
  return changes_text(asking, request, {{"seed", "8"}});
}

Task<> repetition_penalty(Asking& asking) {
  return changes_text(asking, story(asking, 24),
                      {{std::string(asking.footing.dialect().repetition_penalty), "3"}});
}

Task<> several_choices(Asking& asking) {
  ChatRequest request = story(asking, 2, 1);
  request.fields["n"] = "2";
  // The protocol's checks are written for one choice.
  ChatOptions options = tolerating(FaultCode::malformed_reply);
  options.tolerated.push_back(FaultCode::usage_implausible);
  options.tolerated.push_back(FaultCode::data_after_end);
  options.tolerated.push_back(FaultCode::finish_reason_mismatch);
  const Answer answer = co_await asking.ask(request, options);
  std::set<Json> indexes;
  for (const Json& document : documents_in(answer.exchange)) {
    for (const Json& choice : part_of(document, "/choices")) {
      indexes.insert(part_of(choice, "/index"));
    }
  }
  asking.expect(indexes.size() == 2, "field_ignored",
                "the reply has " + plural(indexes.size(), "choice"));
}

// What else a server says of its defaults is about speed, or follows from the request.
Task<> stated_defaults(Asking& asking) {
  const protocol::FactLocation& source = traits_of(dialect_of(asking.session)).request_defaults;
  if (source.path.empty() || !is_same_model(asking.session)) {
    co_return;
  }
  static const std::set<std::string> stems = {
      "seed",     "temperature", "dynatemp", "top",      "min", "xtc",    "typical", "repeat",
      "presence", "frequency",   "dry",      "mirostat", "n",   "ignore", "adaptive"};
  const protocol::Exchange reply =
      co_await call_route(asking.session, asking.attempt, source.get());
  for (const Json& document : documents_in(reply)) {
    const Json& defaults = part_of(document, std::string(source.pointer).c_str());
    for (const auto& [name, value] : defaults.items()) {
      if (stems.contains(name.substr(0, name.find('_')))) {
        asking.note("the default of " + name, value.is_number_float()
                                                  ? fmt::format("{:.4g}", value.get<double>())
                                                  : json_line(value));
      }
    }
    if (const Json& order = part_of(defaults, "/samplers"); order.is_array() && !order.empty()) {
      asking.note("the last of the samplers", json_line(order.back()));
    }
  }
}

// The reply's shape

Task<> logprobs(Asking& asking) {
  ChatRequest request = story(asking, 4);
  request.top_logprobs = asking.footing.most_alternatives;
  const Answer answer = co_await asking.ask(request, text_ignored());
  const std::vector<protocol::TokenLogprobs>& listed = answer.reply.logprobs;
  asking.expect(!listed.empty(), "logprobs_missing", "the reply has no logprobs");
  asking.note("the count of alternatives",
              listed.empty() ? 0 : std::min(listed.front().top.size(), listed.back().top.size()));
  asking.seen.fields = fields_in(answer.exchange);
}

Task<> no_stream_options(Asking& asking) {
  ChatRequest request = story(asking, 2);
  request.fields["stream_options"] = "";
  asking.stream = true;
  const Answer answer = co_await asking.ask(request, tolerating(FaultCode::usage_missing));
  asking.note("the usage", answer.reply.usage ? "sent" : "left out");
}

Task<> thinking(Asking& asking, Fields fields, protocol::Thinking switched) {
  ChatRequest request = conversation({"What is 17 + 26?"});
  request.max_tokens = 8;
  request.thinking = switched;
  request.fields = std::move(fields);
  const Answer answer = co_await asking.ask(request, text_ignored());
  asking.note("thinking", has_thought(answer.reply) ? "shown apart" : "absent or in the content");
  asking.seen.fields = fields_in(answer.exchange);
}

// Formats and tools. Only the schema names the value, so only the server can bring it about.

constexpr const char* fixed_value = R"({"o": {"k7": 1, "city": "東京"}})";

std::string fixed_schema() {
  return object_schema({{"o", object_schema({{"k7", R"({"type":"integer","enum":[1]})"},
                                             {"city", R"({"type":"string","enum":["東京"]})"}})}});
}

Task<> json_schema(Asking& asking) {
  ChatRequest request = conversation({"Go"});
  request.format = protocol::Format::json_schema;
  request.schema = fixed_schema();
  const Answer answer = co_await asking.ask(request);
  expect_json(asking.attempt, answer.reply.content, fixed_value);
}

Task<> json_object(Asking& asking) {
  ChatRequest request = conversation({"What does JSON stand for?"});
  request.format = protocol::Format::json_object;
  request.max_tokens = asking.most_tokens ? std::optional(6) : std::nullopt;
  const Answer answer = co_await asking.ask(request, text_ignored());
  asking.expect(contains(answer.reply.content, '{'), "field_ignored",
                "the reply does not begin an object");
}

Task<> forced_call(Asking& asking, protocol::ToolChoice choice, Fields fields) {
  ChatRequest request = conversation({"Go"});
  request.tools = {{"put", "Stores a value.", fixed_schema()}};
  request.tool_choice = choice;
  request.named_tool = "put";
  request.fields = std::move(fields);
  request.max_tokens = asking.most_tokens ? std::optional(56) : std::nullopt;
  const Answer answer = co_await asking.ask(request);
  const std::size_t count = std::max<std::size_t>(answer.reply.tool_calls.size(), 1);
  expect_calls(asking.attempt, answer.reply, std::vector(count, ExpectedCall{"put", fixed_value}));
  asking.seen.fields = fields_in(answer.exchange);
}

// The protocol's checks hold the reply to both fields.
Task<> one_call(Asking& asking) {
  ChatRequest request = forecast_question(asking.random, 2).request;
  request.parallel_tool_calls = false;
  co_await asking.ask(request);
}

Task<> no_call(Asking& asking) {
  ChatRequest request = forecast_question(asking.random, 1).request;
  request.tool_choice = protocol::ToolChoice::none;
  request.max_tokens = asking.most_tokens ? std::optional(16) : std::nullopt;
  co_await asking.ask(request, text_ignored());
}

// Fields whose effect no reply shows, and values that no server should take

Task<> is_taken(Asking& asking, Fields fields) {
  ChatRequest request = conversation({"Hello"});
  request.max_tokens = 1;
  request.fields = std::move(fields);
  co_await text_of(asking, request);
}

Task<> is_refused(Asking& asking, Fields fields) {
  ChatRequest request = conversation({"Hello"});
  request.max_tokens = 1;
  request.fields = std::move(fields);
  const Answer answer = co_await asking.ask(request, tolerating(FaultCode::http_status));
  asking.expect(is_refusal(answer.exchange), "not_refused",
                fmt::format("the status is {} and no refusal", answer.exchange.status));
}

Task<> error_fields(Asking& asking) {
  ChatRequest request;
  request.fields["messages"] = "7";
  const Answer answer = co_await asking.ask(request, tolerating(FaultCode::http_status));
  asking.seen.fields = fields_in(answer.exchange);
}

// The question is named for the field, unless it is given a name.
Question with_field(const std::string& field, const std::string& value,
                    const std::function<Task<>(Asking&, Fields)>& ask,
                    const std::string& name = "") {
  return {name.empty() ? field : name, fmt::format("with {} set to {}", field, value),
          [=](Asking& asking) {
            return ask(asking, {{field, value}});
          }};
}

void add_sampling(Questions& all) {
  // vLLM counts only the reply's own tokens, so it takes a sentence for one to come up again.
  const auto changes_greedy_text = [](Asking& asking, Fields fields) {
    return changes_text(asking, story(asking, 24), std::move(fields));
  };
  append(all,
         Questions{{"defaults", "by what the server states", stated_defaults},
                   {"temperature", "at temperature 1.5", temperature},
                   with_field("temperature", "0", repeats_itself, "temperature_zero"),
                   with_field("top_p", "0.001", repeats_itself),
                   with_field("top_k", "1", repeats_itself),
                   with_field("min_p", "0.999", repeats_itself),
                   with_field("seed", "7", repeats_itself),
                   {"other_seed", "with another seed", other_seed},
                   // A reward for repeating shows sooner than a penalty does.
                   with_field("presence_penalty", "-2", changes_greedy_text),
                   with_field("frequency_penalty", "-2", changes_greedy_text),
                   {"repetition_penalty", "with a repetition penalty of 3", repetition_penalty},
                   with_field("logit_bias", R"({"1000":100})", [](Asking& asking, Fields fields) {
                     return changes_text(asking, story(asking, 2), std::move(fields));
                   })});
  add_both_ways(all, {"n", "with n set to 2", several_choices});
}

void add_thinking(Questions& all) {
  using enum protocol::Thinking;
  const auto switched = [](protocol::Thinking to) {
    return [to](Asking& asking) { return thinking(asking, {}, to); };
  };
  add_both_ways(all, {"thinking_on", "with thinking turned on", switched(on), ability::reasoning});
  all.push_back({"thinking_off", "with thinking turned off", switched(off), ability::reasoning});
  all.push_back({"thinking_unset", "with no word on thinking", switched(unset)});
  for (const std::string effort : {"none", "high"}) {
    all.push_back(with_field(
        "reasoning_effort", json_string(effort),
        [](Asking& asking, Fields fields) { return thinking(asking, std::move(fields), unset); },
        "reasoning_effort#" + effort));
    all.back().needs = ability::reasoning;
  }
}

void add_tools(Questions& all) {
  using enum protocol::ToolChoice;
  const auto forced = [](protocol::ToolChoice choice, const Fields& fields = {}) {
    return [=](Asking& asking) { return forced_call(asking, choice, fields); };
  };
  const Fields allowed = {
      {"tool_choice",
       R"({"type":"allowed_tools","allowed_tools":{"mode":"required","tools":[{"type":"function","function":{"name":"put"}}]}})"}};
  add_both_ways(all,
                {"required_call", "with a required call of a nested schema", forced(required)});
  all.back().needs = ability::tools;
  append(all, Questions{{"named_call", "with a tool_choice that names a tool", forced(named),
                         ability::tools},
                        {"allowed_tools", "with a tool_choice of allowed_tools",
                         forced(required, allowed), ability::tools},
                        {"forbidden_call", "with a tool_choice of none", no_call, ability::tools},
                        {"parallel_tool_calls", "with parallel_tool_calls set to false", one_call,
                         ability::tools}});
}

const Questions& questions() {
  static const Questions made = [] {
    Questions all = {{"ending", "asked for one word", ending}, {"stream", "in a stream", stream}};
    add_sampling(all);
    add_thinking(all);
    add_both_ways(all, {"max_tokens", "with max_tokens set to 4", max_tokens});
    append(all,
           Questions{{"max_completion_tokens", "with max_completion_tokens set to 4",
                      max_completion_tokens},
                     {"no_limit", "with no limit in the request", no_limit},
                     with_field("min_tokens", "8", goes_past_its_end),
                     with_field("ignore_eos", "true", goes_past_its_end),
                     {"stream_options", "in a stream that asks for no usage", no_stream_options},
                     {"json_object", "with a response_format of json_object", json_object},
                     {"json_schema", "with a nested JSON schema", json_schema}});
    add_both_ways(all, {"stop", "with a stop string", stop});
    add_both_ways(all, {"logprobs", "with logprobs", logprobs, ability::logprobs});
    add_tools(all);
    for (const auto& [field, value] : Fields{{"metadata", R"({"purpose":"test"})"},
                                             {"modalities", R"(["text"])"},
                                             {"prediction", R"({"type":"content","content":"Hi"})"},
                                             {"prompt_cache_key", R"("qualify")"},
                                             {"prompt_cache_options", R"({"mode":"implicit"})"},
                                             {"prompt_cache_retention", R"("in_memory")"},
                                             {"response_format", R"({"type":"text"})"},
                                             {"safety_identifier", R"("qualify")"},
                                             {"service_tier", R"("auto")"},
                                             {"store", "false"},
                                             {"unknown_field", "1"},
                                             {"user", R"("qualify")"},
                                             {"verbosity", R"("medium")"}}) {
      all.push_back(with_field(field, value, is_taken));
    }
    all.push_back({"error", "in the refusal of a bad request", error_fields});
    all.push_back(with_field("messages", "[]", is_refused, "no_messages"));
    all.push_back(with_field("temperature", "-1", is_refused, "bad_temperature"));
    all.push_back(with_field("response_format", R"({"type":"x"})", is_refused, "bad_format"));
    return all;
  }();
  return made;
}

}  // namespace

Kind kind() {
  return comparison_kind<questions, 60, 12>(
      "parameters",
      "Each field of a request acts as on the incumbent, and replies keep their fields.");
}

}  // namespace qualify::steps::parameters
