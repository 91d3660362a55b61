// A server that misbehaves costs one connection and one exchange, with a named ending.
#include <gtest/gtest.h>

#include "scripted_server.hpp"

namespace qualify::client {
namespace {

using namespace std::chrono_literals;

auto repeating(std::string start, std::string piece, std::chrono::milliseconds pause = 5ms) {
  return [reply = replying(std::move(start)), piece = std::move(piece), pause](Peer peer) {
    reply(peer);
    peer.write_for_ever(piece, pause);
  };
}

protocol::Exchange exchange_with(std::function<void(Peer)> script, const Limits& limits = {}) {
  const ScriptedServer server(std::move(script));
  Request request = server.request();
  request.limits = limits;
  protocol::Exchange exchange = Client().fetch(request);
  EXPECT_EQ(server.connections(), 1);
  EXPECT_LT(exchange.elapsed_us, 20'000'000);
  return exchange;
}

std::string_view ending_with(std::function<void(Peer)> script, const Limits& limits = {}) {
  return name_of(exchange_with(std::move(script), limits).ending);
}

TEST(BadServer, PingsEmptyDeltasAndDripsAreNoProgress) {
  for (const char* filler :
       {": ping\n\n", "data: {\"delta\":{\"role\":\"assistant\",\"content\":\"\"}}\n\n", "x"}) {
    EXPECT_EQ(ending_with(repeating(stream_head, filler), {.first_token = 200ms}),
              "first_token_timeout");
    EXPECT_EQ(ending_with(repeating(stream_head + token_event, filler), {.between_tokens = 100ms}),
              "between_tokens_timeout");
  }
}

TEST(BadServer, Hangs) {
  const protocol::Exchange exchange = exchange_with(stalling_after(""), {.first_token = 250ms});
  EXPECT_EQ(name_of(exchange.ending), "first_token_timeout");
  EXPECT_EQ(exchange.detail, "the limit is 0.25 s");
  EXPECT_GE(exchange.elapsed_us, 250'000);
}

TEST(BadServer, NeverEnds) {
  EXPECT_EQ(ending_with(repeating(stream_head, token_event), {.total = 300ms}), "total_timeout");
}

TEST(BadServer, AWholeReplyWaitsInProportionToItsTokens) {
  const ScriptedServer server(stalling_after(""));
  const protocol::Exchange exchange = Client().fetch(
      {.url = server.url(),
       .max_tokens = 10,
       .limits = {.first_token = 100ms, .between_tokens = 50ms, .whole_reply_per_token = 10ms}});
  EXPECT_EQ(name_of(exchange.ending), "total_timeout");
  EXPECT_EQ(exchange.detail, "the limit is 0.25 s");
}

TEST(BadServer, Floods) {
  const protocol::Exchange exchange = exchange_with(
      repeating(stream_head, std::string(1 << 16, 'x'), 0ms), {.body_bytes = 1 << 22});
  EXPECT_EQ(name_of(exchange.ending), "too_large");
  EXPECT_LE(exchange.body.size(), 1 << 16);
  EXPECT_EQ(exchange.reads.back().end, exchange.body.size());
  EXPECT_EQ(ending_with(repeating("HTTP/1.1 200 OK\r\n", "A: b\r\n", 0ms)), "too_large");
}

TEST(BadServer, ClosesOrResets) {
  EXPECT_EQ(ending_with(replying("")), "cut");
  EXPECT_EQ(ending_with(replying("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc")), "cut");
  EXPECT_EQ(
      ending_with(replying("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n")),
      "cut");
  EXPECT_EQ(ending_with([](Peer peer) {
              replying(stream_head + token_event)(peer);
              peer.reset_on_close();
            }),
            "cut");
}

TEST(BadServer, ClosesDuringTheUpload) {
  const ScriptedServer server([](Peer) {});
  Request request = server.request();
  request.body = std::string(16 << 20, 'x');
  EXPECT_EQ(name_of(Client().fetch(request).ending), "cut");
}

TEST(BadServer, DropsAKeptConnectionAndCausesNoRetry) {
  std::atomic<int> requests = 0;
  {
    const ScriptedServer server([&](Peer peer) {
      replying("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")(peer);
      requests += peer.read_request().empty() ? 1 : 2;
    });
    Client client;
    EXPECT_TRUE(client.fetch(server.request()).ok());
    EXPECT_TRUE(client.fetch(server.request()).ok());
  }
  EXPECT_EQ(requests, 2);
}

TEST(BadServer, Redirects) {
  const ScriptedServer elsewhere(replying(stream_head));
  const std::string head = "HTTP/1.1 307 Moved\r\nLocation: " + elsewhere.url() + "\r\n\r\n";
  EXPECT_EQ(exchange_with(replying(head)).status, 307);
  EXPECT_EQ(elsewhere.connections(), 0);
}

TEST(BadServer, IsNotHttpOrNotThere) {
  EXPECT_EQ(ending_with(replying("SSH-2.0-x\r\n")), "not_http");
  const ScriptedServer server(replying(""));
  server.stop_listening();
  const protocol::Exchange exchange = Client().fetch(server.request());
  EXPECT_EQ(name_of(exchange.ending), "cannot_connect");
  EXPECT_EQ(exchange.detail, "Connection refused");
}

}  // namespace
}  // namespace qualify::client
