// Each gate as a number line: the range that passes, the figure, and its confidence bounds.
#include <algorithm>

#include "chart.hpp"
#include "qualify/report/summary.hpp"
#include "run_parts.hpp"

namespace qualify::report::html {
namespace {

// A bound further off than this runs off the line, so that it does not crush the rest.
constexpr double farthest_bound_in_spans = 8;

class NumberLine {
 public:
  NumberLine(const decide::GateResult& result, double found) : result_(result), found_(found) {
    const campaign::Gate& gate = result.gate;
    const auto [least, most] =
        std::minmax({found, gate.at_least.value_or(found), gate.at_most.value_or(found)});
    const double reach = farthest_bound_in_spans * std::max(most - least, std::abs(found) / 20);
    const double low = std::clamp(result.bounds.lower.value_or(least), least - reach, least);
    const double high = std::clamp(result.bounds.upper.value_or(most), most, most + reach);
    const double margin = (high - low) / 8;
    axis_ = linear_axis(low >= 0 ? std::max(0.0, low - margin) : low - margin, high + margin);
  }

  Html drawing() const {
    return compose(R"(<svg viewBox="0 0 324 62" role="img" aria-label="{} against its limit">)"
                   R"({}{}{}<circle class="estimate" cx="{:.1f}" cy="30" r="6"/></svg>)",
                   result_.gate.metric, ticks(), allowed_range(), interval(), x(found_));
  }

 private:
  double x(double value) const { return 20 + 284 * axis_.share_at(value); }

  Html ticks() const {
    Html marks = compose(R"(<path class="rule" d="M{} 44H{}"/>)", x(axis_.low), x(axis_.high));
    for (const double tick : axis_.ticks) {
      marks += compose(R"(<path class="rule" d="M{0:.1f} 16V48"/>)"
                       R"(<text x="{0:.1f}" y="59" text-anchor="middle">{1}</text>)",
                       x(tick), tick_label(tick));
    }
    return marks;
  }

  Html allowed_range() const {
    const campaign::Gate& gate = result_.gate;
    const double from = x(gate.at_least.value_or(axis_.low));
    Html range = compose(R"(<rect class="allowed" x="{:.1f}" y="16" width="{:.1f}" height="28"/>)",
                         from, x(gate.at_most.value_or(axis_.high)) - from);
    for (const std::optional<double>& limit : {gate.at_least, gate.at_most}) {
      if (limit) {
        range += compose(R"(<path class="limit" d="M{0:.1f} 13V44"/>)"
                         R"(<text x="{0:.1f}" y="10" text-anchor="middle">{1}</text>)",
                         x(*limit), tick_label(*limit));
      }
    }
    return range;
  }

  Html arm(const std::optional<double>& bound, double edge) const {
    if (bound && *bound >= axis_.low && *bound <= axis_.high) {
      return compose(R"(<path class="interval" d="M{:.1f} 30H{:.1f}m0 -7v14"/>)", x(found_),
                     x(*bound));
    }
    return compose(R"(<path class="interval open" d="M{:.1f} 30H{:.1f}"/>)", x(found_), x(edge));
  }

  // A figure that is read, not estimated, has no bounds and needs none.
  Html interval() const {
    const stats::Bounds& bounds = result_.bounds;
    const bool estimated =
        bounds.lower || bounds.upper || result_.status == decide::Status::inconclusive;
    return estimated ? arm(bounds.lower, axis_.low) + arm(bounds.upper, axis_.high) : Html{};
  }

  const decide::GateResult& result_;
  double found_;
  Axis axis_;
};

std::string bound_text(const std::optional<double>& bound) {
  return bound ? decide::figure(*bound) : "unbounded";
}

Html gate_figure(const decide::GateResult& result) {
  const std::optional<double> found = result.gate.relative_to.empty() ? result.value : result.ratio;
  Html body = compose("<p>Needs {}</p>", gate_limits(result.gate));
  if (found) {
    body += NumberLine(result, *found).drawing() +
            compose("<p>Found <b>{}</b>", decide::figure(*found));
    if (result.ratio) {
      body += compose(": {} against {}", decide::figure(*result.value),
                      decide::figure(*result.baseline));
    }
    body += Html{"</p>"};
  } else {
    body += Html{"<p>There is no figure to judge</p>"};
  }
  if (const std::string words = within_the_floor(result); !words.empty()) {
    body += compose("<p>{}</p>", words);
  } else if (result.bounds.lower || result.bounds.upper) {
    body +=
        compose("<p>{} to {}, each bound at {:g}% confidence</p>", bound_text(result.bounds.lower),
                bound_text(result.bounds.upper), 100 * result.gate.confidence);
  }
  const Tone tone = tone_of(result.status);
  return compose("<figure class=\"{}\"><figcaption>{}{}</figcaption>{}</figure>\n", class_of(tone),
                 badge(tone, name_of(result.status)), result.gate.metric, body);
}

}  // namespace

Tone tone_of(decide::Status status) {
  switch (status) {
    case decide::Status::passed:
      return Tone::good;
    case decide::Status::failed:
      return Tone::bad;
    case decide::Status::inconclusive:
      return Tone::doubtful;
    default:
      return Tone::neutral;
  }
}

Html gate_figures(const std::vector<decide::GateResult>& gates) {
  const auto is_not_run = [](const auto& one) { return one.status == decide::Status::not_run; };
  if (!gates.empty() && std::ranges::all_of(gates, is_not_run)) {
    return compose("<p>The run did not come to its {}.</p>\n", plural(gates.size(), "gate"));
  }
  Html each;
  for (const decide::GateResult& result : gates) {
    each += gate_figure(result);
  }
  return figures(each);
}

}  // namespace qualify::report::html
