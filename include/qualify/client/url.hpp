#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "qualify/protocol/exchange.hpp"

namespace qualify::client {

class UrlError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Where a server is.
struct ServerUrl {
  std::string root;  // "http://127.0.0.1:8000"
  std::string api;   // "http://127.0.0.1:8000/v1"
  std::string host;  // an IPv6 address has no brackets
  std::uint16_t port = 0;
  bool loopback = false;

  std::string url_of(const protocol::HttpCall& call) const;
};

// Takes an http or https URL with or without "/v1" and a final slash. A path with a version
// elsewhere in it, such as "/v1beta/openai", is the API base as it stands. A user name, a query or
// a fragment is a UrlError, whose message does not repeat the URL.
ServerUrl parse_server_url(std::string_view text);

// False if either is empty.
bool is_one_address(const std::string& url, const std::string& other);

bool is_loopback_url(const std::string& url);

}  // namespace qualify::client
