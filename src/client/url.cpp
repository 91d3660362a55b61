#include "qualify/client/url.hpp"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <memory>

#include "qualify/base/basics.hpp"

namespace qualify::client {
namespace {

class ParsedUrl {
 public:
  explicit ParsedUrl(const std::string& text)
      : status_(!contains(text, '\0') ? curl_url_set(handle_.get(), CURLUPART_URL, text.c_str(), 0)
                                      : CURLUE_MALFORMED_INPUT) {}

  CURLUcode status() const { return status_; }

  // Empty if the URL has no such part.
  std::string part(CURLUPart which, unsigned flags = 0) const {
    char* text = nullptr;
    curl_url_get(handle_.get(), which, &text, flags);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return text ? text : "";
  }

  std::string bare_host() const {
    const std::string host = part(CURLUPART_HOST);
    return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  }

 private:
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> handle_{curl_url(), curl_url_cleanup};
  CURLUcode status_;
};

// The unspecified address counts, because connecting to it reaches this machine.
bool is_loopback_host(const std::string& host) {
  static const RE2 name(R"((?i)(?:.+\.)?localhost\.?)");
  const auto is_local = [](const unsigned char* octets) {
    return octets[0] == 127 || (octets[0] | octets[1] | octets[2] | octets[3]) == 0;
  };
  in6_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return is_local(address.s6_addr);
  }
  if (inet_pton(AF_INET6, host.c_str(), &address) == 1) {
    return IN6_IS_ADDR_LOOPBACK(&address) || IN6_IS_ADDR_UNSPECIFIED(&address) ||
           (IN6_IS_ADDR_V4MAPPED(&address) && is_local(&address.s6_addr[12]));
  }
  return RE2::FullMatch(host, name);
}

void check_server_url(const ParsedUrl& url) {
  const std::string scheme = url.part(CURLUPART_SCHEME);
  if (url.status() != CURLUE_OK && url.status() != CURLUE_BAD_SCHEME &&
      url.status() != CURLUE_UNSUPPORTED_SCHEME) {
    throw UrlError(fmt::format("the URL is not valid ({})", curl_url_strerror(url.status())));
  }
  if (scheme != "http" && scheme != "https") {
    throw UrlError("the URL must start with http:// or https://");
  }
  if (!url.part(CURLUPART_USER).empty() || !url.part(CURLUPART_PASSWORD).empty()) {
    throw UrlError("the URL must not hold a user name or a password");
  }
  if (!url.part(CURLUPART_QUERY).empty() || !url.part(CURLUPART_FRAGMENT).empty()) {
    throw UrlError("the URL must not have a query or a fragment");
  }
}

}  // namespace

bool is_one_address(const std::string& url, const std::string& other) {
  if (url.empty() || other.empty()) {
    return false;
  }
  const ServerUrl ours = parse_server_url(url);
  const ServerUrl theirs = parse_server_url(other);
  return ours.port == theirs.port &&
         (ours.host == theirs.host || (ours.loopback && theirs.loopback));
}

bool is_loopback_url(const std::string& url) {
  return is_loopback_host(ParsedUrl(url).bare_host());
}

std::string ServerUrl::url_of(const protocol::HttpCall& call) const {
  return (call.base == protocol::Base::api ? api : root) + call.path;
}

ServerUrl parse_server_url(std::string_view text) {
  const ParsedUrl url{std::string(text)};
  check_server_url(url);

  const std::string port = url.part(CURLUPART_PORT);
  const std::string origin = fmt::format("{}://{}{}{}", url.part(CURLUPART_SCHEME),
                                         url.part(CURLUPART_HOST), port.empty() ? "" : ":", port);
  // People also paste the address of the chat route itself.
  static const RE2 ending("(?:/chat/completions)?/*$");
  static const RE2 versioned(R"((.*)/v\d\w*(?:/.*)?)");
  std::string path = url.part(CURLUPART_PATH);
  RE2::Replace(&path, ending, "");
  std::string prefix = path;
  if (!RE2::FullMatch(path, versioned, &prefix)) {
    path += "/v1";
  }
  return {
      .root = origin + prefix,
      .api = origin + path,
      .host = url.bare_host(),
      .port = static_cast<std::uint16_t>(std::stoi(url.part(CURLUPART_PORT, CURLU_DEFAULT_PORT))),
      .loopback = is_loopback_host(url.bare_host())};
}

}  // namespace qualify::client
