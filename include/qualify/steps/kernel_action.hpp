// One run of one top-p kernel on one tensor.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "qualify/evidence/json.hpp"
#include "qualify/sampling/logits.hpp"

namespace qualify::steps {

struct KernelRow {
  std::string kept;  // as sampling::to_text writes it
  std::optional<sampling::Token> first_altered;
};

struct KernelRun {
  std::string error;  // why there are no rows
  std::string executor;
  double elapsed_us = 0;
  std::uint32_t flagged_rows = 0;
  bool input_unchanged = false;
  std::string output_sha256;
  std::vector<KernelRow> rows;
};

struct KernelAction {
  static constexpr const char* type = "kernel";
  using Result = KernelRun;

  std::string side;   // the step's key that names the kernel: "stock" or "patch"
  std::string input;  // names the logits, which are regenerated and not stored
  std::shared_ptr<const sampling::Logits> logits;
  std::vector<float> p;

  bool operator==(const KernelAction& other) const {
    return side == other.side && input == other.input;
  }
};

void to_json(evidence::Json& out, const KernelAction& value);
void from_json(const evidence::Json& in, KernelAction& value);
void to_json(evidence::Json& out, const KernelRun& value);
void from_json(const evidence::Json& in, KernelRun& value);

}  // namespace qualify::steps
