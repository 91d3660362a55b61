#include "kernel_runs.hpp"

#include <fmt/core.h>

#include <limits>

#include "qualify/evidence/digest.hpp"
#include "qualify/kernels/top_p.hpp"
#include "qualify/sampling/summary.hpp"

namespace qualify::runner {
namespace {

std::string_view bytes_of(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

}  // namespace

steps::KernelRun run_kernel(const steps::KernelAction& action, const campaign::Step& step,
                            Stage& stage) {
  const campaign::Value settings = stage.loaded.campaign.step(step.id)->settings;
  const sampling::Logits& logits = *action.logits;
  const std::vector<float> input = logits.values;
  // NaN, so that an output the kernel never wrote shows as altered.
  std::vector<float> output(input.size(), std::numeric_limits<float>::quiet_NaN());
  const kernels::Options options{
      .executor = kernels::executor_named(settings["executor"].text()),
      .sm_count = static_cast<std::uint32_t>(settings["sm_count"].integer())};

  kernels::Launch launch;
  try {
    launch = kernels::launch(*kernels::kernel_named(settings[action.side].text()),
                             {input, output, action.p, logits.shape.vocabulary}, options);
  } catch (const std::runtime_error& error) {
    return {.error = error.what()};
  }
  steps::KernelRun run{.executor = launch.gpu.empty()
                                       ? std::string(name(launch.executor))
                                       : fmt::format("{} ({})", name(launch.executor), launch.gpu),
                       .elapsed_us = launch.elapsed_us,
                       .flagged_rows = launch.flagged_rows,
                       .input_unchanged = bytes_of(input) == bytes_of(logits.values),
                       .output_sha256 = evidence::sha256(bytes_of(output))};
  for (const sampling::RowSummary& row : sampling::summarize(logits, output)) {
    run.rows.push_back({to_text(row.kept), row.first_altered});
  }
  return run;
}

}  // namespace qualify::runner
