#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "json_view.hpp"
#include "qualify/protocol/inquiry.hpp"
#include "strings.hpp"

namespace qualify::protocol {
namespace {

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

// An array of llama-server's slots, or of TensorRT-LLM's iterations with the newest last.
std::optional<Load> load_from_records(std::string_view text) {
  JsonParser parser;
  std::optional<Load> load;
  for (const JsonView record : parser.parse(text)) {
    if (const JsonView busy = record["is_processing"]; busy.is(WireType::boolean)) {
      load = Load{.running = load.value_or(Load{}).running + (busy.is_true() ? 1 : 0)};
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

}  // namespace

Inquiry<Load> server_load(Dialect dialect, Replies replies) {
  const DialectTraits& traits = traits_of(dialect);
  if (traits.metrics_path.empty()) {
    return {};
  }
  if (replies.empty()) {
    return {.next = FactLocation{.path = traits.metrics_path}.get()};
  }
  if (replies.size() > 1) {
    return {.answer = replies[1].ok() ? load_from_records(replies[1].body) : std::nullopt};
  }
  const std::optional<Load> load =
      replies[0].ok() ? load_from_gauges(traits, replies[0].body) : std::nullopt;
  if (load || traits.load_fallback.path.empty()) {
    return {.answer = load};
  }
  return {.next = traits.load_fallback.get()};
}

}  // namespace qualify::protocol
