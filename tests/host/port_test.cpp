#include "fixture.hpp"

namespace qualify::host {
namespace {

class Ports : public HostTest {
 protected:
  PortOwner owner(const std::string& host = "127.0.0.1") const {
    return find_port_owner({host, port});
  }
};

bool has_ipv6_loopback() {
  return std::filesystem::exists("/proc/net/if_inet6") &&
         read_file("/proc/net/if_inet6").find(std::string(31, '0') + "1") != std::string::npos;
}

TEST_F(Ports, NameTheirOwnerUntilItEnds) {
  Child& server = serve();
  EXPECT_THAT(owner().processes, ElementsAre(server.id()));
  EXPECT_THAT(owner("localhost").processes, ElementsAre(server.id()));
  EXPECT_THAT(owner("0.0.0.0").processes, ElementsAre(server.id()));
  EXPECT_EQ(owner("127.0.0.2").state, PortOwner::State::closed);
  server.end(20s);
  EXPECT_EQ(owner().state, PortOwner::State::closed);
  EXPECT_FALSE(owner().belongs_to_tree(server.tree_tag()));
}

TEST_F(Ports, GoToTheMostSpecificBind) {
  const Child& wildcard = serve({}, {{"LISTEN_HOST", "0.0.0.0"}});
  const Child& specific = serve({}, {{"LISTEN_HOST", "127.0.0.2"}});
  EXPECT_THAT(owner("127.0.0.1").processes, ElementsAre(wildcard.id()));
  EXPECT_THAT(owner("127.0.0.2").processes, ElementsAre(specific.id()));
  // An address reserved for documentation: a wildcard bind does not make it ours.
  EXPECT_EQ(owner("203.0.113.9").state, PortOwner::State::remote);
}

TEST_F(Ports, AreFoundOverIpv6) {
  if (!has_ipv6_loopback()) {
    GTEST_SKIP() << "this machine has no IPv6";
  }
  const Child& wildcard = serve({}, {{"LISTEN_HOST", "::"}});
  const Child& specific = serve({}, {{"LISTEN_HOST", "::1"}});
  EXPECT_THAT(owner("[::1]").processes, ElementsAre(specific.id()));
  EXPECT_THAT(owner("127.0.0.1").processes, ElementsAre(wildcard.id()));
  EXPECT_THAT(owner("localhost").processes, SizeIs(2));
}

TEST_F(Ports, SharedWithWorkersBelongToTheirTree) {
  const BootTicks before = boot_ticks_now();
  const Child& server = serve({}, {{"FORK", ""}});
  EXPECT_THAT(owner().processes, SizeIs(2));
  EXPECT_TRUE(owner().belongs_to_tree(server.tree_tag()));
  EXPECT_TRUE(owner().started_since(before));
}

TEST_F(Ports, SharedWithAnOldServerAreNotTheCandidates) {
  const Child& old = serve();
  let_the_clock_tick();
  const BootTicks launch = boot_ticks_now();
  const Child& candidate = serve();
  EXPECT_THAT(owner().processes, ElementsAre(old.id(), candidate.id()));
  EXPECT_FALSE(owner().belongs_to_tree(candidate.tree_tag()));
  EXPECT_FALSE(owner().started_since(launch));
}

TEST_F(Ports, AreHiddenIfAnyListenerCannotBeInspected) {
  serve();
  serve({}, {{"PRIVATE", ""}});
  const WithoutCapabilities ordinary{CAP_SYS_PTRACE};
  EXPECT_EQ(owner().state, PortOwner::State::hidden);
}

}  // namespace
}  // namespace qualify::host
