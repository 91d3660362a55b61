#include "qualify/protocol/inquiry.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "qualify/base/text.hpp"
#include "qualify/protocol/json_text.hpp"
#include "qualify/protocol/json_view.hpp"
#include "request_bodies.hpp"
#include "strings.hpp"

namespace qualify::protocol {
namespace {

HttpCall post_call(const FactLocation& source, const JsonObject& body) {
  return {Method::post, source.base, std::string(source.path), body.text()};
}

// Ollama adds a tag to a name that has none. A server of one model answers to any name, but a list
// of loaded models, which has "name" where the others have "id", may hold only some other model.
JsonView entry_of_model(JsonView list, std::string_view model) {
  for (const JsonView entry : list) {
    const std::string_view name = entry["id"].otherwise(entry["name"]).string();
    if (name == model || name == std::string(model) + ":latest") {
      return entry;
    }
  }
  const JsonView only = list.size() == 1 ? *list.begin() : JsonView();
  return model.empty() || only["id"].present() ? only : JsonView();
}

JsonView value_at(JsonParser& parser, const Exchange& reply, std::string_view pointer,
                  std::string_view model = {}) {
  JsonView value = reply.ok() ? parser.parse(reply.body) : JsonView();
  while (!pointer.empty()) {
    const std::string_view name = pointer.substr(1, pointer.find('/', 1) - 1);
    pointer.remove_prefix(name.size() + 1);
    value = name == "*" ? entry_of_model(value, model) : value[name];
  }
  return value;
}

// Asks each source in turn, until `read` finds its fact in a reply.
template <typename T, typename ReadFact>
Inquiry<T> first_fact(std::span<const FactLocation> sources, std::string_view model,
                      Replies replies, ReadFact read) {
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (i == replies.size()) {
      return {.next = sources[i].get()};
    }
    JsonParser parser;
    if (std::optional<T> fact = read(value_at(parser, replies[i], sources[i].pointer, model))) {
      return {.answer = std::move(fact)};
    }
  }
  return {};
}

std::optional<std::int64_t> positive_count(JsonView value) {
  return value.count() > 0 ? value.count() : std::nullopt;
}

bool has_media(const Message& message) {
  return std::ranges::any_of(message.parts,
                             [](const Part& part) { return part.kind != Part::Kind::text; });
}

Inquiry<std::int64_t> count_rendered_prompt(const DialectTraits& traits, Replies replies) {
  JsonParser parser;
  if (replies.size() > 1) {
    const JsonView tokens = value_at(parser, replies[1], traits.tokenize.pointer);
    return {.answer = tokens.empty() ? std::nullopt : std::optional<std::int64_t>(tokens.size())};
  }
  const std::string_view prompt = value_at(parser, replies[0], "/prompt").string();
  if (prompt.empty()) {
    return {};
  }
  return {.next = post_call(traits.tokenize,
                            JsonObject().string("content", prompt).raw("add_special", "true"))};
}

// One value for each set of labels. If any cannot be read there are none, since a sum without it
// might pass for idle.
std::vector<double> gauge_series(std::string_view text, std::string_view name) {
  static const RE2 sample(R"re((?:\{(?:[^"}]|"(?:[^"\\]|\\.)*")*\})?[ \t]+(\S+)\s*(?:-?\d+)?\s*)re",
                          RE2::Latin1);
  std::vector<double> values;
  while (!text.empty()) {
    const std::string_view line = take_text_line(text);
    if (!line.starts_with(name) || line.find_first_of("{ \t") != name.size()) {
      continue;
    }
    double value = 0;
    if (!RE2::FullMatch(line.substr(name.size()), sample, &value) || !std::isfinite(value) ||
        value < 0) {
      return {};
    }
    values.push_back(value);
  }
  return values;
}

std::optional<double> gauge_sum(std::string_view text, std::string_view name) {
  const std::vector<double> values = gauge_series(text, name);
  return values.empty() ? std::nullopt
                        : std::optional(std::accumulate(values.begin(), values.end(), 0.0));
}

std::optional<Load> load_from_gauges(const DialectTraits& traits, std::string_view text) {
  const std::optional<double> running = gauge_sum(text, traits.running_gauge);
  if (!running) {
    return std::nullopt;
  }
  Load load{.running = *running, .waiting = gauge_sum(text, traits.waiting_gauge)};
  for (const std::string_view name : traits.kv_gauges) {
    // Fractions do not add up: the fullest engine counts.
    if (const std::vector<double> values = gauge_series(text, name); !values.empty()) {
      load.kv_used = std::ranges::max(values);
      break;
    }
  }
  return load;
}

// An array of llama-server's slots, of SGLang's ranks, or of TensorRT-LLM's iterations with the
// newest last.
std::optional<Load> load_from_records(JsonView records) {
  std::optional<Load> load;
  for (const JsonView record : records) {
    const Load so_far = load.value_or(Load{});
    if (const JsonView busy = record["is_processing"]; busy.is(WireType::boolean)) {
      load = Load{.running = so_far.running + (busy.is_true() ? 1 : 0)};
    } else if (const std::optional<double> running = record["num_running_reqs"].number()) {
      load = Load{so_far.running + *running,
                  so_far.waiting.value_or(0) + record["num_waiting_reqs"].number().value_or(0) +
                      record["num_unreceived_reqs"].number().value_or(0),
                  std::max(so_far.kv_used, record["token_usage"].number())};
    } else if (const std::optional<double> active = record["numActiveRequests"].number()) {
      load = Load{.running = *active, .waiting = record["numQueuedRequests"].number()};
      const std::optional<double> used = record["kvCacheStats"]["usedNumBlocks"].number();
      const double blocks = record["kvCacheStats"]["maxNumBlocks"].number().value_or(0);
      load->kv_used = used && blocks >= 1 ? std::optional(*used / blocks) : std::nullopt;
    } else {
      return std::nullopt;
    }
  }
  return load;
}

// One line for each engine. Older versions give only blocks.
std::optional<std::int64_t> kv_tokens_in_labels(std::string_view text, std::string_view gauge) {
  std::int64_t sum = 0;
  while (!text.empty()) {
    const std::string_view line = take_text_line(text);
    const auto label = [&](std::string_view name) {
      std::int64_t count = 0;
      RE2::PartialMatch(line, RE2(fmt::format(R"re([{{,]{}="(\d{{1,9}})")re", name), RE2::Latin1),
                        &count);
      return count;
    };
    if (line.starts_with(gauge) && sum < INT32_MAX) {
      const std::int64_t tokens = label("kv_cache_size_tokens");
      sum += tokens > 0 ? tokens : label("num_gpu_blocks") * label("block_size");
    }
  }
  return sum > 0 ? std::optional(sum) : std::nullopt;
}

Inquiry<std::int64_t> count_at(const FactLocation& source, Replies replies) {
  return first_fact<std::int64_t>({&source, source.path.empty() ? 0U : 1U}, {}, replies,
                                  positive_count);
}

}  // namespace

HttpCall models_call() {
  return {.path = "/models"};
}

std::vector<std::string> served_models(const Exchange& reply) {
  JsonParser parser;
  std::vector<std::string> names;
  for (const JsonView entry : value_at(parser, reply, "/data")) {
    if (!entry["id"].string().empty()) {
      names.emplace_back(entry["id"].string());
    }
  }
  return names;
}

std::vector<std::string> loaded_models(Dialect dialect, const Exchange& reply) {
  constexpr std::size_t longest_short_list = 8;
  JsonParser parser;
  const JsonView list = value_at(parser, reply, "/data");
  const bool all_may_be = list.size() <= longest_short_list && !traits_of(dialect).loads_on_demand;
  std::vector<std::string> names;
  for (const JsonView entry : list) {
    // llama-server gives a status only as a router, which loads on demand.
    if (!entry["id"].string().empty() &&
        (entry["parent"].present() || (all_may_be && !entry["status"].present()))) {
      names.emplace_back(entry["id"].string());
    }
  }
  return names;
}

HttpCall health_call(Dialect dialect) {
  return traits_of(dialect).health.get();
}

Inquiry<Dialect> recognise(Replies replies) {
  if (replies.empty()) {
    return {.next = models_call()};
  }
  JsonParser parser;
  const JsonView models = value_at(parser, replies[0], "/data");
  if (models.is(WireType::absent)) {
    return {};
  }
  for (const JsonView model : models) {
    const std::string_view owner = model["owned_by"].string();
    const auto found = std::ranges::find_if(
        dialects(), [&](const DialectTraits& one) { return is_listed(owner, one.owners); });
    if (!owner.empty() && found != dialects().end()) {
      return {.answer = found->dialect};
    }
  }
  std::size_t used = 1;
  for (const DialectTraits& traits : dialects()) {
    if (traits.signature.path.empty()) {
      continue;
    }
    if (used == replies.size()) {
      return {.next = traits.signature.get()};
    }
    if (replies[used++].body.starts_with(traits.signature_text)) {
      return {.answer = traits.dialect};
    }
  }
  return {.answer = Dialect::openai};
}

Inquiry<std::string> server_version(Dialect dialect, Replies replies) {
  return first_fact<std::string>(traits_of(dialect).version, {}, replies, [](JsonView value) {
    return value.string().empty() ? std::nullopt : std::optional(visible(value.string(), 80));
  });
}

Inquiry<std::int64_t> context_limit(Dialect dialect, std::string_view model, Replies replies) {
  return first_fact<std::int64_t>(traits_of(dialect).context_limit, model, replies, positive_count);
}

Inquiry<std::int64_t> count_tokens(Dialect dialect, const ChatRequest& request, Replies replies) {
  const DialectTraits& traits = traits_of(dialect);
  if (traits.counter == TokenCounter::none || std::ranges::any_of(request.messages, has_media)) {
    return {};
  }
  const bool direct = traits.counter == TokenCounter::messages;
  if (replies.empty()) {
    return {.next = post_call(direct ? traits.tokenize : FactLocation{.path = "/apply-template"},
                              prompt_fields(request, traits))};
  }
  if (!direct) {
    return count_rendered_prompt(traits, replies);
  }
  JsonParser parser;
  return {.answer = positive_count(value_at(parser, replies[0], traits.tokenize.pointer))};
}

Inquiry<std::int64_t> prompt_limit(Dialect dialect, Replies replies) {
  return count_at(traits_of(dialect).prompt_limit, replies);
}

Inquiry<std::int64_t> kv_capacity(Dialect dialect, Replies replies) {
  const DialectTraits& traits = traits_of(dialect);
  if (traits.kv_info_gauge.empty() || replies.empty() || !replies[0].ok()) {
    return count_at(traits.kv_tokens, replies);
  }
  return {.answer = kv_tokens_in_labels(replies[0].body, traits.kv_info_gauge)};
}

Inquiry<Load> server_load(Dialect dialect, Replies replies) {
  const DialectTraits& traits = traits_of(dialect);
  for (std::size_t i = 0; i < traits.load.size(); ++i) {
    if (i == replies.size()) {
      return {.next = traits.load[i].get()};
    }
    JsonParser parser;
    const JsonView records = value_at(parser, replies[i], traits.load[i].pointer);
    const std::optional<Load> load = records.is(WireType::array) || !replies[i].ok()
                                         ? load_from_records(records)
                                         : load_from_gauges(traits, replies[i].body);
    if (load) {
      return {.answer = load};
    }
  }
  return {};
}

}  // namespace qualify::protocol
