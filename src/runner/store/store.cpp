#include "qualify/runner/store.hpp"

#include <unistd.h>

#include <boost/range/adaptor/reversed.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/bundle/bundle.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/decide/decide.hpp"
#include "qualify/decide/stored_run.hpp"
#include "qualify/runner/undo_log.hpp"
#include "store_index.hpp"

namespace qualify::runner {
namespace {

namespace bundle_state = campaign::bundle_state;
using decide::RunRecord;

// Relative where it can be, so that a store can be moved.
std::string place_in(const fs::path& store, const fs::path& bundle) {
  const fs::path whole = bundle_key(bundle);
  const fs::path relative = whole.lexically_relative(bundle_key(store));
  return relative.empty() || *relative.begin() == ".." ? whole : relative;
}

// What a plan says of itself, unchecked. Nothing if it cannot be read.
std::optional<RunRecord> glance_at(const fs::path& store, const std::string& folder) {
  try {
    const Json plan = parse_json(
        read_file(store / folder / bundle::layout::plan, bundle::layout::max_file_bytes));
    return RunRecord{plan.at("campaign").at("name"),
                     folder,
                     {.nonce = plan.at("nonce"), .created = plan.at("created")}};
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

class StoreReader {
 public:
  StoreReader(fs::path store, std::optional<std::string> campaign, Progress& progress)
      : store_(std::move(store)), campaign_(std::move(campaign)), progress_(progress) {
    for (RunRecord& record : read_index(store_)) {
      if (!campaign_ || record.campaign == campaign_) {
        records_.push_back(std::move(record));
      }
    }
    std::set<std::string> accounted_for;
    for (RunRecord& record : records_) {
      if (follow_up(record)) {
        accounted_for.insert(record.folder);
      }
    }
    for (const std::string& folder : folders()) {
      if (!accounted_for.contains(folder)) {
        adopt(folder);
      }
    }
    std::ranges::stable_sort(records_, {}, [](const RunRecord& one) { return one.run.created; });
  }

  std::vector<RunRecord>& records() { return records_; }
  const std::vector<RunRecord>& judged_anew() const { return judged_anew_; }

 private:
  std::set<std::string> folders() const {
    std::set<std::string> names;
    if (fs::exists(store_)) {
      for (const auto& entry : fs::directory_iterator(store_)) {
        if (bundle::is_bundle(entry.path())) {
          names.insert(entry.path().filename());
        }
      }
    }
    return names;
  }

  // What the index said of a bundle that no longer verifies still stands.
  void judge_anew(RunRecord& record) {
    if (!std::exchange(announced_, true)) {
      progress_.begin("Verifying earlier runs");
    }
    std::error_code unreadable;
    const bool was_sealed =
        !record.run.seal.empty() ||
        fs::exists(store_ / record.folder / bundle::layout::seal(1), unreadable);
    try {
      const decide::StoredRun run(store_ / record.folder);
      // Anyone can rewrite an unsealed journal.
      if (!record.run.seal.empty() && !run.bundle.seal_sha256()) {
        throw VerifyError("its seal has been taken away");
      }
      const decide::Decision decision = decide::decide(run, decide::sealed_grades(run));
      // Or a failure could be forgotten by withholding its observations, where no grades are
      // sealed.
      if (decision.blocked_by(decide::reason::evidence_withheld)) {
        throw VerifyError("part of its evidence is withheld");
      }
      RunRecord fresh = decide::record_of(run, decision);
      fresh.folder = record.folder;
      // Whoever can write here could seal other grades, and nothing above audits them.
      if (has(record.run.judged, campaign::judged_as::failed,
              &campaign::CandidateResult::outcome) &&
          !has(fresh.run.judged, campaign::judged_as::failed,
               &campaign::CandidateResult::outcome)) {
        throw VerifyError("it no longer shows the failure that it did");
      }
      record = std::move(fresh);
      // One with no seal may still be going, and will then write its own line.
      if (run.bundle.seal_sha256()) {
        record.stamp = stamp_of(store_, record);
        judged_anew_.push_back(record);
      }
    } catch (const std::exception& error) {
      // A run that is going on may be caught between two writes.
      if (!was_sealed && !unreadable) {
        record.run.bundle = bundle_state::unsealed;
        return;
      }
      record.run.bundle = bundle_state::unverifiable;
      progress_.warn(fmt::format("the earlier run {} does not verify: {}",
                                 (store_ / record.folder).string(), error.what()));
    }
  }

  bool is_unchanged(const RunRecord& record) const {
    try {
      return record.stamp == stamp_of(store_, record);
    } catch (const fs::filesystem_error&) {
      return false;
    }
  }

  // Whether the run's bundle is still where the index has it.
  bool follow_up(RunRecord& record) {
    if (bundle::is_bundle(store_ / record.folder)) {
      if (is_unchanged(record)) {
        return true;
      }
      const std::optional<RunRecord> there = glance_at(store_, record.folder);
      if (!there || there->run.nonce == record.run.nonce) {
        judge_anew(record);
        return true;
      }
    }
    record.run.bundle = bundle_state::gone;
    return false;
  }

  // A bundle that was copied or moved into the store.
  void adopt(const std::string& folder) {
    std::optional<RunRecord> found = glance_at(store_, folder);
    if (!found && (!campaign_ || folder.starts_with(fit_for_a_file_name(*campaign_) + "-2"))) {
      found = {campaign_.value_or(""), folder, {.nonce = sha256(folder)}};
    }
    if (!found || (campaign_ && found->campaign != campaign_)) {
      return;
    }
    const auto known = std::ranges::find(records_, found->run.nonce,
                                         [](const RunRecord& one) { return one.run.nonce; });
    if (known == records_.end()) {
      judge_anew(records_.emplace_back(std::move(*found)));
    } else if (known->run.bundle != bundle_state::verified) {
      known->folder = folder;
      judge_anew(*known);
    }
  }

  fs::path store_;
  std::optional<std::string> campaign_;
  Progress& progress_;
  std::vector<RunRecord> records_;
  std::vector<RunRecord> judged_anew_;
  bool announced_ = false;
};

void try_to_index(const fs::path& store, Progress& progress, const std::function<void()>& work) {
  progress.or_warn(
      work, fmt::format("the store {} cannot be kept up, so later runs may not know of this one: ",
                        store.string()));
}

}  // namespace

std::vector<RunRecord> stored_runs(const fs::path& store,
                                   const std::optional<std::string>& campaign, Progress& progress) {
  if (fs::exists(store) && !fs::is_directory(store)) {
    throw InputError(store.string() + " is a file, and the run store is a folder of runs");
  }
  StoreReader reader(store, campaign, progress);
  if (!reader.judged_anew().empty() && ::access(store.c_str(), W_OK) == 0) {
    try_to_index(store, progress, [&] { update_index(store, reader.judged_anew()); });
  }
  return std::move(reader.records());
}

campaign::EarlierRuns earlier_runs(const fs::path& store, const std::string& campaign,
                                   Progress& progress) {
  auto runs = mapped(stored_runs(store, campaign, progress), &RunRecord::run);
  return campaign::runs_worth_naming(std::move(runs), fs::exists(store) && !fs::is_empty(store));
}

void warn_of_earlier_failure(const campaign::Plan& plan, Progress& progress) {
  if (!plan.run.earlier || plan.run.smoke) {
    return;
  }
  // With this one, so many later runs would clear it under the default rule.
  std::int64_t passes = 1;
  for (const campaign::EarlierRun& run : boost::adaptors::reverse(plan.run.earlier->runs)) {
    const auto judged = [&](const char* outcome) {
      return run.terms == plan.run.terms &&
             has(run.judged, outcome, &campaign::CandidateResult::outcome);
    };
    if (judged(campaign::judged_as::failed)) {
      if (passes < campaign::RerunRule().passes && !(run.reruns && plan.campaign.reruns)) {
        progress.warn(
            fmt::format("run {} of this campaign failed, so this one can promote only if the "
                        "candidate has changed since, or a reviewer excuses that run",
                        run.short_name()));
      }
      return;
    }
    passes += judged(campaign::judged_as::passed) ? 1 : 0;
  }
}

void enter_in_store(const fs::path& store, const fs::path& bundle,
                    const std::optional<decide::Decision>& decision, Progress& progress) {
  try_to_index(store, progress, [&] {
    if (fs::path(place_in(bundle, store)).is_relative()) {
      throw InputError("it would lie inside the bundle; name another with --store");
    }
    RunRecord record = decision ? decide::record_of(decide::StoredRun(bundle), *decision)
                                : glance_at(bundle, "").value();
    record.folder = place_in(store, bundle);
    record.stamp = decision ? stamp_of(store, record) : "";
    update_index(store, {record});
  });
}

void enter_pooled_in_store(const fs::path& store, const fs::path& shard,
                           const decide::Decision& decision, Progress& progress) {
  try_to_index(store, progress, [&] {
    RunRecord record = decide::record_of(decide::StoredRun(shard), decision);
    record.run.nonce = sha256("pooled " + record.run.nonce).substr(0, record.run.nonce.size());
    record.folder = place_in(store, shard.parent_path());
    update_index(store, {record});
  });
}

std::string fit_for_a_file_name(std::string name) {
  constexpr std::size_t longest = 64;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
  name.erase(0, name.find_first_not_of('-'));
  return name.empty() ? "run" : name.substr(0, longest);
}

}  // namespace qualify::runner
