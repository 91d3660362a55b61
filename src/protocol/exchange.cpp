// The stored forms. This is the module's only use of nlohmann/json.
#include "qualify/protocol/exchange.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "qualify/base/digest.hpp"
#include "qualify/base/text.hpp"
#include "qualify/protocol/tool_observations.hpp"

namespace qualify::protocol {
namespace {

constexpr auto ending_names = std::to_array<std::string_view>(
    {"complete", "hung_up", "cancelled", "not_sent", "cannot_connect", "tls_failure", "cut",
     "not_http", "first_token_timeout", "between_tokens_timeout", "total_timeout", "too_large"});
static_assert(ending_names.size() == static_cast<std::size_t>(Ending::too_large) + 1);
constexpr auto method_names = std::to_array<std::string_view>({"GET", "POST"});
constexpr auto base_names = std::to_array<std::string_view>({"api", "root"});

constexpr std::int64_t longest_time_us = std::int64_t{1} << 52;

[[noreturn]] void refuse_field(std::string_view key) {
  throw JsonError(fmt::format("the stored field \"{}\" is missing or out of range", key));
}

const Json& stored_field(const Json& in, const char* key, bool (Json::*has_type)() const) {
  const auto found = in.find(key);
  if (found == in.end() || !((*found).*has_type)()) {
    refuse_field(key);
  }
  return *found;
}

const std::string& stored_text(const Json& in, const char* key) {
  return stored_field(in, key, &Json::is_string).get_ref<const std::string&>();
}

std::int64_t in_range(const Json& value, std::string_view key, std::int64_t low,
                      std::int64_t high) {
  // An unsigned value past 2^63 turns negative here, and is refused with the rest.
  const std::int64_t number = value.is_number_integer() ? value.get<std::int64_t>() : -1;
  if (number < low || number > high) {
    refuse_field(key);
  }
  return number;
}

std::int64_t stored_integer(const Json& in, const char* key, std::int64_t high) {
  return in_range(stored_field(in, key, &Json::is_number), key, 0, high);
}

template <typename Enum, std::size_t Size>
Enum stored_name(const Json& in, const char* key, const std::array<std::string_view, Size>& names) {
  const auto found = std::ranges::find(names, stored_text(in, key));
  if (found == names.end()) {
    refuse_field(key);
  }
  return static_cast<Enum>(found - names.begin());
}

std::string stored_body(const Json& in) {
  if (!in.contains("body_base64")) {
    return stored_text(in, "body");
  }
  std::optional<std::string> body = from_base64(stored_text(in, "body_base64"));
  if (!body || in.contains("body")) {
    refuse_field("body_base64");
  }
  return std::move(*body);
}

std::vector<Read> stored_reads(const Json& in, std::size_t body_size, std::int64_t elapsed_us) {
  const Json& sizes = stored_field(in, "read_bytes", &Json::is_array);
  const Json& waits = stored_field(in, "read_us", &Json::is_array);
  if (sizes.size() != waits.size()) {
    refuse_field("read_us");
  }
  std::vector<Read> reads;
  reads.reserve(sizes.size());
  Read read;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    read.end +=
        in_range(sizes[i], "read_bytes", 1, static_cast<std::int64_t>(body_size - read.end));
    read.at_us += in_range(waits[i], "read_us", 0, elapsed_us - read.at_us);
    reads.push_back(read);
  }
  if (!reads.empty() && read.end != body_size) {
    refuse_field("read_bytes");
  }
  return reads;
}

}  // namespace

std::string_view name_of(Ending ending) {
  return ending_names.at(static_cast<std::size_t>(ending));
}

std::optional<std::int64_t> Backoff::wait_after(const Exchange& reply) {
  constexpr std::int64_t first_wait_us = 250'000;
  const std::int64_t wait_us = std::max(reply.retry_after_us.value_or(0), first_wait_us << waits_);
  if (!reply.retry_after_us || waits_ == most_waits || waited_us_ + wait_us > most_waited_us) {
    return std::nullopt;
  }
  ++waits_;
  waited_us_ += wait_us;
  return wait_us;
}

void to_json(Json& out, const HttpCall& value) {
  out["method"] = method_names.at(static_cast<std::size_t>(value.method));
  out["base"] = base_names.at(static_cast<std::size_t>(value.base));
  out["path"] = value.path;
  out["body"] = value.body;
  out["stream"] = value.stream;
}

void from_json(const Json& in, HttpCall& value) {
  value.method = stored_name<Method>(in, "method", method_names);
  value.base = stored_name<Base>(in, "base", base_names);
  value.path = stored_text(in, "path");
  value.body = stored_text(in, "body");
  value.stream = stored_field(in, "stream", &Json::is_boolean).get<bool>();
}

void to_json(Json& out, const Exchange& value) {
  out["status"] = value.status;
  out["content_type"] = to_valid_utf8(value.content_type);
  if (is_valid_utf8(value.body)) {
    out["body"] = value.body;
  } else {
    out["body_base64"] = to_base64(value.body);
  }
  Json& sizes = out["read_bytes"] = Json::array();
  Json& waits = out["read_us"] = Json::array();
  Read previous;
  for (const Read& read : value.reads) {
    sizes.push_back(read.end - previous.end);
    waits.push_back(read.at_us - previous.at_us);
    previous = read;
  }
  out["scheduled_us"] = value.scheduled_us;
  out["sent_us"] = value.sent_us;
  out["elapsed_us"] = value.elapsed_us;
  out["ending"] = name_of(value.ending);
  out["detail"] = to_valid_utf8(value.detail);
  if (value.retry_after_us) {
    out["retry_after_us"] = *value.retry_after_us;
  }
}

void from_json(const Json& in, Exchange& value) {
  value.status = static_cast<int>(stored_integer(in, "status", 999));
  value.content_type = stored_text(in, "content_type");
  value.body = stored_body(in);
  value.scheduled_us = stored_integer(in, "scheduled_us", longest_time_us);
  value.sent_us = stored_integer(in, "sent_us", longest_time_us);
  value.elapsed_us = stored_integer(in, "elapsed_us", longest_time_us);
  value.reads = stored_reads(in, value.body.size(), value.elapsed_us);
  value.ending = stored_name<Ending>(in, "ending", ending_names);
  value.detail = stored_text(in, "detail");
  if (in.contains("retry_after_us")) {
    value.retry_after_us = stored_integer(in, "retry_after_us", longest_time_us);
  }
}

void to_json(Json& out, const ToolObservations& value) {
  out["truncated"] = value.truncated;
  Json& calls = out["calls"] = Json::array();
  for (const ObservedCall& call : value.calls) {
    Json& entry = calls.emplace_back();
    entry["name"] = call.name;
    entry["name_truncated"] = call.name_truncated;
    entry["arguments_type"] = name_of(call.arguments_type);
    if (call.arguments_type == WireType::string) {
      entry["arguments"] = call.arguments;
      entry["arguments_truncated"] = call.arguments_truncated;
    }
  }
}

std::string as_json_text(const ToolObservations& value) {
  return Json(value).dump();
}

}  // namespace qualify::protocol
