#include "log_formats.hpp"

#include <cmath>

#include "qualify/protocol/json_text.hpp"

namespace qualify::steps {
namespace {

using protocol::json_text;
using protocol::JsonObject;
using protocol::WireType;

constexpr std::string_view request_paths =
    "body proxy_server_request request.body request request_body requestBody payload";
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
    "seed "
    "n frequency_penalty presence_penalty repetition_penalty repeat_penalty logit_bias logprobs "
    "top_logprobs reasoning_effort verbosity chat_template_kwargs prediction min_tokens ignore_eos "
    "continue_final_message add_generation_prompt structured_outputs guided_json guided_choice "
    "guided_regex guided_grammar grammar stop_token_ids";
// What LiteLLM's proxy adds to a request that it logs.
constexpr std::string_view proxy_fields =
    "metadata proxy_server_request secret_fields api_key api_base api_version";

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
void add_parameters(JsonView parameters, JsonView taken, PathFollower& json, JsonObject& body) {
  for (const JsonView member : parameters) {
    const std::string_view name = member.key();
    if (!is_listed(name, chat_fields) || is_listed(name, "model messages") || !member.present() ||
        taken[name].present() || is_listed(member.string(), "inf Infinity None")) {
      continue;
    }
    const JsonView spelt = name == "stop" ? json.opened(member) : json.parse(member.string());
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
  for (const JsonView part : value) {
    if (was_redacted(part)) {
      return true;
    }
  }
  return false;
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
    } else {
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
  } else if (!trimmed(messages.string()).empty()) {
    texts.push_back(one_message("user", messages.string()));
  } else {
    return {};
  }
  JsonObject body;
  body.raw("messages", protocol::json_array(texts));
  if (const JsonView tools = json_.opened(field(row, "tools", "tools function"));
      tools.is(WireType::array) && !tools.empty()) {
    body.raw("tools", tools_text(tools));
  }
  add_parameters(row, json_.parse(body.text()), json_, body);
  return json_.parse(body.text());
}

// LiteLLM and Langfuse both keep the settings apart from the messages.
JsonView LogReader::from_observation(JsonView row) {
  const JsonView input = json_.opened(row["messages"].otherwise(row["input"]));
  const JsonView messages = input["messages"].otherwise(input);
  if (!is_conversation(messages)) {
    return {};
  }
  JsonObject body;
  body.raw("messages", json_text(messages));
  const JsonView parameters =
      json_.opened(row["model_parameters"].otherwise(row["modelParameters"]));
  add_parameters(input.is(WireType::object) ? input : JsonView(), {}, json_, body);
  add_parameters(parameters, input, json_, body);
  if (row["stream"].is_true() && !parameters["stream"].present() && !input["stream"].present()) {
    body.raw("stream", "true");
  }
  return json_.parse(body.text());
}

void LogReader::finish(LoggedRequest request, bool may_hold_answer, const Use& use,
                       const Skip& skip) {
  const JsonView messages = request.body["messages"];
  if (!is_conversation(messages)) {
    skip("no chat request");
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
    skip("redacted or cut by the logger");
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

void LogReader::read(JsonView row, const Use& use, const Skip& skip) {
  const auto found = [&](const char* format, JsonView body, bool may_hold_answer) {
    finish({format, body, 0, field(row, "id", id_paths), field(row, "time", time_paths)},
           may_hold_answer, use, skip);
  };
  const auto is_wrapper = [&](std::string_view name) {
    const bool holds_rows = element(row[name], 0).is(WireType::object);
    for (const JsonView inner : holds_rows ? row[name] : JsonView()) {
      read(inner, use, skip);
    }
    return holds_rows;
  };
  const JsonView turns = json_.opened(row["conversations"].otherwise(row["conversation"]));
  const JsonView request = json_.opened(field(row, "request", request_paths));
  if (paths_.contains("messages") || paths_.contains("prompt")) {
    const JsonView given = field(row, paths_.contains("prompt") ? "prompt" : "messages", "");
    found("your fields", from_messages(row, json_.opened(given)), true);
  } else if (row["input_length"].count() > 0) {
    use({"trace", row, 0, {}, field(row, "time", time_paths)});
  } else if (is_for_another_route(row)) {
    skip("for another route than chat");
  } else if (row["proxy_server_request"].present() && request["messages"].present()) {
    const auto is_the_proxys = [](std::string_view key) {
      return key.starts_with("litellm_") || is_listed(key, proxy_fields);
    };
    found("LiteLLM", json_.parse(without(request, is_the_proxys)), false);
  } else if (request["messages"].present() || paths_.contains("request")) {
    const bool is_batch = row["custom_id"].present();
    found(is_batch ? "batch file" : "request bodies", request, false);
  } else if (row["call_type"].present()) {
    found("LiteLLM", from_observation(row), false);
  } else if (row["attributes"].present()) {
    found("OpenTelemetry", json_.parse(from_span(row, json_)), false);
  } else if (any_word(wrappers, is_wrapper)) {
    return;
  } else if (is_listed(row["type"].string(), "SPAN EVENT AGENT TOOL CHAIN RETRIEVER EMBEDDING")) {
    skip("no chat request");
  } else if (const JsonView body = row["input"].present() ? from_observation(row) : JsonView();
             body.present()) {
    found("Langfuse", body, false);
  } else if (element(turns, 0)["from"].present()) {
    found("ShareGPT", json_.parse(from_sharegpt(row, turns, json_)), true);
  } else if (row["model"].present() && row["messages"].is(WireType::array) &&
             !any_word("response choices usage timestamp id",
                       [&](std::string_view key) { return row[key].present(); })) {
    found("request bodies", row, true);
  } else {
    const JsonView given =
        json_.opened(field(row, "", "messages prompt question").otherwise(turns));
    found(given.is(WireType::array) ? "conversations" : "prompts", from_messages(row, given), true);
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
