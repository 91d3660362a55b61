#include "step_files.hpp"

#include <nlohmann/json.hpp>

#include "qualify/base/digest.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"
#include "qualify/campaign/complaints.hpp"
#include "schema/conform.hpp"

namespace qualify::campaign {
namespace {

constexpr std::size_t max_input_bytes = 256 << 20;
constexpr std::uint64_t default_seed = 1;

void inspect_step_file(const StepKind& kind, const Value& settings, const fs::path& folder,
                       const std::string& name, Json& step, Inputs& inputs) {
  FileReport report = kind.inspect_file(settings, inputs);
  step.erase("attachments");
  std::map<std::string, std::string> digests;  // many rows may name one picture
  for (const auto& [line, attached] : report.attachments) {
    try {
      if (!digests.contains(attached)) {
        digests.emplace(attached, add_input((folder / name).parent_path() / attached, inputs));
      }
      step["attachments"].push_back(digests.at(attached));
    } catch (const std::system_error& error) {
      report.problems.push_back(
          {line, fmt::format("cannot read {}: {}", in_quotes(attached), error.code().message()),
           error.code() == std::errc::file_too_large
               ? fmt::format("it may have {} MiB", max_input_bytes >> 20)
               : "name it relative to the folder of this file"});
    }
  }
  if (report.problems.empty()) {
    return;
  }
  const SourceText source{name, inputs.at(step.at("file"))};
  Complaints complaints(source);
  for (const FileReport::Problem& problem : report.problems) {
    complaints.at({problem.line}, problem.text, problem.remedy);
  }
  complaints.raise();
}

// False if the kind takes the file whole.
bool condense_step_file(const StepKind& kind, const Value& settings, const fs::path& folder,
                        std::uint64_t seed, Json& step, Inputs& inputs) {
  const std::string name = step.at("file");
  std::optional<Condensed> kept = kind.condense_file(folder / name, settings, seed);
  if (kept && kept->problem) {
    throw CampaignError(fmt::format("{}:{}: {}\n{}", name, kept->problem->line, kept->problem->text,
                                    kept->problem->remedy));
  }
  step["file"] = kept ? sha256(kept->bytes) : add_input(folder / name, inputs);
  if (kept) {
    inputs[step["file"]] = std::move(kept->bytes);
  }
  return kept.has_value();
}

}  // namespace

std::string add_input(const fs::path& path, Inputs& inputs) {
  if (is_regular_file(path) && file_size(path) > max_input_bytes) {
    throw std::system_error(
        std::make_error_code(std::errc::file_too_large),
        fmt::format("{} has more than {} MiB", in_quotes(path.string()), max_input_bytes >> 20));
  }
  std::string bytes = read_file(path, max_input_bytes);
  std::string digest = sha256(bytes);
  inputs[digest] = std::move(bytes);
  return digest;
}

void inspect_step_files(const Json& document, const StepKinds& kinds, const fs::path& folder,
                        Json& data, Inputs& inputs) {
  for (std::size_t index = 0; index < data.at("step").size(); ++index) {
    Json& step = data.at("step").at(index);
    const StepKind& kind = *find_kind(kinds, step.at("kind").get<std::string>());
    const std::string name = document.at("step").at(index).value("file", "");
    if (name.empty() || inputs.contains(name)) {
      continue;
    }
    const auto settings = [&] { return Value(with_defaults({Type::step}, step, kinds)); };
    const bool is_condensed =
        kind.condense_file && condense_step_file(kind, settings(), folder,
                                                 data.value("seed", default_seed), step, inputs);
    if (kind.inspect_file && !is_condensed) {
      inspect_step_file(kind, settings(), folder, name, step, inputs);
    }
  }
}

}  // namespace qualify::campaign
