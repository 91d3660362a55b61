// An exchange on its way into a bundle: scrubbed, then stored.
#include <zstd.h>

#include <nlohmann/json.hpp>

#include "qualify/protocol/dialect.hpp"
#include "qualify/protocol/scrub.hpp"
#include "wire.hpp"

namespace qualify::protocol {
namespace {

Scrubbed scrubbed(const Exchange& exchange, const HttpCall& call = {.method = Method::post}) {
  return scrub(call, exchange, {{"prod", "gpu-7", "/home/ann lee"}, {"sk-12345678", "EMPTY"}});
}

TEST(Scrub, LeavesGeneratedTextAndTimingAlone) {
  const std::string text = R"(prod /home/ann lee/x 10.0.0.1 a@b.org EMPTY error \"model\":\"m\")";
  const Exchange exchange = arriving({says(text), says("b"), ends()});
  const Scrubbed result = scrubbed(exchange);
  EXPECT_FALSE(result.withheld);
  EXPECT_THAT(result.exchange.body, Not(HasSubstr("m.gguf")));
  EXPECT_THAT(result.exchange.body, HasSubstr(R"("model":"<model>")"));
  EXPECT_EQ(parse_reply(ask(), result.exchange), parse_reply(ask(), exchange));

  const Exchange rendered = answered(R"({"prompt":"Open /etc/hosts on gpu-7"})");
  EXPECT_EQ(scrubbed(rendered).exchange, rendered);
}

TEST(Scrub, MasksErrorsInEveryForm) {
  const std::string message =
      R"(prod product gpu-7:80 \/srv\/w\n/home/ann lee/x w/a.gguf 10.1.2.3 127.0.0.1 fd00::1 )"
      R"(std::bad_alloc a@b.org https://h/x EMPTY 3/4)";
  const std::string error = fmt::format(R"({{"error":{{"message":"{}"}}}})", message);
  for (const Exchange& exchange :
       {answered(error, 500), answered(error), arriving({says("a"), event(error)}),
        arriving({"error: " + error + "\r"})}) {
    const Scrubbed result = scrubbed(exchange);
    EXPECT_TRUE(result.withheld);
    EXPECT_EQ(parse_reply(ask(), result.exchange).error,
              "<private> product <private>:80 <private>\n<private> <private> <private> 127.0.0.1 "
              "<private> std::bad_alloc <private> <private> <private> 3/4");
  }
  EXPECT_EQ(scrubbed(answered("<p>gpu-7 is down</p>", 502)).exchange.body,
            "<p><private> is down</p>");
  EXPECT_EQ(scrubbed(answered(R"({"error":"at /srv/w)", 500)).exchange.body,
            R"({"error":"at <private>)");
  EXPECT_EQ(scrubbed(arriving({": from gpu-7\n", event("gpu-7 died")})).exchange.body,
            ": from <private>\ndata: <private> died\n\n");
}

TEST(Scrub, MasksOtherRepliesButNotTheirKeys) {
  EXPECT_EQ(scrubbed(answered(R"({"prod":4,"id":"prod","model_path":"m","prompt":"hi"})"), {})
                .exchange.body,
            R"({"prod":4,"id":"<private>","model_path":"<private>","prompt":"<private>"})");
  EXPECT_EQ(scrubbed(answered("prod:running{m=\"prod\"} 1\n"), {.path = "/metrics"}).exchange.body,
            "prod:running{m=\"<private>\"} 1\n");
}

TEST(Scrub, MasksKeysThatNoProtocolHas) {
  const std::string body = R"({"error":{"/srv/a":1,"gpu-7:80":{"/srv/a":2},"Retry-After":3}})";
  const Scrubbed result = scrubbed(answered(body, 500));
  EXPECT_TRUE(result.withheld);
  EXPECT_EQ(result.exchange.body,
            R"({"error":{"<private>":1,"<private>:80 2":{"<private>":2},"Retry-After":3}})");
}

TEST(Scrub, MasksASecretEverywhere) {
  const Exchange exchange = arriving({says("key sk-12345678 on gpu-7"), ends()});
  EXPECT_TRUE(scrubbed(exchange).withheld);
  for (const Exchange& result :
       {scrubbed(exchange).exchange, without_secrets(exchange, {.secrets = {"sk-12345678"}})}) {
    EXPECT_EQ(parse_reply(ask(), result).content, "key <private> on gpu-7");
    EXPECT_EQ(result.reads.back().end, result.body.size());
  }
}

TEST(StoredExchange, ComesBackTheSame) {
  for (const char* piece : {"text é", "\xff bytes"}) {
    Exchange exchange = arriving({piece, "more"});
    exchange.scheduled_us = 5;
    exchange.sent_us = 7;
    exchange.ending = Ending::cut;
    exchange.detail = "reset";
    EXPECT_EQ(Json::parse(Json(exchange).dump()).get<Exchange>(), exchange);
  }
  const HttpCall call = chat_call(ask(), Dialect::vllm);
  EXPECT_EQ(Json(call).get<HttpCall>(), call);
}

TEST(StoredExchange, RefusesWhatCouldNotHaveBeenWritten) {
  for (const char* change :
       {R"({"read_bytes":[2,3]})", R"({"read_bytes":[2,1]})", R"({"read_bytes":[5,-1]})",
        R"({"read_bytes":[0,4]})", R"({"read_bytes":[18446744073709551615,5]})",
        R"({"read_bytes":[4]})", R"({"read_us":[1,-1]})", R"({"read_us":[1,2000]})",
        R"({"ending":"fine"})", R"({"status":200.5})", R"({"body":null})", R"({"sent_us":"1"})",
        R"({"body":null,"body_base64":"!"})"}) {
    Json stored = arriving({"ab", "cd"});
    stored.merge_patch(Json::parse(change));
    EXPECT_THROW(stored.get<Exchange>(), JsonError) << change;
  }
}

TEST(StoredExchange, TakesUnder20BytesAToken) {
  constexpr std::size_t tokens = 256;
  Exchange exchange{.status = 200};
  for (std::uint32_t random = 1; exchange.reads.size() < tokens;) {
    random = random * 1664525 + 1013904223;
    exchange.body += says(fmt::format(" {:x}", random >> 12));
    exchange.elapsed_us += 15000 + (random >> 20);
    exchange.reads.push_back({exchange.body.size(), exchange.elapsed_us});
  }
  const std::string text = Json(exchange).dump();
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  EXPECT_LT(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 3), 20 * tokens);
}

}  // namespace
}  // namespace qualify::protocol
