#include "qualify/runner/first_look.hpp"

#include <array>
#include <nlohmann/json.hpp>
#include <thread>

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

  const auto chats = [&] {
    return protocol::inquire(
               [&](protocol::Replies replies) { return protocol::find_quirks(*dialect, replies); },
               send)
        .has_value();
  };
  look.only_embeds =
      send({protocol::Method::post, protocol::Base::api, "/embeddings", R"({"input":"pear"})"})
          .ok();
  // Most of the campaign hangs on this, so a hiccup must not pass for a lack.
  for (int tries = 0; tries < 3 && look.only_embeds; ++tries) {
    std::this_thread::sleep_for(tries * std::chrono::milliseconds(300));
    look.only_embeds = !chats();
  }
  if (look.only_embeds && !has(std::array{400, 404, 405, 422, 500, 501}, last.status)) {
    throw InputError("{} is not answering chat requests just now: {}", server.api,
                     describe_refusal(last));
  }

  // The run would hash the same files, and finds their digests kept.
  host::ObservedIdentity seen = host::observe_identity(
      {.endpoint = {server.host, server.port}, .hashing = {digest_cache_file()}});
  look.process_visible = seen.owner.state == host::PortOwner::State::found;
  look.identity = std::move(seen.identity);
  look.identity.kv_tokens = protocol::inquire(
      [&](protocol::Replies replies) { return protocol::kv_capacity(*dialect, replies); }, send);
  return look;
}

FirstLook look_at_copy(FirstLook original, const host::Command& copy) {
  const host::FrozenFiles frozen = host::prepare_identity(copy, {}, {digest_cache_file()});
  original.identity.weights = frozen.weights;
  original.identity.weight_format = frozen.weight_format;
  return original;
}

FirstLook look_at_baseline(const fs::path& folder) {
  const decide::StoredRun run(folder);
  const char* profile =
      run.plan.run.is_recording ? campaign::incumbent_name : campaign::candidate_name;
  FirstLook look;
  if (const bundle::Identity* identity = run.timeline.identity(profile, bundle::moment::before)) {
    look.identity = *identity;
  }
  look.process_visible = look.identity.unbound.empty();
  const std::string address = bundle::layout::private_folder + bundle::layout::address(profile);
  if (const auto file = run.bundle.sealed_file(address)) {
    run.bundle.use_json(*file, [&](const Json& fields) { look.model = fields.at("model"); });
  }
  return look;
}

}  // namespace qualify::runner
