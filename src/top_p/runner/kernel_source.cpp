#include "kernel_source.hpp"

#include <array>
#include <fstream>
#include <nlohmann/json.hpp>

#include "qualify/base/text.hpp"
#include "qualify/host/hashing.hpp"

namespace qualify::runner {
namespace {

bool is_elf_file(const fs::path& path) {
  std::array<char, 4> magic{};
  if (std::error_code unseen; fs::is_regular_file(path, unseen)) {
    std::ifstream(path, std::ios::binary).read(magic.data(), magic.size());
  }
  return magic == std::array{'\x7f', 'E', 'L', 'F'};
}

void check_kernel(const KernelSource& source, const std::string& where,
                  campaign::Complaints& complaints) {
  const std::vector<std::string>& arguments = source.command.arguments;
  if (source.library.empty() == arguments.empty()) {
    complaints.at_value(where, "a kernel is either a library or a command",
                        R"(give one of "library" and "command")");
  } else if (arguments.empty() && !is_elf_file(source.library)) {
    complaints.at_value(where,
                        in_quotes(source.library.filename().string()) + " is not a shared library",
                        R"(to run a program, write a command: ["python3", "kernel.py"])");
  } else if (!arguments.empty() && !host::find_executable(source.command)) {
    complaints.at_value(where, "cannot find a program " + in_quotes(arguments.front()),
                        "install it, or give its path; each argument is an item of its own");
  } else if (arguments.size() > 1 && arguments[1].ends_with(".py") &&
             !fs::exists(source.command.folder / arguments[1])) {
    complaints.at_value(where, "cannot find the file " + in_quotes(arguments[1]),
                        "paths are relative to the campaign file");
  }
}

}  // namespace

KernelSource kernel_source(const campaign::Value& setting, const fs::path& folder) {
  KernelSource source;
  const bool is_text = setting.json().is_string();
  source.built_in = is_text ? kernels::kernel_named(setting.text()) : std::nullopt;
  if (source.built_in) {
    return source;
  }
  if (const campaign::Value library = is_text ? setting : setting["library"]; library.present()) {
    source.library = folder / library.text();
  }
  source.command = {(setting.json().is_array() ? setting : setting["command"]).texts(), folder,
                    setting["env"].text_members()};
  for (const std::string& file : setting["files"].texts()) {
    source.files.push_back(folder / file);
  }
  return source;
}

std::vector<fs::path> files_of_kernel(const KernelSource& source) {
  std::vector files = {host::find_executable(source.command).value_or(source.library)};
  for (std::size_t index = 1; index < source.command.arguments.size(); ++index) {
    const fs::path named = source.command.folder / source.command.arguments[index];
    if (std::error_code no_file; fs::is_regular_file(named, no_file)) {
      files.push_back(named);
    }
  }
  for (const fs::path& declared : source.files) {
    for (fs::path& file : host::expand_files(declared)) {
      // Python fills these as the kernel first runs.
      if (file.parent_path().filename() != "__pycache__") {
        files.push_back(std::move(file));
      }
    }
  }
  return files;
}

void check_kernels(const campaign::LoadedCampaign& loaded, campaign::Complaints& complaints) {
  for (std::size_t index = 0; index < loaded.campaign.steps.size(); ++index) {
    const campaign::Step& step = loaded.campaign.steps[index];
    if (!step.is_pre_weight()) {
      continue;
    }
    for (const char* side : {"stock", "patch"}) {
      const KernelSource source = kernel_source(step.settings[side], loaded.folder);
      if (!source.built_in) {
        check_kernel(source, fmt::format("/step/{}/{}", index, side), complaints);
      }
    }
  }
}

}  // namespace qualify::runner
