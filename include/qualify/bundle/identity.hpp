// What really answered a profile's requests, in the form that a bundle may publish: digests,
// allowlisted settings, and commitments in place of everything else.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/base/json.hpp"

namespace qualify::bundle {

struct FileIdentity {
  std::string sha256;
  std::uint64_t bytes = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated comparison
  auto operator<=>(const FileIdentity&) const = default;
};

// What the server says of itself.
struct ServerIdentity {
  std::string dialect;
  std::string version;
  std::optional<std::int64_t> context_tokens;

  bool operator==(const ServerIdentity&) const = default;
};

struct MachineIdentity {
  std::string cpu;
  std::vector<std::string> gpus;  // product names
  std::string driver;

  bool operator==(const MachineIdentity&) const = default;
};

// What the weights' own metadata says.
struct WeightFormat {
  std::vector<std::string> names;  // in lower case, such as "gguf" and "q8_0"
  std::string shape;      // "30 layers of width 576", which no change of precision alters; or empty
  bool complete = false;  // every shard is there, and holds every tensor that it lists
};

struct PackageIdentity {
  std::string version;  // empty where no installer states one
  std::string sha256;   // over the names and contents of its files

  bool operator==(const PackageIdentity&) const = default;
};

// From a name with no version, such as "libggml-cpu", to the digests of the files that have it.
using NamedLibraries = std::map<std::string, std::set<std::string>>;

struct Identity {
  // Why the answers cannot be tied to a process, in words that name nothing private. Empty when
  // they can.
  std::string unbound;
  // The process was seen, and is not what the campaign says. No policy can accept that.
  bool contradicted = false;
  // The requests name a model that the server does not list.
  bool model_unlisted = false;

  // Each list is sorted and has no repeats.
  std::vector<FileIdentity> executables;  // of the port's owner and its workers, and their scripts
  std::vector<FileIdentity> libraries;    // mapped by those processes
  std::vector<FileIdentity> weights;      // mapped, open, or named by an argument
  std::vector<FileIdentity> files;        // named by the campaign
  std::vector<FileIdentity> helpers;      // the executables that come and go, such as a compiler

  std::map<std::string, PackageIdentity> packages;  // Python's, by name
  // Both leave out the libraries inside those packages.
  NamedLibraries own_libraries;     // linked, or lying where the server looks for more
  NamedLibraries mapped_libraries;  // at this moment

  // Arguments ("--ctx-size") and relevant environment variables ("$OMP_NUM_THREADS"). A model file
  // stands as "sha256:DIGEST". A name or value outside the allowlist is a commitment.
  std::map<std::string, std::string> settings;

  WeightFormat weight_format;
  ServerIdentity server;
  MachineIdentity machine;

  // Repeats from run to run: it covers the facts above, with withheld settings in the clear, and
  // no port, pid, time or path. Of libraries it covers the server's own, so it is the same warm.
  std::string digest;
  // As 0.1.0 made it: over the mapped libraries and the helpers, and no package.
  std::string mapped_digest;
  // The same for the withheld settings alone, less the choice of GPUs.
  std::string withheld_digest;

  // A commitment to the pid and start time of the port's owner, so that a restart shows.
  std::string process;

  // These two are no part of the digest. What its KV cache holds varies a little between starts.
  std::optional<std::int64_t> kv_tokens;
  std::set<std::string> quirks;  // as protocol/quirks.hpp names them

  // How many of the digests came from the cache of unchanged files instead of a fresh read.
  std::uint64_t reused_digests = 0;
};

void to_json(Json& out, const FileIdentity& value);
void from_json(const Json& in, FileIdentity& value);
void to_json(Json& out, const ServerIdentity& value);
void from_json(const Json& in, ServerIdentity& value);
void to_json(Json& out, const MachineIdentity& value);
void from_json(const Json& in, MachineIdentity& value);
void to_json(Json& out, const PackageIdentity& value);
void from_json(const Json& in, PackageIdentity& value);
void to_json(Json& out, const Identity& value);
void from_json(const Json& in, Identity& value);

// Comparing two public identities, in plain words that name nothing private. Withheld settings
// compare only under one salt, that is, within a run: across runs, compare Identity::digest.

// Starts the name of a setting that comes from a worker's arguments: "worker --ctx-size".
inline constexpr std::string_view worker_setting_prefix = "worker ";

// Ends the variables by which a scheduler gives a job its GPUs.
inline constexpr std::string_view device_choice_suffix = "_VISIBLE_DEVICES";

// One such difference stands for each.
inline constexpr const char* withheld_difference = "a private setting differs";

// The names of the libraries that differ, those in use first. One that only a warm server has
// mapped is no difference.
std::vector<std::string> differing_libraries(const Identity& from, const Identity& to);

// Every difference, such as "the weights differ" or "--threads is 2, not 1". A restart is none.
std::vector<std::string> identity_differences(const Identity& from, const Identity& to);

// The same, less those that only repeat another: new weights are also a new --model and new
// declared files, a new --ctx-size is also a new context limit, and another engine is also other
// programs and other names for its flags.
std::vector<std::string> independent_differences(const Identity& from, const Identity& to);

// The same for identities from two runs. Commitments are under each run's own salt, so only their
// digest can be compared.
std::vector<std::string> differences_across_runs(Identity from, Identity to);

// Those of them that make `now` another server than one that an earlier run saw. Like
// identity_drift, it allows for a restart, and also for another choice of as many GPUs.
std::vector<std::string> departures_from(Identity recorded, Identity now);

// Why their speeds cannot be compared. Empty if they were seen on the same kind of machine.
std::string why_machines_differ(const Identity& from, const Identity& to);

enum class Kinship { unknown, same_weights, other_precision, other_model };

// Weights of one shape and one format that differ are taken for a new model, as a fine-tune is.
Kinship kinship(const Identity& from, const Identity& to);

// The differences that make `later` another server than `earlier`. What a server loads on demand
// is not drift: more libraries, more workers, or its first model. Nor is a version that it did not
// state, or a context limit that it fits to free memory at each start.
std::vector<std::string> identity_drift(const Identity& earlier, const Identity& later);

}  // namespace qualify::bundle
