#include "qualify/host/observe.hpp"

#include <set>
#include <system_error>

#include "container/container_description.hpp"
#include "qualify/base/text.hpp"
#include "survey.hpp"

namespace qualify::host {
namespace {

void survey_process(ProcessId id, bool worker, std::uint16_t port, Survey& survey) {
  try {
    if (const auto process = view_process(id)) {
      survey_loaded_files(*process, worker, survey);
      // A worker that was only forked has nothing to add to its parent's arguments.
      if (!worker || process->command_line.masked != survey.processes.front().command_line.masked) {
        survey_settings(*process, worker, port, survey);
      }
      survey.processes.push_back(*process);
    }
  } catch (const std::system_error& error) {
    survey.problems.push_back({"one of the server's processes cannot be inspected", error.what()});
  }
}

Survey survey_tree(ProcessId owner, std::uint16_t port) {
  Survey survey;
  survey_process(owner, false, port, survey);
  if (survey.processes.empty()) {
    return survey;
  }
  if (const std::string proxy = proxy_name(survey.processes.front()); !proxy.empty()) {
    survey.problems.push_back(
        {fmt::format("the port belongs to a proxy, {}, which hides the server behind it", proxy),
         survey.processes.front().executable, Doubt::proxy});
  }
  for (const ProcessId id : with_descendants({owner})) {
    if (id != owner) {
      survey_process(id, true, port, survey);
    }
  }
  return survey;
}

// With SO_REUSEPORT any of several servers may answer, which is sound only if they are alike.
void check_other_owners(const PortOwner& owner, const ObserveRequest& request, Survey& survey) {
  const auto digest_of = [&](ProcessId root) {
    Survey tree = survey_tree(root, request.endpoint.port);
    if (!tree.processes.empty()) {
      survey_own_libraries(tree.processes.front(), tree);
    }
    tree.hash(request.hashing);
    return tree.problems.empty() ? public_identity(tree, request).digest : "";
  };
  std::vector<ProcessId> covered = with_descendants({owner.processes.front()});
  for (const ProcessId other : owner.processes) {
    if (has(covered, other) || !is_running(other)) {
      continue;
    }
    if (digest_of(other) != digest_of(owner.processes.front())) {
      survey.problems.push_back({"different servers share the port",
                                 "process " + std::to_string(other.pid), Doubt::another_server});
    }
    append(covered, with_descendants({other}));
  }
}

// "libggml-cpu.so.0.12.0" gives "libggml-cpu", so that a new version is a namesake of the old.
std::string unversioned_name(const UsedFile& file) {
  const std::string name = file.path.filename().string();
  return name.substr(0, name.find(".so"));
}

// A restarted or idle server has not yet loaded all that it had before. Such a file is carried
// over unless something has taken its place.
void carry_over(const Survey& earlier, Survey& survey) {
  const auto has_file = [](const Survey& in, const UsedFile& file) {
    return std::ranges::any_of(in.files, [&](const UsedFile& other) {
      return other.role == file.role && other.path.native() == file.path.native();
    });
  };
  std::set<std::string> newcomers;
  for (const UsedFile& file : survey.files) {
    if (!has_file(earlier, file)) {
      newcomers.insert(unversioned_name(file));
    }
  }
  const bool unloaded = !has(survey.files, FileRole::weights, &UsedFile::role);
  for (UsedFile file : earlier.files) {
    const bool on_demand = file.role == FileRole::library ||
                           (file.role == FileRole::weights ? unloaded : file.of_worker);
    if (on_demand && !has_file(survey, file) && !newcomers.contains(unversioned_name(file))) {
      file.source = survey.processes.front().reach(file.path);
      file.carried = true;
      survey.add_file(std::move(file));
    }
  }
  if (unloaded) {
    std::ranges::copy_if(earlier.settings, std::back_inserter(survey.settings),
                         &UsedSetting::of_worker);
  }
}

// A script of the user's own may start an engine, which is then known only by how it answers.
void require_an_engines_model(const bundle::ServerIdentity& server, Survey& survey) {
  const ProcessView& owner = survey.processes.front();
  for (const Argument& argument : owner.command_line.arguments) {
    if (argument.name == "--model" && is_an_engines_dialect(server.dialect) &&
        !has(survey.files, FileRole::weights, &UsedFile::role)) {
      if (const std::string why = why_model_is_unseen(owner, argument.value); !why.empty()) {
        survey.problems.push_back({why, argument.value});
      }
    }
  }
}

// Hashes a surveyed server, and ties its weights to what it loaded.
void bind_weights(Survey& survey, const Survey& earlier, const ObserveRequest& request) {
  if (!request.trusts_hub_references) {
    std::vector<fs::path> settled = mapped(earlier.hub_choices, &HubChoice::known_as);
    append(settled, request.snapshots_at_launch);
    check_hub_references(survey, settled);
  }
  survey.add_declared_files(request.files);
  survey.hash(request.hashing);
  if (!survey.processes.empty()) {
    check_declared_weights(survey, request.files);
  }
}

ObservedIdentity conclude(const Survey& survey, const ObserveRequest& request, PortOwner owner) {
  const std::vector<Doubt> doubts = mapped(survey.problems, &Problem::kind);
  return {.identity = public_identity(survey, request),
          .doubts = {doubts.begin(), doubts.end()},
          .sidecar = write_sidecar(survey, request.endpoint, !request.machine.gpus.empty()),
          .owner = std::move(owner)};
}

ObservedIdentity declared_identity(const ObserveRequest& request, const std::string& unbound) {
  Survey survey{.problems = {{unbound}}};
  survey.add_declared_files(request.files);
  survey.hash(request.hashing);
  return conclude(survey, request, {});
}

ObservedIdentity container_identity(ObserveRequest request) {
  auto [survey, processes, elsewhere] = survey_container(request);
  bind_weights(survey, read_sidecar(request.earlier_sidecar), request);
  if (elsewhere) {
    request.machine = {};
  }
  const auto state = processes.empty() ? PortOwner::State::hidden : PortOwner::State::found;
  return conclude(survey, request, {state, processes});
}

}  // namespace

ObservedIdentity observe_identity(const ObserveRequest& request) {
  const PortOwner owner = with_its_launcher(find_port_owner(request.endpoint));
  // This host's engine can say nothing of a server on another host. A command of the user's may.
  if (request.container &&
      (owner.state != PortOwner::State::remote || !request.container->command.arguments.empty())) {
    return container_identity(request);
  }
  if (owner.state != PortOwner::State::found) {
    ObserveRequest unseen = request;
    if (owner.state == PortOwner::State::remote) {
      unseen.machine = {};
    }
    ObservedIdentity observation = declared_identity(unseen, why_unseen(owner.state));
    observation.owner = owner;
    return observation;
  }
  Survey survey = survey_tree(owner.processes.front(), request.endpoint.port);
  const Survey earlier = read_sidecar(request.earlier_sidecar);
  if (!survey.processes.empty()) {
    carry_over(earlier, survey);
    require_an_engines_model(request.server, survey);
    survey_own_libraries(survey.processes.front(), survey);
  }
  bind_weights(survey, earlier, request);
  check_other_owners(owner, request, survey);
  if (survey.processes.empty() || !is_running(owner.processes.front())) {
    survey.problems.push_back({"the port's owner could not be observed to the end"});
  }
  return conclude(survey, request, owner);
}

}  // namespace qualify::host
