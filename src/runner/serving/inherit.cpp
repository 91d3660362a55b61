#include "qualify/runner/inherit.hpp"

#include "qualify/base/errors.hpp"
#include "qualify/client/url.hpp"

namespace qualify::runner {

host::RunningServer running_incumbent(const std::string& url) {
  const client::ServerUrl server = client::parse_server_url(url);
  try {
    return host::running_server_at({server.host, server.port});
  } catch (const InputError& error) {
    throw InputError(
        "no copy can be made of the incumbent at {}: {}\nRun this on its host, as its user or as "
        "root, with its own port. Or start the candidate yourself, and give --candidate-url",
        server.root, error.what());
  }
}

void set_launch(campaign::Access& access, const host::Launch& base, const host::Launch& launch) {
  access.command = arguments_of(launch);
  access.environment.clear();
  access.unset.clear();
  for (const host::LaunchSetting& change : changes_between(base, launch)) {
    if (change.is_variable() && change.words.empty()) {
      access.unset.push_back(change.name.substr(1));
    } else if (change.is_variable()) {
      access.environment[change.name.substr(1)] = change.words.front();
    }
  }
}

host::Command inherited_command(const host::RunningServer& incumbent,
                                const campaign::Access& access) {
  return incumbent.like_it({.arguments = access.command, .environment = access.environment},
                           access.unset);
}

}  // namespace qualify::runner
