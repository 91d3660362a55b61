// Runs a stock and a patched top-p kernel on the same logits, and judges both by the reference.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "kind.hpp"
#include "qualify/sampling/forced.hpp"
#include "qualify/sampling/grade.hpp"

namespace qualify::steps::top_p {
namespace {

using campaign::Value;
using sampling::Logits;
using sampling::Rule;
using sampling::Shape;

constexpr std::size_t max_tensor_values = std::size_t{1} << 28;

std::vector<Shape> shapes_of(const Value& settings) {
  std::vector<Shape> shapes;
  for (const Value& pair : settings["shapes"].items()) {
    const std::vector<std::int64_t> sizes = pair.integers();
    shapes.push_back({static_cast<std::uint32_t>(sizes[0]), static_cast<std::uint32_t>(sizes[1])});
  }
  return shapes;
}

bool has_negative_control(const Value& settings) {
  const Value stated = settings["negative_control"];
  return stated.present() ? stated.flag()
                          : settings["forced"].flag() && settings["stock"].text() == "split_stock";
}

// One tensor, as both kernels left it.
struct Case {
  Attempt attempt;  // what its attempts have in common, a failure of either run included
  std::shared_ptr<const Logits> logits;
  std::vector<float> p;
  std::vector<sampling::RowSummary> stock;
  std::vector<sampling::RowSummary> patch;
};

Layer layer_of(Rule rule) {
  if (rule == Rule::reference_uncertified) {
    return Layer::harness;
  }
  return rule == Rule::stock_altered_logit ? Layer::stock : Layer::patch;
}

class Trial {
 public:
  explicit Trial(Session& session)
      : session_(session), settings_(session.settings()), shapes_(shapes_of(settings_)) {}

  Task<> forced_cases(std::int64_t seed) {
    for (std::size_t index = 0; index < shapes_.size(); ++index) {
      const auto logits = generate(seed, index);
      for (const float logit : sampling::forced_logits) {
        sampling::force(*logits, logit);
        Case tensor = begin_case(seed, logits);
        tensor.attempt.id += fmt::format(", forced to {:.0f}", logit);
        tensor.attempt.facts["forced_logit"] = double{logit};
        co_await run_both(tensor);
        grade_forced(tensor);
      }
    }
  }

  Task<> ordinary_cases(std::int64_t seed) {
    for (std::size_t index = 0; index < shapes_.size(); ++index) {
      Case tensor = begin_case(seed, generate(seed, index));
      co_await run_both(tensor);
      grade_rows(tensor);
    }
  }

  void report() {
    for (const auto& [name, value] : totals_) {
      session_.outcome().measures[name] = {value};
    }
    if (stock_misses_ > 0) {
      session_.outcome().notes.push_back(
          fmt::format("stock drops a token of the reference on {} rows, which is preexisting and "
                      "does not block",
                      stock_misses_));
    }
  }

 private:
  std::shared_ptr<Logits> generate(std::int64_t seed, std::size_t index) const {
    return std::make_shared<Logits>(
        sampling::generate_logits(seed, std::span(shapes_).first(index), shapes_[index]));
  }

  Case begin_case(std::int64_t seed, std::shared_ptr<const Logits> logits) const {
    const Shape shape = logits->shape;
    Attempt attempt{
        fmt::format("seed {}, vocabulary {}, batch {}", seed, shape.vocabulary, shape.batch)};
    attempt.facts = {{"seed", seed},
                     {"vocabulary", std::int64_t{shape.vocabulary}},
                     {"batch", std::int64_t{shape.batch}}};
    return {attempt, std::move(logits),
            std::vector(shape.batch, static_cast<float>(settings_["p"].number()))};
  }

  Task<> run_one(Case& tensor, std::string side, Layer layer,
                 std::vector<sampling::RowSummary>& rows) {
    const KernelAction action{side, tensor.attempt.id, tensor.logits, tensor.p};
    const Done<KernelAction> done = co_await session_.perform(action);
    tensor.attempt.observations.push_back(done.id);
    const KernelRun& run = done.result;
    const Shape shape = tensor.logits->shape;
    for (const KernelRow& row : run.rows) {
      const auto kept = sampling::kept_set_from_text(row.kept, shape.vocabulary);
      if (kept && row.first_altered.value_or(0) < shape.vocabulary) {
        rows.push_back({*kept, row.first_altered});
      }
    }
    if (!run.error.empty()) {
      tensor.attempt.fail("kernel_failed", fmt::format("{} failed: {}", side, run.error), layer);
    } else if (rows.size() != shape.batch || run.rows.size() != shape.batch) {
      tensor.attempt.fail("malformed_output", side + " gave malformed output", layer);
    } else if (!run.input_unchanged) {
      tensor.attempt.fail("input_changed", side + " changed its input", layer);
    }
    totals_[side + "_ms"] += run.elapsed_us / 1e3;
  }

  Task<> run_both(Case& tensor) {
    co_await run_one(tensor, "stock", Layer::stock, tensor.stock);
    co_await run_one(tensor, "patch", Layer::patch, tensor.patch);
  }

  void grade_forced(Case& tensor) {
    Attempt& attempt = tensor.attempt;
    if (attempt.passed()) {
      const auto grade = sampling::grade_forced(*tensor.logits, tensor.stock, tensor.patch);
      if (!grade.patch_passed()) {
        attempt.fail("forced_token_lost",
                     fmt::format("on row {} the patch does not keep the forced token alone",
                                 *grade.patch_failed_row),
                     Layer::patch);
      } else if (has_negative_control(settings_) && !grade.stock_shows_defect()) {
        attempt.fail("control_failed",
                     "stock does not show the defect that the patch is to fix, so the case proves "
                     "nothing",
                     Layer::control);
      }
    }
    session_.record(attempt);
  }

  void grade_row(const sampling::RowGrade& row, Attempt& attempt) {
    attempt.facts["reference_count"] = std::int64_t{row.reference.count};
    for (const auto& [side, deviation] : {std::pair("stock", row.stock), {"patch", row.patch}}) {
      const std::string prefix = std::string(side) + "_";
      attempt.facts[prefix + "count"] = std::int64_t{deviation.count};
      attempt.facts[prefix + "difference"] = std::int64_t{deviation.symmetric_difference()};
      attempt.facts[prefix + "mass_error"] = deviation.mass_error;
      totals_[prefix + "exact_rows"] += deviation.exact() ? 1 : 0;
      double& worst = totals_[prefix + "max_mass_error"];
      worst = std::max(worst, deviation.mass_error);
    }
    attempt.facts["within_count_tolerance"] = row.within_count_tolerance;
    attempt.facts["no_worse_than_stock"] = row.no_worse_than_stock;
    if (row.sort_count) {
      attempt.facts["sort_count"] = std::int64_t{*row.sort_count};
    }
    totals_["rows"] += 1;
    stock_misses_ += row.preexisting_miss() ? 1 : 0;
    for (const sampling::Violation& violation : row.violations) {
      attempt.fail(
          std::string(name(violation.rule)),
          fmt::format("{}{} (the reference keeps {}, stock {}, the patch {})",
                      describe(violation.rule),
                      violation.token ? fmt::format(", at token {}", *violation.token) : "",
                      row.reference.count, row.stock.count, row.patch.count),
          layer_of(violation.rule));
    }
  }

  void grade_rows(const Case& tensor) {
    const sampling::Criteria criteria{*sampling::policy_named(settings_["policy"].text()),
                                      settings_["mass_tolerance"].number()};
    const sampling::BatchGrade grade =
        tensor.attempt.passed()
            ? sampling::grade(*tensor.logits, tensor.p, tensor.stock, tensor.patch, criteria)
            : sampling::BatchGrade{};
    for (std::size_t row = 0; row < tensor.logits->shape.batch; ++row) {
      Attempt attempt = tensor.attempt;
      attempt.id += fmt::format(", row {}", row);
      attempt.facts["row"] = static_cast<std::int64_t>(row);
      if (!grade.rows.empty()) {
        grade_row(grade.rows[row], attempt);
      }
      session_.record(attempt);
    }
  }

  Session& session_;
  Value settings_;
  std::vector<Shape> shapes_;
  std::map<std::string, double> totals_;
  std::size_t stock_misses_ = 0;
};

Task<> script(Session& session) {
  Trial trial(session);
  const std::vector<std::int64_t> seeds = session.settings()["seeds"].integers();
  if (session.settings()["forced"].flag()) {
    co_await trial.forced_cases(seeds.front());
  }
  for (const std::int64_t seed : seeds) {
    co_await trial.ordinary_cases(seed);
  }
  trial.report();
}

Workload workload(const Value& settings, const campaign::Inputs&) {
  const std::size_t seeds = settings["seeds"].items().size();
  const std::size_t forced = settings["forced"].flag() ? sampling::forced_logits.size() : 0;
  Workload load;
  for (const Shape shape : shapes_of(settings)) {
    load.attempts += seeds * shape.batch + forced;
    load.logits += (seeds + forced) * shape.size();
  }
  load.cases = load.attempts;
  return load;
}

std::vector<campaign::MetricKind> metrics(const Value&) {
  return {{"rows"},     {"stock_exact_rows"}, {"patch_exact_rows"},    {"stock_max_mass_error"},
          {"stock_ms"}, {"patch_ms"},         {"patch_max_mass_error"}};
}

void check(const Value& settings, const campaign::Inputs&, const campaign::Complain& complain) {
  const std::vector<Shape> shapes = shapes_of(settings);
  for (const Shape shape : shapes) {
    if (shape.size() > max_tensor_values) {
      complain("shapes", fmt::format("a tensor may hold {} logits at most", max_tensor_values),
               "use a smaller batch, and more seeds");
    }
  }
  const std::vector<std::int64_t> seeds = settings["seeds"].integers();
  if (std::set(seeds.begin(), seeds.end()).size() < seeds.size()) {
    complain("seeds", "a seed is listed twice, so its rows would count twice", "keep one");
  }
  if (has_negative_control(settings) && !settings["forced"].flag()) {
    complain("negative_control", "the negative control is part of the forced cases",
             "remove forced = false");
  }
}

}  // namespace

Kind kind() {
  namespace shape = campaign::shape;
  const campaign::Shape kernel = shape::choice({"split_stock", "split_patched", "exact"});
  return {
      {.name = "top_p",
       .summary = "Judges a patched top-p kernel beside a stock one, before any weights load.",
       .subject = campaign::Subject::kernels,
       .keys = {{"stock", kernel, "The kernel in use today.", R"("split_stock")"},
                {"patch", kernel, "The kernel that would replace it.", R"("exact")"},
                {"policy", shape::choice({"no_worse", "upstream", "mass"}),
                 "What the patch must meet.", R"("no_worse")"},
                {"mass_tolerance", shape::number(0, 1),
                 "The largest error in probability mass that the `mass` policy accepts.", "0.0001"},
                {"seeds", shape::one_or_list(shape::integer(0, shape::max_exact_integer)),
                 "Each draws every shape, in order.", "[58231, 42]"},
                {"shapes",
                 shape::list(shape::list(shape::integer(1, sampling::max_vocabulary), 2, 2)),
                 "Pairs of vocabulary and batch size.",
                 "[[131072, 4], [131072, 64], [154856, 4], [154856, 64]]"},
                {"p", shape::number(1e-37, 1), "The probability mass to keep.", "0.95"},
                {"forced", shape::boolean(), "Whether to run the forced-logit cases.", "true"},
                {"negative_control", shape::boolean(),
                 "Stock must fail the forced cases. By default, only if it is `split_stock`."},
                {"executor", shape::choice({"auto", "host", "cuda"}),
                 "What runs the kernels. `auto` takes a GPU if there is one.", R"("auto")"},
                {"sm_count", shape::integer(1, 1024),
                 "The GPU size for which the split kernels slice a row.", "188"}},
       .metrics = metrics,
       .check = check},
      workload,
      script};
}

}  // namespace qualify::steps::top_p
