#include "qualify/client/url.hpp"

#include <gtest/gtest.h>

namespace qualify::client {
namespace {

TEST(Url, TakesABaseInTheFormsThatPeopleWrite) {
  for (const std::string path : {"", "/", "/v1", "/v1/", "/v1/chat/completions"}) {
    const ServerUrl url = parse_server_url("http://127.0.0.1:8000" + path);
    EXPECT_EQ(url.url_of({.path = "/models"}), "http://127.0.0.1:8000/v1/models");
    EXPECT_EQ(url.url_of({.base = protocol::Base::root, .path = "/"}), "http://127.0.0.1:8000/");
    EXPECT_EQ(url.port, 8000);
  }
  const ServerUrl routed = parse_server_url("HTTPS://llm.example/team/");
  EXPECT_EQ(routed.root, "https://llm.example/team");
  EXPECT_EQ(routed.api, "https://llm.example/team/v1");
  EXPECT_EQ(routed.port, 443);
  EXPECT_EQ(parse_server_url("https://llm.example/v1beta/openai/").api,
            "https://llm.example/v1beta/openai");
  EXPECT_EQ(parse_server_url("http://[::1]:80").host, "::1");
}

TEST(Url, KnowsLoopback) {
  for (const std::string host :
       {"LocalHost", "a.localhost", "127.8.0.1", "127.1", "0.0.0.0", "[::1]", "[::ffff:7f00:1]"}) {
    EXPECT_TRUE(parse_server_url("http://" + host).loopback) << host;
  }
  for (const std::string host : {"192.0.2.1", "127.0.0.1.example", "localhost.example", "[::2]"}) {
    EXPECT_FALSE(parse_server_url("http://" + host).loopback) << host;
  }
}

TEST(Url, RefusesWhatIsNotAServersAddress) {
  for (const char* text : {"", "localhost:8000", "ftp://h", "http://", "http://h:70000",
                           "http://h/a b", "http://u:p@h", "http://h/v1?key=1", "http://h#x"}) {
    EXPECT_THROW(parse_server_url(text), UrlError) << text;
  }
}

}  // namespace
}  // namespace qualify::client
