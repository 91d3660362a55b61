#include <re2/re2.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <fstream>

#include "context.hpp"
#include "kernel_files.hpp"
#include "kernel_source.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/file.hpp"
#include "qualify/top_p/npy.hpp"

namespace qualify::runner {
namespace {

namespace kernel_fault = steps::kernel_fault;

// what() is public.
class KernelFault : public std::runtime_error {
 public:
  KernelFault(const char* fault_code, const std::string& clause)
      : std::runtime_error(clause), code(fault_code) {}
  const char* code;
};

struct KernelFolder : ScratchFolder {
  KernelFolder() : ScratchFolder("kernel") {}

  std::string logits() const { return path_of("logits.npy"); }
  std::string p() const { return path_of("p.npy"); }
  std::string output() const { return path_of("output.npy"); }
  std::string report() const { return path_of("report.json"); }
  std::string log() const { return path_of("log"); }
};

// Nothing if the kernel left no such file, or one too long to be right.
std::optional<std::string> read_left_file(const std::string& path, std::size_t limit) {
  try {
    return fs::is_regular_file(path) ? std::optional(read_file(path, limit)) : std::nullopt;
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

// Python follows a warning with its source line, indented, which is not a second warning.
bool is_a_warning(std::string line) {
  boost::to_lower(line);
  return !line.starts_with(' ') && contains(line, "warn");
}

class OutsideCall {
 public:
  OutsideCall(const KernelSource& source, const top_p::Problem& problem, const RunContext& context)
      : source_(source), problem_(problem), context_(context) {}

  KernelCall make(double timeout_seconds) {
    try {
      const std::vector<bundle::FileIdentity> before = hash_own_files();
      call_.run.identity = {before};
      execute(timeout_seconds);
      if (hash_own_files() != before) {
        throw KernelFault(kernel_fault::failed, "has files that changed while it ran");
      }
      read_report();
      read_output();
    } catch (const KernelFault& fault) {
      call_.run.fault = fault.code;
      call_.run.error = fault.what();
    }
    for (const auto& [path, digest] : digests_) {
      call_.log += fmt::format("{}  {}\n", digest, path);
    }
    return std::move(call_);
  }

 private:
  std::vector<bundle::FileIdentity> hash(const std::function<std::vector<fs::path>()>& list_files) {
    std::vector<bundle::FileIdentity> identities;
    try {
      for (const host::HashedFile& file :
           host::hash_files(list_files(), {context_.hashing().cache})) {
        identities.push_back(file.identity);
        digests_[file.path] = file.identity.sha256;
      }
    } catch (const std::runtime_error& error) {
      call_.log += fmt::format("{}\n", error.what());
      throw KernelFault(kernel_fault::failed, "has a file that cannot be read");
    }
    return identities;
  }

  std::vector<bundle::FileIdentity> hash_own_files() {
    return hash([&] { return files_of_kernel(source_); });
  }

  host::Command command() const {
    host::Command command = source_.command;
    if (!source_.library.empty()) {
      command.arguments = {"/proc/self/exe", kernel_files::child_flag, source_.library};
    }
    command.arguments.insert(command.arguments.end(),
                             {folder_.logits(), folder_.p(), folder_.output()});
    command.environment[kernel_files::stride_variable] = std::to_string(problem_.row_stride());
    command.environment[kernel_files::report_variable] = folder_.report();
    command.log = folder_.log();
    command.tree_tag = context_.undo.helper_tag;
    return command;
  }

  host::CommandResult run_to_its_end(double timeout_seconds) {
    const auto began = std::chrono::steady_clock::now();
    try {
      // As a Child, so that nothing the kernel started outlives the run.
      const host::Child child(command());
      std::optional<host::ExitStatus> status;
      while (!status &&
             std::chrono::steady_clock::now() - began < host::to_duration(timeout_seconds)) {
        context_.throw_if_interrupted();
        context_.progress.advance(0, 0);
        status = child.poll(std::chrono::milliseconds(50));
      }
      call_.run.elapsed_us =
          std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - began)
              .count();
      return status ? host::CommandResult{.status = *status}
                    : host::CommandResult{host::CommandResult::Ending::timed_out};
    } catch (const std::system_error& error) {
      call_.log += fmt::format("{}\n", error.what());
      throw KernelFault(kernel_fault::failed, "could not be started: " + error.code().message());
    }
  }

  // In the words of CUDA, PyTorch and Triton.
  bool found_no_room_on_a_gpu(const host::ExitStatus& status) const {
    static const RE2 words(
        "CUDA out of memory|(?:CUDA error|\\[CUDA\\]): out of memory|cudaErrorMemoryAllocation"
        "|CUDA_ERROR_OUT_OF_MEMORY|busy or unavailable|No CUDA GPUs are available"
        "|Found no NVIDIA driver",
        RE2::Latin1);
    return (!source_.library.empty() && status.code == kernel_files::no_gpu) ||
           RE2::PartialMatch(call_.log, words);
  }

  void execute(double timeout_seconds) {
    const std::string logits = to_npy(problem_.logits);
    const std::string p = top_p::to_npy(problem_.p);
    kernel_files::write_scratch(folder_.logits(), logits);
    kernel_files::write_scratch(folder_.p(), p);
    const host::CommandResult result = run_to_its_end(timeout_seconds);
    read_log();
    if (result.ending == host::CommandResult::Ending::timed_out) {
      throw KernelFault(kernel_fault::timeout,
                        fmt::format("ran past its time limit of {:g} s", timeout_seconds));
    }
    if (!result.succeeded() && found_no_room_on_a_gpu(result.status)) {
      throw KernelFault(kernel_fault::no_gpu, "needs a GPU, and none here is usable and has room");
    }
    if (!result.succeeded()) {
      const std::string known(
          source_.library.empty() ? "" : kernel_files::describe_child_exit(result.status.code));
      throw KernelFault(result.status.signal != 0 ? kernel_fault::crashed : kernel_fault::failed,
                        known.empty() ? result.describe() : known);
    }
    call_.run.input_unchanged = read_left_file(folder_.logits(), logits.size()) == logits &&
                                read_left_file(folder_.p(), p.size()) == p;
  }

  void read_log() {
    // The end of the log is what explains a failure.
    constexpr std::size_t most_kept = 64 << 10;
    std::ifstream log(folder_.log());
    for (std::string line; std::getline(log, line);) {
      call_.run.warnings += is_a_warning(line) ? 1 : 0;
      call_.log += line + '\n';
      if (call_.log.size() > most_kept) {
        call_.log.erase(0, call_.log.size() - most_kept / 2);
      }
    }
  }

  void read_report() {
    const std::optional<kernel_files::Report> report = kernel_files::report_from_text(
        fs::exists(folder_.report()) ? read_left_file(folder_.report(), 1 << 20).value_or("")
                                     : "{}");
    if (!report) {
      throw KernelFault(kernel_fault::malformed, "wrote a malformed report");
    }
    steps::KernelRun& run = call_.run;
    if (report->on_gpu) {
      run.executor = name(*report->on_gpu ? kernels::Executor::cuda : kernels::Executor::host);
    }
    run.timed_whole_process = !report->elapsed_us;
    run.elapsed_us = report->elapsed_us.value_or(run.elapsed_us);
    run.input_unchanged = run.input_unchanged && !report->input_changed;
    run.wrote_outside_rows = report->wrote_outside_rows;
    run.ignored_padding = problem_.padding > 0 && report->row_stride != problem_.row_stride();
    run.identity->loaded = hash([&] {
      return mapped(report->files, [&](const auto& file) { return source_.command.folder / file; });
    });
    std::ranges::sort(run.identity->loaded);
    run.identity->build_sha256 = sha256(report->build);
    call_.log += report->build.empty() ? "" : fmt::format("build: {}\n", report->build);
  }

  void read_output() {
    constexpr std::size_t longest_header = 1 << 17;
    const top_p::Shape shape = problem_.logits.shape;
    const auto bytes =
        read_left_file(folder_.output(), shape.size() * sizeof(double) + longest_header);
    if (!bytes) {
      throw KernelFault(kernel_fault::malformed, "wrote no output of the input's size");
    }
    try {
      top_p::Logits output = top_p::problem_from_npy(*bytes, 0).logits;
      if (output.shape != shape) {
        throw top_p::NpyError(fmt::format("is {} x {}, not {} x {}", output.shape.batch,
                                          output.shape.vocabulary, shape.batch, shape.vocabulary));
      }
      call_.output = std::move(output.values);
    } catch (const top_p::NpyError& error) {
      throw KernelFault(kernel_fault::malformed, fmt::format("wrote output that {}", error.what()));
    }
  }

  const KernelSource& source_;
  const top_p::Problem& problem_;
  const RunContext& context_;
  KernelFolder folder_;
  KernelCall call_{{.executor = "external"}};
  std::map<std::string, std::string> digests_;  // by path
};

}  // namespace

KernelCall call_outside_kernel(const KernelSource& source, const top_p::Problem& problem,
                               double timeout_seconds, const RunContext& context) {
  return OutsideCall(source, problem, context).make(timeout_seconds);
}

}  // namespace qualify::runner
