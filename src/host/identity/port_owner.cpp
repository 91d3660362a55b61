// Whether the process that owns a port is the server.
#include "qualify/base/text.hpp"
#include "survey.hpp"

namespace qualify::host {
namespace {

constexpr std::string_view known_proxies = R"(
apache2 caddy cloudflared conmon containerd docker-proxy dockerd envoy gvproxy haproxy httpd kubectl
litellm nc nc.openbsd ncat nginx openresty passt pasta pasta.avx2 podman rinetd rootlesskit
rootlessport sglang-router slirp4netns socat ssh sshd sshd-session stunnel stunnel4 systemd
systemd-socket-proxyd tailscaled traefik vllm-router
)";

}  // namespace

std::string why_unseen(PortOwner::State state) {
  if (state == PortOwner::State::remote) {
    return "the server is on another host";
  }
  return state == PortOwner::State::hidden
             ? "the process that owns the port belongs to another user"
             : "no process on this host listens on the port";
}

std::string proxy_name(const ProcessView& owner) {
  for (const fs::path& program : {owner.executable, {owner.command_line.script}}) {
    if (is_listed(program.filename().string(), known_proxies)) {
      return program.filename();
    }
  }
  return "";
}

// vLLM may hand its socket to a front end, which is then the sibling of the engine that has the
// weights. The server is their parent.
PortOwner with_its_launcher(PortOwner owner) {
  const auto is_engine = [](pid_t pid) {
    return engine_begins_at(process_arguments(pid)).has_value();
  };
  const auto front =
      owner.processes.empty() ? std::nullopt : process_status(owner.processes.front().pid);
  const auto parent = front ? process_status(front->parent) : std::nullopt;
  if (parent && is_engine(parent->id.pid) && !is_engine(front->id.pid)) {
    owner.processes.insert(owner.processes.begin(), parent->id);
  }
  return owner;
}

}  // namespace qualify::host
