#include "qualify/top_p/grade.hpp"

#include <algorithm>
#include <stdexcept>

#include "deviation.hpp"
#include "parallel.hpp"

namespace qualify::top_p {
namespace {

std::uint32_t count_difference(std::uint32_t a, std::uint32_t b) {
  return std::max(a, b) - std::min(a, b);
}

// Three tokens, or under half a percent.
bool count_is_near(std::uint32_t difference, std::uint32_t count) {
  return difference <= 3 || std::uint64_t{200} * difference < count;
}

std::vector<Violation> row_violations(const RowGrade& row, const RowSummary& stock,
                                      const RowSummary& patch, const Criteria& criteria) {
  std::vector<Violation> violations;
  const auto require = [&](bool holds, Rule rule, std::optional<Token> token = std::nullopt) {
    if (!holds) {
      violations.push_back({rule, token});
    }
  };
  require(row.reference.status == Status::certified, Rule::reference_uncertified);
  if (row.reference.count == 0) {
    return violations;
  }
  require(!stock.first_altered, Rule::stock_altered_logit, stock.first_altered);
  require(!patch.first_altered, Rule::patch_altered_logit, patch.first_altered);
  require(row.patch.count > 0, Rule::patch_kept_nothing);

  const auto first_wrong = row.patch.missing > 0 ? row.patch.first_missing : row.patch.first_extra;
  if (criteria.policy == Policy::mass) {
    require(row.patch.gaps_are_ties, Rule::patch_not_prefix, row.patch.first_gap);
    require(row.patch.mass_error <= criteria.mass_tolerance, Rule::mass_tolerance, first_wrong);
    return violations;
  }
  require(row.patch.missing == 0, Rule::patch_missed_reference, row.patch.first_missing);
  require(!row.patch.first_gap, Rule::patch_not_prefix, row.patch.first_gap);
  if (criteria.policy == Policy::no_worse) {
    require(row.within_count_tolerance, Rule::count_tolerance, first_wrong);
    require(row.no_worse_than_stock, Rule::worse_than_stock, first_wrong);
  }
  return violations;
}

RowGrade grade_row(std::span<const float> logits, float p, const RowSummary& stock,
                   const RowSummary& patch, const Criteria& criteria) {
  RowGrade row{.reference = reference(logits, p)};
  if (row.reference.count > 0) {
    row.stock = measure_deviation(logits, row.reference, stock.kept);
    row.patch = measure_deviation(logits, row.reference, patch.kept);
    row.within_count_tolerance =
        count_is_near(count_difference(row.patch.count, row.reference.count), row.reference.count);
    row.no_worse_than_stock = row.patch.symmetric_difference() <= row.stock.symmetric_difference();
    if (criteria.policy == Policy::upstream) {
      row.sort_count = float32_sort_count(logits, p);
    }
  }
  row.violations = row_violations(row, stock, patch, criteria);
  return row;
}

SortDistance distance_to_sort(const std::vector<RowGrade>& rows, Deviation RowGrade::*kernel) {
  SortDistance distance;
  bool kept_some_of_each = true;
  for (const RowGrade& row : rows) {
    const std::uint32_t count = (row.*kernel).count;
    const std::uint32_t sort_count = row.sort_count.value_or(0);
    distance.largest_difference =
        std::max(distance.largest_difference, count_difference(count, sort_count));
    distance.largest_sort_count = std::max(distance.largest_sort_count, sort_count);
    kept_some_of_each = kept_some_of_each && count > 0;
  }
  distance.within_tolerance =
      kept_some_of_each && count_is_near(distance.largest_difference, distance.largest_sort_count);
  return distance;
}

void apply_upstream_policy(BatchGrade& batch) {
  batch.stock_to_sort = distance_to_sort(batch.rows, &RowGrade::stock);
  batch.patch_to_sort = distance_to_sort(batch.rows, &RowGrade::patch);
  for (RowGrade& row : batch.rows) {
    if (!count_is_near(count_difference(row.patch.count, row.sort_count.value_or(0)),
                       batch.patch_to_sort->largest_sort_count)) {
      row.violations.push_back({Rule::sort_tolerance, std::nullopt});
    }
  }
}

}  // namespace

bool BatchGrade::passed() const {
  return std::all_of(rows.begin(), rows.end(), [](const RowGrade& row) { return row.passed(); });
}

BatchGrade grade(const Logits& logits, std::span<const float> p, std::span<const RowSummary> stock,
                 std::span<const RowSummary> patch, const Criteria& criteria, unsigned threads) {
  if (p.size() != logits.shape.batch) {
    throw std::invalid_argument("grading needs one p for each row");
  }
  require_fit(logits.shape, stock);
  require_fit(logits.shape, patch);

  BatchGrade batch{.rows = std::vector<RowGrade>(p.size())};
  parallel_for(p.size(), threads, [&](std::size_t row) {
    batch.rows[row] = grade_row(logits.row(row), p[row], stock[row], patch[row], criteria);
  });
  if (criteria.policy == Policy::upstream) {
    apply_upstream_policy(batch);
  }
  return batch;
}

Token forced_token(std::uint32_t vocabulary) {
  // The published cases put it near the end of the larger vocabulary, in a row's last slice.
  return vocabulary == 154856 ? 154842 : std::min<Token>(13, vocabulary - 1);
}

void force(Logits& logits, float logit) {
  const std::size_t vocabulary = logits.shape.vocabulary;
  for (std::size_t at = forced_token(logits.shape.vocabulary); at < logits.values.size();
       at += vocabulary) {
    logits.values[at] = logit;
  }
}

ForcedGrade grade_forced(const Logits& forced, std::span<const RowSummary> stock,
                         std::span<const RowSummary> patch) {
  require_fit(forced.shape, stock);
  require_fit(forced.shape, patch);
  const auto first_row_without = [&](std::span<const RowSummary> summaries,
                                     const std::vector<Token>& expected) {
    for (std::uint32_t row = 0; row < forced.shape.batch; ++row) {
      const RowSummary& summary = summaries[row];
      if (summary.first_altered || kept_tokens(summary.kept, forced.row(row)) != expected) {
        return std::optional(row);
      }
    }
    return std::optional<std::uint32_t>();
  };
  return {.stock_survived_row = first_row_without(stock, {}),
          .patch_failed_row = first_row_without(patch, {forced_token(forced.shape.vocabulary)})};
}

}  // namespace qualify::top_p
