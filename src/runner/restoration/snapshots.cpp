#include <nlohmann/json.hpp>

#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/host/memory.hpp"
#include "restore.hpp"

namespace qualify::runner {
namespace {

// A service that is slow, or answers with an error, is neither up nor absent.
struct Presence {
  bool up = false;
  bool absent = false;
  std::string seen;
};

Presence ask_url(RunContext& context, const std::string& url, std::chrono::milliseconds limit) {
  const protocol::Exchange reply =
      context.client.fetch({.url = url, .limits = client::limits_within(limit)});
  if (reply.status == 0) {
    return {.absent = reply.ending == protocol::Ending::cannot_connect,
            .seen = fmt::format("its url gives {}", name_of(reply.ending))};
  }
  return {.up = reply.status / 100 == 2,
          .seen = fmt::format("its url gives HTTP {}", reply.status)};
}

Presence ask_command(const RunContext& context, std::vector<std::string> arguments,
                     std::chrono::milliseconds limit) {
  try {
    const host::CommandResult result =
        host::run_command({std::move(arguments), context.loaded.folder}, {limit});
    const bool exited = result.ending == host::CommandResult::Ending::exited;
    return {result.succeeded(), exited && !result.succeeded(), "its command " + result.describe()};
  } catch (const std::system_error& error) {
    return {.seen = "its command cannot be run: " + error.code().message()};
  }
}

std::string run_snapshot_check(RunContext& context, const campaign::Value& check) {
  const std::chrono::milliseconds limit = host::to_duration(check["timeout"].number());
  const Presence found = check["url"].present()
                             ? ask_url(context, check["url"].text(), limit)
                             : ask_command(context, check["command"].texts(), limit);
  const std::string& expected = check["expect"].text();
  return (expected == "up" ? found.up : found.absent)
             ? ""
             : fmt::format("it should be {}, and {}", expected, found.seen);
}

std::string commit_to_contents(const RunContext& context, const fs::path& path) {
  try {
    std::string digests;
    for (const host::HashedFile& file : host::hash_files(host::expand_files(path))) {
      digests += fmt::format("{} {}\n", file.identity.sha256, file.path.string());
    }
    return commitment(context.undo.salt, digests);
  } catch (const std::runtime_error&) {
    return "";
  }
}

std::vector<std::string> commit_to_files(const RunContext& context) {
  return mapped(context.loaded.data["snapshot"]["files"].texts(), [&](const std::string& file) {
    return commit_to_contents(context, context.loaded.folder / file);
  });
}

// The bundle knows the files by number alone, and the operator by path.
std::vector<std::string> faults_by_name(const RunContext& context, const bundle::Snapshot& before,
                                        const bundle::Snapshot& now) {
  return snapshot_changes(before, now, context.plan.campaign.snapshot.gpu_memory_tolerance,
                          context.loaded.data["snapshot"]["files"].texts())
      .faults;
}

bundle::Snapshot look_at_host(RunContext& context, const Server& incumbent) {
  const campaign::Value wanted = context.loaded.data["snapshot"];
  bundle::Snapshot snapshot{commit_to_files(context), host::gpu_states(incumbent.processes()),
                            host::oom_kills()};
  for (const campaign::Value& check : wanted["check"].items()) {
    snapshot.checks[check["name"].text()] = run_snapshot_check(context, check);
  }
  return snapshot;
}

void require_sound(const RunContext& context, const bundle::Snapshot& snapshot) {
  std::vector<std::string> problems;
  for (const auto& [name, found] : snapshot.checks) {
    if (!found.empty()) {
      problems.push_back(fmt::format("the check {} fails: {}", name, found));
    }
  }
  const std::vector<std::string> paths = context.loaded.data["snapshot"]["files"].texts();
  std::vector<std::string> unreadable;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    if (snapshot.files[index].empty()) {
      problems.push_back(fmt::format("file {} of the snapshot cannot be read", index + 1));
      unreadable.push_back(paths[index]);
    }
  }
  if (!problems.empty()) {
    throw TrialFailure({"", bundle::cause::check_failed,
                        fmt::format("even before the trial, {}", fmt::join(problems, "; "))},
                       joined(unreadable, "\n"));
  }
}

void record_snapshot(RunContext& context, const char* moment, const bundle::Snapshot& snapshot) {
  context.recorder.record_file(bundle::layout::snapshot(moment), snapshot,
                               bundle::SnapshotTaken{moment});
}

}  // namespace

void take_first_snapshot(RunContext& context, const Server& incumbent) {
  context.progress.begin("Taking a snapshot of the host");
  bundle::Snapshot snapshot;
  // A query of the GPUs that failed here would make them all look new afterwards.
  context.ask_until(patience_with_a_hiccup, [&] {
    snapshot = look_at_host(context, incumbent);
    return snapshot.gpus.size() >= context.machine.gpus.size() &&
           std::ranges::all_of(snapshot.checks, [](const auto& one) { return one.second.empty(); });
  });
  require_sound(context, snapshot);
  record_snapshot(context, bundle::moment::before, snapshot);
  context.snapshot = std::move(snapshot);
}

std::vector<std::string> lasting_changes(RunContext& context, const bundle::Snapshot& earlier) {
  bundle::Snapshot now = earlier;
  now.files = commit_to_files(context);
  const std::vector<host::Gpu> gpus = host::query_gpus();
  for (std::size_t index = 0; index < std::min(gpus.size(), now.gpus.size()); ++index) {
    now.gpus[index].compute_mode = gpus[index].compute_mode;
  }
  return faults_by_name(context, earlier, now);
}

std::vector<std::string> take_last_snapshot(RunContext& context, const Server& incumbent,
                                            double seconds) {
  std::vector<std::string> faults;
  if (!context.snapshot) {
    return faults;
  }
  context.progress.begin("Comparing the host with its snapshot");
  bundle::Snapshot now;
  context.outwait(seconds, [&] {
    now = look_at_host(context, incumbent);
    faults = faults_by_name(context, *context.snapshot, now);
    return faults.empty();
  });
  record_snapshot(context, bundle::moment::restored, now);
  return faults;
}

}  // namespace qualify::runner
