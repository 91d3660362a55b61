#include <gmock/gmock.h>
#include <sys/resource.h>

#include <cstdlib>
#include <set>

#include "scripted_server.hpp"

namespace qualify::client {
namespace {

using namespace std::chrono_literals;
using protocol::Ending;
using protocol::Exchange;
using testing::HasSubstr;
using testing::Not;

void echo_request(Peer peer) {
  peer.write(stream_head + peer.read_request());
}

Completion next_of(Client& client) {
  return client.next(60s).value_or(Completion{.id = 0, .exchange = {.ending = Ending::not_sent}});
}

TEST(Client, SendsALargeRequestWithoutWaitingForContinue) {
  const ScriptedServer server(echo_request);
  Request request = server.request();
  request.body = std::string(2 << 20, 'x');
  request.headers = {{"Authorization", "Bearer k"}, {"X-Empty", ""}, {"user-agent", "mine"}};
  const Exchange exchange = Client().fetch(request);
  EXPECT_TRUE(exchange.ok());
  EXPECT_EQ(exchange.content_type, "text/event-stream");
  EXPECT_TRUE(exchange.body.ends_with("\r\n\r\n" + request.body));
  const std::string head = exchange.body.substr(0, exchange.body.size() - request.body.size());
  EXPECT_THAT(head, HasSubstr("Authorization: Bearer k\r\nX-Empty:\r\nuser-agent: mine\r\n"
                              "Content-Type: application/json\r\n"));
  EXPECT_THAT(head, Not(HasSubstr("Expect")));
  EXPECT_THAT(head, Not(HasSubstr("qualify")));
}

TEST(Client, StampsBytesWhenTheyArriveAndSendsNoEarlierThanScheduled) {
  const ScriptedServer server([](Peer peer) {
    replying(stream_head + "a")(peer);
    std::this_thread::sleep_for(100ms);
    peer.write("b");
  });
  Client client;
  Request request = server.request();
  request.not_before_us = client.now_us() + 50'000;
  client.submit(7, request);
  EXPECT_FALSE(client.next(0s));
  const auto [id, exchange] = next_of(client);
  EXPECT_EQ(id, 7);
  EXPECT_EQ(exchange.body, "ab");
  EXPECT_EQ(exchange.scheduled_us, request.not_before_us);
  EXPECT_GE(exchange.lag_us(), 0);
  EXPECT_EQ(exchange.reads.back().end, 2);
  EXPECT_GE(exchange.reads.back().at_us, 100'000);
  EXPECT_LE(exchange.reads.back().at_us, exchange.elapsed_us);
}

TEST(Client, FetchLeavesOtherCompletionsQueued) {
  const ScriptedServer server(replying(stream_head));
  Client client;
  client.submit(1, server.request());
  EXPECT_TRUE(client.fetch(server.request()).ok());
  EXPECT_EQ(next_of(client).id, 1);
  EXPECT_FALSE(client.next(10ms));
}

TEST(Client, CancelsWhatRunsAndWhatWaitsButNotWhatFollows) {
  const ScriptedServer stalled(stalling_after(stream_head));
  const ScriptedServer healthy(replying(stream_head));
  Client client;
  Request request = stalled.request();
  client.submit(1, request);
  request.not_before_us = client.now_us() + 3'600'000'000;
  client.submit(2, request);
  while (stalled.connections() == 0) {
    std::this_thread::sleep_for(1ms);
  }
  client.cancel_all();
  client.submit(3, healthy.request());
  EXPECT_EQ(next_of(client).exchange.ending, Ending::cancelled);
  EXPECT_EQ(next_of(client).exchange.ending, Ending::cancelled);
  EXPECT_TRUE(next_of(client).exchange.ok());
  EXPECT_EQ(stalled.connections(), 1);
}

TEST(Client, HangsUpOnPurpose) {
  const ScriptedServer server(
      stalling_after(stream_head + ": ping\n\n" + token_event + token_event));
  Request request = server.request();
  request.hang_up_after = 2;
  const Exchange exchange = Client().fetch(request);
  EXPECT_EQ(exchange.ending, Ending::hung_up);
  EXPECT_TRUE(exchange.body.ends_with(token_event + token_event));
}

TEST(Client, RefusesToSendInjectedHeadersOrOtherSchemes) {
  const ScriptedServer server(echo_request);
  Client client;
  Request request = server.request();
  for (const auto& [name, value] : {std::pair{"A", "b\r\nC: d"}, {"A", "b\n"}, {"A: b\nC", "d"}}) {
    request.headers = {{name, value}};
    EXPECT_EQ(client.fetch(request).ending, Ending::not_sent);
  }
  EXPECT_EQ(client.fetch({.url = server.url("gopher")}).ending, Ending::not_sent);
  EXPECT_EQ(server.connections(), 0);
}

TEST(Client, AProxyDoesNotCaptureLoopback) {
  const ScriptedServer proxy(replying(stream_head));
  const ScriptedServer server(replying(stream_head));
  setenv("http_proxy", proxy.url().c_str(), 1);
  unsetenv("no_proxy");
  unsetenv("NO_PROXY");
  EXPECT_TRUE(Client().fetch(server.request()).ok());
  unsetenv("http_proxy");
  EXPECT_EQ(proxy.connections(), 0);
}

TEST(Client, HoldsMoreStreamsThanTheDescriptorLimitAllowedAtFirst) {
  constexpr std::size_t streams = 300;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = 128;
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
  std::atomic<std::size_t> open = 0;
  const ScriptedServer server([&](Peer peer) {
    replying(stream_head + token_event)(peer);
    for (++open; open < streams && peer.write(": ping\n\n");) {
      std::this_thread::sleep_for(50ms);
    }
  });
  Client client;
  for (std::size_t id = 0; id < streams; ++id) {
    client.submit(id, server.request());
  }
  std::set<std::uint64_t> finished;
  for (std::size_t count = 0; count < streams; ++count) {
    const Completion completion = next_of(client);
    ASSERT_TRUE(completion.exchange.ok()) << completion.exchange.detail;
    finished.insert(completion.id);
  }
  EXPECT_EQ(finished.size(), streams);
}

}  // namespace
}  // namespace qualify::client
