#include "qualify/compare/acceptance.hpp"

#include <nlohmann/json.hpp>

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"

namespace qualify::compare {
namespace {

using Fields = std::map<std::string, std::string>;

void add_files(Fields& fields, const char* name, const Files& files) {
  if (files.size() == 1) {
    fields[name] = "sha256:" + files.front().sha256;
  } else if (!files.empty()) {
    fields[name] = fmt::format("{} files, sha256:{}", files.size(), json_digest(files));
  }
}

// To list the weights under `files` as well changes nothing.
Files other_declared_files(const bundle::Identity& identity) {
  Files others = identity.files;
  for (const Files* known : {&identity.weights, &identity.executables, &identity.libraries}) {
    std::erase_if(others, [&](const auto& file) { return has(*known, file); });
  }
  return others;
}

// Commitments are salted for each run, so one digest stands for all that is withheld. Which GPU a
// scheduler gave out does not matter, but how many does.
void add_server_settings(Fields& fields, const bundle::Identity& identity) {
  const auto withheld = [](std::string_view text) { return contains(text, "withheld:"); };
  for (const auto& [name, value] : identity.settings) {
    if (name == "$CUDA_VISIBLE_DEVICES" && !withheld(value)) {
      fields["visible GPUs"] =
          std::to_string(value.empty() ? 0 : std::ranges::count(value, ',') + 1);
    } else if (!withheld(name)) {
      fields[name] = withheld(value) ? "withheld" : value;
    }
  }
  fields["withheld settings"] = "sha256:" + identity.withheld_digest;
}

void add_step_settings(Fields& fields, const decide::StoredRun& run, const campaign::Step& step,
                       const campaign::Profile& profile) {
  fields["request max_tokens"] =
      std::to_string(step.settings["max_tokens"].optional_integer().value_or(profile.token_budget));
  for (const std::string key : {"concurrency", "constrain", "logprobs", "routed", "stream"}) {
    if (step.settings[key].present()) {
      fields["request " + key] = step.settings[key].json().dump();
    }
  }
  if (profile.temperature > 0) {
    fields["request seed"] = std::to_string(run.plan.campaign.seed);
  }
}

// What the hash holds as one digest, by name. `libraries` are those that differ.
Fields runtime_fields(const bundle::Identity& runtime, const std::vector<std::string>& libraries) {
  Fields fields;
  for (const auto& [name, package] : runtime.packages) {
    fields["package " + name] = trim(package.version + " sha256:" + package.sha256);
  }
  for (const std::string& name : libraries) {
    auto digests = value_in(runtime.mapped_libraries, name);
    digests.merge(value_in(runtime.own_libraries, name));
    if (!digests.empty()) {
      fields["library " + name] = "sha256:" + joined(digests, " ");
    }
  }
  return fields;
}

}  // namespace

Fields Acceptance::fields() const {
  Fields all = settings;
  add_files(all, "libraries", libraries);
  add_files(all, "weights", model);
  if (!runtime.own_libraries.empty()) {
    all["libraries"] = "sha256:" + json_digest(runtime.own_libraries);
  }
  if (!runtime.packages.empty()) {
    all["Python packages"] = "sha256:" + json_digest(runtime.packages);
  }
  return all;
}

std::string Acceptance::hash() const {
  return json_digest(fields());
}

// The last look at a server is taken, since by then it has loaded what the packets needed, whether
// it began cold or warm.
std::optional<Acceptance> acceptance_of(const decide::StoredRun& run, const campaign::Step& step,
                                        const std::string& profile) {
  const bundle::Identity* first = run.timeline.identity(profile, bundle::moment::before);
  const bundle::Identity* last = run.timeline.identity(profile, bundle::moment::after);
  if (first == nullptr) {
    return std::nullopt;
  }
  const bundle::Identity& identity = last != nullptr && last->unbound.empty() ? *last : *first;
  const bool shows_weights = !identity.weights.empty();
  Acceptance acceptance{.libraries = identity.libraries,
                        .model = shows_weights ? identity.weights : identity.files,
                        .runtime = {.packages = identity.packages,
                                    .own_libraries = identity.own_libraries,
                                    .mapped_libraries = identity.mapped_libraries},
                        .observed = first->unbound.empty()};
  Fields& fields = acceptance.settings;
  const std::optional<std::int64_t> context = identity.server.context_tokens;
  fields = {{"CPU", identity.machine.cpu},
            {"GPU", joined(identity.machine.gpus, " + ")},
            {"driver", identity.machine.driver},
            {"server", identity.server.dialect},
            {"server version", identity.server.version},
            {"context limit", context ? std::to_string(*context) : ""}};
  std::erase_if(fields, [](const auto& field) { return field.second.empty(); });
  Files programs = identity.executables;
  std::erase_if(programs, [&](const auto& file) { return has(identity.helpers, file); });
  add_files(fields, "executables", programs);
  add_files(fields, "declared files", shows_weights ? other_declared_files(identity) : Files());
  add_server_settings(fields, identity);
  add_step_settings(fields, run, step, *run.plan.campaign.profile(profile));
  return acceptance;
}

std::vector<FieldDifference> differences(const Acceptance& left, const Acceptance& right) {
  std::map<std::string, FieldDifference> all;
  for (const auto& [name, value] : left.fields()) {
    all[name].left = value;
  }
  for (const auto& [name, value] : right.fields()) {
    all[name].right = value;
  }
  // A run of 0.1.0 names none of them.
  if (!left.runtime.mapped_libraries.empty() && !right.runtime.mapped_libraries.empty()) {
    const std::vector<std::string> libraries =
        bundle::differing_libraries(left.runtime, right.runtime);
    for (const auto& [name, value] : runtime_fields(left.runtime, libraries)) {
      all[name].left = value;
    }
    for (const auto& [name, value] : runtime_fields(right.runtime, libraries)) {
      all[name].right = value;
    }
  }
  std::vector<FieldDifference> found;
  for (const auto& [name, field] : all) {
    if (field.left != field.right) {
      found.push_back({name, field.left, field.right});
    }
  }
  return found;
}

bool libraries_nest(const Acceptance& left, const Acceptance& right) {
  return std::ranges::includes(left.libraries, right.libraries) ||
         std::ranges::includes(right.libraries, left.libraries);
}

}  // namespace qualify::compare
