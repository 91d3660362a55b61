#include <future>
#include <set>
#include <thread>
#include <utility>

#include "pair_rows.hpp"
#include "qualify/base/basics.hpp"
#include "shard_roll.hpp"

namespace qualify::compare {
namespace {

using RunList = std::vector<const ComparedRun*>;

std::vector<ComparedRun> read_runs(const Request& request,
                                   const std::vector<bundle::PublicKey>& trusted) {
  const std::size_t at_once = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  std::vector<std::future<ComparedRun>> begun;
  std::vector<ComparedRun> runs;
  while (runs.size() < request.sources.size()) {
    while (begun.size() < std::min(request.sources.size(), runs.size() + at_once)) {
      begun.push_back(std::async(std::launch::async, read_run,
                                 std::cref(request.sources[begun.size()]), std::cref(request),
                                 std::cref(trusted)));
    }
    runs.push_back(begun[runs.size()].get());
  }
  return runs;
}

// Runs of one step each are meant to be compared, whatever they call it.
void name_lone_sets_alike(std::vector<ComparedRun>& runs) {
  std::set<std::string> names;
  for (const ComparedRun& run : runs) {
    if (run.sets.size() != 1 || !names.insert(run.sets.begin()->first).second) {
      return;
    }
  }
  const std::string name = runs.front().sets.begin()->first;
  for (ComparedRun& run : runs) {
    auto set = run.sets.extract(run.sets.begin());
    set.key() = name;
    run.sets.insert(std::move(set));
  }
}

bool is_subset_control(const ComparedRun& run, const ComparedRun& of) {
  bool fewer = run.sets.size() < of.sets.size();
  for (const auto& [step, set] : run.sets) {
    const auto whole = of.sets.find(step);
    if (whole == of.sets.end() || !set.acceptance || !whole->second.acceptance) {
      return false;
    }
    const Files& model = set.acceptance->model;
    const Files& other_model = whole->second.acceptance->model;
    if (model.empty() || other_model.empty() || model == other_model ||
        !std::ranges::includes(whole->second.rows, set.rows, comes_before)) {
      return false;
    }
    fewer = fewer || set.rows.size() < whole->second.rows.size();
  }
  return fewer;
}

// Those with answers come first, so that one lost run does not keep the others from being compared.
RunList runs_with(const Comparison& comparison, const std::string& step, bool controls) {
  RunList runs;
  for (const ComparedRun& run : comparison.runs) {
    if (run.subset_control == controls && run.sets.contains(step)) {
      runs.push_back(&run);
    }
  }
  std::stable_partition(runs.begin(), runs.end(), [&](const ComparedRun* run) {
    return std::ranges::any_of(run->sets.at(step).rows, &steps::ReplayRow::answered);
  });
  return runs;
}

void pair_runs(Comparison& comparison, const std::string& step) {
  RunList runs = runs_with(comparison, step, false);
  for (const ComparedRun& run : comparison.runs) {
    if (run.subset_control || run.sets.contains(step)) {
      continue;
    }
    if (runs.size() == 1) {
      runs.push_back(&run);  // which shows the rows of a set that nothing can be compared with
    } else {
      comparison.notes.push_back(fmt::format(
          "{} did not plan the step {}, so nothing is shown of it there", run.source.name, step));
    }
  }
  for (std::size_t left = 0; left < (comparison.request.all_pairs ? runs.size() : 1); ++left) {
    for (std::size_t right = left + 1; right < runs.size(); ++right) {
      comparison.pairs.push_back(pair_rows(*runs[left], *runs[right], step));
    }
  }
  for (const ComparedRun* control : runs_with(comparison, step, true)) {
    comparison.pairs.push_back(pair_rows(*runs.front(), *control, step));
  }
}

void note_pair(Comparison& comparison, const Pair& pair) {
  const std::string names = pair.left->source.name + " and " + pair.right->source.name;
  const auto note = [&](const std::string& text) {
    if (!has(comparison.notes, text)) {
      comparison.notes.push_back(text);
    }
  };
  if (!pair.counted()) {
    note(pair.right->source.name +
         " is another model on some of the packets: a subset control, which is in no total");
  } else if (!pair.left->bindings.front().plan_sha256.empty() &&
             pair.left->bindings == pair.right->bindings &&
             pair.left->source.profile == pair.right->source.profile) {
    comparison.reasons.push_back(names + " are the same run, so their agreement shows nothing");
  } else if (pair.differences.size() == 1 && pair.differences.front().field == "libraries" &&
             libraries_nest(*pair.left->sets.at(pair.step).acceptance,
                            *pair.right->sets.at(pair.step).acceptance)) {
    note(names + " differ only in that one has loaded more libraries, as a warm server may");
  }
}

// Runs may plan different steps, but each must be tied to all the others by some chain of pairs.
void require_all_compared(Comparison& comparison) {
  const auto first = std::ranges::find_if(comparison.pairs, &Pair::counted);
  if (first == comparison.pairs.end()) {
    return;
  }
  std::set<const ComparedRun*> reached = {first->left};
  for (std::size_t known = 0; std::exchange(known, reached.size()) != reached.size();) {
    for (const Pair& pair : comparison.pairs) {
      if (pair.counted() && (reached.contains(pair.left) || reached.contains(pair.right))) {
        reached.insert({pair.left, pair.right});
      }
    }
  }
  for (const ComparedRun& run : comparison.runs) {
    if (!run.subset_control && !reached.contains(&run)) {
      comparison.reasons.push_back(fmt::format("nothing ties the answers of {} to those of {}",
                                               run.source.name, first->left->source.name));
    }
  }
}

void judge_totals(Comparison& comparison) {
  const Class allowed = comparison.request.allowed;
  for (auto index = class_names.size() - 1; index > static_cast<std::size_t>(allowed); --index) {
    if (const std::uint64_t rows = comparison.totals.by_class.at(index); rows > 0) {
      comparison.reasons.push_back(
          fmt::format("{} of {} rows: {}", rows, comparison.totals.rows(), class_names.at(index)));
    }
  }
  if (comparison.totals.rows() == 0 && !comparison.request.fan_out) {
    comparison.reasons.emplace_back("no row counts, so nothing shows that two runs agree");
  }
}

void judge_fan_out(Comparison& comparison, const FanOut& fan_out) {
  append(comparison.reasons, fan_out.teardown.leftovers());
  if (!fan_out.interruption.empty()) {
    comparison.reasons.push_back(fan_out.interruption);
  }
  for (const ComparedRun& run : comparison.runs) {
    if (!run.decision || !run.decision->promote()) {
      comparison.reasons.push_back(fmt::format(
          "{}: {}", run.source.name, run.decision ? run.decision->verdict() : run.undecided));
    }
  }
  if (comparison.pairs.empty()) {
    comparison.notes.emplace_back(
        "no answers were compared: that takes a replay step on the candidate, and two runs");
  }
}

}  // namespace

Comparison compare(Request request, const std::vector<bundle::PublicKey>& trusted) {
  Comparison comparison;
  comparison.runs = read_runs(request, trusted);
  comparison.request = std::move(request);
  name_lone_sets_alike(comparison.runs);
  std::set<std::string> steps;
  for (ComparedRun& run : comparison.runs) {
    run.subset_control = std::ranges::any_of(comparison.runs, [&](const ComparedRun& other) {
      return !run.sets.empty() && is_subset_control(run, other);
    });
    for (const auto& [step, set] : run.sets) {
      steps.insert(step);
    }
  }
  for (const std::string& step : steps) {
    pair_runs(comparison, step);
  }
  for (const Pair& pair : comparison.pairs) {
    note_pair(comparison, pair);
    comparison.totals.add(pair.counted() ? pair.counts : Counts());
  }
  if (comparison.request.fan_out) {
    judge_fan_out(comparison, *comparison.request.fan_out);
  }
  require_all_compared(comparison);
  judge_totals(comparison);
  return comparison;
}

}  // namespace qualify::compare
