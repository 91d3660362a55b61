#include "qualify/base/basics.hpp"
#include "qualify/top_p/families.hpp"
#include "qualify/top_p/grade.hpp"
#include "settings.hpp"
#include "tally.hpp"

namespace qualify::steps::top_p_step {
namespace {

// Waiting out a kernel that hangs on everything could take hours.
constexpr int most_hangs_in_a_row = 3;

// One tensor, as both kernels left it.
struct Case {
  Attempt attempt;  // what its attempts have in common
  std::shared_ptr<const top_p::Problem> problem;
  LogitSource source = LogitSource::ordinary;
  std::string group;  // each gives one reproducer at most
  KernelOutput stock;
  KernelOutput patch;
};

Case begin_case(const std::string& origin, top_p::Problem problem, LogitSource source,
                std::string group) {
  const top_p::Shape shape = problem.logits.shape;
  Attempt attempt{
      fmt::format("{}, vocabulary {}, batch {}", origin, shape.vocabulary, shape.batch)};
  attempt.facts = {{"vocabulary", std::int64_t{shape.vocabulary}},
                   {"batch", std::int64_t{shape.batch}}};
  return {attempt, std::make_shared<const top_p::Problem>(std::move(problem)), source,
          std::move(group)};
}

// What is known of one kernel from its runs so far.
struct Side {
  std::string name;
  std::optional<std::vector<bundle::FileIdentity>> files;
  std::optional<KernelIdentity> identity;
  int hangs_in_a_row = 0;

  bool stays_the_same(const KernelRun& run) {
    if (!run.identity) {
      return true;
    }
    files = files.value_or(run.identity->files);
    if (!run.fault.empty()) {
      return files == run.identity->files;
    }
    identity = identity.value_or(*run.identity);
    return files == run.identity->files && identity == run.identity;
  }
};

class KernelScript {
 public:
  explicit KernelScript(Session& session)
      : session_(session), settings_(session.settings()), shapes_(shapes_of(settings_)) {}

  Task<> forced_cases(std::int64_t seed) {
    for (std::size_t index = 0; index < shapes_.size() && !session_.cut_short(); ++index) {
      top_p::Problem problem = generate(seed, index);
      for (const float logit : top_p::forced_logits) {
        top_p::force(problem.logits, logit);
        Case tensor = seeded_case(seed, problem, "forced");
        tensor.attempt.id += fmt::format(", forced to {:.0f}", logit);
        tensor.attempt.facts["forced_logit"] = double{logit};
        co_await run_both(tensor);
        grade_forced(tensor);
      }
    }
  }

  Task<> ordinary_cases(std::int64_t seed) {
    for (std::size_t index = 0; index < shapes_.size() && !session_.cut_short(); ++index) {
      Case tensor = seeded_case(seed, generate(seed, index), "ordinary");
      co_await run_both(tensor);
      grade_rows(tensor);
    }
  }

  Task<> family_cases(std::int64_t seed, std::string family) {
    std::vector<top_p::Problem> problems =
        top_p::generate_family(family, seed, family_vocabulary(settings_));
    for (std::size_t index = 0; index < problems.size() && !session_.cut_short(); ++index) {
      Case tensor =
          begin_case("family " + family, std::move(problems[index]), LogitSource::family, family);
      tensor.attempt.facts["family"] = family;
      co_await run_both(tensor);
      grade_rows(tensor);
    }
  }

  Task<> file_cases() {
    const std::vector<std::string> digests = settings_["logits"].texts();
    for (std::size_t index = 0; index < digests.size() && !session_.cut_short(); ++index) {
      const std::string origin = fmt::format("file {}", index + 1);
      Case tensor = begin_case(origin, file_problem(settings_, session_.inputs(), digests[index]),
                               LogitSource::file, origin);
      tensor.attempt.facts["file_sha256"] = digests[index];
      co_await run_both(tensor);
      grade_rows(tensor);
    }
  }

  Task<> finish() {
    tally_.report(session_.outcome());
    const KernelAction action{.side = KernelAction::shrink, .failures = failures_};
    const Done<KernelAction> done = co_await session_.perform(action);
    for (const Reproducer& saved : done.result.reproducers) {
      const auto failure = std::ranges::find(failures_, saved.input, &KernelFailure::input);
      if (failure != failures_.end()) {
        session_.outcome().notes.push_back(fmt::format(
            "the bundle's {} ({} x {} logits) reproduces {} from {}{}", saved.file, saved.batch,
            saved.vocabulary, failure->cause, saved.input,
            failure->repeats > 1 ? fmt::format(", with repeats = {}", failure->repeats) : ""));
      }
    }
  }

 private:
  bool lost_the_gpu() const { return session_.outcome().cut_short == gpu_was_unavailable; }

  top_p::Problem generate(std::int64_t seed, std::size_t index) const {
    return {top_p::generate_logits(seed, std::span(shapes_).first(index), shapes_[index]),
            std::vector(shapes_[index].batch, static_cast<float>(settings_["p"].number()))};
  }

  static Case seeded_case(std::int64_t seed, top_p::Problem problem, std::string group) {
    Case tensor = begin_case(fmt::format("seed {}", seed), std::move(problem),
                             LogitSource::ordinary, std::move(group));
    tensor.attempt.facts["seed"] = seed;
    return tensor;
  }

  void watch(Side& side, const KernelRun& run, Attempt& attempt) {
    tally_.add_run(side.name, run);
    if (!side.stays_the_same(run)) {
      attempt.fail("identity_changed",
                   fmt::format("the files or build facts of {} changed during the step", side.name),
                   Layer::harness);
    } else if (side.identity) {
      attempt.facts[side.name + "_identity"] = side.identity->digest();
    }
    side.hangs_in_a_row = run.fault == kernel_fault::timeout ? side.hangs_in_a_row + 1 : 0;
    if (run.fault == kernel_fault::no_gpu) {
      attempt.fail(run.fault, fmt::format("{} {}", side.name, run.error), Layer::environment);
      session_.outcome().cut_short = gpu_was_unavailable;
    }
    if (side.hangs_in_a_row == most_hangs_in_a_row) {
      session_.outcome().cut_short = fmt::format("{} ran past its time limit {} times in a row",
                                                 side.name, most_hangs_in_a_row);
    }
  }

  Task<KernelOutput> run_one(Side& side, Case& tensor) {
    const KernelAction action{side.name, tensor.attempt.id, tensor.problem};
    std::vector<KernelRun> runs;
    do {
      Done<KernelAction> done = co_await session_.perform(action);
      tensor.attempt.observations.push_back(done.id);
      watch(side, done.result, tensor.attempt);
      runs.push_back(std::move(done.result));
    } while (runs.size() < repeats_of(settings_, tensor.group) && runs.back().fault.empty());
    co_return read_output(side.name, tensor.problem->logits.shape, runs);
  }

  Task<> run_both(Case& tensor) {
    tensor.stock = co_await run_one(stock_, tensor);
    tensor.patch = co_await run_one(patch_, tensor);
  }

  // Also keeps the tensor for shrinking, if it is the first of its group that the patch fails.
  std::vector<RowVerdict> judge(const Case& tensor) {
    std::vector<RowVerdict> verdicts =
        judge_rows(*tensor.problem, tensor.source, tensor.stock, tensor.patch, settings_);
    const auto failed = std::ranges::find_if(verdicts, [](const RowVerdict& verdict) {
      return verdict.failure && verdict.failure->layer == Layer::patch;
    });
    if (failed != verdicts.end() && !lost_the_gpu() &&
        std::ssize(failures_) < settings_["reproducers"].integer() &&
        failed_groups_.insert(tensor.group).second) {
      failures_.push_back({tensor.attempt.id, tensor.problem,
                           static_cast<std::uint32_t>(failed - verdicts.begin()),
                           failed->failure->cause, repeats_of(settings_, tensor.group)});
    }
    return verdicts;
  }

  std::optional<Failure> forced_failure(const Case& tensor) const {
    if (tensor.patch.fault || tensor.stock.fault) {
      return tensor.patch.fault ? tensor.patch.fault : tensor.stock.fault;
    }
    const auto grade =
        top_p::grade_forced(tensor.problem->logits, tensor.stock.rows, tensor.patch.rows);
    const std::vector<bool>& varied = tensor.patch.varied;
    if (!grade.patch_passed() || has(varied, true)) {
      const auto first_varied = std::find(varied.begin(), varied.end(), true) - varied.begin();
      return Failure{Layer::patch, "forced_token_lost",
                     fmt::format("on row {} the patch does not keep the forced token alone",
                                 grade.patch_failed_row.value_or(first_varied))};
    }
    if (has_negative_control(settings_) && !grade.stock_shows_defect()) {
      return Failure{Layer::control, "control_failed",
                     "stock does not show the defect that the patch is to fix, so the case proves "
                     "nothing"};
    }
    return std::nullopt;
  }

  void grade_forced(Case& tensor) {
    Attempt& attempt = tensor.attempt;
    attempt.failure = attempt.failure ? attempt.failure : forced_failure(tensor);
    if (attempt.failure) {
      judge(tensor);
    }
    session_.record(attempt);
  }

  void grade_rows(const Case& tensor) {
    const std::vector<RowVerdict> verdicts = judge(tensor);
    for (std::size_t row = 0; row < verdicts.size(); ++row) {
      Attempt attempt = tensor.attempt;
      attempt.id += fmt::format(", row {}", row);
      attempt.facts["row"] = static_cast<std::int64_t>(row);
      attempt.failure = attempt.failure ? attempt.failure : verdicts[row].failure;
      attempt.counted = verdicts[row].judged || attempt.failure;
      tally_.add_row(verdicts[row], !tensor.stock.fault, attempt);
      session_.record(attempt);
    }
  }

  Session& session_;
  campaign::Value settings_;
  std::vector<top_p::Shape> shapes_;
  Side stock_{"stock"};
  Side patch_{"patch"};
  Tally tally_;
  std::vector<KernelFailure> failures_;
  std::set<std::string> failed_groups_;
};

Task<> run_all_cases(Session& session) {
  const campaign::Value& settings = session.settings();
  const std::vector<std::int64_t> seeds = settings["seeds"].integers();
  KernelScript kernels(session);
  if (settings["forced"].flag()) {
    co_await kernels.forced_cases(seeds.front());
  }
  if (settings["ordinary"].flag()) {
    for (const std::int64_t seed : seeds) {
      co_await kernels.ordinary_cases(seed);
    }
  }
  for (const std::string& family : families_of(settings)) {
    co_await kernels.family_cases(seeds.front(), family);
  }
  co_await kernels.file_cases();
  co_await kernels.finish();
}

}  // namespace

// Not a coroutine itself: g++ warns of a public one whose frame holds a file-local type.
Task<> script(Session& session) {
  return run_all_cases(session);
}

}  // namespace qualify::steps::top_p_step
