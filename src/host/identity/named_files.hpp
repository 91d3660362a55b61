// Files that a process names in its arguments, and may have read and closed long ago.
#pragma once

#include <optional>
#include <vector>

#include "qualify/base/basics.hpp"
#include "survey.hpp"

namespace qualify::host {

// The absolute path, as the process knows it, of an existing file or folder.
std::optional<fs::path> locate(const ProcessView& process, const std::string& name);

// The same, or else the snapshot of `org/name` in the process's Hugging Face cache.
std::optional<fs::path> locate_model(const ProcessView& process, const std::string& name);

// The source file of `python -m module`, where it is in the working folder or on PYTHONPATH.
std::optional<fs::path> locate_module(const ProcessView& process, const std::string& module);

// Adds the files that `named.path` stands for, and returns their sources. What is on disk now is
// evidence of what was loaded only if it has not changed since the process started, or if the
// process still holds it; anything else is a problem.
std::vector<fs::path> survey_named_file(const ProcessView& process, const UsedFile& named,
                                        Survey& survey);

}  // namespace qualify::host
