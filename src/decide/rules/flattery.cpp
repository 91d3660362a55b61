// Ways in which a speed gate can pass for a candidate that is no faster.
#include <fmt/core.h>

#include <algorithm>

#include "qualify/steps/timings.hpp"
#include "rules.hpp"

namespace qualify::decide {
namespace {

constexpr double fewest_comparable_tokens = 0.8;
// How far the gain in decoding may outrun the gain over whole requests, when there is none of that.
constexpr double widest_credible_gap = 4;
// Other words alone change the size of a token. Less is excused where the chunks disagree too.
constexpr double widest_credible_excess = 1.25;
constexpr double widest_uncorroborated_excess = 1.05;
constexpr double fewest_usual_bytes = 3;

// The figures beside a gate's own: for "speed.c4.e2e_ms.p50", those that start with "speed.c4.".
class Neighbours {
 public:
  Neighbours(const Measures& measures, const campaign::Gate& gate)
      : measures_(measures),
        baseline_(gate.relative_to.empty() ? campaign::incumbent_name : gate.relative_to) {
    std::string metric = gate.metric;
    for (const std::string_view statistic : {".mean", ".p50", ".p90", ".p99"}) {
      metric.resize(metric.size() - (metric.ends_with(statistic) ? statistic.size() : 0));
    }
    prefix_ = metric.substr(0, metric.rfind('.') + 1);
    name_ = metric.substr(prefix_.size());
  }

  const std::string& name() const { return name_; }

  std::optional<double> ratio(const std::string& name) const {
    const std::optional<double> ours = measures_.of(campaign::candidate_name, prefix_ + name).value;
    const std::optional<double> theirs = measures_.of(baseline_, prefix_ + name).value;
    return ours > 0 && theirs > 0 ? std::optional(*ours / *theirs) : std::nullopt;
  }

  // How many times more tokens the candidate counts for the same text. 1 if they agree.
  double excess(bool of_prompt) const {
    if (!of_prompt && !ratio(steps::TokenSizes::bytes_per_token)) {
      return excess_with_no_baseline();
    }
    const double by_text = of_prompt ? ratio("prompt_tokens.mean").value_or(1)
                                     : 1 / ratio(steps::TokenSizes::bytes_per_token).value_or(1);
    const double by_chunks =
        of_prompt ? 1 : 1 / ratio(steps::TokenSizes::chunks_per_token).value_or(1);
    const bool differs = by_text > widest_credible_excess ||
                         std::min(by_text, by_chunks) > widest_uncorroborated_excess;
    return differs ? by_text : 1;
  }

 private:
  // Several tokens in a chunk are usual, and so are short ones, but not both at once.
  double excess_with_no_baseline() const {
    const auto own = [&](const char* name) {
      return measures_.of(campaign::candidate_name, prefix_ + name).value;
    };
    const std::optional<double> chunks = own(steps::TokenSizes::chunks_per_token);
    const bool is_odd = chunks > 0 && 1 / *chunks > widest_credible_excess &&
                        own(steps::TokenSizes::bytes_per_token) < fewest_usual_bytes;
    return is_odd ? 1 / *chunks : 1;
  }

  const Measures& measures_;
  std::string baseline_;
  std::string prefix_;
  std::string name_;
};

std::string miscount(const Neighbours& figures, const GateResult& result) {
  const std::string& name = figures.name();
  const double excess = figures.excess(name == "prefill_tok_s");
  const bool is_counted =
      name.ends_with("_tok_s") || name == "output_tokens" || name == "goodput_req_s";
  const double least = result.bounds.lower.value_or(result.ratio.value_or(*result.value));
  if (!is_counted || least / excess >= result.gate.at_least) {
    return "";
  }
  return fmt::format(
      "it counts {} times as many tokens for the same amount of text, and by the text it would "
      "not pass",
      figure(excess));
}

}  // namespace

std::string flattery(const Measures& measures, const GateResult& result) {
  const Neighbours figures(measures, result.gate);
  if (std::string doubt = miscount(figures, result); !doubt.empty() || !result.ratio) {
    return doubt;
  }
  const std::string& name = figures.name();
  const auto counted = figures.ratio("output_tokens.mean");
  const auto duration = figures.ratio("e2e_ms.mean");
  const auto decoding = figures.ratio("decode_tok_s.p50");
  if (const double tokens = counted.value_or(1) / figures.excess(false);
      name == "e2e_ms" && tokens < fewest_comparable_tokens) {
    return fmt::format(
        "the candidate wrote only {} times as many tokens; fix the length with words or ignore_eos",
        figure(tokens));
  }
  const bool of_decoding = name == "decode_tok_s" || name == "itl_ms" || name == "stall_ms";
  if (!of_decoding || !counted || !duration || !decoding) {
    return "";
  }
  const double whole_gain = *counted / *duration;
  if (whole_gain < 1 && *decoding > widest_credible_gap * whole_gain) {
    return fmt::format(
        "its whole requests take {} times as long, so it may hold its output back and send it in a "
        "burst",
        figure(*duration));
  }
  return "";
}

}  // namespace qualify::decide
