#include "topology.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "qualify/client/url.hpp"
#include "qualify/evidence/causes.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/host/port.hpp"

namespace qualify::runner {
namespace {

std::string address_of_owner(const Stage& stage, const std::string& owner) {
  return stage.loaded.data["topology"][owner]["host"].text();
}

void verify_evaluation_owner(Stage& stage, const std::vector<std::string>& owners) {
  if (owners.size() != 1) {
    throw TrialFailure(
        {"", evidence::cause::no_owner,
         owners.empty() ? "the topology declares no owner for the evaluation role"
                        : fmt::format("the topology gives the evaluation role to several hosts: {}",
                                      fmt::join(owners, ", "))});
  }
  const std::string address = address_of_owner(stage, owners.front());
  if (!host::is_this_host(address)) {
    throw TrialFailure({"", evidence::cause::wrong_owner,
                        fmt::format("the evaluation role belongs to {}, and this is another host",
                                    owners.front())},
                       fmt::format("run it on {}; this is {}", address, host::host_name()));
  }
  stage.recorder.record(evidence::OwnerVerified{campaign::evaluation_role, owners.front()});
}

void verify_serving_owner(const Stage& stage, const campaign::Profile& profile,
                          const std::vector<std::string>& owners) {
  const std::string url = stage.loaded.access(profile).url;
  const std::string served_on = url.empty() ? "localhost" : client::parse_server_url(url).host;
  if (std::ranges::none_of(owners, [&](const std::string& owner) {
        return host::is_same_host(address_of_owner(stage, owner), served_on);
      })) {
    throw TrialFailure(
        {profile.name, evidence::cause::wrong_owner, "is on a host that lacks the serving role"},
        "that host is " + served_on);
  }
}

}  // namespace

void verify_owners(Stage& stage) {
  const std::optional<campaign::Topology>& topology = stage.plan.campaign.topology;
  if (!topology) {
    return;
  }
  verify_evaluation_owner(stage, topology->at(campaign::evaluation_role));
  if (const auto& servers = topology->at(campaign::serving_role); !servers.empty()) {
    for (const campaign::Profile& profile : stage.plan.campaign.profiles) {
      verify_serving_owner(stage, profile, servers);
    }
  }
}

}  // namespace qualify::runner
