#include "qualify/bundle/identity.hpp"

#include <boost/algorithm/string/case_conv.hpp>

#include "qualify/base/basics.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/base/text.hpp"

namespace qualify::bundle {

QUALIFY_JSON_FIELDS(FileIdentity, sha256, bytes)
QUALIFY_JSON_FIELDS(ServerIdentity, dialect, version, context_tokens)
QUALIFY_JSON_FIELDS(MachineIdentity, cpu, gpus, driver)
QUALIFY_JSON_FIELDS(WeightFormat, names, shape, complete)
QUALIFY_JSON_FIELDS(PackageIdentity, version, sha256)
QUALIFY_JSON_FIELDS(Identity, unbound, contradicted, model_unlisted, weight_format, executables,
                    libraries, weights, files, settings, server, machine, digest, process,
                    reused_digests, withheld_digest, helpers, packages, own_libraries,
                    mapped_libraries, mapped_digest, kv_tokens, quirks)

namespace {

using Differences = std::vector<std::string>;
using SettingMap = std::map<std::string, std::string>;

bool is_withheld(std::string_view text) {
  return contains(text, "withheld:");
}

void compare_files(std::string_view what, const std::vector<FileIdentity>& from,
                   const std::vector<FileIdentity>& to, Differences& differences) {
  const auto count_absent = [](const auto& files, const auto& others) {
    return std::ranges::count_if(files,
                                 [&](const FileIdentity& file) { return !has(others, file); });
  };
  const auto lost = count_absent(from, to);
  const auto gained = count_absent(to, from);
  if (lost > 0 && gained > 0) {
    differences.push_back(
        fmt::format("the {} differ ({} in place of {})", what, plural(gained, "new file"), lost));
  } else if (lost + gained > 0) {
    differences.push_back(fmt::format("the {} differ ({} {})", what, plural(lost + gained, "file"),
                                      lost > 0 ? "fewer" : "more"));
  }
}

void name_differences(std::string_view what, const std::vector<std::string>& names,
                      Differences& differences) {
  constexpr std::size_t most_names = 8;
  if (!names.empty()) {
    differences.push_back(
        fmt::format("the {} differ ({})", what, first_of(names, most_names, ", ")));
  }
}

// Neither 0.1.0 nor a freeze names them.
bool names_libraries(const Identity& identity) {
  return !identity.mapped_digest.empty();
}

void compare_libraries(const Identity& from, const Identity& to, Differences& differences) {
  if (names_libraries(from) && names_libraries(to)) {
    name_differences("libraries", differing_libraries(from, to), differences);
  } else {
    compare_files("libraries", from.libraries, to.libraries, differences);
  }
}

// Within a run only what was loaded matters, and not what else lies beside it.
void find_lost_libraries(const Identity& earlier, const Identity& later, Differences& differences) {
  if (std::ranges::includes(later.libraries, earlier.libraries)) {
    return;
  }
  std::vector<std::string> names;
  for (const auto& [name, digests] : earlier.mapped_libraries) {
    if (!std::ranges::includes(value_in(later.mapped_libraries, name), digests)) {
      names.push_back(name);
    }
  }
  if (names.empty()) {
    compare_files("libraries", earlier.libraries, later.libraries, differences);
  }
  name_differences("libraries", names, differences);
}

void compare_packages(const Identity& from, const Identity& to, Differences& differences) {
  std::vector<std::string> names;
  for (const auto& [name, after] : to.packages) {
    const PackageIdentity* before = find_in(from.packages, name);
    if (before == nullptr) {
      names.push_back(name + " is new");
    } else if (before->version != after.version && !before->version.empty() &&
               !after.version.empty()) {
      names.push_back(fmt::format("{} is {} and not {}", name, after.version, before->version));
    } else if (*before != after) {
      names.push_back(name + " has other source");
    }
  }
  for (const std::string& name : keys_in(from.packages)) {
    if (!to.packages.contains(name)) {
      names.push_back(name + " is gone");
    }
  }
  name_differences("Python packages", names, differences);
}

void compare_executables(const Identity& from, const Identity& to, Differences& differences) {
  const auto lasting = [&](std::vector<FileIdentity> files) {
    std::erase_if(
        files, [&](const auto& file) { return has(from.helpers, file) || has(to.helpers, file); });
    return files;
  };
  compare_files("executables", lasting(from.executables), lasting(to.executables), differences);
}

void compare_fact(std::string_view what, std::string_view from, std::string_view to,
                  Differences& differences) {
  if (from != to) {
    differences.push_back(fmt::format("{} is {}, not {}", what, to.empty() ? "unknown" : to,
                                      from.empty() ? "unknown" : from));
  }
}

std::string show_setting(const SettingMap& settings, const std::string& name) {
  const auto found = settings.find(name);
  if (found == settings.end()) {
    return "unset";
  }
  const std::string& value = found->second;
  if (value.empty() || is_withheld(value)) {
    return "set";
  }
  constexpr std::size_t short_digest = std::string_view("sha256:").size() + 12;
  return value.starts_with("sha256:") ? value.substr(0, short_digest) : value;
}

void compare_settings(const SettingMap& from, const SettingMap& to, Differences& differences) {
  SettingMap unshared;
  std::ranges::set_symmetric_difference(from, to, std::inserter(unshared, unshared.end()));
  std::vector<std::string> names = keys_in(unshared);
  const std::size_t withheld = std::erase_if(names, is_withheld);
  for (const std::string& name : names) {
    const std::string before = show_setting(from, name);
    const std::string after = show_setting(to, name);
    differences.push_back(before == after ? name + " has another value"
                                          : fmt::format("{} is {}, not {}", name, after, before));
  }
  differences.insert(differences.end(), withheld, withheld_difference);
}

std::string show_context(const ServerIdentity& server) {
  return server.context_tokens ? std::to_string(*server.context_tokens) : "";
}

// Forgets the files that were added, provided that none has gone.
void forget_additions(const std::vector<FileIdentity>& earlier, std::vector<FileIdentity>& later) {
  if (std::ranges::includes(later, earlier)) {
    later = earlier;
  }
}

// With no such setting, or with 0, -1 or "auto", a server chooses its own limit at each start.
bool states_context_limit(const SettingMap& settings) {
  return std::ranges::any_of(settings, [](const auto& setting) {
    std::string name = boost::to_lower_copy(setting.first, std::locale::classic());
    std::ranges::replace(name, '_', '-');
    return (name.ends_with("ctx-size") || name.ends_with("max-model-len") ||
            name.ends_with("context-length")) &&
           !setting.first.starts_with(worker_setting_prefix) &&
           !is_listed(setting.second, "0 -1 auto");
  });
}

// What a server says of itself counts only where the files and settings that were seen leave room.
void forget_what_is_no_sign(const Identity& earlier, Identity& later) {
  const bool bound = earlier.unbound.empty() && later.unbound.empty();
  if (bound && (earlier.server.version.empty() || later.server.version.empty())) {
    later.server.version = earlier.server.version;
  }
  const bool fitted_anew = bound && earlier.process != later.process &&
                           earlier.settings == later.settings &&
                           !states_context_limit(earlier.settings);
  // Ollama states a context limit only while a model is loaded.
  if (fitted_anew || !earlier.server.context_tokens || !later.server.context_tokens) {
    later.server.context_tokens = earlier.server.context_tokens;
  }
}

void drop_commitments(Identity& identity) {
  std::erase_if(identity.settings, [](const auto& one) { return is_withheld(one.first); });
  for (auto& [name, value] : identity.settings) {
    value = is_withheld(value) ? "" : value;
  }
}

// Each line is one setting, as vLLM, SGLang, llama-server or TensorRT-LLM spell it.
constexpr std::string_view kindred_flags = R"(
--max-model-len --context-length --ctx-size --max-seq-len
--max-num-seqs --max-running-requests --parallel --max-batch-size
--max-num-batched-tokens --chunked-prefill-size --batch-size --max-num-tokens
--seed --random-seed
--enforce-eager --disable-cuda-graph
--no-enable-prefix-caching --disable-radix-cache --no-cache-prompt
--tokenizer --tokenizer-path
--spec-model --speculative-draft-model-path --spec-draft-model
--dtype
--kv-cache-dtype
--quantization
--tensor-parallel-size
--tool-call-parser
--reasoning-parser
--chat-template
)";

// Leaves the settings that mean the same to both engines, under the names that `to` has. Gives how
// many others there were.
std::size_t keep_kindred_settings(SettingMap& from, SettingMap& to) {
  std::array<SettingMap, 2> kept;
  for (const std::string& line : words_of(kindred_flags, "\n")) {
    const std::vector<std::string> flags = words_of(line);
    const auto find = [&](SettingMap& settings) {
      return std::ranges::find_if(settings, [&](const auto& one) { return has(flags, one.first); });
    };
    const auto before = find(from);
    const auto after = find(to);
    if (after != to.end()) {
      kept[1].insert(*after);
    }
    if (before != from.end()) {
      kept[0][(after != to.end() ? after : before)->first] = before->second;
      from.erase(before);
    }
    if (after != to.end()) {
      to.erase(after);
    }
  }
  for (const auto& [name, value] : to) {
    if (auto shared = from.extract(name)) {
      kept[0].insert(std::move(shared));
      kept[1][name] = value;
    } else if (name.starts_with("request ")) {
      kept[1][name] = value;
    }
  }
  const auto is_particular = [&](const auto& one) {
    return !kept[1].contains(one.first) && !is_listed(one.first, "module positional");
  };
  const auto others =
      std::ranges::count_if(from, is_particular) + std::ranges::count_if(to, is_particular);
  from = std::move(kept[0]);
  to = std::move(kept[1]);
  return static_cast<std::size_t>(others);
}

bool are_two_engines(const Identity& from, const Identity& to) {
  const auto is_known = [](const Identity& one) {
    return !one.server.dialect.empty() && one.server.dialect != "openai";
  };
  return is_known(from) && is_known(to) && from.server.dialect != to.server.dialect;
}

Differences differences_between_engines(Identity from, Identity to) {
  const auto name = [](const Identity& one) {
    return trim(one.server.dialect + " " + one.server.version);
  };
  Differences differences;
  compare_fact("the server", name(from), name(to), differences);
  const std::size_t particular = keep_kindred_settings(from.settings, to.settings);
  Identity alike = from;
  alike.weights = to.weights;
  alike.files = to.files;
  alike.settings = to.settings;
  alike.server.context_tokens = to.server.context_tokens;
  alike.machine = to.machine;
  append(differences, independent_differences(from, alike));
  if (particular > 0) {
    differences.push_back(plural(particular, "setting") + " that only one of the engines has");
  }
  return differences;
}

}  // namespace

std::vector<std::string> differing_libraries(const Identity& from, const Identity& to) {
  NamedLibraries unshared;
  std::ranges::set_symmetric_difference(from.own_libraries, to.own_libraries,
                                        std::inserter(unshared, unshared.end()));
  for (const auto& [name, ours] : to.mapped_libraries) {
    const std::set<std::string> theirs = value_in(from.mapped_libraries, name);
    if (!std::ranges::includes(ours, theirs) && !std::ranges::includes(theirs, ours)) {
      unshared.emplace(name, ours);
    }
  }
  std::vector<std::string> names = keys_in(unshared);
  std::stable_partition(names.begin(), names.end(), [&](const std::string& name) {
    return from.mapped_libraries.contains(name) || to.mapped_libraries.contains(name);
  });
  return names;
}

std::vector<std::string> identity_differences(const Identity& from, const Identity& to) {
  Differences differences;
  compare_executables(from, to, differences);
  compare_libraries(from, to, differences);
  compare_packages(from, to, differences);
  compare_files("weights", from.weights, to.weights, differences);
  compare_files("declared files", from.files, to.files, differences);
  compare_settings(from.settings, to.settings, differences);
  compare_fact("the server", from.server.dialect, to.server.dialect, differences);
  compare_fact("the server's version", from.server.version, to.server.version, differences);
  compare_fact("the context limit", show_context(from.server), show_context(to.server),
               differences);
  compare_fact("the CPU", from.machine.cpu, to.machine.cpu, differences);
  compare_fact("the GPU", joined(from.machine.gpus, " + "), joined(to.machine.gpus, " + "),
               differences);
  compare_fact("the driver", from.machine.driver, to.machine.driver, differences);
  return differences;
}

std::vector<std::string> independent_differences(const Identity& from, const Identity& to) {
  if (are_two_engines(from, to)) {
    return differences_between_engines(from, to);
  }
  Identity before = from;
  Identity after = to;
  for (Identity* identity : {&before, &after}) {
    std::erase_if(identity->files, [&](const FileIdentity& file) {
      return std::ranges::binary_search(identity->weights, file);
    });
  }
  for (auto& [name, value] : after.settings) {
    const auto earlier = before.settings.find(name);
    if (before.weights != after.weights && value.starts_with("sha256:") &&
        earlier != before.settings.end()) {
      value = earlier->second;
    }
  }
  if (before.settings != after.settings) {
    after.server.context_tokens = before.server.context_tokens;
  }
  if (before.executables != after.executables || before.libraries != after.libraries ||
      before.packages != after.packages) {
    after.server.version = before.server.version;
  }
  return identity_differences(before, after);
}

std::vector<std::string> differences_across_runs(Identity from, Identity to) {
  drop_commitments(from);
  drop_commitments(to);
  std::vector<std::string> differences = independent_differences(from, to);
  if (from.withheld_digest != to.withheld_digest) {
    differences.emplace_back(withheld_difference);
  }
  return differences;
}

std::vector<std::string> departures_from(Identity recorded, Identity now) {
  drop_commitments(recorded);
  drop_commitments(now);
  // A candidate is often tried on one GPU and deployed on the next.
  for (auto& [name, value] : now.settings) {
    const std::string* then = find_in(recorded.settings, name);
    if (name.ends_with(device_choice_suffix) && then != nullptr &&
        words_of(*then, ",").size() == words_of(value, ",").size()) {
      value = *then;
    }
  }
  forget_what_is_no_sign(recorded, now);
  if (!names_libraries(recorded)) {
    now.packages.clear();
    forget_additions(recorded.libraries, now.libraries);
  }
  return differences_across_runs(std::move(recorded), std::move(now));
}

std::string why_machines_differ(const Identity& from, const Identity& to) {
  if (!from.unbound.empty() || !to.unbound.empty()) {
    return "a server's process was not seen, so its machine is not known";
  }
  Differences differences;
  compare_fact("the CPU", from.machine.cpu, to.machine.cpu, differences);
  compare_fact("the GPU", joined(from.machine.gpus, " + "), joined(to.machine.gpus, " + "),
               differences);
  return joined(differences, "; ");
}

Kinship kinship(const Identity& from, const Identity& to) {
  if (!from.unbound.empty() || !to.unbound.empty() || from.weights.empty() || to.weights.empty()) {
    return Kinship::unknown;
  }
  // A draft model, a projector or an adapter may come and go beside it.
  const auto largest = [](const Identity& one) {
    return std::ranges::max(one.weights, {}, &FileIdentity::bytes);
  };
  if (largest(from) == largest(to)) {
    return Kinship::same_weights;
  }
  const WeightFormat& before = from.weight_format;
  const WeightFormat& after = to.weight_format;
  if (before.shape.empty() || after.shape.empty()) {
    return Kinship::unknown;
  }
  return before.shape == after.shape && before.names != after.names ? Kinship::other_precision
                                                                    : Kinship::other_model;
}

std::vector<std::string> identity_drift(const Identity& earlier, const Identity& later) {
  if (earlier.unbound.empty() && !later.unbound.empty()) {
    return {later.unbound};
  }
  Identity comparable = later;
  forget_additions(earlier.executables, comparable.executables);
  comparable.libraries = earlier.libraries;
  comparable.own_libraries = earlier.own_libraries;
  comparable.mapped_libraries = earlier.mapped_libraries;
  // A Python worker may be started on demand, and brings its packages.
  if (earlier.packages.empty() || later.packages.empty() ||
      (later.executables.size() > earlier.executables.size() &&
       std::ranges::all_of(earlier.packages,
                           [&](const auto& one) { return has(later.packages, one); }))) {
    comparable.packages = earlier.packages;
  }
  if (earlier.weights.empty()) {
    comparable.weights.clear();
    std::erase_if(comparable.settings, [&](const auto& setting) {
      return setting.first.starts_with(worker_setting_prefix) &&
             !earlier.settings.contains(setting.first);
    });
  }
  forget_what_is_no_sign(earlier, comparable);
  Differences differences = identity_differences(earlier, comparable);
  find_lost_libraries(earlier, later, differences);
  return differences;
}

}  // namespace qualify::bundle
