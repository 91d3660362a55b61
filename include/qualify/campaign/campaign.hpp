// A campaign as both the runner and the gate see it: checked, with its defaults filled in, and with
// nothing private.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/campaign/lineage.hpp"
#include "qualify/campaign/step_kind.hpp"
#include "qualify/campaign/value.hpp"

namespace qualify::campaign {

inline constexpr const char* incumbent_name = "incumbent";
inline constexpr const char* candidate_name = "candidate";

// The ids of the incumbent's checks. No id in a campaign can start with an underscore.
inline constexpr const char* baseline_step = "_baseline";
inline constexpr const char* restored_step = "_restored";
// Before the id of a step that the incumbent takes again once the candidate has had its turn.
inline constexpr const char* repeat_prefix = "_after_";

enum class Role { incumbent, candidate, control };

enum class Launch {
  attached,  // already serving, and left alone
  child,     // a `command` that qualify supervises
  service,   // has `start`, and perhaps `stop`
  recorded,  // an incumbent whose answers come from a baseline
  absent,    // the candidate of a run that only records the incumbent
};

// In seconds.
struct TimeLimits {
  double ready = 0;
  double first_token = 0;
  double between_tokens = 0;
  double request = 0;
  double stop = 0;
};

struct Profile {
  std::string name;
  Role role = Role::candidate;
  Launch launch = Launch::attached;
  bool exclusive = false;
  bool has_router = false;
  std::optional<std::size_t> variant;  // its place among the [[variant]] tables, if it is one
  std::optional<double> gpu_memory_fraction;
  // Seconds from reclaiming its page cache until memory and health are checked. Empty: not asked.
  std::optional<double> reclaim_delay;
  std::string dialect;           // empty: recognise it
  std::optional<bool> thinking;  // empty: as the server has it
  std::int64_t token_budget = 0;
  double temperature = 0;
  std::optional<double> top_p;
  TimeLimits limits;
  std::string way_in;  // is the same for two profiles whose requests a gateway cannot tell apart

  // Only an incumbent that was serving before the run has to be serving after it.
  bool needs_restoration() const {
    return role == Role::incumbent && launch != Launch::child && serves();
  }
  bool serves() const { return launch != Launch::recorded && launch != Launch::absent; }
};

struct Step {
  std::string id;
  const StepKind* kind = nullptr;
  std::vector<std::string> profiles;  // a kernel step counts for the candidate
  Value settings;
  // In a plan of another build, why this one cannot run the step. Its settings are then only data.
  std::string misfit;
  // It has no fixed count, and samples in rounds until its gates are decided.
  bool goes_by_rounds = false;

  std::vector<MetricKind> metrics() const;  // beyond pass_rate and regressions
  bool runs_on(std::string_view profile) const;
  // Its requests go through the profile's router.
  bool is_routed() const { return settings["routed"].present() && settings["routed"].flag(); }
  // Its cases are the user's own, so they and the replies are private.
  bool has_users_text() const { return kind->holds_text && settings["file"].present(); }
  // What comes before the name of its observations and details in a bundle.
  std::string text_home() const;
  // Where another step in which nothing passes only leaves an ability `untested`.
  bool must_pass_some() const { return kind->is_users_test || has_users_text(); }
  // That profile's script reads what the incumbent's has found.
  bool follows_incumbent(std::string_view profile) const {
    return (kind->oracle != Oracle::none || goes_by_rounds) && profile != incumbent_name &&
           runs_on(incumbent_name);
  }
  bool can_use_any_time() const { return goes_by_rounds || kind->fits_the_time; }
  bool is_pre_weight() const { return kind->subject == Subject::kernels; }
};

// One launch of a server may be 2% quicker than the next. This covers a ratio of two, 19 times
// in 20.
inline constexpr double default_margin = 0.055;

struct Gate {
  std::string metric;
  std::string relative_to;  // a profile, or empty for an absolute gate
  std::optional<double> at_least;
  std::optional<double> at_most;
  double confidence = 0;
  double floor = 0;                // a difference up to this is none
  double margin = default_margin;  // for noise between launches

  // "speed" and "ttft_ms.p50" of "speed.ttft_ms.p50".
  std::string step() const { return metric.substr(0, metric.find('.')); }
  std::string quantity() const { return metric.substr(metric.find('.') + 1); }
};

// The prefix of the metrics that are sampled through the run, not by a step.
inline constexpr const char* memory_metrics = "memory";
// The one of them that a server states, where the others are measured.
inline constexpr const char* kv_tokens_metric = "memory.kv_tokens";
// Takes the place of a step's id in `accept`.
inline constexpr const char* quirks_name = "quirks";

// Claims that some step must establish. Each is off at its default.
struct Requirements {
  std::int64_t context_tokens = 0;
  bool vision = false;
  bool combined = false;
  bool routed = false;
  std::string weights;
  std::vector<std::string> runtime_sha256;
};

// What must be as it was, besides the incumbent itself.
struct SnapshotRules {
  double gpu_memory_tolerance = 0;  // as a share of each GPU's memory
  bool allow_oom_kills = false;
  double settle_timeout = 0;
};

inline constexpr const char* evaluation_role = "evaluation";
inline constexpr const char* serving_role = "serving";

// The names of the hosts that have each role.
using Topology = std::map<std::string, std::vector<std::string>>;

// Who must review a run, and who may approve it.
struct SignOffPolicy {
  std::int64_t reviewers = 0;
  std::vector<std::string> authors;
  std::vector<std::string> models;     // the names of the model under test
  std::vector<std::string> approvers;  // key ids; empty: any trusted key
};

struct Campaign {
  std::string name;
  std::uint64_t seed = 0;
  std::vector<Profile> profiles;  // the incumbent, the controls, then the candidate or the variants
  std::vector<Step> steps;
  std::vector<Gate> gates;
  std::vector<std::string> accepted;  // differences from the incumbent, as "STEP" or "STEP.NAME"
  bool new_model = false;
  Requirements required;
  bool declared_identity_suffices = false;
  bool allows_self_comparison = false;
  std::optional<RerunRule> reruns;
  SignOffPolicy sign_offs;

  // The incumbent's functional check, before the trial and after it. Both are absent unless it
  // needs restoration.
  std::optional<Step> baseline;
  std::optional<Step> restored;
  // Of the steps that go by rounds, if a candidate serves only after the incumbent has.
  std::vector<Step> repeats;
  std::optional<double> budget;  // in seconds
  double drain_timeout = 0;
  // Seconds from stopping the incumbent until the trial is ended, to leave time for its restart.
  std::optional<double> longest_absence;
  std::optional<double> max_downtime;
  SnapshotRules snapshot;
  std::optional<Topology> topology;

  const Profile* profile(std::string_view profile_name) const;
  const Step* step(std::string_view id) const;
  bool gates_memory_in_use() const;
  // Those of the campaign, after the baseline and before the restored check and the repeats.
  std::vector<const Step*> all_steps() const;
  // Empty in a campaign with a single candidate.
  std::vector<std::string> variants() const;
};

// Settles which steps go by rounds, and which of those the incumbent repeats.
void set_budget(Campaign& campaign, std::optional<double> seconds);

void remove_profile(Campaign& campaign, const std::string& name);

// The campaign as it would be with that variant alone, called "candidate".
Campaign as_sole_candidate(Campaign campaign, const std::string& variant);

// The profiles that serve at the same time, in the order of the trial. The first holds the
// incumbent, and may be empty; each variant and each exclusive profile follows by itself.
std::vector<std::vector<const Profile*>> sittings(const Campaign& campaign);

}  // namespace qualify::campaign
