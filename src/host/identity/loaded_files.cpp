// What the kernel says a process has loaded.
#include <fcntl.h>
#include <re2/re2.h>
#include <sys/stat.h>

#include <array>
#include <map>
#include <system_error>

#include "files/file_stamp.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"
#include "survey.hpp"

namespace qualify::host {
namespace {

// A file that is mapped, or open for reading only.
struct HeldFile {
  bool code = false;     // mapped executable
  bool written = false;  // by this process: state, not weights
  // Links under /proc that lead to the very file, even once it is deleted.
  std::vector<fs::path> links;
};

// By path, which ends in " (deleted)" for a file that has been removed or replaced.
std::map<std::string, HeldFile> files_held_by(pid_t pid) {
  static const RE2 mapping(R"(0*(\w+)-0*(\w+) .(.)(.)(.) \S+ \S+ \d+ +(/.*))", RE2::Latin1);
  std::map<std::string, HeldFile> held;
  for (const std::string& line : split(read_or_empty(proc_path(pid, "maps")), '\n')) {
    std::string begin;
    std::string end;
    std::string path;
    char write = 0;
    char execute = 0;
    char sharing = 0;
    if (RE2::FullMatch(line, mapping, &begin, &end, &write, &execute, &sharing, &path)) {
      HeldFile& file = held[path];
      file.code = file.code || execute == 'x';
      file.written = file.written || (write == 'w' && sharing == 's');
      file.links = {proc_path(pid, "map_files") / begin.append("-").append(end)};
    }
  }
  for (const OpenDescriptor& descriptor : open_descriptors(pid)) {
    // The mode of the link is that of the descriptor.
    const auto link = stamp_of_link(descriptor.link);
    if (descriptor.target.starts_with('/') && link && (link->mode & S_IWUSR) == 0) {
      held[descriptor.target].links.push_back(descriptor.link);
    }
  }
  return held;
}

bool starts_as_gguf(const fs::path& source) {
  const auto stamp = stamp_of(source);
  std::array<char, 4> magic{};
  try {
    if (stamp && S_ISREG(stamp->mode) && stamp->bytes > magic.size()) {
      File(source, O_RDONLY | O_NONBLOCK).read(magic);
    }
  } catch (const std::system_error&) {
    return false;
  }
  return std::string_view(magic.data(), magic.size()) == "GGUF";
}

// Kernels compiled as the server runs follow from what is already counted, and differ by run.
bool is_generated(const ProcessView& process, const std::string& path) {
  static const RE2 jit_cache(
      R"(^/memfd:|/\.(triton|nv|deep_gemm)/|/(torchinductor[^/]*|torch_compile_cache|triton_cache)"
      R"(|torch_extensions|cached_ops)/|/\.cache/(vllm|flashinfer|sglang|tvm-ffi)/)");
  const auto is_under = [&](const std::string& variable) {
    const std::string folder = process.variable(variable);
    return folder.size() > 1 && path.starts_with((fs::path(folder) / "").string());
  };
  return RE2::PartialMatch(path, jit_cache) ||
         std::ranges::any_of(words_of("TRITON_CACHE_DIR TORCHINDUCTOR_CACHE_DIR VLLM_CACHE_ROOT "
                                      "TORCH_EXTENSIONS_DIR CUDA_CACHE_PATH"),
                             is_under);
}

// Empty if the file is gone and the kernel will not open it for us, which takes privilege unless
// the process also holds a descriptor.
fs::path readable_link(const HeldFile& file) {
  const auto found =
      std::ranges::find_if(file.links, [](const auto& link) { return stamp_of(link).has_value(); });
  return found == file.links.end() ? fs::path() : *found;
}

std::optional<FileRole> role_of(const HeldFile& held, const UsedFile& file) {
  static const RE2 library_name(R"(.*\.(so(\.[^/]*)?|node))");
  if (held.code && RE2::FullMatch(file.path.string(), library_name)) {
    return FileRole::library;
  }
  return !held.written && holds_weights(file.path, file.source) ? std::optional(FileRole::weights)
                                                                : std::nullopt;
}

void add_loaded_file(const ProcessView& process, UsedFile file, Survey& survey) {
  static const RE2 scratch("^(/tmp|/var/tmp|/dev/shm)/|cache[^/]*/");
  const auto stamp = stamp_of(file.source);
  const bool newborn = stamp && stamp->born && process.started_before(*stamp->born);
  if (newborn && file.role == FileRole::library && RE2::PartialMatch(file.path.string(), scratch)) {
    return;  // generated too, into a folder that is not known by name
  }
  if (file.source.empty()) {
    survey.problems.push_back(
        {describe_role(file.role) + " was replaced or deleted after the server loaded it",
         file.path.string()});
    return;
  }
  // A newborn model file is a download by the server itself.
  if (stamp && !newborn && process.started_before(stamp->modified) &&
      process.started_before(stamp->changed)) {
    survey.problems.push_back({describe_role(file.role) + " was modified after the server started",
                               file.path.string(), Doubt::newer_file});
  }
  survey.add_file(std::move(file));
}

}  // namespace

// Model caches name a file after its digest. Ollama's blobs also hold templates and licences, so
// there the first bytes decide, as long as they can be read.
bool holds_weights(const fs::path& path, const fs::path& source) {
  static const RE2 hub_blob(".*/models--[^/]+/blobs/[[:xdigit:]]{64}");
  if (source.empty() && path.filename().string().starts_with("sha256-")) {
    return true;
  }
  return is_weight_file(path) || RE2::FullMatch(path.string(), hub_blob) ||
         (!path.string().starts_with("/proc/") && starts_as_gguf(source));
}

void survey_loaded_files(const ProcessView& process, bool worker, Survey& survey) {
  // The kernel refuses writes to a running executable, and its link works even once it is deleted.
  const fs::path link = proc_path(process.id.pid, "exe");
  const fs::path in_place = process.reach(process.executable);
  std::error_code gone;
  const bool unreplaced = fs::equivalent(link, in_place, gone);
  survey.add_file({FileRole::executable, process.executable, unreplaced ? in_place : link, worker});

  for (const auto& [shown_path, held] : files_held_by(process.id.pid)) {
    std::string path = shown_path;
    const bool deleted = strip_deleted_suffix(path);
    if (is_generated(process, path)) {
      continue;
    }
    UsedFile file{.path = path,
                  .source = deleted ? readable_link(held) : process.reach(path),
                  .of_worker = worker,
                  .held = true};
    if (const auto role = role_of(held, file)) {
      file.role = *role;
      add_loaded_file(process, std::move(file), survey);
    }
  }
}

}  // namespace qualify::host
