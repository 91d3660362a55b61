#include "log_formats.hpp"

#include <re2/re2.h>

#include <cmath>
#include <set>

#include "qualify/protocol/json_text.hpp"

namespace qualify::steps {
namespace {

using protocol::json_text;
using protocol::JsonObject;
using protocol::WireType;

constexpr std::string_view request_paths =
    "body proxy_server_request.body proxy_server_request request.body request request_body "
    "requestBody payload";
constexpr std::string_view time_paths =
    "timestamp startTime start_time startTimeUnixNano timeUnixNano created_at createdAt time ts "
    "@timestamp created";
constexpr std::string_view id_paths = "custom_id request_id id";
// The lists in which an API or an exporter wraps its rows.
constexpr std::string_view wrappers =
    "data resourceSpans scopeSpans spans resourceLogs scopeLogs logRecords observations";

// Where a row is more than its request, only these are taken from it.
constexpr std::string_view chat_fields =
    "model messages tools tool_choice parallel_tool_calls functions function_call response_format "
    "max_tokens max_completion_tokens stop stream stream_options temperature top_p top_k min_p "
    "seed n frequency_penalty presence_penalty repetition_penalty repeat_penalty logit_bias "
    "logprobs "
    "top_logprobs reasoning_effort verbosity chat_template_kwargs prediction min_tokens ignore_eos "
    "continue_final_message add_generation_prompt structured_outputs guided_json guided_choice "
    "guided_regex guided_grammar grammar stop_token_ids thinking extra_body";
// What a gateway or LiteLLM's proxy writes into a request that it logs: keys, answers and its own
// notes.
bool is_the_loggers(std::string_view key) {
  static const RE2 names(
      "(?i)(litellm|user_api_key|latency|duration|status|created|end_?time|start_?time).*|"
      "(.*_)?(api_?key|headers|authorization|secret_fields|timestamp)|api_base|api_version|"
      "proxy_server_request|completion|response|output|answer|choices|usage|cost|error|level|ts|"
      "time|"
      "(request_|trace_|span_)?id");
  return RE2::FullMatch(key, names);
}

template <typename Visit>
bool any_word(std::string_view list, Visit visit) {
  while (!list.empty()) {
    const std::string_view word = list.substr(0, list.find(' '));
    if (visit(word)) {
      return true;
    }
    list.remove_prefix(std::min(word.size() + 1, list.size()));
  }
  return false;
}

JsonView element(JsonView list, std::size_t index) {
  for (const JsonView item : list) {
    if (index-- == 0) {
      return item;
    }
  }
  return {};
}

JsonView member_called(JsonView value, std::string_view name) {
  if (value.is(WireType::array)) {
    return element(value, parse_integer<std::size_t>(name).value_or(SIZE_MAX));
  }
  const auto same_letter = [](char one, char other) { return (one | ' ') == (other | ' '); };
  for (const JsonView member : value) {
    if (std::ranges::equal(member.key(), name, same_letter)) {
      return member;
    }
  }
  return {};
}

bool is_conversation(JsonView messages) {
  bool has_roles = messages.is(WireType::array) && !messages.empty();
  for (const JsonView message : messages) {
    has_roles = has_roles && message["role"].is(WireType::string);
  }
  return has_roles;
}

std::string one_message(const char* role, std::string_view text) {
  return JsonObject().string("role", role).string("content", text).text();
}

// Langfuse keeps some numbers as text, and "inf" for a limit that was not set.
void add_parameters(JsonView parameters, std::set<std::string_view>& taken, PathFollower& json,
                    JsonObject& body) {
  for (const JsonView member : parameters) {
    const std::string_view name = member.key();
    if (!is_listed(name, chat_fields) || is_listed(name, "model messages") || !member.present() ||
        is_listed(member.string(), "inf Infinity None") || !taken.insert(name).second) {
      continue;
    }
    const std::string_view text = member.string();
    const JsonView spelt = name == "stop" ? json.opened(member)
                                          : json.parse(is_listed(text, "True False TRUE FALSE")
                                                           ? (text[0] == 'T' ? "true" : "false")
                                                           : text);
    body.raw(name, json_text(spelt.otherwise(member)));
  }
}

// The tool has left out or cut what the user wrote, so the request is no longer theirs.
bool was_redacted(JsonView value) {
  if (value.is(WireType::string)) {
    const std::string_view text = value.string();
    return text == "redacted-by-litellm" || contains(text, "litellm_truncated") ||
           contains(text, "[base64_data truncated: ") || contains(text, "@@@langfuseMedia:");
  }
  bool in_a_part = false;
  for (const JsonView part : value) {
    in_a_part = in_a_part || was_redacted(part);
  }
  return in_a_part;
}

std::string without(JsonView object, const auto& is_left_out) {
  JsonObject rest;
  for (const JsonView member : object) {
    if (!is_left_out(member.key())) {
      rest.raw(member.key(), json_text(member));
    }
  }
  return rest.text();
}

bool is_for_another_route(JsonView row) {
  const std::string_view url = row["url"].otherwise(row["path"]).string();
  const std::string_view call = row["call_type"].string();
  return ((url.starts_with("/v1/") || url.starts_with("/v2/")) &&
          !contains(url, "chat/completions")) ||
         (!call.empty() && !is_listed(call, "completion acompletion"));
}

}  // namespace

JsonView PathFollower::parse(std::string_view text) {
  if (used_ == parsers_.size()) {
    parsers_.emplace_back();
  }
  return parsers_[used_++].parse(text);
}

JsonView PathFollower::opened(JsonView value) {
  const std::string_view text = trimmed(value.string());
  return text.starts_with('{') || text.starts_with('[') ? parse(text).otherwise(value) : value;
}

JsonView PathFollower::follow(JsonView value, std::string_view path) {
  if (const JsonView whole = member_called(value, path); whole.present()) {
    return whole;
  }
  const char separator = path.starts_with('/') ? '/' : '.';
  path.remove_prefix(path.starts_with('/') ? 1 : 0);
  // A key may hold the separator itself, as "gen_ai.input.messages" does.
  for (std::size_t end = path.find(separator); end != std::string_view::npos;
       end = path.find(separator, end + 1)) {
    if (const JsonView inner = member_called(value, path.substr(0, end)); inner.present()) {
      return follow(opened(inner), path.substr(separator == '/' ? end : end + 1));
    }
  }
  return separator == '/' ? member_called(value, path) : JsonView();
}

std::string LoggedRequest::text() const {
  JsonObject sent;
  for (const JsonView member : body) {
    if (member.key() == "messages") {
      std::vector<std::string> messages;
      for (const JsonView message : member) {
        // A fine-tuning file weighs its turns.
        messages.push_back(without(message, [](std::string_view key) { return key == "weight"; }));
      }
      messages.resize(prompt_messages);
      sent.raw("messages", protocol::json_array(messages));
    } else if (member.key() == "extra_body") {
      // OpenAI's client sends these as members of the body itself.
      for (const JsonView extra : member) {
        if (member.is(WireType::object) && body[extra.key()].is(WireType::absent) &&
            !is_the_loggers(extra.key())) {
          sent.raw(extra.key(), json_text(extra));
        }
      }
    } else if (!is_the_loggers(member.key())) {
      sent.raw(member.key(), member.key() == "model" ? "null" : json_text(member));
    }
  }
  return sent.text();
}

JsonView LoggedRequest::answer() const {
  return element(body["messages"], prompt_messages);
}

JsonView LogReader::field(JsonView row, const char* name, std::string_view usual_paths) {
  if (const std::string* path = find_in(paths_, name)) {
    return json_.follow(row, *path);
  }
  JsonView found;
  any_word(usual_paths,
           [&](std::string_view path) { return (found = json_.follow(row, path)).present(); });
  return found;
}

Fields LogReader::columns() const {
  Fields columns;
  for (const std::string& name : words_of(
           fmt::format("{} {} {} prompt question input system conversations type modelParameters "
                       "model_parameters call_type",
                       request_paths, time_paths, chat_fields))) {
    columns[name] = name;
  }
  for (const auto& [name, path] : paths_) {
    const std::string first = words_of(path + " -", "./").front();
    columns.emplace(first, first);
    columns.emplace(path, path);
  }
  return columns;
}

JsonView LogReader::from_messages(JsonView row, JsonView messages) {
  // The Berkeley sets have a list of messages for each turn.
  messages = element(messages, 0).is(WireType::array) ? element(messages, 0) : messages;
  std::vector<std::string> texts;
  if (const JsonView system = field(row, "system", "system"); !system.string().empty()) {
    texts.push_back(one_message("system", system.string()));
  }
  if (is_conversation(messages)) {
    append(texts, mapped(messages, json_text));
  } else if (!trimmed(messages.string()).empty() && !messages.string().starts_with("[{'")) {
    texts.push_back(one_message("user", messages.string()));
  } else {
    return {};
  }
  JsonObject body;
  body.raw("messages", protocol::json_array(texts));
  std::set<std::string_view> taken = {"tools"};
  if (const JsonView tools = json_.opened(field(row, "tools", "tools function"));
      tools.is(WireType::array) && !tools.empty()) {
    body.raw("tools", tools_text(tools));
  }
  add_parameters(row, taken, json_, body);
  return json_.parse(body.text());
}

// LiteLLM and Langfuse both keep the settings apart from the messages.
JsonView LogReader::from_observation(JsonView row) {
  const JsonView input = json_.opened(row["messages"].otherwise(row["input"]));
  const JsonView given = input["messages"].otherwise(input);
  std::vector<std::string> messages;
  std::vector<std::string> tools;
  for (const JsonView message : is_conversation(given) ? given : JsonView()) {
    // Langfuse's handler for LangChain logs each tool as a message.
    const bool is_a_tool =
        message["role"].string() == "tool" && message["content"]["function"].present();
    (is_a_tool ? tools : messages).push_back(json_text(is_a_tool ? message["content"] : message));
  }
  if (row["type"].string() == "GENERATION" && !given.string().empty()) {
    messages.push_back(one_message("user", given.string()));
  }
  if (messages.empty()) {
    return {};
  }
  JsonObject body;
  body.raw("messages", protocol::json_array(messages));
  if (!tools.empty()) {
    body.raw("tools", protocol::json_array(tools));
  }
  const JsonView parameters =
      json_.opened(row["model_parameters"].otherwise(row["modelParameters"]));
  JsonObject elsewhere;
  elsewhere.raw("stream", row["stream"].is_true() ? "true" : "null");
  if (const JsonView format = json_.opened(row["metadata"])["response_format"];
      format["type"].present()) {
    elsewhere.raw("response_format", json_text(format));
  }
  std::set<std::string_view> taken = {tools.empty() ? "" : "tools"};
  for (const JsonView source : {input, parameters, json_.parse(elsewhere.text())}) {
    add_parameters(source, taken, json_, body);
  }
  return json_.parse(body.text());
}

void LogReader::finish(LoggedRequest request, bool may_hold_answer, const Use& use,
                       const Skip& skip) {
  const JsonView messages = request.body["messages"];
  if (!is_conversation(messages)) {
    skip(request.format == std::string_view("LiteLLM") ? spoilt_row : "no chat request");
    return;
  }
  std::size_t count = 0;
  for (const JsonView message : messages) {
    const bool is_answer = may_hold_answer && message["role"].string() == "assistant" &&
                           !request.body["continue_final_message"].is_true() &&
                           !message["prefix"].is_true();
    ++count;
    request.prompt_messages = is_answer ? request.prompt_messages : count;
  }
  if (request.prompt_messages == 0) {
    skip("an answer with no prompt");
  } else if (!may_hold_answer && was_redacted(messages)) {
    skip(spoilt_row);
  } else {
    use(request);
  }
}

void LogReader::read(std::string_view row, const Use& use, const Skip& skip) {
  json_.forget();
  const JsonView object = is_valid_utf8(row) ? json_.parse(row) : JsonView();
  if (object.is(WireType::object)) {
    read(object, use, skip);
  } else {
    skip("not JSON");
  }
}

std::optional<LogReader::Found> LogReader::exported(JsonView row, JsonView request) {
  if (row["proxy_server_request"].present() && request["messages"].present()) {
    const auto is_the_proxys = [](std::string_view key) { return key == "metadata"; };
    return Found{"LiteLLM", json_.parse(without(request, is_the_proxys))};
  }
  if (request["messages"].present() || paths_.contains("request")) {
    return Found{row["custom_id"].present() ? "batch file" : "request bodies", request};
  }
  if (row["call_type"].present()) {
    return Found{"LiteLLM", from_observation(row)};
  }
  if (row["attributes"].present() && !row["messages"].present()) {
    return Found{"OpenTelemetry", json_.parse(from_span(row, json_))};
  }
  return std::nullopt;
}

LogReader::Found LogReader::conversation(JsonView row) {
  if (is_listed(row["type"].string(), "SPAN EVENT AGENT TOOL CHAIN RETRIEVER EMBEDDING")) {
    return {"Langfuse", {}};
  }
  if (const JsonView body = row["input"].present() ? from_observation(row) : JsonView();
      body.present()) {
    return {"Langfuse", body};
  }
  const JsonView turns = json_.opened(row["conversations"].otherwise(row["conversation"]));
  if (element(turns, 0)["from"].present()) {
    return {"ShareGPT", json_.parse(from_sharegpt(row, turns, json_)), true};
  }
  if (row["model"].present() && row["messages"].is(WireType::array)) {
    return {"request bodies", row, true};
  }
  const JsonView given = json_.opened(field(row, "", "messages prompt question").otherwise(turns));
  return {given.is(WireType::array) ? "conversations" : "prompts", from_messages(row, given), true};
}

void LogReader::read(JsonView row, const Use& use, const Skip& skip) {
  const auto take = [&](const Found& found) {
    finish(
        {found.format, found.body, 0, field(row, "id", id_paths), field(row, "time", time_paths)},
        found.may_hold_answer, use, skip);
  };
  const auto read_inner_rows = [&](std::string_view name) {
    const bool holds_rows = element(row[name], 0).is(WireType::object);
    for (const JsonView inner : holds_rows ? row[name] : JsonView()) {
      read(inner, use, skip);
    }
    return holds_rows;
  };
  const JsonView request = json_.opened(field(row, "request", request_paths));
  if (paths_.contains("messages") || paths_.contains("prompt")) {
    const JsonView given = field(row, paths_.contains("prompt") ? "prompt" : "messages", "");
    take({"your fields", from_messages(row, json_.opened(given)), true});
  } else if (row["input_length"].count() > 0 && !row["messages"].present() && !request.present()) {
    use({"trace", row, 0, {}, field(row, "time", time_paths)});
  } else if (is_for_another_route(row)) {
    skip("for another route than chat");
  } else if (const std::optional<Found> found = exported(row, request)) {
    take(*found);
  } else if (!any_word(wrappers, read_inner_rows)) {
    take(conversation(row));
  }
}

campaign::Key log_fields_key() {
  const campaign::Shape path = campaign::shape::label();
  return {"fields",
          campaign::shape::table({{"request", path, "Where a row has the whole request's body."},
                                  {"messages", path, "Or where it has the messages alone."},
                                  {"prompt", path, "Or the text of one message."},
                                  {"system", path, "With those two, a system message."},
                                  {"tools", path, "With those two, the tools."}}),
          R"(For a format that is not recognised, paths such as `{ request = "http.body" }`.)"};
}

Fields log_paths(const campaign::Value& settings) {
  Fields paths;
  for (const char* name : {"request", "messages", "prompt", "system", "tools", "time"}) {
    if (const std::string path = settings["fields"][name].text_or_empty(); !path.empty()) {
      paths[name] = path;
    }
  }
  return paths;
}

std::optional<double> LoggedRequest::seconds() const {
  if (const std::optional<double> seconds = seconds_of_date(time.string())) {
    return seconds;
  }
  double number = 0;
  const std::string_view text = trimmed(time.spelling());
  if (text.empty() || std::from_chars(text.begin(), text.end(), number).ptr != text.end() ||
      !std::isfinite(number)) {
    return std::nullopt;
  }
  if (is_trace() && !body["chat_id"].present()) {
    return number / 1000;  // Mooncake counts milliseconds, and Bailian seconds
  }
  // In seconds, 1e11 is the year 5138.
  while (number > 1e11) {
    number /= 1000;
  }
  return number;
}

}  // namespace qualify::steps
