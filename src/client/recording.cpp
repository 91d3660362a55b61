#include "recording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "packed_body.hpp"
#include "qualify/base/text.hpp"

namespace qualify::client {
namespace {

using protocol::Ending;
using std::chrono::milliseconds;

constexpr std::size_t max_header_bytes = std::size_t{64} << 10;
// A record of each read costs 24 bytes, which a flood of one-byte chunks would multiply.
constexpr std::size_t max_reads = std::size_t{1} << 20;
// Of a reply that is too large, the start shows what it was and the rest would only fill the disk.
constexpr std::size_t kept_of_too_large = std::size_t{64} << 10;
constexpr milliseconds longest_limit = std::chrono::years(10);

milliseconds whole_reply_limit(const Request& request) {
  const Limits& limits = request.limits;
  if (!request.max_tokens) {
    return limits.total;
  }
  const std::chrono::duration<double, std::milli> wait =
      limits.whole_reply_per_token * static_cast<double>(*request.max_tokens) + limits.first_token +
      limits.between_tokens;
  return wait < limits.total ? std::chrono::ceil<milliseconds>(wait) : limits.total;
}

Recording::Deadline deadline_after(std::int64_t start_us, milliseconds limit, Ending ending) {
  return {start_us + std::chrono::microseconds(std::min(limit, longest_limit)).count(), ending,
          limit};
}

}  // namespace

protocol::Exchange Recorded::unpack() const {
  protocol::Exchange exchange = all_but_body;
  body.unpack_into(exchange);
  return exchange;
}

Recording::Recording(const Request& request, std::int64_t scheduled_us, std::int64_t sent_us)
    : request_(request), exchange_{.scheduled_us = scheduled_us, .sent_us = sent_us} {}

void Recording::take_header(std::string_view line) {
  header_bytes_ += line.size();
  if (header_bytes_ > max_header_bytes) {
    end_too_large(fmt::format("more than {} bytes of headers", max_header_bytes));
  }
}

void Recording::take_body(std::string_view bytes, std::int64_t now_us) {
  if (bytes.empty()) {
    return;
  }
  if (bytes.size() > request_.limits.body_bytes - body_.size()) {
    end_too_large(fmt::format("more than {} bytes", request_.limits.body_bytes));
    return;
  }
  if (body_.reads() == max_reads) {
    end_too_large(fmt::format("more than {} pieces", max_reads));
    return;
  }
  body_.append(bytes, now_us - exchange_.sent_us);
  if (!request_.stream) {
    return;
  }
  events_.feed(bytes);
  while (const std::optional<protocol::SseEvent> event = events_.next()) {
    if (protocol::carries_output(event->data)) {
      ++outputs_;
      last_output_us_ = now_us;
    }
  }
  if (request_.hang_up_after && outputs_ >= *request_.hang_up_after) {
    end(Ending::hung_up);
  }
}

void Recording::end(Ending ending, std::string detail) {
  if (!std::exchange(ended_, true)) {
    exchange_.ending = ending;
    exchange_.detail = std::move(detail);
  }
}

void Recording::end_too_large(std::string detail) {
  end(Ending::too_large, std::move(detail));
  body_.keep_at_most(kept_of_too_large);
}

Recording::Deadline Recording::deadline() const {
  const Limits& limits = request_.limits;
  const std::int64_t sent_us = exchange_.sent_us;
  if (!connected_) {
    return deadline_after(sent_us, std::min(limits.connect, limits.total), Ending::cannot_connect);
  }
  if (!request_.stream) {
    return deadline_after(sent_us, whole_reply_limit(request_), Ending::total_timeout);
  }
  const Deadline total = deadline_after(sent_us, limits.total, Ending::total_timeout);
  const Deadline token =
      outputs_ == 0
          ? deadline_after(sent_us, limits.first_token, Ending::first_token_timeout)
          : deadline_after(last_output_us_, limits.between_tokens, Ending::between_tokens_timeout);
  return token.at_us <= total.at_us ? token : total;
}

std::int64_t Recording::enforce_limits(std::int64_t now_us) {
  const Deadline next = deadline();
  if (next.at_us <= now_us) {
    end(next.ending,
        fmt::format("the limit is {} s", std::chrono::duration<double>(next.limit).count()));
  }
  // Connecting, or a first token, may bring a shorter limit into force.
  const milliseconds shortest =
      std::min(request_.limits.first_token, request_.limits.between_tokens);
  return std::min(next.at_us,
                  deadline_after(now_us, std::max(shortest, milliseconds(1)), next.ending).at_us);
}

Recorded Recording::finish(int status, std::string_view content_type, std::int64_t now_us) {
  exchange_.status = std::clamp(status, 0, 999);
  exchange_.content_type = visible(content_type, 100);
  exchange_.elapsed_us = now_us - exchange_.sent_us;
  return {std::move(exchange_), std::move(body_)};
}

void PackedBody::append(std::string_view bytes, std::int64_t at_us) {
  const auto* const start = std::ranges::mismatch(bytes, last_piece_).in1;
  const auto* const end = std::mismatch(bytes.rbegin(), std::make_reverse_iterator(start),
                                        last_piece_.rbegin(), last_piece_.rend())
                              .first.base();
  pieces_.push_back({.same_start = static_cast<std::uint32_t>(start - bytes.begin()),
                     .differing = static_cast<std::uint32_t>(end - start),
                     .same_end = static_cast<std::uint32_t>(bytes.end() - end),
                     .at_us = at_us});
  differences_.append(start, end);
  last_piece_ = bytes;
  size_ += bytes.size();
}

void PackedBody::keep_at_most(std::size_t bytes) {
  std::size_t differing = differences_.size();
  for (; size_ > bytes; pieces_.pop_back()) {
    size_ -= pieces_.back().size();
    differing -= pieces_.back().differing;
  }
  differences_.resize(differing);
  differences_.shrink_to_fit();
  pieces_.shrink_to_fit();
}

void PackedBody::unpack_into(protocol::Exchange& exchange) const {
  std::string& body = exchange.body;
  body.reserve(size_);
  exchange.reads.reserve(pieces_.size());
  std::size_t last_start = 0;
  std::size_t used = 0;
  for (const Piece& piece : pieces_) {
    const std::size_t last_end = body.size();
    body.append(body, last_start, piece.same_start)
        .append(differences_, used, piece.differing)
        .append(body, last_end - piece.same_end, piece.same_end);
    exchange.reads.push_back({.end = body.size(), .at_us = piece.at_us});
    last_start = last_end;
    used += piece.differing;
  }
}

}  // namespace qualify::client
