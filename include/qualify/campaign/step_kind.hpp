// What the campaign checker must know of a kind of step. The `steps` module supplies these.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/campaign/keys.hpp"
#include "qualify/campaign/value.hpp"

namespace qualify::campaign {

// The bytes of the files that a campaign's steps read, by SHA-256.
using Inputs = std::map<std::string, std::string>;

// Says that one of a step's keys is wrong.
using Complain =
    std::function<void(std::string_view key, std::string_view problem, std::string_view remedy)>;

enum class Subject {
  kernels,        // no server: the step runs before any weights load
  every_profile,  // unless `profiles` says otherwise
  candidate,      // likewise
};

// Whether the other profiles are asked what the incumbent was, and held to its answers.
enum class Oracle { none, optional, required };

// The values that a metric can take. A count is of the step's attempts.
enum class Range { positive, share, count, any };

struct MetricKind {
  std::string name;  // without the step's id
  // It already compares the candidate with the incumbent, so it needs both and takes no
  // `relative_to`.
  bool paired = false;
  Range range = Range::positive;  // or zero
  std::string limit_key;          // of the step, whose limits count for nothing but this metric
  std::string meaning;            // in an operator's words, where the name does not say it
};

// What a kind finds in the file that its key `file` names. Lines count from 1.
struct FileReport {
  struct Problem {
    std::size_t line = 1;
    std::string text;
    std::string remedy;
  };
  // Another file that it names, relative to its own folder.
  struct Attachment {
    std::size_t line = 1;
    std::string name;
  };

  std::vector<Problem> problems;
  std::vector<Attachment> attachments;
};

// What a kind keeps of a log, which then stands for the step's `file`.
struct Condensed {
  std::string bytes;
  std::optional<FileReport::Problem> problem;
};

// Abilities that the same attempts showed together. Two claims never make their combination.
struct Claim {
  std::int64_t context_tokens = 0;  // as the server counted the prompt
  bool vision = false;

  bool operator==(const Claim&) const = default;
};

struct Campaign;
struct Step;

struct StepKind {
  std::string name;
  std::string summary;
  Subject subject = Subject::every_profile;
  std::vector<Key> keys;

  bool holds_text = true;     // its inputs and observations have prompts or replies
  bool is_capability = true;  // an operator might take a `promote` to cover it, so it is `untested`
  bool is_users_test = false;     // it stands for the work that the user has for the server
  bool must_be_unbroken = false;  // it is about what builds up in one server, and cannot be resumed
  bool is_compared = false;       // `compare` sets its answers beside those of another run
  bool fits_the_time = false;     // it asks as much as its share of the budget allows
  Oracle oracle = Oracle::none;

  // Both are optional. `metrics` lists those beyond pass_rate and regressions; `check` makes the
  // checks that involve more than one key.
  std::function<std::vector<MetricKind>(const Value& settings)> metrics;
  std::function<void(const Value& settings, const Inputs& inputs, const Complain& complain)> check;
  // For a kind with a `file`. Its attachments become inputs too, and the step's key `attachments`
  // lists their digests in the same order.
  std::function<FileReport(const Value& settings, const Inputs& inputs)> inspect_file;
  // For a kind whose `file` may be a log. Nothing if this step reads the file whole.
  std::function<std::optional<Condensed>(const fs::path& log, const Value& settings,
                                         std::uint64_t seed)>
      condense_file;
  // Optional: whether the step has no fixed count.
  std::function<bool(const Campaign& campaign, const Step& step)> goes_by_rounds;
  // Optional: the widest claim that the step can establish.
  std::function<Claim(const Value& settings)> may_establish;
};

using StepKinds = std::vector<const StepKind*>;

const StepKind* find_kind(const StepKinds& kinds, std::string_view name);

// The descriptions of the keys, for editors and for people.

// JSON Schema, draft 7: schemas/campaign.schema.json.
std::string json_schema(const StepKinds& kinds);

// Markdown: docs/reference/keys.md.
std::string key_reference(const StepKinds& kinds);

}  // namespace qualify::campaign
