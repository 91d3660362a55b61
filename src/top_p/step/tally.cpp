#include "tally.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "qualify/base/basics.hpp"

namespace qualify::steps::top_p_step {

void Tally::add_run(const std::string& side, const KernelRun& run) {
  totals_[side + "_warnings"] += run.warnings;
  if (run.fault.empty()) {
    totals_[side + "_ms"] += run.elapsed_us / 1e3;
  }
  if (run.timed_whole_process) {
    remarks_.insert(fmt::format(
        "{0} reports no time of its own, so {0}_ms is that of its whole process", side));
  }
  if (!run.why_on_host.empty()) {
    remarks_.insert("the built-in kernels ran on the host, since " + run.why_on_host);
  }
  if (run.ignored_padding) {
    remarks_.insert(side + " does not report the row stride it used, so padded rows are untested");
  }
}

void Tally::add_deviation(const std::string& side, const top_p::Deviation& deviation,
                          Attempt& attempt) {
  attempt.facts[side + "_count"] = std::int64_t{deviation.count};
  attempt.facts[side + "_difference"] = std::int64_t{deviation.symmetric_difference()};
  attempt.facts[side + "_mass_error"] = deviation.mass_error;
  totals_[side + "_exact_rows"] += deviation.exact() ? 1 : 0;
  double& worst = totals_[side + "_max_mass_error"];
  worst = std::max(worst, deviation.mass_error);
}

void Tally::add_row(const RowVerdict& verdict, bool stock_ran, Attempt& attempt) {
  if (verdict.excused) {
    Excused& defect = stock_defects_[verdict.excused->cause];
    if (defect.rows++ == 0) {
      defect.first = fmt::format("{}: {}", attempt.id, verdict.excused->message);
    }
  }
  if (!verdict.grade) {
    return;
  }
  const top_p::RowGrade& row = *verdict.grade;
  attempt.facts["reference_status"] = std::string(name(row.reference.status));
  if (!verdict.judged) {
    ++unjudged_rows_;
    return;
  }
  totals_["rows"] += 1;
  attempt.facts["reference_count"] = std::int64_t{row.reference.count};
  attempt.facts["within_count_tolerance"] = row.within_count_tolerance;
  if (row.sort_count) {
    attempt.facts["sort_count"] = std::int64_t{*row.sort_count};
  }
  add_deviation("patch", row.patch, attempt);
  if (stock_ran) {
    add_deviation("stock", row.stock, attempt);
    attempt.facts["no_worse_than_stock"] = row.no_worse_than_stock;
    stock_misses_ += row.preexisting_miss() ? 1 : 0;
  }
}

void Tally::report(Outcome& outcome) const {
  for (const auto& [name, value] : totals_) {
    outcome.measures[name] = {value};
  }
  std::vector<std::string>& notes = outcome.notes;
  if (stock_misses_ > 0) {
    notes.push_back(fmt::format(
        "stock drops a token of the reference on {}, which is preexisting and does not block",
        plural(stock_misses_, "row")));
  }
  for (const auto& [cause, defect] : stock_defects_) {
    notes.push_back(fmt::format("{} on {} is preexisting and does not block. The first is {}",
                                cause, plural(defect.rows, "row"), defect.first));
  }
  if (unjudged_rows_ > 0) {
    notes.push_back(
        fmt::format("there is no right answer for {}, so only the other rows are judged",
                    plural(unjudged_rows_, "row")));
  }
  append(notes, remarks_);
  if (outcome.verdicts.empty()) {
    outcome.no_samples = "no row has a right answer, so nothing was judged";
  }
}

}  // namespace qualify::steps::top_p_step
