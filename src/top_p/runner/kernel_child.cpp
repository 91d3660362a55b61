#include "qualify/top_p/kernel_child.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <set>

#include "kernel_files.hpp"
#include "kernel_memory.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"
#include "qualify/kernels/device_call.hpp"
#include "qualify/kernels/top_p.hpp"
#include "qualify/top_p/npy.hpp"
#include "qualify/top_p_abi.h"

namespace qualify::runner {
namespace {

using kernel_files::ChildExit;

// what() goes to the kernel's private log.
class ChildFailure : public std::runtime_error {
 public:
  ChildFailure(ChildExit exit_code, const std::string& detail)
      : std::runtime_error(detail), code(exit_code) {}
  ChildExit code;
};

std::set<std::string> files_mapped_as_code() {
  std::set<std::string> files;
  for (const std::string& line : split(read_file("/proc/self/maps"), '\n')) {
    if (const std::size_t path = line.find('/');
        path != std::string::npos && line.find(" r-xp ") < path) {
      files.insert(line.substr(path));
    }
  }
  return files;
}

const qualify_top_p_kernel& load_kernel(const std::string& library) {
  void* handle = ::dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    // It may need later versions of libraries that qualify has loaded, as conda's builds do of the
    // C++ runtime. A namespace of its own lets it have them.
    handle = ::dlmopen(LM_ID_NEWLM, library.c_str(), RTLD_NOW | RTLD_LOCAL);
  }
  if (handle == nullptr) {
    throw ChildFailure(ChildExit::unloadable, ::dlerror());
  }
  const auto entry = reinterpret_cast<decltype(&qualify_top_p)>(::dlsym(handle, "qualify_top_p"));
  if (entry == nullptr) {
    throw ChildFailure(ChildExit::no_entry_point, library + " has no symbol qualify_top_p");
  }
  const qualify_top_p_kernel* kernel = entry();
  if (kernel == nullptr || kernel->abi != QUALIFY_TOP_P_ABI || kernel->run == nullptr ||
      kernel->memory > QUALIFY_DEVICE_MEMORY) {
    throw ChildFailure(ChildExit::other_abi, "check the abi, memory and run of " + library);
  }
  return *kernel;
}

// Returns the call's time in microseconds.
double call_kernel(const qualify_top_p_kernel& kernel, const top_p::Problem& problem,
                   KernelMemory& memory) {
  const auto call = [&](float* block) {
    float* const output = block + memory.output_at();
    const qualify_top_p_batch batch{block + memory.logits_at(),      output,
                                    block + memory.p_at(),           problem.row_stride(),
                                    problem.logits.shape.vocabulary, problem.logits.shape.batch};
    if (const int status = kernel.run(&batch); status != 0) {
      throw ChildFailure(ChildExit::returned_error, fmt::format("the kernel returned {}", status));
    }
  };
  if (kernel.memory == QUALIFY_HOST_MEMORY) {
    const auto began = std::chrono::steady_clock::now();
    call(memory.block().data());
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - began)
        .count();
  }
  if (!kernels::gpu_name()) {
    throw kernels::GpuUnavailable(kernels::why_no_gpu());
  }
  return kernels::call_on_gpu(memory.block().data(), memory.block().size(), call);
}

std::string required_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) {
    throw std::runtime_error(fmt::format("{} is not set", name));
  }
  return value;
}

void serve_files(const std::string& library, const std::string& logits_file,
                 const std::string& p_file, const std::string& output_file) {
  top_p::Problem problem = top_p::problem_from_npy(read_file(logits_file), 0);
  problem.p = top_p::problem_from_npy(read_file(p_file), 0).logits.values;
  problem.padding =
      static_cast<std::uint32_t>(std::stoul(required_variable(kernel_files::stride_variable))) -
      problem.logits.shape.vocabulary;
  KernelMemory memory(problem);

  const std::set<std::string> ours = files_mapped_as_code();
  const qualify_top_p_kernel& kernel = load_kernel(library);
  kernel_files::Report report{.on_gpu = kernel.memory == QUALIFY_DEVICE_MEMORY,
                              .row_stride = problem.row_stride(),
                              .build = kernel.build == nullptr ? "" : kernel.build};
  std::ranges::set_difference(files_mapped_as_code(), ours, std::back_inserter(report.files));

  report.elapsed_us = call_kernel(kernel, problem, memory);
  report.input_changed = !memory.input_unchanged();
  report.wrote_outside_rows = memory.wrote_outside_rows();
  kernel_files::write_scratch(output_file,
                              to_npy(top_p::Logits{problem.logits.shape, memory.take_output()}));
  kernel_files::write_scratch(required_variable(kernel_files::report_variable), to_text(report));
}

}  // namespace

std::optional<int> act_as_kernel_child(const std::vector<std::string>& arguments) {
  if (arguments.size() != 6 || arguments[1] != kernel_files::child_flag) {
    return std::nullopt;
  }
  // Shrinking may crash a kernel hundreds of times.
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  try {
    serve_files(arguments[2], arguments[3], arguments[4], arguments[5]);
    return EXIT_SUCCESS;
  } catch (const ChildFailure& failure) {
    fmt::print(stderr, "{}\n", failure.what());
    return failure.code;
  } catch (const kernels::GpuUnavailable& error) {
    fmt::print(stderr, "{}\n", error.what());
    return ChildExit::no_gpu;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return EXIT_FAILURE;
  }
}

}  // namespace qualify::runner
