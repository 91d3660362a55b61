#include "qualify/protocol/dialect.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "qualify/base/text.hpp"
#include "qualify/protocol/reply.hpp"

namespace qualify::protocol {

// To add a server, give it a name in the enumeration and a row here.
std::span<const DialectTraits> dialects() {
  constexpr FactLocation health{.path = "/health"};
  constexpr FactLocation metrics{.path = "/metrics"};
  constexpr FactLocation version{.path = "/version", .pointer = "/version"};
  constexpr FactLocation listed_limit{Base::api, "/models", "/data/*/max_model_len"};
  const auto plain = [](const char* no_top_k, const char* penalty) {
    return Fields{{"top_k", no_top_k},
                  {"min_p", "0"},
                  {penalty, "1"},
                  {"presence_penalty", "0"},
                  {"frequency_penalty", "0"}};
  };
  static const Fields go_on = {{"continue_final_message", "true"},
                               {"add_generation_prompt", "false"}};
  static const std::vector<DialectTraits> table{
      {
          .dialect = Dialect::vllm,
          .name = "vllm",
          .owners = "vllm vllm-frontend-rs",
          .health = health,
          .version = {version},
          .context_limit = {listed_limit},
          .metrics_path = "/metrics",
          .running_gauge = "vllm:num_requests_running",
          .waiting_gauge = "vllm:num_requests_waiting",
          .kv_gauges = {"vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc"},
          .load = {metrics},
          .kv_tokens = metrics,
          .kv_info_gauge = "vllm:cache_config_info",
          .counter = TokenCounter::messages,
          .tokenize = {Base::root, "/tokenize", "/count"},
          .boundary = Boundary::prompt_and_output,
          .cache_control = CacheControl::salt,
          .ignore_eos = true,
          .plain_sampling = plain("-1", "repetition_penalty"),
          .continuation = go_on,
      },
      {
          .dialect = Dialect::sglang,
          .name = "sglang",
          .owners = "sglang",
          .health = health,
          .version = {{Base::root, "/server_info", "/version"},
                      {Base::root, "/get_server_info", "/version"}},
          .context_limit = {listed_limit},
          .metrics_path = "/metrics",
          .running_gauge = "sglang:num_running_reqs",
          .waiting_gauge = "sglang:num_queue_reqs",
          .kv_gauges = {"sglang:token_usage"},
          // Its gauges are off by default, and lag by up to half a minute.
          .load = {{Base::root, "/v1/loads?include=core", "/loads"}, metrics},
          .kv_tokens = {Base::root, "/server_info", "/max_total_num_tokens"},
          .counter = TokenCounter::messages,
          .tokenize = {Base::api, "/tokenize", "/count"},
          .boundary = Boundary::prompt_and_output,
          .reserved_tokens = 7,
          .prompt_limit = {Base::root, "/server_info", "/max_req_input_len"},
          .cache_control = CacheControl::salt,
          .ignore_eos = true,
          .plain_sampling = plain("-1", "repetition_penalty"),
          .continuation = {{"continue_final_message", "true"}},
      },
      {
          .dialect = Dialect::llama_server,
          .name = "llama-server",
          .owners = "llamacpp",
          .health = health,
          .version = {{Base::root, "/props", "/build_info"}},
          .context_limit = {{Base::root, "/props", "/default_generation_settings/n_ctx"},
                            // As a router of several models, it says 0 there.
                            {Base::api, "/models", "/data/*/meta/n_ctx"}},
          .metrics_path = "/metrics",
          .running_gauge = "llamacpp:requests_processing",
          .waiting_gauge = "llamacpp:requests_deferred",
          .load = {metrics, {.path = "/slots"}},
          .counter = TokenCounter::template_then_text,
          .tokenize = {Base::root, "/tokenize", "/tokens"},
          .boundary = Boundary::prompt_and_one_token,
          .cache_control = CacheControl::cache_prompt,
          .ignore_eos = true,
          .plain_sampling = plain("0", "repeat_penalty"),
          .repetition_penalty = "repeat_penalty",
          .request_defaults = {Base::root, "/props", "/default_generation_settings/params"},
      },
      {
          .dialect = Dialect::ollama,
          .name = "ollama",
          .signature = {.path = "/"},
          .signature_text = "Ollama is running",
          .health = {.path = "/api/version"},
          .version = {{Base::root, "/api/version", "/version"}},
          .context_limit = {{Base::root, "/api/ps", "/models/*/context_length"}},
          .loads_on_demand = true,
          .boundary = Boundary::prompt_and_one_token,
          .thinking = ThinkingSwitch::reasoning_effort,
      },
      {
          .dialect = Dialect::tensorrt_llm,
          .name = "tensorrt-llm",
          .owners = "tensorrt_llm",
          .health = health,
          .version = {version},
          .metrics_path = "/prometheus/metrics",
          .running_gauge = "trtllm_num_requests_running",
          .waiting_gauge = "trtllm_num_requests_waiting",
          .kv_gauges = {"trtllm_kv_cache_utilization"},
          .load = {{.path = "/prometheus/metrics"}, metrics},
          .load_freezes_when_idle = true,
          .cache_control = CacheControl::salt,
          .ignore_eos = true,
          .rejects_unknown_fields = true,
          .plain_sampling = plain("0", "repetition_penalty"),
      },
      {
          .dialect = Dialect::openai,
          .name = "openai",
          .health = {Base::api, "/models"},
          .context_limit = {listed_limit, {Base::api, "/models", "/data/*/context_length"}},
          .thinking = ThinkingSwitch::reasoning_effort,
          .may_have_quirks = true,
      },
  };
  return table;
}

const DialectTraits& traits_of(Dialect dialect) {
  return *std::ranges::find(dialects(), dialect, &DialectTraits::dialect);
}

std::string_view name_of(Dialect dialect) {
  return traits_of(dialect).name;
}

std::optional<Dialect> parse_dialect(std::string_view name) {
  const auto found = std::ranges::find(dialects(), name, &DialectTraits::name);
  return found == dialects().end() ? std::nullopt : std::optional(found->dialect);
}

std::optional<std::int64_t> longest_prompt(Dialect dialect, std::int64_t context_limit,
                                           std::int64_t max_tokens) {
  const DialectTraits& traits = traits_of(dialect);
  if (traits.boundary == Boundary::unknown) {
    return std::nullopt;
  }
  const std::int64_t output = traits.boundary == Boundary::prompt_and_output ? max_tokens : 1;
  return std::max<std::int64_t>(0, context_limit - std::max(output, traits.reserved_tokens));
}

bool lacks_route(const Exchange& exchange) {
  return exchange.status == 404 || exchange.status == 405 || exchange.status == 501;
}

bool lacks_tools(const Exchange& exchange) {
  static const RE2 no_tools(
      R"((?i)(?:not support|unsupported|no support).{0,30}\b(?:tools|tool.(?:use|calling)|function.calling))"
      R"(|\b(?:tools|tool.(?:use|calling)|function.calling)\b.{0,30}(?:not (?:supported|enabled)|unsupported))"
      R"(|requires --(?:jinja|enable-auto-tool-choice|tool-call-parser))");
  return exchange.status >= 400 &&
         RE2::PartialMatch(to_valid_utf8(error_message(exchange)), no_tools);
}

}  // namespace qualify::protocol
