// The identity of what really answers on a port. docs/reference/identity.md says what counts and
// why.
#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/bundle/identity.hpp"
#include "qualify/host/hashing.hpp"
#include "qualify/host/port.hpp"
#include "qualify/host/process.hpp"

namespace qualify::host {

// A server in a container. Its port belongs to a proxy and its processes to another user, so what
// it is has to be asked of Docker, Podman or Kubernetes.

struct ContainerQuery {
  std::string name;
  // Prints the container or its pods as JSON. With no arguments, the engine is asked for `name`.
  Command command;
  std::map<std::string, std::string> mounts;  // where this host sees a path of the container
};

// "docker", or "podman" where only that is on the command's PATH.
std::string container_engine(Command command);

// Whether the container was started after `since`, and has ended again.
bool container_gave_up(const ContainerQuery& query, std::chrono::system_clock::time_point since);

struct ObserveRequest {
  Endpoint endpoint;
  bundle::ServerIdentity server;
  bundle::MachineIdentity machine;  // from machine_identity(); dropped for a remote host
  std::vector<fs::path> files;      // declared by the campaign: files, folders, shards
  std::string salt;
  // Optional: the sidecar of an earlier observation of this profile. What the server had loaded on
  // demand then, and has not now, is hashed again and carried over.
  std::string earlier_sidecar;
  HashOptions hashing;
  std::optional<ContainerQuery> container;    // asked in place of the port's owner
  std::vector<fs::path> snapshots_at_launch;  // FrozenFiles::hub_snapshots, if it was started since
  // The caller holds the identity to an earlier one, which shows if a reference has moved.
  bool trusts_hub_references = false;
};

// The kinds of reason for which an identity is unbound.
enum class Doubt {
  other,
  newer_file,      // one of its files changed after the server started
  proxy,           // that holds the port, and hides the server
  another_server,  // was seen, and not just this one unseen
};

struct ObservedIdentity {
  bundle::Identity identity;
  std::set<Doubt> doubts;
  std::string sidecar;  // private JSON: paths, pids, arguments, host name, GPUs. No secrets
  PortOwner owner;
};

// Whatever keeps the server from being seen goes into Identity::unbound. Throws only as
// expand_files and hash_files do for a declared file, or HashingCancelled.
ObservedIdentity observe_identity(const ObserveRequest& request);

// Lists as in bundle::Identity.
struct FrozenFiles {
  std::vector<bundle::FileIdentity> executables;
  std::vector<bundle::FileIdentity> libraries;
  std::vector<bundle::FileIdentity> weights;
  std::vector<bundle::FileIdentity> files;
  std::vector<fs::path> hub_snapshots;  // that the command's model names stand for now
  bundle::WeightFormat weight_format;
};

// Hashes, into options.cache, what the command will use, so that the slow part is over before the
// incumbent stops. A command with no arguments freezes the declared files alone. A server must
// later show the same `files`; the other lists are a forecast, since a command may be a wrapper.
FrozenFiles prepare_identity(const Command& command, const std::vector<fs::path>& files,
                             const HashOptions& options);

// Of the running qualify executable.
bundle::FileIdentity own_executable(const HashOptions& options = {});

// How two sidecars differ in the settings that their public identities withhold, fit for a
// terminal. Empty if either text is no sidecar.
std::vector<std::string> withheld_differences(const std::string& from, const std::string& to);

}  // namespace qualify::host
