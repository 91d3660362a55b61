// What qualify and an outside kernel agree on. docs/reference/own-kernel.md describes it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace qualify::runner::kernel_files {

inline constexpr const char* stride_variable = "QUALIFY_ROW_STRIDE";
inline constexpr const char* report_variable = "QUALIFY_REPORT";

// What only the kernel's own process can see. All of it is optional.
struct Report {
  std::optional<double> elapsed_us;
  std::optional<bool> on_gpu;
  std::optional<std::uint64_t> row_stride;
  bool input_changed = false;
  bool wrote_outside_rows = false;
  std::string build;
  std::vector<std::string> files;
};

std::string to_text(const Report& report);
// Nothing for malformed text.
std::optional<Report> report_from_text(std::string_view text);

// Unlike write_file, it does not wait for the disk.
void write_scratch(const std::string& path, std::string_view bytes);

// qualify CHILD_FLAG LIBRARY LOGITS P OUTPUT
inline constexpr const char* child_flag = "--kernel-child";

// That child's exit codes, away from those that a kernel might exit with.
enum ChildExit : int {
  unloadable = 101,
  no_entry_point,
  other_abi,
  no_gpu,
  returned_error,
};

// A clause that follows the kernel's name; empty for any other code.
std::string_view describe_child_exit(int code);

}  // namespace qualify::runner::kernel_files
