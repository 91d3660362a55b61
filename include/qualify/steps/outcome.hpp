// What a step concludes about one profile. A run seals it as the step's grades, which are public:
// only a failure's message, a fact that is text, and `example` may quote a prompt or a reply.
#pragma once

#include <any>
#include <boost/container/flat_map.hpp>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "qualify/campaign/step_kind.hpp"
#include "qualify/stats/ratio.hpp"

namespace qualify::steps {

// Where a failure lies. The gate needs this to tell whether two profiles failed alike.
enum class Layer {
  answer,       // the server worked, and the model's text was wrong
  protocol,     // the server refused, or broke the API's rules
  transport,    // no whole reply came
  patch,        // a kernel step's patch, beside its stock kernel
  stock,        // that stock kernel
  control,      // a negative control did not fail, so the test proved nothing
  harness,      // qualify could not make or judge the attempt
  environment,  // a rate limit kept the request from the model
  difference,   // the server worked, and not as the incumbent does
};

struct Failure {
  Layer layer = Layer::answer;
  std::string cause;    // a stable snake_case code
  std::string message;  // one line, safe for a terminal
  int status = 0;       // of an HTTP refusal

  bool timed_out() const { return cause.ends_with("_timeout"); }
};

// The cause of a difference that a fault of the forward pass would also bring about.
inline constexpr const char* first_token_differs = "first_token_differs";

// The cause of an attempt whose request a baseline has no answer to. It never counts.
inline constexpr const char* not_recorded = "not_recorded";
// The fact of an attempt that `show` follows with its `curl`.
inline constexpr const char* smallest_example = "smallest_example";

struct JsonText {
  std::string text;
};

using Fact = std::variant<bool, std::int64_t, double, std::string, JsonText>;

Json json_of(const Fact& fact);

struct Attempt {
  // The same on every profile. Repeats and variations of one case differ only after a '#', as in
  // "smoke#whole" and "smoke#streamed".
  std::string id;
  std::optional<Failure> failure;
  // False for one that is shown but is no part of the pass rate, such as a warm-up.
  bool counted = true;
  std::vector<std::uint64_t> observations;
  std::map<std::string, Fact> facts;
  bool graded = true;  // false for a bare observation, which stands in where there are no grades
  // False keeps memory flat: a pass is then only counted, so it must be an unpaired sample of its
  // own.
  bool listed = true;

  bool passed() const { return !failure; }
  // The first failure stands, since later ones tend to follow from it.
  void fail(std::string cause, std::string message, Layer layer = Layer::answer);
};

inline bool was_not_recorded(const Attempt& attempt) {
  return attempt.failure && attempt.failure->cause == not_recorded;
}

// Values by the number of their case, so that two profiles can be paired.
using Samples = boost::container::flat_map<std::uint64_t, stats::Share>;

inline constexpr std::string_view rate_limit_doubt = "a rate limit held back";

struct Measure {
  std::optional<double> value;  // absent when no sample was eligible
  // Null for a figure that is read, not estimated.
  std::shared_ptr<const Samples> samples;
  // Which percentile of the samples' amounts the value is. 0: their amounts over their weights.
  int percent = 0;
  // Why the harness may have distorted the value. No gate passes on such a one.
  std::string doubt;
  // Only where each sample is a round, and their number was not fixed: the first round of each
  // launch of the server, and about how long one took.
  std::vector<std::uint64_t> launches;
  double round_seconds = 0;

  bool is_by_rounds() const { return !launches.empty(); }
};

// A counted attempt, cut down to what the gate needs of all of them.
struct Verdict {
  std::string id;
  std::shared_ptr<const Failure> failure;

  bool is_difference() const { return failure && failure->layer == Layer::difference; }
  // What the attempts that are not independent of this one have in common.
  std::string_view sample() const { return std::string_view(id).substr(0, id.rfind('#')); }
};

// What only shows when a profile's outcome is set beside the incumbent's.
struct PairedGrades {
  std::map<std::string, Measure> measures;
  // How each metric misses the kind's own limit. That blocks, unless a gate sets another limit.
  std::map<std::string, std::string> misses;
  std::string impossible;  // why the two cannot be compared, which always blocks
};

inline constexpr std::string_view rate_limit_stayed = "a rate limit did not lift";
inline constexpr std::string_view gpu_was_unavailable = "no GPU was free for it";

struct Outcome {
  bool finished = false;
  // Why a finished step left cases out: `stop_on_failure`, or a server that no longer answers.
  std::string cut_short;
  // Why the step as a whole gave no figure.
  std::string no_samples;
  std::string example;  // of the failures behind that
  std::vector<Verdict> verdicts;
  std::size_t unlisted_passes = 0;  // of a step that may run for days, and is paired with no other
  std::map<std::string, Measure> measures;
  std::vector<campaign::Claim> established;
  std::vector<std::string> notes;
  std::set<std::string> unsupported;  // what the server lacks
  std::any kept;                      // for the kind's own comparison of two outcomes
  std::vector<std::string> decided;   // the metrics of its gates, so far, for the progress line
  std::uint64_t sent_again = 0;       // requests, after a 429
  // Unless the script has done so, these two are filled in once every profile has been graded.
  PairedGrades paired;
  std::uint64_t planned_attempts = 0;  // of a step that is not complete

  void add(const Attempt& attempt);
  std::size_t attempts() const { return verdicts.size() + unlisted_passes; }
  std::size_t passes() const;
  bool ended_by_rate_limit() const { return cut_short == rate_limit_stayed; }
  bool complete() const { return finished && cut_short.empty(); }
};

}  // namespace qualify::steps
