#include "qualify/runner/survey.hpp"

#include <fmt/core.h>

#include "connection.hpp"
#include "qualify/evidence/errors.hpp"
#include "qualify/host/port.hpp"
#include "qualify/protocol/inquiry.hpp"

namespace qualify::runner {

Surveyed survey_server(const std::string& url, const std::string& api_key_env) {
  const client::ServerUrl server = client::parse_server_url(url);
  const std::string key = environment_value(api_key_env);
  client::Client client;
  protocol::Exchange last;
  const auto send = [&](const protocol::HttpCall& call) {
    client::Request request{.url = server.url_of(call),
                            .limits = client::limits_within(inquiry_limit)};
    if (!key.empty()) {
      request.headers.emplace_back("Authorization", "Bearer " + key);
    }
    return last = protocol::without_secrets(client.fetch(request), {.secrets = {key}});
  };
  const std::optional<protocol::Dialect> dialect = protocol::inquire(protocol::recognise, send);
  if (!dialect) {
    throw evidence::InputError(fmt::format("no OpenAI-compatible server answers at {}: {}",
                                           server.api, describe_refusal(last)));
  }
  const host::PortOwner owner =
      host::find_port_owner({server.host, static_cast<std::uint16_t>(server.port)});
  return {server.api, protocol::served_models(send(protocol::models_call())),
          std::string(name_of(*dialect)), owner.state == host::PortOwner::State::found};
}

}  // namespace qualify::runner
