#pragma once

#include "identity/setting_rules.hpp"
#include "qualify/host/launch.hpp"

namespace qualify::host {

inline constexpr const char* program_setting = "program";

// "--no-mmap" sets what "--mmap" does.
std::string positive_name(const std::string& flag);

// Null if it has none.
LaunchSetting* setting_named(Launch& launch, const std::string& name);

// With `words` in place of the line's own masked ones.
Launch launch_from(const CommandLine& line, const std::vector<std::string>& words);

// Where the setting names a file in `folder`, makes its path whole.
void make_paths_whole(LaunchSetting& setting, const fs::path& folder);

}  // namespace qualify::host
