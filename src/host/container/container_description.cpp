#include "container_description.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <ctime>
#include <nlohmann/json.hpp>
#include <system_error>

#include "qualify/base/json.hpp"
#include "qualify/base/text.hpp"
#include "qualify/host/port.hpp"

namespace qualify::host {
namespace {

// One spelling for a path in a container, which may be written with a final slash.
fs::path mount_point(const fs::path& inside) {
  return (inside.lexically_normal() / "").parent_path();
}

// Go writes an empty list or table as null, or leaves it out.
Json part_of(const Json& whole, const char* pointer) {
  return whole.value(Json::json_pointer(pointer), Json());
}

std::string text_of(const Json& whole, const char* pointer) {
  const Json part = part_of(whole, pointer);
  return part.is_string() ? part.get<std::string>() : "";
}

// An image or container id comes bare, after "sha256:", or after a runtime's or registry's name.
std::string digest_ending(const std::string& text) {
  static const RE2 digest("([0-9a-f]{64})$");
  std::string found;
  RE2::PartialMatch(text, digest, &found);
  return found;
}

// RFC 3339. Kubernetes gives whole seconds, so there the end of that second is taken.
WallTime moment_of(const std::string& text) {
  static const RE2 parts(R"((.{19})(\.\d+)?(Z|[+-].*))");
  std::string whole;
  std::string fraction;
  std::string zone;
  std::tm fields{};
  if (!RE2::FullMatch(text, parts, &whole, &fraction, &zone) ||
      ::strptime((whole + zone).c_str(), "%Y-%m-%dT%H:%M:%S%z", &fields) == nullptr) {
    return {};
  }
  const long offset = fields.tm_gmtoff;
  // A container that never ran gives the year 1.
  const std::time_t seconds = std::clamp<std::time_t>(::timegm(&fields) - offset, 0, 1LL << 33);
  const std::chrono::duration<double> rest(fraction.empty() ? 1 : std::stod(fraction));
  return std::chrono::system_clock::from_time_t(seconds) +
         std::chrono::ceil<WallTime::duration>(rest);
}

void append_words(const Json& list, std::vector<std::string>& words) {
  for (const Json& word : list) {
    words.push_back(word);
  }
}

// `podman run --init` and many images put "tini --" or the like before the server.
void drop_init(std::vector<std::string>& words) {
  if (words.size() > 2 && words[1] == "--" &&
      is_listed(fs::path(words[0]).filename().string(),
                "init podman-init docker-init tini dumb-init catatonit")) {
    words.erase(words.begin(), words.begin() + 2);
  }
}

ContainerDescription from_inspection(const Json& fields) {
  ContainerDescription container{.id = digest_ending(fields.at("Id")),
                                 .image_sha256 = digest_ending(fields.at("Image")),
                                 .running = fields.at("State").at("Running") == true &&
                                            part_of(fields, "/State/Restarting") != true,
                                 .started = moment_of(text_of(fields, "/State/StartedAt")),
                                 .words = {fields.at("Path").get<std::string>()},
                                 .folder = text_of(fields, "/Config/WorkingDir")};
  append_words(part_of(fields, "/Args"), container.words);
  // Podman repeats a program that has no arguments as its argument.
  if (container.words.size() == 2 && container.words[0] == container.words[1]) {
    container.words.pop_back();
  }
  std::vector<std::string> variables;
  append_words(part_of(fields, "/Config/Env"), variables);
  container.environment = parse_environment(variables);
  for (const Json& mount : part_of(fields, "/Mounts")) {
    container.mounts[mount_point(text_of(mount, "/Destination"))] = text_of(mount, "/Source");
  }
  for (const Json& bindings : part_of(fields, "/NetworkSettings/Ports")) {
    for (const Json& binding : bindings) {
      if (!container.published_ports) {
        container.published_ports.emplace();
      }
      container.published_ports->insert(text_of(binding, "/HostPort"));
    }
  }
  return container;
}

Json entry_named(const Json& list, const std::string& name) {
  const auto found = std::find_if(list.begin(), list.end(),
                                  [&](const Json& entry) { return entry.at("name") == name; });
  return found == list.end() ? Json::object() : *found;
}

// Only a folder of this very host can be read here. A claim's place is for the campaign to give.
Mounts pod_mounts(const Json& pod, const Json& spec) {
  const bool here = is_this_host(text_of(pod, "/spec/nodeName"));
  Mounts mounts;
  for (const Json& mount : part_of(spec, "/volumeMounts")) {
    const Json volume = entry_named(part_of(pod, "/spec/volumes"), mount.at("name"));
    const bool known = here && !mount.contains("subPathExpr");
    fs::path source = known ? text_of(volume, "/hostPath/path") : "";
    if (!source.empty() && mount.contains("subPath")) {
      source /= text_of(mount, "/subPath");
    }
    mounts[mount_point(text_of(mount, "/mountPath"))] = source;
  }
  return mounts;
}

std::string with_variables(std::string text, const Environment& environment) {
  for (const auto& [name, value] : environment) {
    boost::replace_all(text, fmt::format("$({})", name), value);
  }
  return text;
}

ContainerDescription from_pod(const Json& pod, const std::string& name) {
  const Json& all = pod.at("spec").at("containers");
  const Json spec = name.empty() && all.size() == 1 ? all.front() : entry_named(all, name);
  if (spec.empty()) {
    throw ContainerUnknown(name.empty() ? "its pod has several containers; name one with container"
                                        : "its pod has no container of that name");
  }
  const Json status = entry_named(part_of(pod, "/status/containerStatuses"), spec.at("name"));
  ContainerDescription container{.id = digest_ending(text_of(status, "/containerID")),
                                 .image_sha256 = digest_ending(text_of(status, "/imageID")),
                                 .running = !part_of(status, "/state/running").is_null(),
                                 .started = moment_of(text_of(status, "/state/running/startedAt")),
                                 .folder = text_of(spec, "/workingDir"),
                                 .has_unseen_variables = spec.contains("envFrom"),
                                 .mounts = pod_mounts(pod, spec),
                                 .node = text_of(pod, "/spec/nodeName")};
  // With no command, the program is the image's own, and counts with the image.
  append_words(spec.value("command", Json::array({unknown_entrypoint})), container.words);
  append_words(part_of(spec, "/args"), container.words);
  // A variable may use those before it, and an argument any.
  for (const Json& variable : part_of(spec, "/env")) {
    const std::string key = variable.at("name");
    container.environment[key] =
        variable.contains("valueFrom")
            ? variable["valueFrom"].dump()
            : with_variables(text_of(variable, "/value"), container.environment);
  }
  for (std::string& word : container.words) {
    word = with_variables(word, container.environment);
  }
  return container;
}

std::vector<ContainerDescription> read_containers(const std::string& text,
                                                  const std::string& name) {
  const auto not_understood = [](const std::exception& error) {
    return ContainerUnknown("its description is not the JSON of a container or a pod",
                            error.what());
  };
  try {
    const Json document = parse_json(text);
    std::vector<ContainerDescription> containers;
    for (const Json& entry :
         document.is_array() ? document : document.value("items", Json::array({document}))) {
      containers.push_back(entry.contains("spec") ? from_pod(entry, name) : from_inspection(entry));
      drop_init(containers.back().words);
    }
    return containers;
  } catch (const Json::exception& error) {
    throw not_understood(error);
  } catch (const JsonError& error) {
    throw not_understood(error);
  }
}

bool engine_answers(const ContainerQuery& query) {
  Command info = query.command;
  info.arguments = {container_engine(info), "info"};
  return query.command.arguments.empty() && capture_command(info, {}).succeeded();
}

}  // namespace

std::string container_engine(Command command) {
  const auto is_installed = [&](const char* engine) {
    command.arguments = {engine};
    return find_executable(command).has_value();
  };
  return is_installed("podman") && !is_installed("docker") ? "podman" : "docker";
}

std::vector<ContainerDescription> describe_containers(const ContainerQuery& query) {
  Command command = query.command;
  if (command.arguments.empty()) {
    command.arguments = {container_engine(command), "container", "inspect", query.name};
  }
  CommandResult result;
  try {
    result = capture_command(command, {});
  } catch (const std::system_error& error) {
    throw ContainerUnknown("the command that describes its container cannot be run", error.what());
  }
  // For a container that does not exist, both engines print an empty list and fail. Docker does the
  // same when its daemon is away.
  if (!result.succeeded() && !(result.output.starts_with("[]") && engine_answers(query))) {
    throw ContainerUnknown("the command that describes its container " + result.describe());
  }
  std::vector<ContainerDescription> containers = read_containers(result.output, query.name);
  for (ContainerDescription& container : containers) {
    for (const auto& [inside, here] : query.mounts) {
      container.mounts[mount_point(inside)] = here;
    }
  }
  return containers;
}

bool container_gave_up(const ContainerQuery& query, std::chrono::system_clock::time_point since) {
  try {
    const std::vector<ContainerDescription> containers = describe_containers(query);
    return !containers.empty() &&
           std::ranges::all_of(containers, [&](const ContainerDescription& container) {
             return !container.running && container.started > since;
           });
  } catch (const ContainerUnknown&) {
    return false;
  }
}

}  // namespace qualify::host
