#include "qualify/runner/verify.hpp"

#include <nlohmann/json.hpp>

#include "compare_live.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/runner/origin.hpp"

namespace qualify::runner {
namespace {

// Any other unbound server was seen, and what was seen is in doubt.
bool is_out_of_sight(const Server& server) {
  const bundle::Identity& identity = server.identity();
  return !identity.unbound.empty() && !identity.contradicted &&
         (identity.executables.empty() || server.is_behind_a_proxy());
}

// A proxy hides the dialect, and with it all that a server says of itself.
std::vector<std::string> other_statements(bundle::ServerIdentity then, bundle::ServerIdentity now) {
  if (then.dialect != now.dialect && (then.dialect == "openai" || now.dialect == "openai")) {
    return {};
  }
  now.version = then.version.empty() || now.version.empty() ? then.version : now.version;
  now.context_tokens =
      then.context_tokens && now.context_tokens ? now.context_tokens : then.context_tokens;
  return bundle::identity_differences({.server = std::move(then)}, {.server = std::move(now)});
}

// The user's own prompts are asked only where the run has no others.
std::vector<steps::RecordedAnswer> sample_of(const decide::StoredRun& run,
                                             const std::string& profile) {
  steps::AnswerSample sample;
  for (const bool is_private : {false, true}) {
    for (const campaign::Step* step : run.plan.campaign.all_steps()) {
      const bundle::Receipt* receipt = run.receipt(*step, profile);
      if (receipt != nullptr && step->has_users_text() == is_private && !run.withholds(*step)) {
        run.bundle.use_observations(*receipt, [&](const Json& fields) {
          sample.offer(step->id, steps::observation_from_json(fields));
        });
      }
    }
    if (std::vector chosen = sample.chosen(); !chosen.empty()) {
      return chosen;
    }
  }
  return {};
}

std::vector<protocol::Exchange> ask_again(RunContext& context, Server& server,
                                          const std::vector<steps::RecordedAnswer>& sample) {
  std::vector<protocol::Exchange> replies;
  for (const steps::RecordedAnswer& recorded : sample) {
    context.throw_if_interrupted();
    context.progress.advance(replies.size(), sample.size());
    const Connection& connection = server.connection();
    replies.push_back(protocol::without_secrets(
        context.client.fetch(connection.request_for(recorded.action)), connection.private_text()));
    if (replies.back().ending != protocol::Ending::complete) {
      break;
    }
  }
  replies.resize(sample.size());
  return replies;
}

// The profile's own table, reached as whichever of the two has that address.
Json table_from_campaign(const campaign::LoadedCampaign& servers, const std::string& profile,
                         const std::string& url) {
  Json table = profile_table(servers.data, *servers.campaign.profile(profile)).json();
  const Json incumbent = servers.data.json().value(campaign::incumbent_name, Json::object());
  const std::string own = table.value("url", "");
  // A candidate that was only started for its trial says nothing of what is deployed.
  const std::string usual = table.contains("start") ? own : incumbent.value("url", own);
  const std::string wanted = url.empty() ? usual : url;
  if (!client::is_one_address(wanted, own)) {
    const bool is_incumbents = client::is_one_address(wanted, incumbent.value("url", ""));
    for (const char* key :
         {"container", "identity_command", "mounts", "api_key_env", "headers", "ca_file", "env"}) {
      table.erase(key);
      if (is_incumbents && incumbent.contains(key)) {
        table[key] = incumbent[key];
      }
    }
  }
  table["url"] = wanted;
  return table;
}

// What the bundle alone says of how the profile was asked.
Json table_from_bundle(const decide::StoredRun& run, const std::string& profile) {
  Json table = Json::object();
  const campaign::Value planned = profile_table(run.plan.data, *run.plan.campaign.profile(profile));
  for (const char* key : campaign::request_keys) {
    if (planned[key].present()) {
      table[key] = planned[key].json();
    }
  }
  if (const std::string text = private_text(run, bundle::layout::address(profile)); !text.empty()) {
    const Json address = parse_json(text);
    table["body"] = parse_json(address.at("body").get<std::string>());
    if (run.timeline.identity(profile, bundle::moment::before)
            ->settings.contains("request model")) {
      table["model"] = address.at("model");
    }
  }
  return table;
}

campaign::LoadedCampaign campaign_for(const decide::StoredRun& run, const std::string& profile,
                                      const std::optional<campaign::LoadedCampaign>& servers,
                                      const LiveServer& live) {
  Json table = table_from_bundle(run, profile);
  const Json own = servers ? table_from_campaign(*servers, profile, live.url) : Json::object();
  table.insert(own.begin(), own.end());
  for (const auto& [key, value] :
       {std::pair("url", live.url), {"model", live.model}, {"api_key_env", live.api_key_env}}) {
    if (!value.empty()) {
      table[key] = value;
    }
  }
  if (table.value("url", "").empty()) {
    throw InputError("name the server to verify with --url");
  }
  for (const char* key : {"command", "start", "stop", "inherit"}) {
    table.erase(key);
  }
  const Json data = {
      {"name", "verify"}, {campaign::candidate_name, table}, {"step", Json::array()}};
  return campaign::reload(data.dump(), servers ? servers->folder : fs::current_path(),
                          run.plan.kinds);
}

}  // namespace

std::vector<std::string> Verification::differences() const {
  if (!obstacle.empty()) {
    return {obstacle};
  }
  std::vector<std::string> all = other_identity;
  append(all, other_answers);
  if (all.empty() && !unseen.empty() && answers_asked == 0) {
    all.emplace_back("the bundle has no greedy answer to ask again, so nothing shows what serves");
  }
  return all;
}

std::string Verification::json_text() const {
  const char* identity = (obstacle + unseen).empty() ? "same" : "unseen";
  return pretty_json({{"verified", differences().empty()},
                      {"identity", other_identity.empty() ? identity : "differs"},
                      {"answers_asked", answers_asked},
                      {"differences", differences()}});
}

Onlooker::Onlooker(const campaign::LoadedCampaign& loaded, Progress& progress)
    : silent_(std::nullopt, progress),
      context_{.loaded = loaded,
               .plan = {.campaign = loaded.campaign},
               .recorder = silent_,
               .progress = progress,
               .machine = host::machine_identity(),
               .only_looks = true} {}

Expected identity_expected_of(const decide::StoredRun& run, const std::string& profile) {
  const bundle::Identity* identity = run.timeline.identity(profile, bundle::moment::before);
  if (identity == nullptr) {
    throw InputError("{} saw no server as its {}", run.bundle.folder().string(), profile);
  }
  return {*identity, private_text(run, bundle::layout::identity(profile, bundle::moment::before))};
}

Expected expected_of(const decide::StoredRun& run, const std::string& profile) {
  Expected expected = identity_expected_of(run, profile);
  expected.answers = sample_of(run, profile);
  return expected;
}

Verification compare_identity(const Server& server, const Expected& expected) {
  bundle::Identity then = expected.identity;
  const bundle::Identity& now = server.identity();
  Verification found{.url = server.access().url};
  if (!now.contradicted && (!then.unbound.empty() || is_out_of_sight(server))) {
    found.unseen = is_out_of_sight(server) ? now.unbound : "in the run, " + then.unbound;
    found.other_identity = other_statements(then.server, now.server);
  } else if (!now.unbound.empty()) {
    found.other_identity = {now.unbound};
  } else {
    // Without the campaign, nothing says which files it declared.
    then.files.resize(server.access().files.empty() ? 0 : then.files.size());
    found.other_identity = bundle::departures_from(then, now);
    found.private_differences = host::withheld_differences(expected.sidecar, server.sidecar());
  }
  return found;
}

Verification compare_live(RunContext& context, Server& server, const Expected& expected) {
  Verification found = compare_identity(server, expected);
  const std::vector<steps::RecordedAnswer>& sample = expected.answers;
  found.answers_asked = sample.size();
  context.progress.begin("Asking the recorded questions again");
  found.other_answers = steps::answers_depart(sample, ask_again(context, server, sample));
  // What a busy moment has caused does not come twice.
  if (!found.other_answers.empty() && found.other_identity.empty()) {
    found.other_answers = steps::answers_depart(sample, ask_again(context, server, sample));
  }
  return found;
}

Verification verify_server(const decide::StoredRun& run, const std::string& profile,
                           const std::optional<campaign::LoadedCampaign>& servers,
                           const LiveServer& live, Progress& progress) {
  const Expected expected = expected_of(run, profile);
  const campaign::LoadedCampaign loaded = campaign_for(run, profile, servers, live);
  Onlooker onlooker(loaded, progress);
  RunContext& context = onlooker.context();
  Server server(context, loaded.campaign.profiles.front());
  Connection& connection = server.connection();
  progress.begin("Waiting for " + connection.url().api);
  if (!context.outwait(live.wait_seconds,
                       [&] { return connection.ready() || connection.key_refused(); })) {
    return {.obstacle = "nothing answers there", .url = connection.url().api};
  }
  if (connection.key_refused()) {
    throw InputError("{} refuses the requests as unauthorised; name its key with --api-key-env",
                     connection.url().api);
  }
  server.bring_up();
  return compare_live(context, server, expected);
}

}  // namespace qualify::runner
