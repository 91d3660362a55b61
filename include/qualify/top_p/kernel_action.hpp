// One run of one top-p kernel on one tensor, or the shrinking of the tensors that the patch failed.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "qualify/bundle/identity.hpp"
#include "qualify/campaign/value.hpp"
#include "qualify/top_p/logits.hpp"

namespace qualify::steps {

// Why a run gave no rows.
namespace kernel_fault {
inline constexpr const char* failed = "kernel_failed";
inline constexpr const char* crashed = "kernel_crashed";
inline constexpr const char* timeout = "kernel_timeout";
inline constexpr const char* malformed = "malformed_output";
inline constexpr const char* no_gpu = "gpu_unavailable";  // the environment's, not the kernel's
}  // namespace kernel_fault

// Of an outside kernel. A built-in one is part of qualify's own executable, which the plan names.
struct KernelIdentity {
  // Its library, or its program and the files among its arguments; then its declared `files`.
  std::vector<bundle::FileIdentity> files;
  // These two come from the kernel, so a run that fails has neither.
  std::vector<bundle::FileIdentity> loaded;
  std::string build_sha256;  // the facts themselves may name paths, and are private

  bool operator==(const KernelIdentity&) const = default;
  std::string digest() const;
};

struct KernelRow {
  std::string kept;  // as top_p::to_text writes it
  std::optional<top_p::Token> first_altered;

  bool operator==(const KernelRow&) const = default;
};

// A file in the bundle that makes the patch fail as it did on a larger input.
struct Reproducer {
  std::string input;
  std::string file;
  std::string sha256;
  std::uint32_t vocabulary = 0;
  std::uint32_t batch = 0;
};

struct KernelRun {
  std::string fault;
  std::string error;  // a clause that follows the kernel's name, and names nothing private
  std::string executor;
  std::string why_on_host;  // where `auto` found no GPU
  std::optional<KernelIdentity> identity;
  double elapsed_us = 0;
  bool timed_whole_process = false;
  std::uint32_t warnings = 0;
  std::uint32_t flagged_rows = 0;
  bool input_unchanged = false;
  bool wrote_outside_rows = false;
  bool ignored_padding = false;  // a command that took the rows packed, as its file has them
  std::string output_sha256;
  std::vector<KernelRow> rows;
  std::vector<Reproducer> reproducers;  // all that shrinking gives
};

// A tensor that the patch failed.
struct KernelFailure {
  std::string input;
  std::shared_ptr<const top_p::Problem> problem;
  std::uint32_t row = 0;
  std::string cause;
  std::size_t repeats = 1;
};

struct KernelAction {
  static constexpr const char* type = "kernel";
  using Result = KernelRun;
  static constexpr const char* shrink = "shrink";

  std::string side;   // the step's key that names the kernel, "stock" or "patch"; or `shrink`
  std::string input;  // names the logits, which are regenerated and not stored
  std::shared_ptr<const top_p::Problem> problem;
  // Not stored either, so that the same actions can be graded again under another policy.
  std::vector<KernelFailure> failures;

  bool operator==(const KernelAction& other) const {
    return side == other.side && input == other.input;
  }
};

// Whether a step's `stock` or `patch` is that built-in kernel.
bool names_kernel(const campaign::Value& setting, std::string_view built_in);

void to_json(Json& out, const KernelAction& value);
void from_json(const Json& in, KernelAction& value);
void to_json(Json& out, const KernelRun& value);
void from_json(const Json& in, KernelRun& value);

}  // namespace qualify::steps
