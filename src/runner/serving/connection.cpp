#include "connection.hpp"

#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/protocol/inquiry.hpp"
#include "qualify/protocol/reply.hpp"

namespace qualify::runner {

using protocol::Replies;

namespace {

std::string model_digest(const std::string& name) {
  return sha256(name).substr(0, 12);
}

}  // namespace

std::string environment_value(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

std::string describe_refusal(const protocol::Exchange& exchange) {
  if (exchange.ending != protocol::Ending::complete) {
    return fmt::format("{}: {}", name_of(exchange.ending), exchange.detail);
  }
  const bool of_the_key = exchange.status == 401 || exchange.status == 403;
  return fmt::format("HTTP {}: {}{}", exchange.status, visible(protocol::error_message(exchange)),
                     of_the_key ? "; check api_key_env" : "");
}

client::Request plain_request(const client::ServerUrl& server, const protocol::HttpCall& call,
                              const std::string& model, const std::string& key) {
  client::Request request{.method = call.method,
                          .url = server.url_of(call),
                          .body = protocol::body_to_send(call.body, model),
                          .stream = call.stream,
                          .limits = client::limits_within(inquiry_limit)};
  if (!key.empty()) {
    request.headers.emplace_back("Authorization", "Bearer " + key);
  }
  return request;
}

Connection::Connection(RunContext& context, const campaign::Profile& profile,
                       const campaign::Access& access)
    : context_(context),
      profile_(profile),
      access_(access),
      api_key_(environment_value(access.api_key_env)),
      dialect_(protocol::parse_dialect(profile.dialect)),
      private_text_{{host::host_name(), environment_value("HOME"), context.loaded.folder.string()},
                    {api_key_}} {
  for (const auto& [name, value] : access.headers) {
    private_text_.strings.push_back(value);
  }
  std::erase(private_text_.strings, "");
  std::erase(private_text_.secrets, "");
  if (!access.router_url.empty()) {
    router_ = client::parse_server_url(access.router_url);
    private_text_.strings.insert(private_text_.strings.end(), {router_.host, router_.root});
  }
  if (!access.url.empty()) {
    aim_at(access.url);
  }
}

void Connection::aim_at(const std::string& url) {
  url_ = client::parse_server_url(url);
  if (!url_.loopback) {
    private_text_.strings.push_back(url_.host);
  }
}

const std::string& Connection::router_model() const {
  return access_.router_model.empty() ? model_ : access_.router_model;
}

const std::string& Connection::model_for(const steps::HttpAction& action, bool routed) const {
  if (action.model.empty()) {
    return routed ? router_model() : model_;
  }
  const std::string* listed = find_in(context_.listed_models, action.model);
  return listed == nullptr ? action.model : *listed;
}

std::string Connection::address_json() const {
  return pretty_json({{"root", url_.root},
                      {"api", url_.api},
                      {"model", model_},
                      {"models", context_.listed_models},
                      {"router_api", router_.api},
                      {"router_model", router_model()},
                      {"body", access_.extra_body},
                      {"needs_key", !api_key_.empty()}});
}

client::Request Connection::request_for(const steps::HttpAction& action, bool routed) const {
  const campaign::TimeLimits& limits = profile_.limits;
  const bool generates = action.call.base == protocol::Base::api;
  // A router passes on the API alone, so tokens are still counted by the server itself.
  routed = routed && generates;
  client::Request request{
      .method = action.call.method,
      .url = (routed ? router_ : url_).url_of(action.call),
      .headers = {access_.headers.begin(), access_.headers.end()},
      .body = protocol::body_to_send(action.call.body, model_for(action, routed),
                                     generates ? access_.extra_body : "{}"),
      .stream = action.call.stream,
      .max_tokens = action.max_tokens,
      .limits = {.first_token = host::to_duration(limits.first_token),
                 .between_tokens = host::to_duration(limits.between_tokens),
                 .total = host::to_duration(limits.request)},
      .hang_up_after = action.hang_up_after,
      .not_before_us = action.not_before_us,
      .ca_file = access_.ca_file,
  };
  if (!api_key_.empty()) {
    request.headers.emplace_back("Authorization", "Bearer " + api_key_);
  }
  return request;
}

protocol::Exchange Connection::fetch(const protocol::HttpCall& call) const {
  client::Request request = request_for({call});
  request.limits = client::limits_within(inquiry_limit);
  // A 429 is waited out for no longer than an answer is waited for.
  protocol::Backoff backoff;
  protocol::Exchange reply = context_.client.fetch(request);
  for (auto wait_us = backoff.wait_after(reply);
       wait_us && std::chrono::microseconds(backoff.waited_us()) <= inquiry_limit;
       wait_us = backoff.wait_after(reply)) {
    context_.wait_until(static_cast<double>(*wait_us) / 1e6, [] { return false; });
    reply = context_.client.fetch(request);
  }
  return protocol::without_secrets(reply, private_text_);
}

protocol::Exchange Connection::ask(const protocol::HttpCall& call) const {
  protocol::Exchange reply;
  context_.ask_until(patience_with_a_hiccup, [&] {
    reply = fetch(call);
    // 501 is how llama-server says that a page is switched off.
    return reply.ending == protocol::Ending::complete
               ? (reply.status < 500 && reply.status != 408) || reply.status == 501
               : reply.ending == protocol::Ending::cannot_connect;
  });
  return reply;
}

bool Connection::ready() {
  protocol::Exchange last;
  const auto send = [&](const protocol::HttpCall& call) { return last = fetch(call); };
  if (!dialect_) {
    // Once it lists its models it is up, and a missed answer must not make it another dialect.
    dialect_ = protocol::inquire(protocol::recognise, [&](const protocol::HttpCall& call) {
      return call == protocol::models_call() ? send(call) : ask(call);
    });
  }
  // A router in front of a known server may pass on the API and nothing else.
  if (dialect_ && send(protocol::health_call(*dialect_)).status == 404) {
    send(protocol::models_call());
  }
  unready_because_ =
      last.ok() ? "its reply to /models is no list of models" : describe_refusal(last);
  key_refused_ = last.status == 401 || last.status == 403;
  return dialect_ && last.ok();
}

void Connection::choose_model() {
  const protocol::Exchange listing = ask(protocol::models_call());
  if (!listing.ok() && !model_.empty()) {
    return;  // what it said earlier stands
  }
  const std::vector<std::string> served = protocol::served_models(listing);
  for (const std::string& name : served) {
    context_.listed_models[model_digest(name)] = name;
  }
  serves_one_model_ = served.size() <= 1;
  if (access_.model.empty() && !serves_one_model_) {
    throw TrialFailure(
        {profile_.name, bundle::cause::model_unknown,
         fmt::format("lists {} models; choose one with the key model", served.size())},
        visible(joined(served, ", "), 1000));
  }
  model_ = access_.model.empty() && !served.empty() ? served.front() : access_.model;
  // Ollama lists "name" as "name:latest".
  model_unlisted_ = !served.empty() && !has(served, model_) && !has(served, model_ + ":latest");
  if (!model_.empty()) {
    private_text_.strings.push_back(model_);
  }
}

protocol::Exchange Connection::await_reply(const protocol::HttpCall& call) const {
  client::Request request = request_for({call});
  request.limits = client::limits_within(host::to_duration(profile_.limits.ready));
  context_.client.submit(0, std::move(request));
  std::optional<client::Completion> done;
  while (!(done = context_.client.next(std::chrono::milliseconds(100)))) {
    context_.progress.advance(0, 0);
    if (context_.interrupted()) {
      context_.client.cancel_all();
    }
  }
  context_.throw_if_interrupted();
  return protocol::without_secrets(done->exchange, private_text_);
}

void Connection::load_model() const {
  const protocol::ChatRequest greeting{
      .messages = {protocol::text_message(protocol::Role::user, "Hello")}, .max_tokens = 1};
  if (const auto reply = await_reply(protocol::chat_call(greeting, *dialect_)); !reply.ok()) {
    throw TrialFailure({profile_.name, bundle::cause::start_failed, "did not load its model"},
                       describe_refusal(reply));
  }
}

bundle::ServerIdentity Connection::introduce() {
  const protocol::Dialect dialect = *dialect_;
  const auto send = [&](const protocol::HttpCall& call) { return ask(call); };
  const auto context_limit = [&] {
    return protocol::inquire(
        [&](Replies replies) { return protocol::context_limit(dialect, model_, replies); }, send);
  };
  choose_model();
  std::optional<std::int64_t> context_tokens = context_limit();
  if (!context_tokens && protocol::traits_of(dialect).loads_on_demand) {
    load_model();
    context_tokens = context_limit();
  }
  if (!quirks_ && protocol::traits_of(dialect).may_have_quirks) {
    const auto found =
        protocol::inquire([&](Replies replies) { return protocol::find_quirks(dialect, replies); },
                          [&](const protocol::HttpCall& call) { return await_reply(call); });
    quirks_ = found.value_or(protocol::Quirks());
  }
  const auto version = protocol::inquire(
      [&](Replies replies) { return protocol::server_version(dialect, replies); }, send);
  return {std::string(name_of(dialect)), visible(version.value_or(""), 64), context_tokens};
}

steps::ModelList Connection::list_models() {
  const protocol::Exchange listing = ask(protocol::models_call());
  std::vector<std::string> loaded = protocol::loaded_models(*dialect_, listing);
  std::erase(loaded, model_);
  append(private_text_.strings, loaded);
  return {model_digest(model_), mapped(protocol::served_models(listing), model_digest),
          mapped(loaded, model_digest)};
}

std::optional<std::int64_t> Connection::kv_tokens() const {
  return protocol::inquire(
      [&](Replies replies) { return protocol::kv_capacity(*dialect_, replies); },
      [&](const protocol::HttpCall& call) { return ask(call); });
}

std::optional<std::int64_t> Connection::requests_in_progress() {
  protocol::HttpCall source;
  std::string page;
  const auto load =
      protocol::inquire([&](Replies replies) { return protocol::server_load(*dialect_, replies); },
                        [&](const protocol::HttpCall& call) {
                          protocol::Exchange reply = ask(source = call);
                          page = reply.body;
                          return reply;
                        });
  if (load && !load->idle() && protocol::traits_of(*dialect_).load_freezes_when_idle) {
    // Each batch changes the page, or adds to the list that reading it empties.
    constexpr double longest_batch_seconds = 3;
    const bool moves = context_.wait_until(longest_batch_seconds, [&] {
      const std::string now = ask(source).body;
      return now != page && now != "[]";
    });
    if (!moves) {
      return 0;
    }
  }
  return load ? std::optional<std::int64_t>(std::llround(load->running + load->waiting.value_or(0)))
              : std::nullopt;
}

}  // namespace qualify::runner
