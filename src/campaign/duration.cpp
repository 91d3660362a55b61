#include "duration.hpp"

#include <algorithm>
#include <charconv>
#include <map>

namespace qualify::campaign {

std::optional<double> parse_duration(std::string_view text) {
  static const std::map<std::string_view, double> seconds_in = {
      {"ms", 0.001}, {"s", 1}, {"sec", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}};
  const auto take = [&text](std::string_view letters) {
    const std::string_view run = text.substr(0, text.find_first_not_of(letters));
    text.remove_prefix(run.size());
    return run;
  };
  std::optional<double> total;
  for (take(" "); !text.empty(); take(" ")) {
    const std::string_view digits = take("0123456789.");
    take(" ");
    const auto unit = seconds_in.find(take("abcdefghijklmnopqrstuvwxyz"));
    double amount = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), amount);
    if (error != std::errc() || end != digits.end() || unit == seconds_in.end()) {
      return std::nullopt;
    }
    total = total.value_or(0) + amount * unit->second;
  }
  return total;
}

}  // namespace qualify::campaign
