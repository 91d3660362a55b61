// What a server uses, with every path and value still in the clear. Filled in from its processes,
// then hashed, then turned into the public identity and the private sidecar.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "files/file_stamp.hpp"
#include "process_view.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/bundle/identity.hpp"
#include "qualify/host/hashing.hpp"
#include "qualify/host/observe.hpp"
#include "qualify/host/port.hpp"

namespace qualify::host {

// A loadable file is a library that is not mapped yet.
enum class FileRole { executable, library, loadable, weights, input, declared };

struct UsedFile {
  FileRole role = FileRole::declared;
  fs::path path;           // as the server knows it
  fs::path source;         // where we read the bytes that it loaded
  bool of_worker = false;  // and not of the port's owner
  bool carried = false;    // from an earlier observation
  bundle::FileIdentity identity;
  bool reused = false;
  bool held = false;  // mapped or open
  bool own = false;   // an executable or library that the server has, cold or warm
};

struct UsedPackage {
  std::string version;
  std::vector<TreeFile> files;
  std::string sha256;
};

// A snapshot in a hub cache that was reached through a branch or tag.
struct HubChoice {
  fs::path reference;  // these two as we reach them
  fs::path snapshot;
  fs::path known_as;  // the snapshot, to the server
  WallTime started;   // the server
};

struct UsedSetting {
  std::string name;
  std::string value;
  bool of_worker = false;
  bool public_name = false;
  bool public_value = false;
  // Files whose digest becomes the value once they are hashed.
  std::vector<fs::path> sources;

  bool operator==(const UsedSetting&) const = default;
};

// Something that leaves the identity unbound.
struct Problem {
  std::string reason;  // public
  std::string detail;  // private
  Doubt kind = Doubt::other;
};

struct Survey {
  std::vector<ProcessView> processes;
  std::vector<UsedFile> files;
  std::vector<UsedSetting> settings;
  std::vector<Problem> problems;
  std::map<std::string, UsedPackage> packages;  // Python's
  std::set<Inode> python_inodes;                // their files and folders
  std::vector<HubChoice> hub_choices;
  // These two for a container.
  std::string image_sha256;
  std::string instance;  // changes when it is restarted

  // Ignores a file that is already there in that role.
  void add_file(UsedFile file);
  void add_declared_files(const std::vector<fs::path>& paths);

  // Fills in digests. A declared file that cannot be read throws; any other is dropped, and is a
  // problem unless it was carried over.
  void hash(const HashOptions& options);

  bool is_python_source(const UsedFile& file) const;

  // Sorted, without repeats.
  std::vector<bundle::FileIdentity> identities(FileRole role) const;
};

// The process that owns a port.

std::string why_unseen(PortOwner::State state);
// Empty unless it is a known proxy.
std::string proxy_name(const ProcessView& owner);
PortOwner with_its_launcher(PortOwner owner);

// "an executable", "a library" and so on.
std::string describe_role(FileRole role);

// By its name alone.
bool is_weight_file(const fs::path& path);

// By its name, its place in a model cache, or its first bytes.
bool holds_weights(const fs::path& path, const fs::path& source);

// "libggml-cpu" of "libggml-cpu.so.0.12.0", so that a new version is a namesake of the old.
std::string library_name(const fs::path& path);

// The executable, and the libraries and weights that a running process has mapped or open.
void survey_loaded_files(const ProcessView& process, bool worker, Survey& survey);

// Settings, and the files that they name. Call it after survey_loaded_files. `port` is the one that
// the server listens on, which no setting may depend on.
void survey_settings(const ProcessView& process, bool worker, std::uint16_t port, Survey& survey);

// The flags that an engine's configuration file stands for. Nothing if it is no YAML table.
std::optional<std::vector<Argument>> arguments_in_file(const fs::path& source);

// The packages of a Python interpreter. Does nothing for another program.
void survey_python_source(const ProcessView& process, bool worker, Survey& survey);

// Marks the server's own executables and libraries, and adds those that it has yet to load. Call it
// once every process is surveyed.
void survey_own_libraries(const ProcessView& process, Survey& survey);

// `settled` are snapshots that the server is known to have been given.
void check_hub_references(Survey& survey, const std::vector<fs::path>& settled);

// Of a hashed survey. `entries` are the files and folders as the campaign lists them.
void check_declared_weights(Survey& survey, const std::vector<fs::path>& entries);

// The publishable form of a hashed survey. This is the only way from one to the other.
bundle::Identity public_identity(const Survey& survey, const ObserveRequest& request);

// The private half of an observation. It is also how a later one, perhaps in another process,
// learns what the earlier one saw.

std::string write_sidecar(const Survey& survey, const Endpoint& endpoint, bool with_gpus);

// The files, the settings, and the hub snapshots of a bound server. All are empty for a text that
// is no sidecar.
Survey read_sidecar(const std::string& text);

// Files that a process names in its arguments, and may have read and closed long ago.

// The absolute path, as the process knows it, of an existing file or folder.
std::optional<fs::path> locate(const ProcessView& process, const std::string& name);

// The same, or else the snapshot of `org/name` in the process's Hugging Face cache.
std::optional<fs::path> locate_model(const ProcessView& process, const std::string& name);

// Why the model that this argument names is not there to be hashed. Empty if it is, or if an image
// or a commit vouches for it.
std::string why_model_is_unseen(const ProcessView& process, const std::string& name);

// Empty if the name is a path, or stands for no snapshot through a reference.
std::optional<HubChoice> hub_choice(const ProcessView& process, const std::string& name);

// What a server reads of a model's file or folder.
std::vector<fs::path> files_named_by(const fs::path& source);

// Whether a folder was put in its place by a rename, which leaves its files' times as they were.
bool moved_since_start(const ProcessView& process, const fs::path& source);

// Whether a link on the way, such as `current -> v2`, or a folder on the way has been swapped.
bool redirected_since_start(const ProcessView& process, const fs::path& path);

// The source file of `python -m module`, where it is in the working folder or on PYTHONPATH.
std::optional<fs::path> locate_module(const ProcessView& process, const std::string& module);

// Adds the files that `named.path` stands for, and returns their sources. What is on disk now is
// evidence of what was loaded only if it has not changed since the process started, or if the
// process still holds it; anything else is a problem.
std::vector<fs::path> survey_named_file(const ProcessView& process, const UsedFile& named,
                                        Survey& survey);

// Of the weights that the server shows. Files that are only declared prove nothing.
bundle::WeightFormat weight_format(const Survey& survey);

}  // namespace qualify::host
