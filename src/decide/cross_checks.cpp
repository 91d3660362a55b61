#include "cross_checks.hpp"

#include <fmt/core.h>

namespace qualify::decide {
namespace {

constexpr double fewest_comparable_tokens = 0.8;
// How far the gain in decoding may outrun the gain over whole requests, when there is none of that.
constexpr double widest_credible_gap = 4;

std::optional<double> ratio_of(const Judgement& judgement, const campaign::Gate& gate,
                               const std::string& metric) {
  const auto value = [&](const std::string& profile) {
    const auto& measures = judgement.measures.at(profile);
    return measures.contains(metric) ? measures.at(metric).value : std::nullopt;
  };
  const std::optional<double> ours = value(campaign::candidate_name);
  const std::optional<double> theirs = value(gate.relative_to);
  return ours > 0 && theirs > 0 ? std::optional(*ours / *theirs) : std::nullopt;
}

}  // namespace

std::string flattery(const Judgement& judgement, const campaign::Gate& gate) {
  // Of "speed.c4.e2e_ms.p50": "speed.c4." and "e2e_ms".
  const std::size_t end = gate.metric.rfind('.');
  const std::size_t start = gate.metric.rfind('.', end - 1) + 1;
  const std::string cell = gate.metric.substr(0, start);
  const std::string name = gate.metric.substr(start, end - start);

  const auto tokens = ratio_of(judgement, gate, cell + "output_tokens.mean");
  const auto duration = ratio_of(judgement, gate, cell + "e2e_ms.mean");
  const auto decoding = ratio_of(judgement, gate, cell + "decode_tok_s.p50");
  if (name == "e2e_ms" && tokens && *tokens < fewest_comparable_tokens) {
    return fmt::format(
        "the candidate wrote only {} times as many tokens; fix the length with words or ignore_eos",
        figure(*tokens));
  }
  const bool of_decoding = name == "decode_tok_s" || name == "itl_ms" || name == "stall_ms";
  if (!of_decoding || !tokens || !duration || !decoding) {
    return "";
  }
  const double whole_gain = *tokens / *duration;
  if (whole_gain < 1 && *decoding > widest_credible_gap * whole_gain) {
    return fmt::format(
        "its whole requests take {} times as long, so it may hold its output back and send it in a "
        "burst",
        figure(*duration));
  }
  return "";
}

}  // namespace qualify::decide
