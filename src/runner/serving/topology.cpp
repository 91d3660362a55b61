#include <fmt/format.h>

#include <algorithm>

#include "qualify/bundle/records.hpp"
#include "qualify/client/url.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/host/port.hpp"
#include "server.hpp"

namespace qualify::runner {
namespace {

std::string address_of_owner(const RunContext& context, const std::string& owner) {
  return context.loaded.data["topology"][owner]["host"].text();
}

void verify_evaluation_owner(RunContext& context, const std::vector<std::string>& owners) {
  if (owners.size() != 1) {
    throw TrialFailure(
        {"", bundle::cause::no_owner,
         owners.empty() ? "the topology declares no owner for the evaluation role"
                        : fmt::format("the topology gives the evaluation role to several hosts: {}",
                                      fmt::join(owners, ", "))});
  }
  const std::string address = address_of_owner(context, owners.front());
  if (!host::is_this_host(address)) {
    throw TrialFailure({"", bundle::cause::wrong_owner,
                        fmt::format("the evaluation role belongs to {}, and this is another host",
                                    owners.front())},
                       fmt::format("run it on {}; this is {}", address, host::host_name()));
  }
  context.recorder.record(bundle::OwnerVerified{campaign::evaluation_role, owners.front()});
}

void verify_serving_owner(const RunContext& context, const campaign::Profile& profile,
                          const std::vector<std::string>& owners) {
  const std::string url = context.loaded.access(profile).url;
  const std::string served_on = url.empty() ? "localhost" : client::parse_server_url(url).host;
  if (std::ranges::none_of(owners, [&](const std::string& owner) {
        return host::is_same_host(address_of_owner(context, owner), served_on);
      })) {
    throw TrialFailure(
        {profile.name, bundle::cause::wrong_owner, "is on a host that lacks the serving role"},
        "that host is " + served_on);
  }
}

}  // namespace

void verify_owners(RunContext& context) {
  const std::optional<campaign::Topology>& topology = context.plan.campaign.topology;
  if (!topology) {
    return;
  }
  verify_evaluation_owner(context, topology->at(campaign::evaluation_role));
  if (const auto& servers = topology->at(campaign::serving_role); !servers.empty()) {
    for (const campaign::Profile& profile : context.plan.campaign.profiles) {
      verify_serving_owner(context, profile, servers);
    }
  }
}

}  // namespace qualify::runner
