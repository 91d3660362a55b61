#include "document.hpp"

#include <re2/re2.h>

#include <charconv>
#include <map>
#include <nlohmann/json.hpp>

#include "qualify/base/file.hpp"

namespace qualify::campaign {
namespace {

constexpr std::size_t max_campaign_bytes = 1 << 20;
constexpr std::ptrdiff_t max_campaign_depth = max_json_depth / 2;
// Each value is noted under all the keys that lead to it, so these two bound the memory.
constexpr std::size_t max_campaign_values = 100'000;
constexpr std::size_t max_pointer_bytes = 1000;

// No TOML file can start like this, so the name of the file does not matter.
bool is_meant_as_json(const std::string& text) {
  static const RE2 opening(R"(^\s*(\{|/[/*]))", RE2::Latin1);
  return RE2::PartialMatch(text, opening);
}

}  // namespace

void refuse(const SourceText& source, Position position, std::string_view problem,
            std::string_view remedy) {
  Complaints complaints(source);
  complaints.at(position, problem, remedy);
  complaints.raise();
  std::terminate();
}

void note_value(SourceText& source, const std::string& where, Position position) {
  if (std::ranges::count(where, '/') > max_campaign_depth) {
    refuse(source, position, "this is nested too deeply",
           fmt::format("{} levels are the most", max_campaign_depth));
  }
  if (where.size() > max_pointer_bytes) {
    refuse(source, position,
           fmt::format("the keys that lead here have more than {} bytes", max_pointer_bytes));
  }
  if (source.values.size() == max_campaign_values) {
    refuse(source, position, fmt::format("the file has more than {} values", max_campaign_values));
  }
  source.values[where] = position;
}

Json read_document(const fs::path& file, SourceText& source) {
  source.file = file.string();
  try {
    source.text = read_text_file(file, max_campaign_bytes);
  } catch (const std::runtime_error& error) {
    throw CampaignError(error.what());
  }
  if (source.text.find_first_not_of(" \t\n") == std::string::npos) {
    throw CampaignError(source.file + " is empty");
  }
  return parse_document(source);
}

Json parse_document(SourceText& source) {
  return is_meant_as_json(source.text) ? read_json(source) : read_toml(source);
}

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
