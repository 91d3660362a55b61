#include "qualify/decide/withheld.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "judgement.hpp"
#include "qualify/bundle/layout.hpp"

namespace qualify::decide {
namespace {

void add_input_files(const campaign::Shape& shape, const campaign::Value& value,
                     std::set<std::string>& files) {
  if (shape.type == campaign::Type::input && value.present()) {
    files.insert(bundle::layout::input(value.text()));
  } else if (shape.type == campaign::Type::list && shape.is_public()) {
    for (const campaign::Value& item : value.items()) {
      add_input_files(shape.item.front(), item, files);
    }
  } else if (shape.type == campaign::Type::map && shape.is_public()) {
    for (const auto& [name, member] : value.members()) {
      add_input_files(shape.item.front(), member, files);
    }
  }
}

bool follows_from_absence(const Finding& finding, const campaign::Step& step) {
  if (step.id == campaign::restored_step) {
    return finding.code == reason::restoration_incomplete &&
           finding.attribution == Attribution::harness;
  }
  return finding.code == reason::not_run && finding.step == step.id;
}

}  // namespace

std::set<std::string> files_behind(const StoredRun& run, const campaign::Step& step,
                                   const std::string& profile) {
  std::set<std::string> files;
  for (const campaign::Key& key : step.kind->keys) {
    add_input_files(key.shape, step.settings[key.name], files);
  }
  if (const auto found = run.timeline.receipts.find({step.id, profile});
      found != run.timeline.receipts.end()) {
    for (const bundle::FileReference& segment : found->second.segments) {
      files.insert(segment.name);
    }
  }
  return files;
}

bool is_withheld(const StoredRun& run, const campaign::Step& step, const std::string& profile) {
  return run.timeline.receipts.contains({step.id, profile}) &&
         std::ranges::any_of(files_behind(run, step, profile),
                             [&](const std::string& name) { return run.bundle.withheld(name); });
}

void judge_withheld(const StoredRun& run, Decision& decision) {
  for (const campaign::Step* step : run.plan.campaign.all_steps()) {
    std::vector<std::string> profiles;
    bool all_ran = true;
    for (const std::string& profile : step->profiles) {
      all_ran = all_ran && run.timeline.receipts.contains({step->id, profile});
      if (is_withheld(run, *step, profile)) {
        const campaign::Profile* named = run.plan.campaign.profile(profile);
        profiles.push_back(named != nullptr && named->variant ? "variant " + profile
                                                              : the(profile));
      }
    }
    if (profiles.empty()) {
      continue;
    }
    std::erase_if(decision.reasons,
                  [&](const Finding& one) { return all_ran && follows_from_absence(one, *step); });
    decision.reasons.push_back(
        {reason::evidence_withheld, step->id, Attribution::harness,
         fmt::format("the grades of {} cannot be recomputed, since this copy lacks what they rest "
                     "on; see {}",
                     fmt::join(profiles, " and "), bundle::layout::ledger)});
  }
}

}  // namespace qualify::decide
