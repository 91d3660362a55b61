// Reading a server's launch from its process, and starting a copy of it.
#include <re2/re2.h>
#include <unistd.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "identity/survey.hpp"
#include "launch/launch_parts.hpp"
#include "process/spawn.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/json.hpp"
#include "qualify/base/text.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/host/memory.hpp"

namespace qualify::host {
namespace {

// With these, a copy would speak to systemd in the service's name, or take its sockets.
constexpr std::string_view of_the_service_manager =
    "NOTIFY_SOCKET LISTEN_FDS LISTEN_PID LISTEN_FDNAMES WATCHDOG_PID WATCHDOG_USEC INVOCATION_ID "
    "JOURNAL_STREAM SYSTEMD_EXEC_PID";

std::vector<id_t> ids_in_status(pid_t pid, std::string_view heading) {
  std::vector<id_t> ids;
  for (const std::string& line : split(read_or_empty(proc_path(pid, "status")), '\n')) {
    if (line.starts_with(heading)) {
      ids = mapped(words_of(line.substr(heading.size())),
                   [](const std::string& word) { return parse_integer<id_t>(word).value(); });
    }
  }
  return ids;
}

std::string unit_of(pid_t pid) {
  static const RE2 unit(R"(/([^/\n]+)\.service\n)");
  std::string name;
  RE2::PartialMatch(read_or_empty(proc_path(pid, "cgroup")), unit, &name);
  return is_systemd_service(pid) ? name : "";
}

// The first word picks a Python's environment, so it stays if it still leads to the program.
std::string program_of(const Command& command, const fs::path& executable) {
  std::error_code unseen;
  const std::optional<fs::path> found = find_executable(command);
  return found && fs::equivalent(*found, executable, unseen) ? command.arguments.front()
                                                             : executable.string();
}

ProcessView copyable_process(const PortOwner& owner) {
  if (owner.state != PortOwner::State::found) {
    throw InputError(why_unseen(owner.state));
  }
  const std::optional<ProcessView> process = view_process(owner.processes.front());
  if (!process) {
    throw InputError("it has just ended");
  }
  if (const std::string proxy = proxy_name(*process); !proxy.empty()) {
    throw InputError("the port belongs to a proxy, {}", proxy);
  }
  // A service with a private /tmp has mounts of its own too, and the same files.
  if (std::error_code unseen;
      process->root != "/" &&
      !fs::equivalent(process->reach(process->executable), process->executable, unseen)) {
    throw InputError("it runs in a container");
  }
  if (process->command_line.overwritten) {
    throw InputError("it has overwritten its own arguments with a title");
  }
  return *process;
}

double mib_that_a_copy_takes(const Command& copy, const RunningServer& server,
                             const std::vector<Gpu>& gpus) {
  Launch launch = launch_of(copy.arguments, {});
  for (const LaunchSetting& change : changes_between(server.launch(), launch)) {
    if (is_listed(change.name, "--gpu-memory-utilization --mem-fraction-static")) {
      const std::string value = change.meaning.substr(change.meaning.find(' ') + 1);
      return std::strtod(value.c_str(), nullptr) *
             static_cast<double>(gpus.front().total_mib.value_or(0));
    }
  }
  // In most containers the driver lists no process at all.
  const GpuMemory used = gpu_memory(server.processes);
  return static_cast<double>(
      (query_gpu_processes().empty() ? used.whole_mib : used.processes_mib).value_or(0));
}

}  // namespace

RunningServer running_server_at(const Endpoint& endpoint) {
  const PortOwner owner = with_its_launcher(find_port_owner(endpoint));
  const ProcessView process = copyable_process(owner);
  const pid_t pid = process.id.pid;
  Origin origin{process.environment, ids_in_status(pid, "Uid:").at(1),
                ids_in_status(pid, "Gid:").at(1), ids_in_status(pid, "Groups:")};
  std::erase_if(origin.environment, [](const auto& one) {
    return is_listed(one.first, of_the_service_manager) || one.first == tree_variable;
  });
  Command command{.arguments = process_arguments(pid),
                  .folder = process.folder,
                  .conditions = present_conditions(process.id),
                  .origin = std::move(origin)};
  command.conditions->variables.clear();
  // If the two do not fit after all, the kernel must end the copy and not the server.
  command.conditions->oom_score_adj = "1000";
  command.arguments.at(0) = program_of(command, process.executable);
  return {owner.processes, std::move(command), unit_of(pid)};
}

Launch RunningServer::launch() const {
  return launch_of(command.arguments, command.origin->environment);
}

Command RunningServer::like_it(Command other, const std::vector<std::string>& unset) const {
  other.folder = command.folder;
  other.conditions = command.conditions;
  other.origin = command.origin;
  std::erase_if(other.origin->environment, [&](const auto& one) { return has(unset, one.first); });
  for (auto& [name, value] : other.environment) {
    if (value == secret_mask) {
      const char* key = std::getenv(name.c_str());
      value = key != nullptr ? key : value_in(command.origin->environment, name);
      if (value.empty()) {
        throw InputError("the candidate needs the key {}; export it", visible(name));
      }
    }
  }
  if (!contains(joined(other.arguments, " "), secret_mask)) {
    return other;
  }
  Launch keys = launch_with_keys(command.arguments, {});
  Launch copy = launch_with_keys(other.arguments, {});
  for (LaunchSetting& setting : copy) {
    if (contains(setting.meaning, secret_mask)) {
      const LaunchSetting* own = setting_named(keys, setting.name);
      if (own == nullptr) {
        throw InputError("{} stands for the incumbent's key, and the incumbent has no {}",
                         secret_mask, visible(setting.name));
      }
      setting.words = own->words;
    }
  }
  other.arguments = arguments_of(copy);
  return other;
}

Launch launch_in_sidecar(const std::string& sidecar) {
  const Json fields = sidecar.empty() ? Json::object() : parse_json(sidecar);
  if (fields.value("/processes/0/pid"_json_pointer, 0) == 0) {
    return {};
  }
  const Json& process = fields.at("processes").at(0);
  const Launch launch = launch_of(process.at("arguments"), process.at("environment"));
  return on_a_free_port(with_whole_paths(launch, process.at("folder")),
                        fields.at("endpoint").at("port"));
}

std::string why_no_room_for(const Command& copy, const RunningServer& server) {
  const auto lack = [](const char* where, double needed_mib, double free_mib) {
    return needed_mib <= free_mib
               ? ""
               : fmt::format("a second copy needs about {:.1f} GiB {}, and {:.1f} GiB is free",
                             needed_mib / 1024, where, free_mib / 1024);
  };
  const std::vector<Gpu> gpus = gpus_open_to(copy);
  if (!gpus.empty() &&
      std::ranges::all_of(gpus, [](const Gpu& gpu) { return gpu.free_mib.has_value(); })) {
    double free_mib = 0;
    for (const Gpu& gpu : gpus) {
      free_mib += static_cast<double>(*gpu.free_mib);
    }
    if (std::string why = lack("on the GPU", mib_that_a_copy_takes(copy, server, gpus), free_mib);
        !why.empty()) {
      return why;
    }
  }
  return lack("of main memory", static_cast<double>(unshared_bytes(server.processes) >> 20),
              static_cast<double>(host_memory().available_mib));
}

}  // namespace qualify::host
