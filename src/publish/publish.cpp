#include "qualify/publish/publish.hpp"

#include <nlohmann/json.hpp>
#include <set>
#include <string>

#include "archive.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/bundle.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/staging.hpp"
#include "qualify/bundle/writer.hpp"
#include "qualify/decide/sign_offs.hpp"
#include "scan.hpp"

namespace qualify::publish {
namespace {

namespace layout = bundle::layout;

void require_steps_with_text(const campaign::Campaign& campaign,
                             const std::vector<std::string>& wanted) {
  const auto ids = mapped(campaign.all_steps(), &campaign::Step::id);
  for (const std::string& id : wanted) {
    const campaign::Step* step = campaign.step(id);
    if (step == nullptr) {
      throw InputError("the bundle has no step {}; {}", in_quotes(id), suggest(id, ids));
    }
    if (!step->kind->holds_text) {
      throw InputError("the step {} holds no text to withhold", id);
    }
  }
}

// Where grades are sealed, a decision quotes none of the user's own text. In format 1 it is all
// that a withheld step can stand on, so it stays unless a finding lists a failure.
bool may_quote(const decide::StoredRun& run, const decide::Decision& decision,
               const campaign::Step& step) {
  if (run.bundle.format() > 1) {
    return !step.has_users_text();
  }
  const bool of_restoration = step.id.starts_with('_');
  const auto concerns_step = [&](const decide::Finding& one) {
    return one.step == step.id || (of_restoration && contains(one.code, "restoration"));
  };
  const auto lists_failure = [&](const decide::Finding& one) {
    return concerns_step(one) && (of_restoration || contains(one.message, '\n') ||
                                  one.code == decide::reason::no_eligible_samples);
  };
  return std::ranges::any_of(decision.reasons, lists_failure) ||
         std::ranges::any_of(decision.notes, lists_failure) ||
         std::ranges::any_of(decision.friction, concerns_step);
}

void add_files_of_step(const decide::StoredRun& run, const campaign::Step& step,
                       std::set<std::string>& files) {
  files.merge(run.files_behind(step));
  // A killed run may have left segments that no receipt names.
  const std::string folder = layout::observations(step.id, "");
  for (const auto& [name, subject] : run.bundle.sealed_files()) {
    if (contains(name, folder) || contains(name, layout::details(step.id, ""))) {
      files.insert(name);
    }
  }
  if (run.sealed_decision && may_quote(run, *run.sealed_decision, step)) {
    files.insert(layout::decision);
  }
}

// The sealed files that stay behind: all that is private, and the text that the request withholds.
// Throws InputError for an unknown step, or a file that the seal requires.
std::set<std::string> files_to_withhold(const decide::StoredRun& run, const PublishRequest& request,
                                        bool include_text) {
  require_steps_with_text(run.plan.campaign, request.withheld_steps);
  std::set<std::string> files;
  for (const campaign::Step* step : run.plan.campaign.all_steps()) {
    if (step->kind->holds_text && (request.withhold_text || has(request.withheld_steps, step->id) ||
                                   (step->has_users_text() && !include_text))) {
      add_files_of_step(run, *step, files);
    }
  }
  for (const auto& [name, subject] : run.bundle.sealed_files()) {
    const bool is_included = include_text && name.starts_with(layout::text_folder);
    if ((name.starts_with(layout::private_folder) && !is_included) || run.bundle.withheld(name)) {
      files.insert(name);
    }
    if (files.contains(name) && !subject.withholdable) {
      throw InputError("{} cannot be withheld, since this bundle's seal requires it", name);
    }
  }
  return files;
}

constexpr std::size_t shortest_own_name = 5;

void require_sound_request(const decide::StoredRun& run, const PublishRequest& request) {
  if (!run.bundle.seal_sha256()) {
    throw InputError(
        "the run has no seal, so nothing says which files are its own; let it end, or run "
        "`qualify restore` on it");
  }
  if (has(request.allowed, "")) {
    throw InputError("--allow needs the text to let through");
  }
  bundle::require_outside(run.bundle.folder(), request.out);
  if (archive_stem(request.out) && fs::exists(request.out)) {
    throw InputError(request.out.string() + " is there already; name a new file");
  }
  bundle::require_unused_folder(request.out);
}

// These have no shape that a pattern could know. A very short one would match ordinary words.
std::map<std::string, std::string> own_names(const bundle::Bundle& bundle) {
  std::map<std::string, std::string> names;
  if (const auto file = bundle.sealed_file(bundle::layout::private_folder +
                                           std::string(bundle::layout::run_facts))) {
    bundle.use_json(*file, [&](const Json& run) {
      names = {{"the host's name", run.value("host", "")},
               {"the campaign's folder",
                fs::path(run.value("campaign_file", "")).parent_path().string()}};
    });
  }
  std::erase_if(names, [](const auto& name) {
    return name.second.size() < shortest_own_name || name.second == "localhost";
  });
  return names;
}

// Visits the seal, the attestations, and each sealed file that is not withheld.
void for_each_public_file(const bundle::Bundle& bundle, const std::set<std::string>& withheld,
                          const std::function<void(const std::string&, std::string_view)>& visit) {
  for (const auto& [name, subject] : bundle.sealed_files()) {
    if (!withheld.contains(name)) {
      visit(name, bundle.read({name, subject.sha256}));
    }
  }
  const std::string& seal = bundle.seal_name();
  visit(seal, bundle.read({seal, *bundle.seal_sha256()}));
  for (const auto& [name, bytes] : bundle.attestations()) {
    if (!bundle.sealed_files().contains(name)) {
      visit(name, bytes);
    }
  }
}

void require_nothing_private(const bundle::Bundle& bundle, const std::set<std::string>& withheld,
                             const std::vector<std::string>& allowed) {
  Scanner scanner(own_names(bundle), allowed);
  for_each_public_file(bundle, withheld, [&](const std::string& name, std::string_view bytes) {
    scanner.scan(name, bytes);
  });
  if (!scanner.clean()) {
    throw InputError(
        "nothing was published, since this looks private:\n{}Leave out a step's cases and replies "
        "with --withhold STEP, or all with --withhold-text.\nLet through what is harmless with "
        "--allow TEXT, giving the text or its start.",
        scanner.findings());
  }
}

// Returns how many files the manifest lists.
std::size_t write_copy(const bundle::Bundle& bundle, const std::set<std::string>& withheld,
                       const fs::path& folder) {
  std::size_t count = 0;
  bundle::Subjects unsealed;
  for_each_public_file(bundle, withheld, [&](const std::string& name, std::string_view bytes) {
    write_file(folder / name, bytes);
    ++count;
    if (!bundle.sealed_files().contains(name)) {
      unsealed[name] = {sha256(bytes), bytes.size()};
    }
  });
  write_file(folder / bundle::layout::ledger,
             bundle::ledger_text(bundle.sealed_files(), withheld, unsealed));
  return count;
}

}  // namespace

Publication publish(const decide::StoredRun& run, const decide::Options& options,
                    const PublishRequest& request) {
  require_sound_request(run, request);
  if (request.withhold_text && options.include_text) {
    throw InputError("give --include-text or --withhold-text, not both");
  }
  const std::set<std::string> withheld = files_to_withhold(run, request, options.include_text);
  // What is about to be withheld must verify too.
  const decide::Decision original = decide::decide(run, options);
  require_nothing_private(run.bundle, withheld, request.allowed);

  const bundle::Staging staging(request.out);
  const std::optional<std::string> stem = archive_stem(request.out);
  const fs::path top = staging / "content" / stem.value_or("");
  const std::size_t count = write_copy(run.bundle, withheld, top / archived_bundle);
  const decide::StoredRun copy(top / archived_bundle, run.plan.kinds);
  Publication done{count, withheld.size(), decide::decide(copy, options)};
  if (decide::evidence_verdict(done.decision) == "promote" &&
      decide::evidence_verdict(original) != "promote") {
    throw InputError(
        "nothing was published: this build refuses the run, and its sealed grades alone would "
        "promote it. `qualify gate` names the steps whose grades differ; do not withhold those");
  }
  if (stem) {
    add_reader_files(top, copy, done.decision, options);
    write_archive(top, staging / request.out.filename());
  }
  staging.deliver(stem ? staging / request.out.filename() : top / archived_bundle);
  return done;
}

}  // namespace qualify::publish
