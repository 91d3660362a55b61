#include "other_routes.hpp"

#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <numeric>

#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/text.hpp"
#include "qualify/protocol/sse.hpp"

namespace qualify::steps {
namespace {

// Empty unless it is a list of numbers, or float32 values in base64.
Embedding numbers_in(const Json& value) {
  if (value.is_string()) {
    const std::string bytes = from_base64(value.get_ref<const std::string&>()).value_or("");
    std::vector<float> floats(bytes.size() / sizeof(float));
    std::copy_n(bytes.data(), floats.size() * sizeof(float),
                reinterpret_cast<char*>(floats.data()));
    return {floats.begin(), floats.end()};
  }
  return value.is_array() && std::ranges::all_of(value, &Json::is_number) ? value.get<Embedding>()
                                                                          : Embedding();
}

double dot(const Embedding& one, const Embedding& other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
}

}  // namespace

std::vector<Json> documents_in(const protocol::Exchange& exchange) {
  std::vector<Json> documents;
  const auto take = [&](std::string_view text) {
    try {
      documents.push_back(parse_json(text));
    } catch (const JsonError&) {
      return;
    }
    if (!documents.back().is_object()) {
      documents.pop_back();
    }
  };
  if (protocol::is_event_stream(exchange.content_type, exchange.body)) {
    protocol::SseParser parser;
    parser.feed(exchange.body);
    while (const std::optional<protocol::SseEvent> event = parser.next()) {
      take(event->data);
    }
  } else {
    take(exchange.body);
  }
  return documents;
}

const Json& part_of(const Json& document, const char* pointer) {
  static const Json nothing;
  const Json::json_pointer where(pointer);
  return document.contains(where) ? document.at(where) : nothing;
}

Task<protocol::Exchange> call_route(Session& session, Attempt& attempt, protocol::HttpCall call) {
  const HttpAction action{std::move(call)};
  protocol::Backoff backoff;
  protocol::Exchange exchange = co_await send_patiently(session, attempt, action, backoff);
  if (!exchange.ok() && attempt.passed()) {
    // What is wrong with such a reply is the same on every route.
    const protocol::Fault fault = protocol::parse_reply({}, exchange).faults.front();
    const bool refused = fault.code == protocol::FaultCode::http_status;
    attempt.failure = {refused ? Layer::protocol : Layer::transport,
                       std::string(name_of(fault.code)), fault.message,
                       refused ? exchange.status : 0};
  }
  co_return exchange;
}

Task<protocol::Exchange> post(Session& session, Attempt& attempt, std::string path, Json body) {
  const protocol::HttpCall call{protocol::Method::post, protocol::Base::api, std::move(path),
                                body.dump(), body.value("stream", false)};
  protocol::Exchange exchange = co_await call_route(session, attempt, call);
  const std::vector<Json> documents = documents_in(exchange);
  if (documents.empty()) {
    attempt.fail("malformed_json", "the reply holds no JSON object", Layer::protocol);
  }
  for (const Json& document : documents) {
    if (const Json& error = part_of(document, "/error"); !error.is_null()) {
      attempt.fail("error_in_reply", "the reply holds an error: " + visible(json_line(error)),
                   Layer::protocol);
    }
  }
  co_return exchange;
}

std::vector<Embedding> embeddings_in(const protocol::Exchange& exchange, std::size_t count,
                                     Attempt& attempt) {
  std::vector<Embedding> all;
  for (const Json& document : documents_in(exchange)) {
    for (const Json& entry : part_of(document, "/data")) {
      Embedding vector = numbers_in(part_of(entry, "/embedding"));
      if (part_of(entry, "/index") == all.size() && std::isnormal(length_of(vector))) {
        all.push_back(std::move(vector));
      }
    }
  }
  if (all.size() != count) {
    attempt.fail("embeddings_invalid",
                 fmt::format("the reply has {} in order, for {}",
                             plural(all.size(), "usable vector"), plural(count, "text")),
                 Layer::protocol);
  }
  return all;
}

Task<std::vector<Embedding>> embed(Session& session, Attempt& attempt,
                                   std::vector<std::string> texts) {
  const Json body = {{"input", texts}};
  const protocol::Exchange exchange = co_await post(session, attempt, "/embeddings", body);
  co_return embeddings_in(exchange, texts.size(), attempt);
}

double length_of(const Embedding& vector) {
  return std::sqrt(dot(vector, vector));
}

double cosine(const Embedding& one, const Embedding& other) {
  const double lengths = length_of(one) * length_of(other);
  return one.size() == other.size() && lengths > 0 ? dot(one, other) / lengths : 0;
}

}  // namespace qualify::steps
