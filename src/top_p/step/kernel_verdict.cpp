#include "qualify/top_p/kernel_verdict.hpp"

#include <fmt/core.h>

#include "qualify/base/json_fields.hpp"

namespace qualify::steps {

QUALIFY_JSON_FIELDS(KernelAction, side, input)
QUALIFY_JSON_FIELDS(KernelIdentity, files, loaded, build_sha256)
QUALIFY_JSON_FIELDS(KernelRow, kept, first_altered)
QUALIFY_JSON_FIELDS(Reproducer, input, file, sha256, vocabulary, batch)
QUALIFY_JSON_FIELDS(KernelRun, fault, error, executor, why_on_host, identity, elapsed_us,
                    timed_whole_process, warnings, flagged_rows, input_unchanged,
                    wrote_outside_rows, ignored_padding, output_sha256, rows, reproducers)

std::string KernelIdentity::digest() const {
  return json_digest(*this);
}

bool names_kernel(const campaign::Value& setting, std::string_view built_in) {
  return setting.json().is_string() && setting.text() == built_in;
}

namespace {

std::optional<Failure> fault_of_run(const std::string& side, const KernelRun& run) {
  const Layer layer = side == "stock" ? Layer::stock : Layer::patch;
  if (!run.fault.empty()) {
    return Failure{run.fault == kernel_fault::no_gpu ? Layer::environment : layer, run.fault,
                   fmt::format("{} {}", side, run.error)};
  }
  if (!run.input_unchanged) {
    return Failure{layer, "input_changed", side + " changed its input"};
  }
  if (run.wrote_outside_rows) {
    return Failure{layer, "wrote_outside_rows", side + " wrote outside its rows"};
  }
  return std::nullopt;
}

Layer layer_of_rule(top_p::Rule rule) {
  if (rule == top_p::Rule::reference_uncertified) {
    return Layer::harness;
  }
  return rule == top_p::Rule::stock_altered_logit ? Layer::stock : Layer::patch;
}

bool has_an_answer(top_p::Status status, LogitSource source) {
  return status == top_p::Status::certified || source == LogitSource::ordinary ||
         (status == top_p::Status::ambiguous && source == LogitSource::file);
}

// The first of each kind stands.
void add_row_failure(RowVerdict& verdict, const Failure& failure, LogitSource source) {
  const bool blocks = failure.layer != Layer::stock || source == LogitSource::ordinary;
  std::optional<Failure>& place = blocks ? verdict.failure : verdict.excused;
  place = place.value_or(failure);
}

void add_violations(RowVerdict& verdict, LogitSource source, bool stock_ran) {
  const top_p::RowGrade& row = *verdict.grade;
  for (const auto& [rule, token] : row.violations) {
    // Away from ordinary logits, the float32 sort itself can be far from the truth.
    if (rule == top_p::Rule::sort_tolerance && source != LogitSource::ordinary &&
        row.patch.exact()) {
      continue;
    }
    const std::string message =
        fmt::format("{}{} (the reference keeps {}, {}the patch {})", describe(rule),
                    token ? fmt::format(", at token {}", *token) : "", row.reference.count,
                    stock_ran ? fmt::format("stock {}, ", row.stock.count) : "", row.patch.count);
    add_row_failure(verdict, {layer_of_rule(rule), std::string(name(rule)), message}, source);
  }
}

Failure not_repeatable(const std::string& side, Layer layer) {
  return {layer, "not_repeatable", side + " gives different results for the same input"};
}

}  // namespace

KernelOutput read_output(const std::string& side, top_p::Shape shape,
                         std::span<const KernelRun> runs) {
  const KernelRun malformed{kernel_fault::malformed, "gave malformed output"};
  KernelOutput output{.varied = std::vector<bool>(shape.batch)};
  for (const KernelRun& run : runs) {
    const bool misshapen = run.fault.empty() && run.rows.size() != shape.batch;
    if (auto fault = fault_of_run(side, misshapen ? malformed : run)) {
      return {std::move(fault)};
    }
    for (std::size_t row = 0; row < shape.batch; ++row) {
      output.varied[row] = output.varied[row] || run.rows[row] != runs.front().rows[row];
    }
  }
  for (const KernelRow& row : runs.front().rows) {
    const auto kept = top_p::kept_set_from_text(row.kept, shape.vocabulary);
    if (!kept || row.first_altered.value_or(0) >= shape.vocabulary) {
      return {fault_of_run(side, malformed)};
    }
    output.rows.push_back({*kept, row.first_altered});
  }
  return output;
}

std::vector<RowVerdict> judge_rows(const top_p::Problem& problem, LogitSource source,
                                   const KernelOutput& stock, const KernelOutput& patch,
                                   const campaign::Value& settings) {
  RowVerdict common{.failure = patch.fault};
  if (stock.fault) {
    add_row_failure(common, *stock.fault, source);
  }
  std::vector verdicts(problem.p.size(), common);
  if (common.failure) {
    return verdicts;
  }

  // With no output from stock, the patch has only the reference to meet.
  const KernelOutput& baseline = stock.fault ? patch : stock;
  top_p::BatchGrade batch = top_p::grade(
      problem.logits, problem.p, baseline.rows, patch.rows,
      {*top_p::policy_named(settings["policy"].text()), settings["mass_tolerance"].number()});
  for (std::size_t row = 0; row < verdicts.size(); ++row) {
    RowVerdict& verdict = verdicts[row];
    verdict.grade = std::move(batch.rows[row]);
    verdict.judged = has_an_answer(verdict.grade->reference.status, source);
    if (!verdict.judged) {
      continue;
    }
    if (patch.varied[row]) {
      add_row_failure(verdict, not_repeatable("patch", Layer::patch), source);
    }
    add_violations(verdict, source, !stock.fault);
    if (baseline.varied[row]) {
      add_row_failure(verdict, not_repeatable("stock", Layer::stock), source);
    }
  }
  return verdicts;
}

}  // namespace qualify::steps
