#include "step_files.hpp"

#include <nlohmann/json.hpp>

#include "qualify/campaign/complaints.hpp"
#include "qualify/evidence/digest.hpp"
#include "qualify/evidence/file.hpp"

namespace qualify::campaign {
namespace {

constexpr std::size_t max_input_bytes = 256 << 20;

void inspect_step_file(const StepKind& kind, const std::filesystem::path& folder,
                       const std::string& name, Json& step, Inputs& inputs) {
  FileReport report = kind.inspect_file(Value(step), inputs);
  step.erase("attachments");
  for (const FileReport::Attachment& attachment : report.attachments) {
    try {
      step["attachments"].push_back(
          add_input((folder / name).parent_path() / attachment.name, inputs));
    } catch (const std::system_error& error) {
      report.problems.push_back(
          {attachment.line,
           "cannot read " + in_quotes(attachment.name) + ": " + error.code().message(),
           "name it relative to the folder of this file"});
    }
  }
  if (report.problems.empty()) {
    return;
  }
  const Source source{name, inputs.at(step.at("file"))};
  Complaints complaints(source);
  for (const FileReport::Problem& problem : report.problems) {
    complaints.at({problem.line}, problem.text, problem.remedy);
  }
  complaints.raise();
}

}  // namespace

std::string add_input(const std::filesystem::path& path, Inputs& inputs) {
  std::string bytes = evidence::read_file(path, max_input_bytes);
  std::string digest = evidence::sha256(bytes);
  inputs[digest] = std::move(bytes);
  return digest;
}

void inspect_step_files(const Json& document, const StepKinds& kinds,
                        const std::filesystem::path& folder, Json& data, Inputs& inputs) {
  for (std::size_t index = 0; index < data.at("step").size(); ++index) {
    Json& step = data.at("step").at(index);
    const StepKind& kind = *find_kind(kinds, step.at("kind").get<std::string>());
    if (kind.inspect_file && step.contains("file")) {
      inspect_step_file(kind, folder, document.at("step").at(index).at("file"), step, inputs);
    }
  }
}

}  // namespace qualify::campaign
