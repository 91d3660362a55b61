// The routes beside chat, wherever the incumbent serves them.
#include <nlohmann/json.hpp>

#include "oracle/comparison.hpp"
#include "prompts/prompt_size.hpp"
#include "qualify/base/basics.hpp"

namespace qualify::steps::endpoints {
namespace {

constexpr const char* opening = "Once upon a time there was a";
constexpr const char* rule = "The code is 4821.";
constexpr const char* wish = "Write a long, detailed story about the code.";

// What a reply of these routes says, whole or over its events.
class Reply {
 public:
  explicit Reply(const protocol::Exchange& exchange) : documents_(documents_in(exchange)) {}

  // The last that is not null.
  Json at(const std::vector<const char*>& pointers) const {
    Json found;
    for (const Json& document : documents_) {
      for (const char* pointer : pointers) {
        found = part_of(document, pointer).is_null() ? found : part_of(document, pointer);
      }
    }
    return found;
  }

  std::int64_t count_at(const std::vector<const char*>& pointers) const {
    const Json found = at(pointers);
    return found.is_number_integer() ? found.get<std::int32_t>() : 0;
  }

  std::string text_at(const std::vector<const char*>& pointers) const {
    std::string text;
    for (const Json& document : documents_) {
      for (const char* pointer : pointers) {
        const Json& part = part_of(document, pointer);
        text += part.is_string() ? part.get<std::string>() : "";
      }
    }
    return text;
  }

 private:
  std::vector<Json> documents_;
};

Task<protocol::Exchange> ask(Asking& asking, const char* path, Json body) {
  if (asking.stream) {
    body["stream"] = true;
  }
  protocol::Exchange exchange = co_await post(asking.session, asking.attempt, path, body);
  asking.seen.fields = fields_in(exchange);
  co_return exchange;
}

Json completion(const Json& more) {
  Json body = {{"prompt", opening}, {"max_tokens", 4}, {"temperature", 0}};
  body.update(more);
  return body;
}

Task<> completions(Asking& asking) {
  const Json body = completion(Json::object());
  const protocol::Exchange exchange = co_await ask(asking, "/completions", body);
  const Reply reply(exchange);
  const std::string text = reply.text_at({"/choices/0/text"});
  asking.expect(!text.empty(), "empty_reply", "the reply has no text");
  asking.seen.reply = words_in(text);
  asking.note_prompt_tokens(reply.count_at({"/usage/prompt_tokens"}));
  asking.note("the count of output tokens", reply.count_at({"/usage/completion_tokens"}));
  asking.note("the finish reason", reply.text_at({"/choices/0/finish_reason"}));
  asking.note("[DONE]", contains(exchange.body, "[DONE]") ? "sent" : "left out");
}

// llama-server lists them as a chat does.
Task<> completion_logprobs(Asking& asking) {
  const Json body = completion({{"logprobs", 5}, {"max_tokens", 1}});
  const Reply reply(co_await ask(asking, "/completions", body));
  protocol::TokenLogprobs first;
  const Json listed = reply.at(
      {"/choices/0/logprobs/top_logprobs/0", "/choices/0/logprobs/content/0/top_logprobs"});
  for (const auto& [key, value] : listed.items()) {
    const Json& logprob = value.is_object() ? part_of(value, "/logprob") : value;
    if (logprob.is_number()) {
      first.top.push_back(
          {json_line(value.is_object() ? part_of(value, "/token") : Json(key)), logprob});
    }
  }
  asking.expect(!first.top.empty(), "logprobs_missing", "the reply has no logprobs");
  asking.note_first_token("", first);
}

Task<> completion_echo(Asking& asking) {
  const Json body = completion({{"echo", true}, {"max_tokens", 1}});
  const Reply reply(co_await ask(asking, "/completions", body));
  asking.expect(contains(reply.text_at({"/choices/0/text"}), opening), "field_ignored",
                "the reply does not hold the prompt");
}

Task<> completion_batch(Asking& asking) {
  const Json body = completion({{"prompt", {opening, rule}}, {"max_tokens", 1}});
  const Reply reply(co_await ask(asking, "/completions", body));
  asking.expect(reply.at({"/choices"}).size() == 2, "field_ignored",
                "the reply has no choice for each prompt");
}

Task<> responses(Asking& asking) {
  constexpr std::int64_t fewest_allowed = 16;
  const protocol::ChatRequest request{
      .api = protocol::Api::responses,
      .messages = {protocol::text_message(protocol::Role::user, wish)},
      .max_tokens = fewest_allowed,
      .temperature = 0,
      .fields = {{"instructions", json_line(rule)}}};
  const Answer answer = co_await asking.ask(request, text_ignored());
  if (const std::optional<protocol::Usage>& usage = answer.reply.usage) {
    asking.note_prompt_tokens(usage->prompt_tokens);
    asking.note("the count of output tokens", usage->completion_tokens);
  }
  asking.seen.fields = fields_in(answer.exchange);
}

// The second turn must be longer than the first by that one's answer, and by what it is on the
// incumbent. The answer may split into a few other tokens when it is read back.
Task<> response_history(Asking& asking) {
  constexpr std::int64_t slack = 4;
  Json body = {{"input", wish}, {"max_output_tokens", 16}, {"temperature", 0}, {"store", true}};
  const Reply first(co_await post(asking.session, asking.attempt, "/responses", body));
  body.update({{"input", "Go on."}, {"previous_response_id", first.at({"/id"})}, {"store", false}});
  if (!asking.attempt.passed()) {
    co_return;
  }
  const Reply second(co_await post(asking.session, asking.attempt, "/responses", body));
  const std::int64_t added = second.count_at({"/usage/input_tokens"}) -
                             first.count_at({"/usage/input_tokens"}) -
                             first.count_at({"/usage/output_tokens"});
  if (asking.is_first) {
    asking.terms = {std::to_string(added)};
  }
  const std::int64_t lost = std::stoll(asking.terms.front()) - added;
  asking.expect(lost <= slack || !is_same_model(asking.session), "history_lost",
                fmt::format("the prompt lacks {} tokens of the earlier turn", lost));
}

Task<> messages(Asking& asking) {
  const Json turn = {{"role", "user"}, {"content", wish}};
  const Json body = {
      {"system", rule}, {"messages", Json::array({turn})}, {"max_tokens", 4}, {"temperature", 0}};
  const Reply reply(co_await ask(asking, "/messages", body));
  asking.seen.reply = words_in(reply.text_at({"/content/0/text", "/delta/text"}));
  // This API counts the cached part of a prompt apart.
  asking.note_prompt_tokens(
      reply.count_at({"/usage/input_tokens", "/message/usage/input_tokens"}) +
      reply.count_at({"/usage/cache_read_input_tokens", "/message/usage/cache_read_input_tokens"}) +
      reply.count_at(
          {"/usage/cache_creation_input_tokens", "/message/usage/cache_creation_input_tokens"}));
  asking.note("the count of output tokens", reply.count_at({"/usage/output_tokens"}));
  asking.note("the stop reason", reply.text_at({"/stop_reason", "/delta/stop_reason"}));
}

// The vectors are compared for a new model too, since an index of the old ones is what is at stake.
Question embeddings(const char* name, const char* subject, const Json& body) {
  const auto compare = [](Asking& asking, Json sent) -> Task<> {
    const protocol::Exchange exchange = co_await ask(asking, "/embeddings", sent);
    const std::size_t count = sent["input"].is_array() ? sent["input"].size() : 1;
    asking.seen.embeddings = embeddings_in(exchange, count, asking.attempt);
    asking.note_prompt_tokens(Reply(exchange).count_at({"/usage/prompt_tokens"}));
  };
  return {name, fmt::format("on /v1/embeddings{}", subject),
          [=](Asking& asking) { return compare(asking, body); }, ability::none};
}

const Questions& questions() {
  static const Questions made = [] {
    Random random("embeddings");
    const std::vector<std::string> texts = {"The ferry leaves the harbour at nine.", "pear",
                                            "It's 12345.67: CAFÉ in 東京 🙂",
                                            random_words(random, 40)};
    Questions all = {
        embeddings("embeddings", "", {{"input", "pear"}}),
        embeddings("embeddings_batch", ", with several texts", {{"input", texts}}),
        embeddings("embeddings_long", ", with a long text", {{"input", random_words(random, 400)}}),
        embeddings("embeddings_base64", ", in base64",
                   {{"input", "pear"}, {"encoding_format", "base64"}}),
        embeddings("embeddings_dimensions", ", with dimensions",
                   {{"input", "pear"}, {"dimensions", 16}})};
    add_both_ways(all, {"completions", "on /v1/completions", completions, ability::none});
    all.push_back({"completions_logprobs", "on /v1/completions, with logprobs", completion_logprobs,
                   ability::none});
    all.push_back(
        {"completions_echo", "on /v1/completions, with echo", completion_echo, ability::none});
    all.push_back({"completions_batch", "on /v1/completions, with two prompts", completion_batch,
                   ability::none});
    add_both_ways(all, {"responses", "on /v1/responses", responses, ability::none});
    all.push_back({"responses_history", "on /v1/responses, with previous_response_id",
                   response_history, ability::none});
    add_both_ways(all, {"messages", "on /v1/messages", messages, ability::none});
    return all;
  }();
  return made;
}

}  // namespace

Kind kind() {
  return comparison_kind<questions, 50, 5>(
      "endpoints",
      "Completions, responses, messages and embeddings, where the incumbent has them.");
}

}  // namespace qualify::steps::endpoints
