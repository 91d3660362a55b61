#include "kernel_files.hpp"

#include <fcntl.h>

#include "qualify/base/file.hpp"
#include "qualify/base/json_fields.hpp"

namespace qualify::runner::kernel_files {

QUALIFY_JSON_FIELDS(Report, elapsed_us, on_gpu, row_stride, input_changed, wrote_outside_rows,
                    build, files)

std::string to_text(const Report& report) {
  return pretty_json(report);
}

std::optional<Report> report_from_text(std::string_view text) {
  constexpr double longest_us = 1e15;
  try {
    Report report = parse_json(text);
    const double elapsed_us = report.elapsed_us.value_or(0);
    return elapsed_us >= 0 && elapsed_us < longest_us ? std::optional(report) : std::nullopt;
  } catch (const JsonError&) {
    return std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

void write_scratch(const std::string& path, std::string_view bytes) {
  File(path, O_WRONLY | O_CREAT | O_TRUNC, 0600).write(bytes);
}

std::string_view describe_child_exit(int code) {
  switch (code) {
    case unloadable:
      return "is a library that cannot be loaded";
    case no_entry_point:
      return "does not export qualify_top_p";
    case other_abi:
      return "does not describe a kernel in version 1 of the ABI";
    case returned_error:
      return "returned an error";
    default:
      return "";
  }
}

}  // namespace qualify::runner::kernel_files
