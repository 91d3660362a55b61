// How the OpenAI-compatible servers differ. Each is one row of the table in dialect.cpp, and no
// other code names one.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "qualify/protocol/exchange.hpp"
#include "qualify/protocol/request.hpp"

namespace qualify::protocol {

enum class Dialect { openai, vllm, sglang, llama_server, ollama, tensorrt_llm };

// Where a server states one fact: a GET, and a JSON pointer into its reply. In a pointer, "*" is
// the array element that describes the served model.
struct FactLocation {
  Base base = Base::root;
  std::string_view path;
  std::string_view pointer;

  HttpCall get() const { return {.base = base, .path = std::string(path)}; }
};

enum class ThinkingSwitch { template_argument, reasoning_effort };
enum class CacheControl { none, salt, cache_prompt };
enum class TokenCounter { none, messages, template_then_text };

// What must fit in the context for a request to be admitted.
enum class Boundary { unknown, prompt_and_output, prompt_and_one_token };

struct DialectTraits {
  Dialect dialect = Dialect::openai;
  std::string_view name;

  // Recognised by "owned_by" in the model list, or else by a reply to `signature` that starts so.
  std::string_view owners;  // with spaces between
  FactLocation signature;
  std::string_view signature_text;

  FactLocation health;
  std::vector<FactLocation> version;  // tried in order
  std::vector<FactLocation> context_limit;
  bool loads_on_demand = false;  // a model is loaded by the first request for it

  std::string_view metrics_path;  // Prometheus text, under the root
  std::string_view running_gauge;
  std::string_view waiting_gauge;
  std::vector<std::string_view> kv_gauges;  // the first that is present counts
  // Each is that text or JSON, and the first that gives a load counts.
  std::vector<FactLocation> load;
  bool load_freezes_when_idle = false;  // it is that of the last batch that ran
  // What the KV cache holds: a count in JSON, or with no pointer a label of `kv_info_gauge`.
  FactLocation kv_tokens;
  std::string_view kv_info_gauge;

  TokenCounter counter = TokenCounter::none;
  FactLocation tokenize;
  Boundary boundary = Boundary::unknown;
  std::int64_t reserved_tokens = 0;  // of the limit, which no prompt may use
  FactLocation prompt_limit;         // where it states a lower one for prompts

  ThinkingSwitch thinking = ThinkingSwitch::template_argument;
  CacheControl cache_control = CacheControl::none;
  bool ignore_eos = false;
  bool rejects_unknown_fields = false;
  bool may_have_quirks = false;  // see quirks.hpp

  // Switches off the samplers that the engine has beyond OpenAI's, whatever its defaults are. Empty
  // where a request cannot.
  Fields plain_sampling;
  std::string_view repetition_penalty = "repetition_penalty";
  Fields continuation;            // makes the server go on with a final assistant message
  FactLocation request_defaults;  // a table of what a request gets for each field that it lacks
};

std::span<const DialectTraits> dialects();
const DialectTraits& traits_of(Dialect dialect);

// "vllm", "sglang", "llama-server", "ollama", "tensorrt-llm" or "openai".
std::string_view name_of(Dialect dialect);
std::optional<Dialect> parse_dialect(std::string_view name);

// The longest prompt that the server's own rule admits, where that rule is known.
std::optional<std::int64_t> longest_prompt(Dialect dialect, std::int64_t context_limit,
                                           std::int64_t max_tokens);

// Whether the server said that it has no such route, or takes no tools. Any other error is a fault.
bool lacks_route(const Exchange& exchange);
bool lacks_tools(const Exchange& exchange);

}  // namespace qualify::protocol
