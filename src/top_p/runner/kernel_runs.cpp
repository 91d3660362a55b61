#include <fmt/core.h>

#include <algorithm>

#include "kernel_memory.hpp"
#include "kernel_source.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/top_p/kernel_verdict.hpp"
#include "qualify/top_p/npy.hpp"
#include "qualify/top_p/shrink.hpp"

namespace qualify::runner {
namespace {

KernelCall call_built_in(kernels::Kernel kernel, const top_p::Problem& problem,
                         const campaign::Value& settings) {
  KernelMemory memory(problem);
  const kernels::Batch batch{memory.block().subspan(memory.logits_at(), memory.extent()),
                             memory.block().subspan(memory.output_at(), memory.extent()),
                             memory.block().subspan(memory.p_at(), problem.p.size()),
                             problem.logits.shape.vocabulary, problem.row_stride()};
  const kernels::Options options{
      .executor = kernels::executor_named(settings["executor"].text()),
      .sm_count = static_cast<std::uint32_t>(settings["sm_count"].integer())};
  kernels::Launch launch;
  try {
    launch = kernels::launch(kernel, batch, options);
  } catch (const kernels::GpuUnavailable& error) {
    return {{steps::kernel_fault::no_gpu, fmt::format("could not be run: {}", error.what())}};
  } catch (const std::exception& error) {
    return {{steps::kernel_fault::failed, fmt::format("failed: {}", error.what())}};
  }
  return {
      {.executor = launch.gpu.empty() ? std::string(name(launch.executor))
                                      : fmt::format("{} ({})", name(launch.executor), launch.gpu),
       .why_on_host = options.executor ? "" : kernels::why_no_gpu(),
       .elapsed_us = launch.elapsed_us,
       .flagged_rows = launch.flagged_rows,
       .input_unchanged = memory.input_unchanged(),
       .wrote_outside_rows = memory.wrote_outside_rows()},
      memory.take_output()};
}

class StepKernels {
 public:
  StepKernels(const campaign::Step& step, RunContext& context)
      : step_(step.id),
        settings_(context.loaded.campaign.step(step.id)->settings),
        context_(context) {}

  steps::KernelRun run_and_log(const steps::KernelAction& action) const {
    KernelCall made = call(action.side, *action.problem);
    if (!made.log.empty()) {
      const std::string log = fmt::format("kernels/{}/{}.log", step_, action.side);
      context_.recorder.append_private(log, fmt::format("== {}\n{}", action.input, made.log));
      made.run.error += made.run.fault.empty() ? "" : fmt::format(" (see private/{})", log);
    }
    return std::move(made.run);
  }

  steps::Reproducer save_reproducer(const steps::KernelFailure& failure, std::size_t number) const {
    const auto deadline =
        std::chrono::steady_clock::now() + host::to_duration(settings_["shrink_time"].number());
    const top_p::Problem small = top_p::shrink(
        *failure.problem, failure.row,
        [&](const top_p::Problem& problem) { return fails_alike(problem, failure); },
        [&] {
          context_.throw_if_interrupted();
          return std::chrono::steady_clock::now() < deadline;
        });
    const std::string file = fmt::format("reproducers/{}/{}.npy", step_, number);
    const std::string bytes = to_npy(small);
    context_.recorder.write([&] { context_.recorder.bundle().write(file, bytes); });
    return {failure.input, file, sha256(bytes), small.logits.shape.vocabulary,
            small.logits.shape.batch};
  }

 private:
  KernelCall call(const std::string& side, const top_p::Problem& problem) const {
    const KernelSource source = kernel_source(settings_[side], context_.loaded.folder);
    KernelCall made =
        source.built_in
            ? call_built_in(*source.built_in, problem, settings_)
            : call_outside_kernel(source, problem, settings_["timeout"].number(), context_);
    if (made.run.fault.empty()) {
      made.run.output_sha256 = sha256(
          {reinterpret_cast<const char*>(made.output.data()), made.output.size() * sizeof(float)});
      for (const top_p::RowSummary& row : top_p::summarize(problem.logits, made.output)) {
        made.run.rows.push_back({to_text(row.kept), row.first_altered});
      }
    }
    return made;
  }

  steps::KernelOutput output_of(const std::string& side, const top_p::Problem& problem,
                                std::size_t repeats) const {
    std::vector<steps::KernelRun> runs;
    do {
      runs.push_back(call(side, problem).run);
    } while (runs.size() < repeats && runs.back().fault.empty());
    return steps::read_output(side, problem.logits.shape, runs);
  }

  // Judged as it will be when it comes back as the step's `logits`.
  bool fails_alike(const top_p::Problem& problem, const steps::KernelFailure& failure) const {
    const steps::KernelOutput patch = output_of("patch", problem, failure.repeats);
    const bool needs_stock = failure.cause == name(top_p::Rule::worse_than_stock);
    const steps::KernelOutput stock = needs_stock ? output_of("stock", problem, 1) : patch;
    return std::ranges::any_of(
        judge_rows(problem, steps::LogitSource::file, stock, patch, settings_),
        [&](const steps::RowVerdict& row) {
          return row.failure && row.failure->cause == failure.cause;
        });
  }

  std::string step_;
  campaign::Value settings_;
  RunContext& context_;
};

}  // namespace

steps::KernelRun run_kernel(const steps::KernelAction& action, const campaign::Step& step,
                            RunContext& context) {
  const StepKernels kernels(step, context);
  if (action.side != steps::KernelAction::shrink) {
    return kernels.run_and_log(action);
  }
  steps::KernelRun run;
  for (const steps::KernelFailure& failure : action.failures) {
    context.progress.begin("Shrinking " + failure.input);
    run.reproducers.push_back(kernels.save_reproducer(failure, run.reproducers.size() + 1));
  }
  return run;
}

}  // namespace qualify::runner
