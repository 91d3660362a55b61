#include "qualify/runner/check.hpp"

#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <thread>

#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/client/url.hpp"
#include "qualify/host/hashing.hpp"
#include "qualify/host/observe.hpp"
#include "qualify/host/process.hpp"
#include "qualify/kernels/top_p.hpp"
#include "qualify/runner/inherit.hpp"
#include "qualify/steps/kinds.hpp"
#include "serving/connection.hpp"
#include "top_p/runner/kernel_source.hpp"

namespace qualify::runner {
namespace {

using campaign::Access;
using campaign::Complaints;

void check_program(const host::Command& command, const std::string& where, Complaints& complaints) {
  if (command.arguments.empty() || host::find_executable(command)) {
    return;
  }
  const std::string& program = command.arguments.front();
  complaints.at_value(where + "/0", "cannot find a program " + in_quotes(program),
                      !contains(program, ' ')
                          ? "install it, or give its path, relative to the campaign file"
                          : "give each argument as an item of its own: no shell is involved");
}

void check_programs(const Access& access, const fs::path& folder, Complaints& complaints) {
  for (const auto& [key, arguments] : {std::pair("start", access.start),
                                       {"stop", access.stop},
                                       {"close", access.close},
                                       {"open", access.open},
                                       {"identity_command", access.identity_command},
                                       {"log_command", access.log_command}}) {
    check_program({arguments, folder, access.environment}, campaign::member_of(access.where, key),
                  complaints);
  }
  host::Command engine{{}, folder, access.environment};
  engine.arguments = {host::container_engine(engine)};
  if (!access.container.empty() && access.identity_command.empty() &&
      !host::find_executable(engine)) {
    complaints.at_key(access.where + "/container", "cannot find docker or podman",
                      "put one on PATH, or give an identity_command");
  }
}

void check_snapshot_checks(const campaign::LoadedCampaign& loaded, Complaints& complaints) {
  const std::vector<campaign::Value> checks = loaded.data["snapshot"]["check"].items();
  for (std::size_t index = 0; index < checks.size(); ++index) {
    const std::string where = fmt::format("/snapshot/check/{}", index);
    check_program({checks[index]["command"].texts(), loaded.folder}, where + "/command",
                  complaints);
    const std::string url = checks[index]["url"].text_or_empty();
    if (checks[index]["url"].present() && !url.starts_with("http://") &&
        !url.starts_with("https://")) {
      complaints.at_value(where + "/url", "that is no HTTP address", "begin it with http://");
    }
  }
}

// Gigabytes take minutes to load, so a misspelt model is worth finding now.
void check_model_arguments(const Access& access, const fs::path& folder, Complaints& complaints) {
  for (std::size_t index = 1; index < access.command.size(); ++index) {
    const std::string& flag = access.command[index - 1];
    const fs::path model = folder / access.command[index];
    std::error_code unreadable;
    if ((flag == "-m" || flag == "--model") && model.extension() == ".gguf" &&
        access.command.front().ends_with("llama-server") && !fs::exists(model, unreadable)) {
      complaints.at_value(fmt::format("{}/command/{}", access.where, index),
                          "cannot find the file " + in_quotes(access.command[index]),
                          "paths are relative to the campaign file");
    }
  }
}

// One that is down is left for the run to report, or for `--resume` to bring back.
void check_inheritance(const campaign::LoadedCampaign& loaded, const campaign::Profile& profile,
                       const Access& access, Complaints& complaints) {
  const std::string url = loaded.data[campaign::incumbent_name]["url"].text();
  const client::ServerUrl server = client::parse_server_url(url);
  if (host::find_port_owner({server.host, server.port}).state == host::PortOwner::State::closed) {
    return;
  }
  const host::RunningServer incumbent = running_incumbent(url);
  const host::Command copy = inherited_command(incumbent, access);
  check_program(copy, access.where + "/command", complaints);
  check_model_arguments(access, copy.folder, complaints);
  if (profile.exclusive || profile.gpu_memory_fraction) {
    return;
  }
  if (const std::string why = host::why_no_room_for(copy, incumbent); !why.empty()) {
    complaints.at_key(access.where + "/inherit", why,
                      "make the trial exclusive: give [incumbent] its stop and start, and set "
                      "exclusive = true here. If it needs less, say so with gpu_memory_fraction");
    complaints.raise();
  }
}

void check_credentials(const Access& access, Complaints& complaints) {
  const char* key =
      access.api_key_env.empty() ? "unneeded" : std::getenv(access.api_key_env.c_str());
  if (key == nullptr || *key == '\0') {
    complaints.at_key(access.where + "/api_key_env", "that environment variable is not set",
                      "give the name of a variable that holds the key, and export it");
  }
  if (std::error_code unseen; fs::is_other(fs::status(access.ca_file, unseen))) {
    complaints.at_value(access.where + "/ca_file", "this is a pipe or a device and not a file");
  }
  for (const auto& [name, value] : access.headers) {
    if ((name + value).find_first_of("\r\n") != std::string::npos) {
      complaints.at_key(campaign::member_of(access.where + "/headers", name),
                        "a header cannot hold a line break", "remove it");
    }
  }
}

void check_files(const Access& access, Complaints& complaints) {
  for (std::size_t index = 0; index < access.files.size(); ++index) {
    try {
      host::expand_files(access.files[index]);
    } catch (const std::runtime_error& error) {
      complaints.at_value(fmt::format("{}/files/{}", access.where, index), error.what());
    }
  }
}

void check_router(const Access& access, Complaints& complaints) {
  try {
    if (!access.router_url.empty()) {
      client::parse_server_url(access.router_url);
    }
  } catch (const client::UrlError& error) {
    complaints.at_value(access.where + "/router_url", error.what());
  }
}

void check_addresses(const campaign::LoadedCampaign& loaded, Complaints& complaints) {
  std::map<std::string, const campaign::Profile*> serving_first;
  for (const campaign::Profile& profile : loaded.campaign.profiles) {
    const Access access = loaded.access(profile);
    if (access.url.empty()) {
      continue;
    }
    try {
      const client::ServerUrl url = client::parse_server_url(access.url);
      if (profile.exclusive) {
        continue;
      }
      // Variants take turns, so they may share an address with each other.
      const auto [other, added] = serving_first.emplace(url.root, &profile);
      if (!added && !other->second->variant && profile.launch != campaign::Launch::attached) {
        complaints.at_value(
            access.where + "/url",
            fmt::format("{} serves there at the same time", other->second->name),
            profile.launch == campaign::Launch::child
                ? "remove url and write {port} in the command, or set exclusive = true"
                : "use another port, or set exclusive = true");
      }
    } catch (const client::UrlError& error) {
      complaints.at_value(access.where + "/url", error.what(),
                          R"(write it like "http://127.0.0.1:8000/v1")");
    }
  }
}

void check_executors(const campaign::Campaign& campaign, Complaints& complaints) {
  for (std::size_t index = 0; index < campaign.steps.size(); ++index) {
    if (campaign.steps[index].settings["executor"].text_or_empty() == "cuda" &&
        !kernels::gpu_name()) {
      complaints.at_value(fmt::format("/step/{}/executor", index),
                          "there is no GPU here that this build can use: " + kernels::why_no_gpu(),
                          R"(use "host" or "auto")");
    }
  }
}

std::uint64_t most_connections(const campaign::Step& step, const campaign::Inputs& inputs) {
  constexpr double seconds_for_a_slow_answer = 60;
  const campaign::Value clients = step.settings["concurrency"];
  double most = 1;
  if (clients.present()) {
    for (const Json& level : clients.json()) {  // a number alone is a list of one
      most = std::max(most, level.get<double>());
    }
  }
  for (const campaign::Value& rate : step.settings["rate"].items()) {
    most = std::max(most, std::ceil(rate.number() * seconds_for_a_slow_answer));
  }
  return std::min(static_cast<std::uint64_t>(most), steps::workload_of(step, inputs).requests);
}

void require_open_files(const campaign::LoadedCampaign& loaded) {
  std::uint64_t connections = 0;
  for (const campaign::Step& step : loaded.campaign.steps) {
    connections = std::max(connections, most_connections(step, loaded.inputs));
  }
  // For the bundle, the logs and the commands, and for a file to hash on each core.
  const std::uint64_t needed = connections + 48 + std::thread::hardware_concurrency();
  if (const std::uint64_t allowed = client::allow_open_files(needed); allowed < needed) {
    throw InputError(
        "the run needs about {} open files, and the hard limit is {}; raise that (ulimit -n, or "
        "LimitNOFILE in a unit), or lower the steps' concurrency or rate",
        needed, allowed);
  }
}

}  // namespace

void check_on_this_host(const campaign::LoadedCampaign& loaded) {
  require_open_files(loaded);
  Complaints complaints(loaded.source);
  for (const campaign::Profile& profile : loaded.campaign.profiles) {
    const Access access = loaded.access(profile);
    if (access.inherits) {
      check_inheritance(loaded, profile, access, complaints);
    } else {
      check_program({access.command, loaded.folder, access.environment}, access.where + "/command",
                    complaints);
      check_model_arguments(access, loaded.folder, complaints);
    }
    check_programs(access, loaded.folder, complaints);
    check_credentials(access, complaints);
    check_router(access, complaints);
    check_files(access, complaints);
  }
  check_addresses(loaded, complaints);
  check_snapshot_checks(loaded, complaints);
  check_executors(loaded.campaign, complaints);
  check_kernels(loaded, complaints);
  complaints.raise();
}

}  // namespace qualify::runner
