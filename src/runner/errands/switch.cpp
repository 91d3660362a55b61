#include "qualify/runner/switch.hpp"

#include <nlohmann/json.hpp>

#include "compare_live.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/runner/check.hpp"
#include "trial.hpp"

namespace qualify::runner {
namespace {

using campaign::candidate_name;
using campaign::incumbent_name;

constexpr const char* verification_file = "verification.json";

// On one address, the incumbent's router is the candidate's too.
void give_candidate_a_router(const Json& incumbent, Json& candidate) {
  if (!candidate.contains("open") && incumbent.contains("open") &&
      client::is_one_address(incumbent.at("url"), candidate.at("url"))) {
    for (const char* key : {"close", "open"}) {
      Json command = {"env"};
      for (const auto& [name, value] : campaign::Value(incumbent)["env"].text_members()) {
        command.push_back(fmt::format("{}={}", name, value));
      }
      command.insert(command.end(), incumbent.at(key).begin(), incumbent.at(key).end());
      candidate[key] = command;
    }
  }
  if (candidate.contains("open") != incumbent.contains("open")) {
    throw InputError(
        "the two have different addresses, so each needs its own close and open for the router; "
        "add them to the campaign's [{}]",
        candidate.contains("open") ? incumbent_name : candidate_name);
  }
}

Json campaign_of_switch(const campaign::LoadedCampaign& servers, const std::string& candidate) {
  Json data = servers.data.json();
  data[candidate_name] = profile_table(servers.data, *servers.campaign.profile(candidate)).json();
  data[candidate_name].erase("name");
  for (const char* name : {incumbent_name, candidate_name}) {
    if (!data.value(name, Json::object()).contains("stop")) {
      throw InputError(
          "a switch needs two services, and the run's {} has no start and stop. Deploy it your own "
          "way, and then run `qualify verify`",
          name);
    }
  }
  give_candidate_a_router(data[incumbent_name], data[candidate_name]);
  for (const char* key : {"variant", "control", "max_downtime"}) {
    data.erase(key);
  }
  data["name"] = servers.campaign.name + "-switch";
  data["step"] = Json::array();
  data["policy"].erase("review");
  return data;
}

// Nothing that is wrong with the server that leaves may hold this up.
Json campaign_of_way_back(Json data) {
  std::swap(data[incumbent_name], data[candidate_name]);
  data[candidate_name]["exclusive"] = data[incumbent_name].at("exclusive");
  data[incumbent_name].erase("exclusive");
  data["name"] = data["name"].get<std::string>() + "-back";
  data["restoration"]["baseline"] = false;
  data.erase("snapshot");
  return data;
}

class Switch {
 public:
  // In `seen`, the server that arrives was the profile `arriving`.
  Switch(campaign::LoadedCampaign loaded, const decide::StoredRun& seen, std::string arriving,
         Progress& progress)
      : loaded_(std::move(loaded)),
        seen_(seen),
        arriving_(std::move(arriving)),
        progress_(progress) {}

  // By its identity: answers cannot tell a harmless change from none.
  bool is_made_already() const {
    if (!client::is_one_address(url_of(incumbent_name), url_of(candidate_name))) {
      return false;
    }
    Recorder silent(std::nullopt, progress_);
    RunContext context{loaded_, {.campaign = loaded_.campaign}, {}, silent, progress_};
    context.machine = host::machine_identity();
    Server server(context, *loaded_.campaign.profile(candidate_name));
    if (!server.connection().ready()) {
      return false;
    }
    server.observe_identity(bundle::moment::before);
    const Verification found = compare_identity(server, seen_, arriving_);
    const std::string other = arriving_ == incumbent_name ? candidate_name : incumbent_name;
    return found.unseen.empty() && found.other_identity.empty() &&
           (seen_.timeline.identity(other, bundle::moment::before) == nullptr ||
            !compare_identity(server, seen_, other).other_identity.empty());
  }

  SwitchResult make(RunOptions options, const std::function<void(RunContext&)>& prepare) {
    check_on_this_host(loaded_);
    options.store /= "switches";
    SwitchResult result;
    result.run = run_steered(loaded_, options, progress_, [&](RunContext& context) {
      prepare(context);
      progress_.begin("Recording the switch in " + context.recorder.bundle().folder().string());
      context.steering.recognise = [&](Server& server) { recognise(context, server, result); };
    });
    try {
      const decide::StoredRun record(result.run.bundle);
      result.switched = record.timeline.switched;
      result.outcome = outcome_of_switch(record.plan.run, record.timeline);
    } catch (const std::exception& error) {
      result.outcome =
          fmt::format("The record cannot be read ({}); run `qualify verify`", error.what());
    }
    result.url = url_of(result.switched ? candidate_name : incumbent_name);
    return result;
  }

  std::string url_of(const char* profile) const { return loaded_.data[profile]["url"].text(); }

 private:
  void recognise(RunContext& context, Server& server, SwitchResult& result) const {
    if (server.profile().role == campaign::Role::incumbent) {
      const Verification found = compare_identity(server, seen_, incumbent_name);
      if (!found.other_identity.empty()) {
        throw TrialFailure({incumbent_name, bundle::cause::identity_changed,
                            "is no longer the server that the candidate was compared with: " +
                                joined(found.other_identity, "; ")});
      }
      return;
    }
    const Verification& found =
        result.verification.emplace(compare_live(context, server, seen_, arriving_));
    context.recorder.bundle().write(verification_file, found.json_text());
    if (!found.differences().empty()) {
      throw TrialFailure(
          {candidate_name, bundle::cause::not_as_qualified,
           "is not the server that the run saw: " + joined(found.differences(), "; ")});
    }
  }

  campaign::LoadedCampaign loaded_;
  const decide::StoredRun& seen_;
  std::string arriving_;
  Progress& progress_;
};

// The record of the switch saw the incumbent too, though it asked it less.
decide::StoredRun run_that_saw_the_incumbent(const Undo& earlier, Progress& progress) {
  try {
    return decide::StoredRun(earlier.approved_bundle);
  } catch (const std::exception& error) {
    progress.warn(fmt::format("going by the record of the switch, since {}", error.what()));
    return decide::StoredRun(earlier.bundle);
  }
}

}  // namespace

SwitchResult switch_to(const decide::StoredRun& approved, const std::string& candidate,
                       const campaign::LoadedCampaign& servers, RunOptions options,
                       Progress& progress) {
  Switch forward(campaign::reload(campaign_of_switch(servers, candidate).dump(), servers.folder,
                                  approved.plan.kinds),
                 approved, candidate, progress);
  if (forward.is_made_already()) {
    return {.switched = true,
            .outcome = "Nothing to switch: the candidate serves",
            .url = forward.url_of(candidate_name)};
  }
  options.errand = {campaign::Errand::switch_over, approved.bundle.seal_sha256().value()};
  return forward.make(options, [&](RunContext& context) {
    context.undo.approved_bundle = bundle_key(approved.bundle.folder());
  });
}

Undo switch_to_reverse(const fs::path& bundle) {
  std::vector<Undo> all = ways_back();
  std::erase_if(all, [&](const Undo& one) {
    return one.of_another_node() || (!bundle.empty() && one.approved_bundle != bundle_key(bundle) &&
                                     one.bundle != bundle_key(bundle));
  });
  if (all.empty()) {
    throw InputError("this user has made no switch{} on this machine that still stands",
                     bundle.empty() ? "" : " on that run");
  }
  if (std::ranges::count(all, all.back().incumbent_address, &Undo::incumbent_address) <
      std::ssize(all)) {
    throw InputError("several services have been switched; name one of these runs:\n  {}",
                     joined(mapped(all, &Undo::approved_bundle), "\n  "));
  }
  return all.back();
}

SwitchResult switch_back(const Undo& earlier, RunOptions options, Progress& progress) {
  const decide::StoredRun seen = run_that_saw_the_incumbent(earlier, progress);
  Switch back(campaign::reload(campaign_of_way_back(parse_json(earlier.campaign)).dump(),
                               earlier.folder, seen.plan.kinds),
              seen, incumbent_name, progress);
  if (back.is_made_already()) {
    settle_way_back({.reverses = earlier.nonce});
    return {.switched = true,
            .outcome = "Nothing to switch back: the earlier incumbent serves",
            .url = back.url_of(candidate_name)};
  }
  options.errand = {campaign::Errand::switch_back, seen.bundle.seal_sha256().value()};
  return back.make(options, [&](RunContext& context) {
    context.undo.reverses = earlier.nonce;
    context.steering.conditions = earlier.conditions;
  });
}

}  // namespace qualify::runner
