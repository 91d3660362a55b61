#include "qualify/report/differences.hpp"

#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"

namespace qualify::report {
namespace {

constexpr std::size_t most_characters = 40;  // on each side of the token

std::string last_characters(const std::string& text) {
  std::size_t start = text.size();
  for (std::size_t count = 0; start > 0 && count < most_characters;) {
    count += (static_cast<unsigned char>(text[--start]) & 0xC0) == 0x80 ? 0 : 1;
  }
  return (start > 0 ? "…" : "") + text.substr(start);
}

template <typename T>
const T* fact_of(const steps::Attempt& attempt, const char* name) {
  return std::get_if<T>(find_in(attempt.facts, name));
}

}  // namespace

std::optional<SideBySide> side_by_side(const steps::Attempt& attempt) {
  const auto* fact = fact_of<steps::JsonText>(attempt, "replies");
  if (fact == nullptr) {
    return std::nullopt;
  }
  const Json replies = parse_json(fact->text);
  const auto text_at = [&](const char* pointer) {
    const Json::json_pointer where(pointer);
    return replies.contains(where) && replies.at(where).is_string()
               ? replies.at(where).get<std::string>()
               : "";
  };
  const auto shown = [&](const char* pointer) {
    return visible(text_at(pointer), most_characters);
  };
  return SideBySide{visible(last_characters(text_at("/shared"))),
                    {shown("/incumbent/token"), shown("/incumbent/rest")},
                    {shown("/own/token"), shown("/own/rest")}};
}

std::string side_by_side_text(const SideBySide& replies, const std::string& profile) {
  const std::string name = visible(profile);
  const bool are_same = replies.incumbent.token.empty() && replies.own.token.empty();
  const auto line = [&](std::string_view label, const SideBySide::Side& side) {
    return fmt::format("        {:<{}}  {}{}{}\n", label, std::max<std::size_t>(name.size(), 9),
                       replies.shared, are_same ? "" : "[" + side.token + "]", side.rest);
  };
  return line("incumbent", replies.incumbent) + line(name, replies.own);
}

void DepthProfile::add(const steps::Attempt& attempt, bool is_incumbents) {
  const auto* depth = fact_of<std::int64_t>(attempt, "depth");
  const auto* divergence = fact_of<double>(attempt, "divergence");
  // The incumbent's second reading of a long prompt is the one from its cache.
  const bool is_apart =
      attempt.id.ends_with("#batch") || (attempt.id.ends_with("#cached") && !is_incumbents);
  if (depth != nullptr && divergence != nullptr && !is_apart) {
    constexpr std::uint64_t short_prompt = 127;
    by_octave_[static_cast<int>(std::bit_width(static_cast<std::uint64_t>(*depth) | short_prompt))]
        .push_back({static_cast<double>(*depth), *divergence});
  }
}

std::vector<DepthProfile::Point> DepthProfile::points() const {
  return mapped(by_octave_, [](const auto& octave) {
    Point mean;
    for (const Point& one : octave.second) {
      mean.depth += one.depth / static_cast<double>(octave.second.size());
      mean.divergence += one.divergence / static_cast<double>(octave.second.size());
    }
    return mean;
  });
}

std::string DepthProfile::text() const {
  constexpr double longest_bar = 40;
  constexpr double least_full_scale = 0.01;
  const std::vector<Point> all = points();
  if (all.size() < 2) {
    return "";
  }
  const double scale =
      std::max(std::ranges::max(all, {}, &Point::divergence).divergence, least_full_scale);
  std::string text = "      prompt tokens  divergence\n";
  for (const Point& point : all) {
    const double length =
        std::clamp(std::round(point.divergence / scale * longest_bar), 0.0, longest_bar);
    text += fmt::format("      {:>13.0f}  {:>10.4f}  {}\n", point.depth, point.divergence,
                        std::string(static_cast<std::size_t>(length), '#'));
  }
  return text;
}

}  // namespace qualify::report
