#include <nlohmann/json.hpp>

#include "grading/schema.hpp"
#include "logs/replayed_request.hpp"
#include "qualify/protocol/inquiry.hpp"
#include "qualify/protocol/quirks.hpp"
#include "qualify/protocol/startup_log.hpp"
#include "targets.hpp"

namespace qualify::fuzz {

void logs(std::string_view input) {
  constexpr std::size_t most = 4;
  const std::string file = as_a_file(input);
  for (const bool by_time : {false, true}) {
    try {
      const steps::LogSample sample = by_time ? steps::sample_by_time(file, {}, most)
                                              : steps::sample_by_shape(file, {}, most, 1);
      require(!sample.rows.empty() && sample.rows.size() <= most, "a sample has its size");
      require(!sample.text().empty(), "a sample can be stored");
      for (const steps::SampledRequest& row : sample.rows) {
        if (!row.body.empty()) {
          steps::logged_request(row.body);
          steps::replayed_request(row, "marker");
        }
      }
    } catch (const steps::RowError&) {
      continue;
    }
  }
}

// A schema, a form feed, and a value.
void json_schema(std::string_view input) {
  const std::vector<std::string> parts = split_at('\f', input);
  if (!steps::schema_flaw(parts.front())) {
    steps::is_schema_by_mistake(parts.front());
  }
  Json value;
  try {
    parse_json(parts.front());
    value = parse_json(parts.back());
  } catch (const JsonError&) {
    return;
  }
  require(steps::schema_violation(value, parts.front()) ==
              steps::schema_violation(value, parts.front()),
          "a verdict repeats");
}

// What a server says of its load, its cache and its limits, on every page and in its log.
void server_pages(std::string_view input) {
  using protocol::Replies;
  const auto send = [&](const protocol::HttpCall&) {
    return protocol::Exchange{.status = 200, .body = std::string(input)};
  };
  protocol::read_startup_log(input);
  for (const char* name : {"vllm", "sglang", "llama-server", "ollama", "tensorrt-llm", "openai"}) {
    const protocol::Dialect dialect = *protocol::parse_dialect(name);
    const auto tokens =
        protocol::inquire([&](Replies all) { return kv_capacity(dialect, all); }, send);
    require(tokens.value_or(0) >= 0, "a cache holds no less than nothing");
    protocol::inquire([&](Replies all) { return server_load(dialect, all); }, send);
    protocol::inquire([&](Replies all) { return prompt_limit(dialect, all); }, send);
    protocol::inquire([&](Replies all) { return find_quirks(dialect, all); }, send);
  }
}

}  // namespace qualify::fuzz
