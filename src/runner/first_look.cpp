#include "qualify/runner/first_look.hpp"

#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/host/observe.hpp"
#include "qualify/protocol/inquiry.hpp"
#include "qualify/runner/places.hpp"
#include "serving/connection.hpp"

namespace qualify::runner {

FirstLook look_at_server(const std::string& url, const std::string& api_key_env,
                         const std::string& model, bool insist) {
  const client::ServerUrl server = client::parse_server_url(url);
  const std::string key = environment_value(api_key_env);
  FirstLook look{server.api};
  client::Client client;
  protocol::Exchange last;
  const auto send = [&](const protocol::HttpCall& call) {
    return last = protocol::without_secrets(
               client.fetch(plain_request(server, call, look.model, key)), {.secrets = {key}});
  };
  const std::optional<protocol::Dialect> dialect = protocol::inquire(protocol::recognise, send);
  if (!dialect) {
    throw InputError("no OpenAI-compatible server answers at {}: {}", server.api,
                     describe_refusal(last));
  }
  look.dialect = name_of(*dialect);
  look.models = protocol::served_models(send(protocol::models_call()));
  const bool takes_it =
      (insist && !model.empty()) || has(look.models, model) || look.models.empty();
  look.model = takes_it ? model : look.models.front();

  const protocol::ChatRequest greeting{
      .messages = {protocol::text_message(protocol::Role::user, "Hello")}, .max_tokens = 1};
  look.only_embeds =
      send({protocol::Method::post, protocol::Base::api, "/embeddings", R"({"input":"pear"})"})
          .ok() &&
      send(protocol::chat_call(greeting, *dialect)).status >= 400 && !last.retry_after_us;

  // The run would hash the same files, and finds their digests kept.
  host::ObservedIdentity seen =
      host::observe_identity({.endpoint = {server.host, static_cast<std::uint16_t>(server.port)},
                              .hashing = {digest_cache_file()}});
  look.process_visible = seen.owner.state == host::PortOwner::State::found;
  look.identity = std::move(seen.identity);
  return look;
}

}  // namespace qualify::runner
