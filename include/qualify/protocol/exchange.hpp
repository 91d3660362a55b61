// One HTTP request, and all that was observed of its reply. The rest of this module is a pure
// function of these two, so a stored exchange grades offline exactly as it did live.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/base/json.hpp"

namespace qualify::protocol {

enum class Method { get, post };

// What a path is relative to: http://host/v1, or http://host.
enum class Base { api, root };

// A request with nothing of a profile in it: no address, model or key.
struct HttpCall {
  Method method = Method::get;
  Base base = Base::api;
  std::string path;     // "/chat/completions"
  std::string body;     // JSON text; empty for a GET
  bool stream = false;  // the body asks for server-sent events

  bool operator==(const HttpCall&) const = default;
};

enum class Ending {
  complete,
  hung_up,  // by the client, on purpose
  cancelled,
  not_sent,  // the client could not make the request
  cannot_connect,
  tls_failure,
  cut,  // reset, or closed before the end of the reply
  not_http,
  first_token_timeout,
  between_tokens_timeout,
  total_timeout,
  too_large,
};

std::string_view name_of(Ending ending);

// One network read.
struct Read {
  std::size_t end = 0;     // offset in the body just past its last byte
  std::int64_t at_us = 0;  // since the send

  bool operator==(const Read&) const = default;
};

struct Exchange {
  int status = 0;  // 0 when no status line arrived
  std::string content_type;
  std::string body;
  std::vector<Read> reads;  // ends rise strictly, up to the size of the body

  // On the client's monotonic clock. A request with no schedule is due when it is submitted.
  std::int64_t scheduled_us = 0;
  std::int64_t sent_us = 0;

  std::int64_t elapsed_us = 0;  // from the send to the ending
  Ending ending = Ending::complete;
  std::string detail;  // the cause or the limit behind an ending, in words that name no host

  // Of a 429: the wait that its Retry-After asks for, or 0. Absent from the exchanges of 0.1.0,
  // which asked nothing again.
  std::optional<std::int64_t> retry_after_us;

  bool ok() const { return ending == Ending::complete && status == 200; }
  std::int64_t lag_us() const { return sent_us - scheduled_us; }
  bool operator==(const Exchange&) const = default;
};

// How long one request has waited on a rate limit, and whether it may wait once more.
class Backoff {
 public:
  static constexpr int most_waits = 5;
  static constexpr std::int64_t most_waited_us = 60'000'000;

  // The wait before the request is sent again. None unless `reply` is a 429 within those bounds.
  std::optional<std::int64_t> wait_after(const Exchange& reply);

  int waits() const { return waits_; }
  std::int64_t waited_us() const { return waited_us_; }

 private:
  int waits_ = 0;
  std::int64_t waited_us_ = 0;
};

void to_json(Json& out, const HttpCall& value);
void from_json(const Json& in, HttpCall& value);

// Reads are delta-coded, and the body is text where it is UTF-8 and base64 otherwise. from_json
// throws JsonError on anything that to_json could not have written.
void to_json(Json& out, const Exchange& value);
void from_json(const Json& in, Exchange& value);

}  // namespace qualify::protocol
