#include "transfer.hpp"

#include <fmt/core.h>
#include <re2/re2.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "qualify/client/url.hpp"

namespace qualify::client {
namespace {

protocol::Ending ending_of(CURLcode result, int os_error) {
  using protocol::Ending;
  // This machine ran out of descriptors, which is no fault of the server's.
  if (os_error == EMFILE || os_error == ENFILE) {
    return Ending::not_sent;
  }
  switch (result) {
    case CURLE_URL_MALFORMAT:
    case CURLE_FAILED_INIT:
    case CURLE_OUT_OF_MEMORY:
      return Ending::not_sent;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PROXY:
      return Ending::cannot_connect;
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CIPHER:
    case CURLE_SSL_CLIENTCERT:
      return Ending::tls_failure;
    case CURLE_UNSUPPORTED_PROTOCOL:  // which is what libcurl calls a reply with no status line
    case CURLE_WEIRD_SERVER_REPLY:
      return Ending::not_http;
    default:
      return Ending::cut;
  }
}

bool is_safe_header(const std::pair<std::string, std::string>& header) {
  static const RE2 name(R"([\w!#$%&'*+.^`|~-]+)");
  static const RE2 value(R"([^\x00-\x08\x0a-\x1f\x7f]*)", RE2::Latin1);
  return RE2::FullMatch(header.first, name) && RE2::FullMatch(header.second, value);
}

bool is_http_url(const std::string& url) {
  static const RE2 http(R"((?i)https?://[^\x00]+)", RE2::Latin1);
  return RE2::FullMatch(url, http);
}

// One binary runs on every distribution, and each keeps them in a place of its own.
std::string system_certificates() {
  constexpr const char* debians = "/etc/ssl/certs/ca-certificates.crt";
  for (const char* file : std::initializer_list<const char*>{
           std::getenv("SSL_CERT_FILE"), debians, "/etc/pki/tls/certs/ca-bundle.crt",
           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (file != nullptr && ::access(file, R_OK) == 0) {
      return file;
    }
  }
  return debians;
}

}  // namespace

Transfer::Transfer(Request request, std::int64_t scheduled_us, const Clock& clock)
    : request_(std::move(request)),
      clock_(clock),
      recording_(request_, scheduled_us, clock.now_us()) {
  if (!is_http_url(request_.url)) {
    recording_.end(protocol::Ending::not_sent, "the URL is not http or https");
  } else if (!std::ranges::all_of(request_.headers, is_safe_header)) {
    recording_.end(protocol::Ending::not_sent, "a header holds a character that HTTP forbids");
  }
  set(CURLOPT_URL, request_.url.c_str());
  if (request_.method == protocol::Method::post) {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(CURLOPT_POSTFIELDS, request_.body.data());
  }
  set_headers();
  set_connection();
  set_callbacks();
}

template <typename Value>
void Transfer::set(CURLoption option, Value value) {
  if (const CURLcode result = curl_easy_setopt(handle(), option, value); result != CURLE_OK) {
    recording_.end(protocol::Ending::not_sent, curl_easy_strerror(result));
  }
}

void Transfer::set_headers() {
  const auto add = [this](const std::string& line) {
    headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
  };
  const auto add_default = [&](const char* name, std::string_view value) {
    const auto same = [name](const auto& header) {
      return strcasecmp(header.first.c_str(), name) == 0;
    };
    if (std::ranges::none_of(request_.headers, same)) {
      add(fmt::format("{}: {}", name, value));
    }
  };
  for (const auto& [name, value] : request_.headers) {
    add(value.empty() ? name + ';' : fmt::format("{}: {}", name, value));  // libcurl's empty value
  }
  if (request_.method == protocol::Method::post) {
    add_default("Content-Type", "application/json");
  }
  add_default("User-Agent", "qualify");
  add_default("Connection", "close");
  add("Expect:");  // or a large body would wait for "100 Continue"
  set(CURLOPT_HTTPHEADER, headers_.get());
}

void Transfer::set_connection() {
  // libcurl silently sends a request again when a reused connection dies, or when HTTP/2 refuses a
  // stream. One new HTTP/1.1 connection for each request leaves it no such occasion.
  set(CURLOPT_FRESH_CONNECT, 1L);
  set(CURLOPT_FORBID_REUSE, 1L);
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_FOLLOWLOCATION, 0L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_UPLOAD_BUFFERSIZE, 16384L);  // the least, since each stream holds one throughout
#if CURL_AT_LEAST_VERSION(7, 87, 0)
  set(CURLOPT_QUICK_EXIT, 1L);  // or giving up on a slow name lookup would block the loop
#endif
  if (is_loopback_url(request_.url)) {
    set(CURLOPT_PROXY, "");
  }
  static const std::string of_the_system = system_certificates();
  set(CURLOPT_CAINFO, (request_.ca_file.empty() ? of_the_system : request_.ca_file).c_str());
  // Without a folder of certificates, libcurl reads the file once and not for every connection.
  curl_easy_setopt(handle(), CURLOPT_CAPATH, nullptr);
}

void Transfer::set_callbacks() {
  const auto on_body = [](char* bytes, std::size_t, std::size_t size, void* data) {
    auto* self = static_cast<Transfer*>(data);
    self->recording_.take_body({bytes, size}, self->clock_.now_us());
    return self->recording_.ended() ? 0 : size;
  };
  const auto on_header = [](char* bytes, std::size_t, std::size_t size, void* data) {
    Recording& recording = static_cast<Transfer*>(data)->recording_;
    recording.take_header({bytes, size});
    return recording.ended() ? 0 : size;
  };
  const auto on_connected = [](void* data, char*, char*, int, int) -> int {
    static_cast<Transfer*>(data)->recording_.connected();
    return CURL_PREREQFUNC_OK;
  };
  // A server started later must not inherit the socket, or a hang-up would never reach its peer.
  const auto open_socket = [](void* data, curlsocktype, curl_sockaddr* address) {
    const int descriptor =
        socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    static_cast<Transfer*>(data)->socket_error_ = descriptor < 0 ? errno : 0;
    return descriptor;
  };
  set(CURLOPT_WRITEFUNCTION, +on_body);
  set(CURLOPT_HEADERFUNCTION, +on_header);
  set(CURLOPT_PREREQFUNCTION, +on_connected);
  set(CURLOPT_OPENSOCKETFUNCTION, +open_socket);
  for (const CURLoption option :
       {CURLOPT_WRITEDATA, CURLOPT_HEADERDATA, CURLOPT_PREREQDATA, CURLOPT_OPENSOCKETDATA}) {
    set(option, this);
  }
}

// The detail is libcurl's fixed text for the code. Its longer message would name the host.
void Transfer::take_result(CURLcode result) {
  if (result == CURLE_OK) {
    recording_.end(protocol::Ending::complete);
    return;
  }
  long reported = 0;
  curl_easy_getinfo(handle(), CURLINFO_OS_ERRNO, &reported);
  const int os_error = socket_error_ != 0 ? socket_error_ : static_cast<int>(reported);
  const protocol::Ending ending = ending_of(result, os_error);
  const bool os_tells_more =
      os_error != 0 &&
      (result == CURLE_COULDNT_CONNECT || result == CURLE_RECV_ERROR || result == CURLE_SEND_ERROR);
  recording_.end(ending, os_tells_more ? std::generic_category().message(os_error)
                                       : curl_easy_strerror(result));
}

Recorded Transfer::finish() {
  long status = 0;
  const char* content_type = nullptr;
  curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(handle(), CURLINFO_CONTENT_TYPE, &content_type);
  Recorded recorded = recording_.finish(static_cast<int>(status), content_type ? content_type : "",
                                        clock_.now_us());
  if (status == 429) {
    constexpr curl_off_t a_year = 31'536'000;
    curl_off_t seconds = 0;  // libcurl reads a date too, which may be in the past
    curl_easy_getinfo(handle(), CURLINFO_RETRY_AFTER, &seconds);
    recorded.all_but_body.retry_after_us = std::clamp<curl_off_t>(seconds, 0, a_year) * 1'000'000;
  }
  return recorded;
}

}  // namespace qualify::client
