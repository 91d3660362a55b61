// Grades are JSON Lines: the attempts, then each set of samples, then the outcome. A line of the
// details adds words to the line of the grades that it names. docs/reference/verifier.md has the
// fields.
#include <cmath>

#include "qualify/base/json_fields.hpp"
#include "qualify/bundle/layout.hpp"
#include "stored.hpp"

namespace qualify::campaign {
QUALIFY_JSON_FIELDS(Claim, context_tokens, vision)
}  // namespace qualify::campaign

namespace qualify::decide {
namespace {

using NamedMeasures = std::map<std::string, steps::Measure>;
using SampleSets = std::vector<std::shared_ptr<const steps::Samples>>;

constexpr std::array layer_names = {"answer",  "protocol", "transport",   "patch",     "stock",
                                    "control", "harness",  "environment", "difference"};

Json samples_line(const steps::Samples& samples) {
  Json line = {{"type", "samples"}};
  Json& cases = line["cases"] = Json::array();
  Json& amounts = line["amounts"] = Json::array();
  for (const auto& [number, share] : samples) {
    cases.push_back(number);
    amounts.push_back(share.amount);
  }
  if (std::ranges::any_of(samples, [](const auto& one) { return one.second.weight != 1; })) {
    std::ranges::transform(samples, std::back_inserter(line["weights"]),
                           [](const auto& one) { return one.second.weight; });
  }
  return line;
}

std::shared_ptr<const steps::Samples> samples_in(const Json& line) {
  // JSON has no infinity, and writes null for one.
  const auto number = [](const Json& value) { return value.is_null() ? NAN : value.get<double>(); };
  const Json& amounts = line.at("amounts");
  const auto weights = line.find("weights");
  const auto samples = std::make_shared<steps::Samples>();
  samples->reserve(amounts.size());
  for (const std::uint64_t case_number : line.at("cases")) {
    const std::size_t at = samples->size();
    if (at > 0 && case_number <= samples->rbegin()->first) {
      throw JsonError("the cases of a set of samples are not in order");
    }
    samples->emplace_hint(
        samples->end(), case_number,
        stats::Share{number(amounts.at(at)), weights == line.end() ? 1 : number(weights->at(at))});
  }
  return samples;
}

// The percentiles of one quantity share their samples, so each set is stored once.
Json measures_to_json(const NamedMeasures& measures, SampleSets& sets) {
  Json all = Json::object();
  for (const auto& [name, value] : measures) {
    Json& out = all[name];
    QUALIFY_JSON_WRITE(value, percent, doubt)
    if (value.is_by_rounds()) {
      QUALIFY_JSON_WRITE(launches, round_seconds)
    }
    if (value.samples) {
      const auto found = std::ranges::find(sets, value.samples);
      out["samples"] = found - sets.begin();
      if (found == sets.end()) {
        sets.push_back(value.samples);
      }
    }
  }
  return all;
}

NamedMeasures measures_in(const Json& all, const SampleSets& sets) {
  NamedMeasures measures;
  for (const auto& [name, fields] : all.get_ref<const Json::object_t&>()) {
    steps::Measure& measure = measures[name] = {fields.at("value").get<std::optional<double>>(),
                                                nullptr, fields.at("percent"), fields.at("doubt")};
    if (fields.value("samples", sets.size()) < sets.size()) {
      measure.samples = sets[fields.at("samples")];
    }
    measure.launches = fields.value("launches", measure.launches);
    measure.round_seconds = fields.value("round_seconds", 0.0);
    if ((measure.is_by_rounds() && !measure.samples) || measure.percent < 0 ||
        measure.percent > 99 ||
        (measure.samples ? measure.value && measure.samples->empty() : measure.percent > 0)) {
      throw JsonError(name + " does not follow from stored samples");
    }
  }
  return measures;
}

steps::Fact fact_in(const Json& value) {
  if (value.is_boolean()) {
    return value.get<bool>();
  }
  if (value.is_number()) {
    return value.is_number_float() ? steps::Fact(value.get<double>()) : value.get<std::int64_t>();
  }
  return value.is_string() ? steps::Fact(value.get<std::string>()) : steps::JsonText{value.dump()};
}

// The details, in step with the grades.
class DetailsReader {
 public:
  DetailsReader(const bundle::Bundle& bundle, const std::string& folder)
      : bundle_(bundle), segments_(bundle.sealed_files_in(folder)) {
    append(segments_, bundle.sealed_files_in(bundle::layout::text_folder + folder));
    std::erase_if(segments_, [&](const auto& one) { return bundle.withheld(one.name); });
  }

  // For each line of the grades, in order.
  Json next() {
    ++line_;
    if (ahead_.empty() && read_ < segments_.size()) {
      bundle_.use_lines(segments_[read_++],
                        [&](const Json& line) { ahead_[line.at("line")] = line; });
    }
    auto found = ahead_.extract(line_);
    return found ? std::move(found.mapped()) : Json();
  }

 private:
  const bundle::Bundle& bundle_;
  std::vector<bundle::FileReference> segments_;
  std::size_t read_ = 0;
  std::uint64_t line_ = 0;
  std::map<std::uint64_t, Json> ahead_;
};

steps::Attempt attempt_in(const Json& line, const Json& details, bool with_facts) {
  steps::Attempt attempt{.id = line.at("id"), .counted = line.at("counted")};
  if (!line.at("passed").get<bool>()) {
    const std::string cause = line.at("cause");
    attempt.fail(cause,
                 details.contains("message") ? details["message"].get<std::string>()
                                             : cause + " (its text is withheld)",
                 enum_named<steps::Layer>(line.at("layer"), layer_names));
    attempt.failure->status = line.value("status", 0);
  }
  for (const Json* part : {&line, &details}) {
    if (with_facts && part->contains("facts")) {
      for (const auto& [name, value] : part->at("facts").get_ref<const Json::object_t&>()) {
        attempt.facts[name] = fact_in(value);
      }
    }
  }
  line.at("observations").get_to(attempt.observations);
  return attempt;
}

void read_outcome(const Json& line, const Json& details, const SampleSets& sets,
                  steps::Outcome& value) {
  const auto& fields = line.get_ref<const Json::object_t&>();
  QUALIFY_JSON_READ(finished, cut_short, no_samples, established, notes, unsupported,
                    planned_attempts, sent_again)
  value.example = details.is_null() ? "" : details.value("message", "");
  value.measures = measures_in(line.at("measures"), sets);
  const Json& paired = line.at("paired");
  value.paired = {measures_in(paired.at("measures"), sets), paired.at("misses"),
                  paired.at("impossible")};
}

}  // namespace

GradesWriter::GradesWriter(const fs::path& bundle, const campaign::Step& step,
                           const std::string& profile)
    : grades_(bundle, bundle::layout::grades(step.id, profile)),
      details_(bundle, step.text_home() + bundle::layout::details(step.id, profile)) {}

void GradesWriter::write(const Json& grade, Json details) {
  grades_.append(json_line(grade));
  if (!details.is_null()) {
    details["line"] = grades_.count();
    details_.append(json_line(details));
  }
}

void GradesWriter::add(const steps::Attempt& attempt) {
  Json grade = {{"type", "attempt"},
                {"id", attempt.id},
                {"passed", attempt.passed()},
                {"counted", attempt.counted},
                {"observations", attempt.observations}};
  Json details;
  if (!attempt.listed) {
    grade["listed"] = false;
  }
  if (attempt.failure) {
    grade["layer"] = layer_names.at(static_cast<std::size_t>(attempt.failure->layer));
    grade["cause"] = attempt.failure->cause;
    if (attempt.failure->status != 0) {
      grade["status"] = attempt.failure->status;
    }
    details["message"] = attempt.failure->message;
  }
  for (const auto& [name, fact] : attempt.facts) {
    Json value = steps::json_of(fact);
    Json& home = value.is_string() || value.is_structured() ? details : grade;
    home["facts"][name] = std::move(value);
  }
  write(grade, std::move(details));
}

void GradesWriter::finish(const steps::Outcome& outcome) {
  SampleSets sets;
  const steps::Outcome& value = outcome;
  Json out = {{"type", "outcome"},
              {"measures", measures_to_json(outcome.measures, sets)},
              {"paired",
               {{"measures", measures_to_json(outcome.paired.measures, sets)},
                {"misses", outcome.paired.misses},
                {"impossible", outcome.paired.impossible}}}};
  QUALIFY_JSON_WRITE(finished, cut_short, no_samples, established, notes, unsupported,
                     planned_attempts, sent_again)
  for (const auto& samples : sets) {
    write(samples_line(*samples), {});
  }
  write(out, outcome.example.empty() ? Json() : Json{{"message", outcome.example}});
  grades_.close();
  details_.close();
}

std::optional<steps::Outcome> read_sealed_grades(const bundle::Bundle& bundle,
                                                 const std::string& step,
                                                 const std::string& profile,
                                                 const steps::AttemptSink& sink) {
  const std::vector<bundle::FileReference> segments =
      bundle.sealed_files_in(bundle::layout::grades(step, profile));
  if (segments.empty()) {
    return std::nullopt;
  }
  steps::Outcome outcome;
  SampleSets sets;
  DetailsReader all_details(bundle, bundle::layout::details(step, profile));
  const auto read_line = [&](const Json& line) {
    const Json details = all_details.next();
    const auto& type = line.at("type").get_ref<const std::string&>();
    if (type == "attempt") {
      steps::Attempt attempt = attempt_in(line, details, static_cast<bool>(sink));
      attempt.listed = line.value("listed", true);
      outcome.add(attempt);
      if (sink) {
        sink(attempt);
      }
    } else if (type == "samples") {
      sets.push_back(samples_in(line));
    } else {
      read_outcome(line, details, sets, outcome);
    }
  };
  for (const bundle::FileReference& segment : segments) {
    bundle.use_lines(segment, read_line);
  }
  return outcome;
}

}  // namespace qualify::decide
