#include "qualify/runner/switch.hpp"

#include <nlohmann/json.hpp>

#include "compare_live.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/runner/check.hpp"
#include "trial.hpp"

namespace qualify::runner {
namespace {

using campaign::candidate_name;
using campaign::incumbent_name;

constexpr const char* verification_file = "verification.json";

void require_one_router(const Json& incumbent, const Json& candidate) {
  if (candidate.contains("open") != incumbent.contains("open") &&
      !client::is_one_address(incumbent.at("url"), candidate.at("url"))) {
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
  require_one_router(data[incumbent_name], data[candidate_name]);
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
  Switch(campaign::LoadedCampaign loaded, Expected leaving, Expected arriving, Progress& progress)
      : loaded_(std::move(loaded)),
        leaving_(std::move(leaving)),
        arriving_(std::move(arriving)),
        progress_(progress) {}

  // Throws InputError where another run is not done with the two, or a stranger has the address.
  bool is_made_already() const {
    const bool is_made = finds_it_made();
    for (const Undo& undo : pending_undos()) {
      const std::string url =
          parse_json(undo.campaign).value("/incumbent/url"_json_pointer, std::string());
      if ((is_made || !undo.ended) && !undo.of_another_node() &&
          (client::is_one_address(url, url_of(incumbent_name)) ||
           client::is_one_address(url, url_of(candidate_name)))) {
        throw InputError(
            "an earlier run or switch on these servers is not finished; first run:\n  " +
            shell_line({"qualify", "restore", undo.bundle}));
      }
    }
    return is_made;
  }

  SwitchResult make(RunOptions options, const std::function<void(RunContext&)>& prepare) {
    check_on_this_host(loaded_);
    options.store /= "switches";
    SwitchResult result;
    result.run = run_steered(loaded_, options, progress_, [&](RunContext& context) {
      prepare(context);
      context.undo.approved_seal = options.errand->seal_sha256;
      progress_.begin("Recording the switch in " + context.recorder.bundle().folder().string());
      context.steering.recognise = [&](Server& server) { recognise(context, server, result); };
    });
    result.url = url_of(result.run.switched ? candidate_name : incumbent_name);
    decide::Timeline timeline;
    progress_.or_warn([&] { timeline = decide::StoredRun(result.run.bundle).timeline; });
    timeline.switched = result.run.switched;
    result.outcome = outcome_of_switch({.errand = options.errand}, timeline);
    return result;
  }

  std::string url_of(const char* profile) const { return loaded_.data[profile]["url"].text(); }

 private:
  // By its identity: answers cannot tell a harmless change from none.
  bool finds_it_made() const {
    Onlooker onlooker(loaded_, progress_);
    RunContext& context = onlooker.context();
    Server server(context, *loaded_.campaign.profile(candidate_name));
    if (!server.connection().ready()) {
      return false;
    }
    server.observe_identity(bundle::moment::before);
    const Verification found = compare_identity(server, arriving_);
    const bool has_arrived = found.unseen.empty() && found.other_identity.empty();
    if (client::is_one_address(url_of(incumbent_name), url_of(candidate_name))) {
      return has_arrived && !compare_identity(server, leaving_).other_identity.empty();
    }
    if (!has_arrived ||
        Server(context, *loaded_.campaign.profile(incumbent_name)).connection().ready()) {
      throw InputError("a server answers at {} already; stop it, and the switch will start it",
                       url_of(candidate_name));
    }
    return true;
  }

  void recognise(RunContext& context, Server& server, SwitchResult& result) const {
    if (server.profile().role == campaign::Role::incumbent) {
      const Verification found = compare_identity(server, leaving_);
      if (!found.other_identity.empty()) {
        throw TrialFailure({incumbent_name, bundle::cause::identity_changed,
                            "is no longer the server that the candidate was compared with: " +
                                joined(found.other_identity, "; ")});
      }
      return;
    }
    Verification& found = result.verification.emplace(compare_live(context, server, arriving_));
    context.recorder.bundle().write(verification_file, found.json_text());
    // To have nothing to go by is no reason to stay with a server that is to be left.
    const bool shows_nothing = found.other_identity.empty() && found.answers_asked == 0;
    if (!found.differences().empty() && !(shows_nothing && context.undo.is_switch_back())) {
      throw TrialFailure(
          {candidate_name, bundle::cause::not_as_qualified,
           "is not the server that the run saw: " + joined(found.differences(), "; ")});
    }
  }

  campaign::LoadedCampaign loaded_;
  Expected leaving_;
  Expected arriving_;
  Progress& progress_;
};

// Its answers are in the approved run, if that has not been deleted or replaced since.
Expected earlier_incumbent(const Undo& earlier, Progress& progress) {
  Expected expected{earlier.identities.at(incumbent_name)};
  progress.or_warn(
      [&] {
        const decide::StoredRun run(earlier.approved_bundle);
        if (run.bundle.seal_sha256() != earlier.approved_seal) {
          throw InputError("{} is another run by now", earlier.approved_bundle);
        }
        expected.answers = expected_of(run, incumbent_name).answers;
      },
      "no recorded answer will be asked again: ");
  return expected;
}

}  // namespace

SwitchResult switch_to(const decide::StoredRun& approved, const std::string& candidate,
                       const campaign::LoadedCampaign& servers, RunOptions options,
                       Progress& progress) {
  const std::string data = campaign_of_switch(servers, candidate).dump();
  Switch forward(campaign::reload(data, servers.folder, approved.plan.kinds),
                 identity_expected_of(approved, incumbent_name), expected_of(approved, candidate),
                 progress);
  if (forward.is_made_already()) {
    return {.run = {.switched = true},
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
  Switch back(campaign::reload(campaign_of_way_back(parse_json(earlier.campaign)).dump(),
                               earlier.folder, steps::step_kinds()),
              {earlier.identities.at(candidate_name)}, earlier_incumbent(earlier, progress),
              progress);
  if (back.is_made_already()) {
    settle_way_back({.reverses = earlier.nonce});
    return {.run = {.switched = true},
            .outcome = "Nothing to switch back: the earlier incumbent serves",
            .url = back.url_of(candidate_name)};
  }
  options.errand = {campaign::Errand::switch_back, earlier.approved_seal};
  return back.make(options, [&](RunContext& context) {
    context.undo.reverses = earlier.nonce;
    context.steering.conditions = earlier.conditions;
  });
}

}  // namespace qualify::runner
