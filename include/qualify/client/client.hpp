// HTTP on one event loop in a thread of its own. The loop only moves bytes and reads the clock, so
// whatever the caller does with a reply cannot disturb the timing of the others. Every request
// gives exactly one exchange: nothing is retried, and no redirect is followed.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "qualify/protocol/exchange.hpp"

namespace qualify::client {

// Times count from the send, and between_tokens from the last progress. Progress is a whole event
// that carries output: pings, empty deltas and stray bytes are not.
struct Limits {
  std::chrono::milliseconds connect = std::chrono::seconds(10);
  std::chrono::milliseconds first_token = std::chrono::minutes(2);
  std::chrono::milliseconds between_tokens = std::chrono::seconds(30);
  std::chrono::milliseconds total = std::chrono::minutes(30);
  std::size_t body_bytes = std::size_t{64} << 20;

  // A whole reply shows no progress, so it gets first_token, between_tokens and this much for each
  // token that it may hold, up to `total`.
  std::chrono::milliseconds whole_reply_per_token{250};
};

// One limit for everything, as suits a health check.
Limits limits_within(std::chrono::milliseconds total);

// Raises this process's soft limit if it is lower, as far as the hard one lets it. Gives the limit.
std::uint64_t allow_open_files(std::uint64_t needed);

struct Request {
  protocol::Method method = protocol::Method::get;
  std::string url;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;  // sent as application/json
  bool stream = false;
  std::optional<std::int64_t> max_tokens;  // sizes the wait for a whole reply; none: `total`

  Limits limits;
  std::optional<std::size_t> hang_up_after;   // this many events with output
  std::optional<std::int64_t> not_before_us;  // on the clock of now_us()
  std::string ca_file;                        // empty: the system's certificates
};

struct Completion {
  std::uint64_t id = 0;
  protocol::Exchange exchange;
};

// Safe to call from any thread. The loop's thread blocks every signal.
class Client {
 public:
  Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // A request that cannot be made, such as one with a line break in a header, ends as `not_sent`.
  void submit(std::uint64_t id, Request request);

  // The oldest completion not yet taken, or nothing once `wait` has passed.
  std::optional<Completion> next(std::chrono::microseconds wait);

  // Ends all that was submitted or is being fetched. Each still gives its exchange, as `cancelled`.
  void cancel_all();

  // Blocks for this one exchange, and leaves the completions of the others in their queue.
  protocol::Exchange fetch(Request request);

  // Monotonic microseconds since the client was made.
  std::int64_t now_us() const;

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace qualify::client
