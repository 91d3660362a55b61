// A campaign as both the runner and the gate see it: checked, with its defaults filled in, and with
// nothing private.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/campaign/lineage.hpp"
#include "qualify/campaign/sign_off_policy.hpp"
#include "qualify/campaign/step_kind.hpp"
#include "qualify/campaign/value.hpp"

namespace qualify::campaign {

inline constexpr const char* incumbent_name = "incumbent";
inline constexpr const char* candidate_name = "candidate";

// The ids of the incumbent's checks. No id in a campaign can start with an underscore.
inline constexpr const char* baseline_step = "_baseline";
inline constexpr const char* restored_step = "_restored";

enum class Role { incumbent, candidate, control };

enum class Launch {
  attached,  // already serving, and left alone
  child,     // a `command` that qualify supervises
  service,   // has `start`, and perhaps `stop`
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
  std::string dialect;           // empty: recognise it
  std::optional<bool> thinking;  // empty: as the server has it
  std::int64_t token_budget = 0;
  double temperature = 0;
  std::optional<double> top_p;
  TimeLimits limits;

  // Only an incumbent that was serving before the run has to be serving after it.
  bool needs_restoration() const { return role == Role::incumbent && launch != Launch::child; }
};

struct Step {
  std::string id;
  const StepKind* kind = nullptr;
  std::vector<std::string> profiles;  // a kernel step counts for the candidate
  Value settings;

  bool runs_on(std::string_view profile) const;
  // Its requests go through the profile's router.
  bool is_routed() const { return settings["routed"].present() && settings["routed"].flag(); }
  bool is_pre_weight() const { return kind->subject == Subject::kernels; }
};

struct Gate {
  std::string metric;
  std::string relative_to;  // a profile, or empty for an absolute gate
  std::optional<double> at_least;
  std::optional<double> at_most;
  double confidence = 0;

  // "speed" and "ttft_ms.p50" of "speed.ttft_ms.p50".
  std::string step() const { return metric.substr(0, metric.find('.')); }
  std::string quantity() const { return metric.substr(metric.find('.') + 1); }
};

// The prefix of the metrics that are sampled through the run, not by a step.
inline constexpr const char* memory_metrics = "memory";

// Claims that some step must establish. Each is off at its default.
struct Requirements {
  std::int64_t context_tokens = 0;
  bool vision = false;
  bool combined = false;
  bool routed = false;
  std::string weights;
  std::vector<std::string> runtime_sha256;
};

struct Campaign {
  std::string name;
  std::uint64_t seed = 0;
  std::vector<Profile> profiles;  // the incumbent, the controls, then the candidate
  std::vector<Step> steps;
  std::vector<Gate> gates;
  Requirements required;
  bool declared_identity_suffices = false;
  std::optional<RerunRule> reruns;
  SignOffPolicy sign_offs;

  // The incumbent's functional check, before the trial and after it. Both are absent unless it
  // needs restoration.
  std::optional<Step> baseline;
  std::optional<Step> restored;
  double drain_timeout = 0;
  // Seconds from stopping the incumbent until the trial is ended, to leave time for its restart.
  std::optional<double> longest_absence;
  std::optional<double> max_downtime;

  const Profile* profile(std::string_view profile_name) const;
  const Step* step(std::string_view id) const;
  // Those of the campaign, after the baseline and before the restored check.
  std::vector<const Step*> all_steps() const;
};

// The profiles that serve at the same time, in the order of the trial. The first holds the
// incumbent, and may be empty; each exclusive profile follows by itself.
std::vector<std::vector<const Profile*>> sittings(const Campaign& campaign);

}  // namespace qualify::campaign
