// Does the work of the default top_p step on the host executor, with no bundle: 272 rows and 8
// forced cases. Prints what each tensor shows and where the time went.
//
//   top_p_step [PATCH]     split_patched, or the kernel named, against split_stock
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <map>
#include <string_view>
#include <vector>

#include "qualify/kernels/top_p.hpp"
#include "qualify/top_p/grade.hpp"

namespace {

using namespace qualify::top_p;
using qualify::kernels::Kernel;

constexpr std::array<std::uint64_t, 2> seeds = {58231, 42};
constexpr std::array<Shape, 4> shapes = {{{131072, 4}, {131072, 64}, {154856, 4}, {154856, 64}}};

class Step {
 public:
  explicit Step(Kernel patch) : patch_(patch) {}

  void run(std::uint64_t seed, std::size_t index) {
    Logits logits = timed("generate", [&] {
      return generate_logits(seed, {shapes.data(), index}, shapes[index]);
    });
    p_.assign(logits.shape.batch, 0.95F);
    fmt::print("seed {}, {} x {}\n", seed, logits.shape.batch, logits.shape.vocabulary);
    run_ordinary(logits);
    if (seed == seeds.front()) {
      for (const float logit : forced_logits) {
        force(logits, logit);
        run_forced(logits);
      }
    }
  }

  void print_times() const {
    fmt::print("\n{:<16}{:>8}{:>8}\n", "", "wall s", "CPU s");
    for (const auto& [part, time] : times_) {
      fmt::print("{:<16}{:8.2f}{:8.2f}\n", part, time.wall, time.cpu);
    }
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print("peak memory {} MB, flagged rows {}\n", usage.ru_maxrss / 1000, flagged_rows_);
  }

 private:
  struct Time {
    double wall = 0;
    double cpu = 0;
  };

  template <class Work>
  std::invoke_result_t<Work> timed(std::string_view part, Work work) {
    const auto wall = std::chrono::steady_clock::now();
    const std::clock_t cpu = std::clock();
    auto result = work();
    times_[part].cpu += static_cast<double>(std::clock() - cpu) / CLOCKS_PER_SEC;
    times_[part].wall +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - wall).count();
    return result;
  }

  std::vector<RowSummary> observe(Kernel kernel, const Logits& logits) {
    output_.resize(logits.values.size());
    flagged_rows_ += timed(name(kernel), [&] {
                       return launch(kernel, {logits.values, output_, p_, logits.shape.vocabulary},
                                     {.executor = qualify::kernels::Executor::host});
                     }).flagged_rows;
    return timed("summarize", [&] { return summarize(logits, output_); });
  }

  void run_ordinary(const Logits& logits) {
    const auto stock = observe(Kernel::split_stock, logits);
    const auto patch = observe(patch_, logits);
    const auto graded = [&](std::string_view part, Policy policy) {
      return timed(part, [&] { return grade(logits, p_, stock, patch, {policy}); });
    };
    const BatchGrade strict = graded("grade no_worse", Policy::no_worse);
    const BatchGrade upstream = graded("grade upstream", Policy::upstream);

    const auto exact_rows = [&](Deviation RowGrade::*kernel) {
      return std::ranges::count_if(strict.rows,
                                   [&](const RowGrade& row) { return (row.*kernel).exact(); });
    };
    fmt::print("  exact rows {} and {}; D {} and {}; no_worse {}; upstream {}\n",
               exact_rows(&RowGrade::stock), exact_rows(&RowGrade::patch),
               upstream.stock_to_sort->largest_difference,
               upstream.patch_to_sort->largest_difference, strict.passed(), upstream.passed());
    for (std::size_t i = 0; i < strict.rows.size(); ++i) {
      const RowGrade& row = strict.rows[i];
      if (!row.passed() || row.preexisting_miss() ||
          (!row.patch.exact() && row.patch.count != row.stock.count)) {
        fmt::print("  row {}: reference {}, stock {}, patch {}\n", i, row.reference.count,
                   row.stock.count, row.patch.count);
      }
      for (const Violation& violation : row.violations) {
        fmt::print("    {}\n", describe(violation.rule));
      }
    }
  }

  void run_forced(const Logits& logits) {
    const auto stock = observe(Kernel::split_stock, logits);
    const auto patch = observe(patch_, logits);
    const auto forced = timed("grade forced", [&] { return grade_forced(logits, stock, patch); });
    fmt::print("  forced: stock shows the defect {}; patch passes {}\n",
               forced.stock_shows_defect(), forced.patch_passed());
  }

  Kernel patch_;
  std::vector<float> p_;
  std::vector<float> output_;
  std::uint32_t flagged_rows_ = 0;
  std::map<std::string_view, Time> times_;
};

}  // namespace

int main(int argc, char** argv) {
  const auto patch = qualify::kernels::kernel_named(argc > 1 ? argv[1] : "split_patched");
  if (!patch || argc > 2) {
    fmt::print(stderr, "usage: top_p_step [split_stock|split_patched|exact]\n");
    return 2;
  }
  Step step(*patch);
  for (const std::uint64_t seed : seeds) {
    for (std::size_t index = 0; index < shapes.size(); ++index) {
      step.run(seed, index);
    }
  }
  step.print_times();
}
