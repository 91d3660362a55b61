#include "withholding.hpp"

#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/decide/stored_run.hpp"

namespace qualify::publish {
namespace {

namespace layout = bundle::layout;

void require_steps_with_text(const campaign::Campaign& campaign,
                             const std::vector<std::string>& wanted) {
  std::vector<std::string> ids;
  for (const campaign::Step* step : campaign.all_steps()) {
    ids.push_back(step->id);
  }
  for (const std::string& id : wanted) {
    const campaign::Step* step = campaign.step(id);
    if (step == nullptr) {
      throw InputError(fmt::format("the bundle has no step {}; {}", campaign::in_quotes(id),
                                   campaign::suggest(id, ids)));
    }
    if (!step->kind->holds_text) {
      throw InputError(fmt::format("the step {} holds no text to withhold", id));
    }
  }
}

void add_files_of_step(const decide::StoredRun& run, const campaign::Step& step,
                       std::set<std::string>& files) {
  files.merge(run.files_behind(step));
  // A killed run may have left segments that no receipt names.
  const std::string folder = layout::observations(step.id, "");
  for (const auto& [name, subject] : run.bundle.sealed_files()) {
    if (contains(name, folder) || name.starts_with(layout::details(step.id, ""))) {
      files.insert(name);
    }
  }
  // Its reasons quote replies.
  if (run.bundle.sealed_files().contains(layout::decision)) {
    files.insert(layout::decision);
  }
}

}  // namespace

std::set<std::string> files_to_withhold(const decide::StoredRun& run,
                                        const PublishRequest& request) {
  require_steps_with_text(run.plan.campaign, request.withheld_steps);
  std::set<std::string> files;
  for (const campaign::Step* step : run.plan.campaign.all_steps()) {
    if (step->kind->holds_text &&
        (request.withhold_text || has(request.withheld_steps, step->id))) {
      add_files_of_step(run, *step, files);
    }
  }
  for (const auto& [name, subject] : run.bundle.sealed_files()) {
    if (name.starts_with(layout::private_folder) || run.bundle.withheld(name)) {
      files.insert(name);
    }
    if (files.contains(name) && !subject.withholdable) {
      throw InputError(
          fmt::format("{} cannot be withheld, since this bundle's seal requires it", name));
    }
  }
  return files;
}

}  // namespace qualify::publish
