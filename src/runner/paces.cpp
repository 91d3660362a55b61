
#include "qualify/decide/stored_run.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/host/port.hpp"
#include "qualify/protocol/inquiry.hpp"
#include "qualify/protocol/reply.hpp"
#include "qualify/runner/check.hpp"
#include "qualify/runner/store.hpp"
#include "qualify/steps/random.hpp"
#include "qualify/steps/timings.hpp"
#include "serving/connection.hpp"

namespace qualify::runner {
namespace {

constexpr std::size_t most_runs_to_read = 5;

// A server elsewhere may charge for a request, so `check` sends none there.
void time_requests(const campaign::Access& access, decide::Pace& pace) {
  using State = host::PortOwner::State;
  const client::ServerUrl server = client::parse_server_url(access.url);
  if (!server.loopback ||
      host::find_port_owner({server.host, server.port}).state == State::closed) {
    return;
  }
  client::Client client;
  std::string model = access.model;
  const auto send = [&](const protocol::HttpCall& call) {
    return client.fetch(plain_request(server, call, model, environment_value(access.api_key_env)));
  };
  const std::vector<std::string> listed = protocol::served_models(send(protocol::models_call()));
  model = model.empty() && !listed.empty() ? listed.front() : model;
  steps::Random random(host::timestamp());
  const auto time = [&](std::size_t words, std::int64_t tokens) {
    const std::string text = steps::random_words(random, words) + ". Write a long, detailed story.";
    const protocol::ChatRequest request{
        .messages = {protocol::text_message(protocol::Role::user, text)},
        .stream = true,
        .max_tokens = tokens};
    return steps::figures_of(protocol::parse_reply(
        request, send(protocol::chat_call(request, protocol::Dialect::openai))));
  };
  if (!time(3, 1).contains("prompt_tokens")) {
    return;
  }
  // A whole short request, since the probes are mostly such.
  const steps::Figures story = time(3, 16);
  const steps::Figures notes = time(200, 1);
  if (story.contains("output_tokens") && notes.contains("prompt_tokens")) {
    pace.decode_tok_s = 1e3 * std::max(story.at("output_tokens"), 1.0) / story.at("e2e_ms");
    pace.prefill_tok_s = 1e3 * std::max(notes.at("prompt_tokens"), 1.0) / notes.at("e2e_ms");
  }
}

// The slowest of the latest runs counts, since the first start after a reboot is the slow one.
void recall_launches(const fs::path& bundle, decide::Paces& paces) {
  for (const auto& [key, seconds] : decide::read_timeline(bundle::Bundle(bundle)).change_seconds) {
    decide::Pace& pace = paces[key.first];
    std::optional<double>& known = key.second == "start" ? pace.start_seconds : pace.stop_seconds;
    known = std::max(known.value_or(0), seconds);
  }
}

}  // namespace

decide::Paces measure_paces(const campaign::LoadedCampaign& loaded, const fs::path& store,
                            Progress& progress) {
  decide::Paces paces;
  for (const campaign::Profile& profile : loaded.campaign.profiles) {
    const campaign::Access access = loaded.access(profile);
    if (!access.url.empty() &&
        (profile.needs_restoration() || profile.launch == campaign::Launch::attached)) {
      time_requests(access, paces[profile.name]);
    }
  }
  progress.or_warn([&] {
    const std::vector<decide::RunRecord> runs = stored_runs(store, loaded.campaign.name, progress);
    for (std::size_t at = runs.size() - std::min(runs.size(), most_runs_to_read); at < runs.size();
         ++at) {
      if (runs[at].run.bundle == campaign::bundle_state::verified) {
        recall_launches(store / runs[at].folder, paces);
      }
    }
  });
  return paces;
}

}  // namespace qualify::runner
