// Whether the candidate computes what the incumbent does. Every token's logprobs are a measurement,
// so damage from quantisation or a kernel shows after a few short replies.
#include <array>

#include "datasets/prompt_file.hpp"
#include "oracle/footing.hpp"
#include "oracle/passages.hpp"
#include "oracle/turns.hpp"
#include "prompts/notes.hpp"
#include "prompts/prompt_size.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/steps/kind.hpp"

namespace qualify::steps::fidelity {
namespace {

// Short, for slow prefill, and open, so that the next token is seldom a certainty.
constexpr std::array openings = {"Describe a {} in winter.",    "Write a poem about a {}.",
                                 "Write Python code for a {}.", "Give one fact about a {}.",
                                 "Invent a sum about a {}.",    "Say in French: the old {}.",
                                 "Begin a story about a {}.",   "List three uses of a {}."};

constexpr std::int64_t deepest_by_default = 8192;
constexpr std::int64_t unstated_limit = 4096;
// Both send the model back to the start of the prompt. The longest prompt is asked with each.
constexpr std::array deep_questions = {"List the first ten notes in order.",
                                       "Tell a long story about the people in the first notes."};
constexpr std::size_t deep_passages = 1 + deep_questions.size();
constexpr double most_blind_share = 0.25;
constexpr std::size_t most_examples = 3;

enum Setting : std::size_t { alone, deep, cached, batch };

struct SettingNames {
  const char* name;
  const char* metric;  // of its divergence
  const char* where;
};

constexpr std::array setting_names = {
    SettingNames{"alone", "divergence", "after short prompts"},
    SettingNames{"deep", "deep_divergence", "deep in the context"},
    SettingNames{"cached", "cached_divergence", "on prompts from its cache"},
    SettingNames{"batch", "batch_divergence", "inside a batch"}};

using Drifts = std::array<Drift, setting_names.size()>;

// The second round has new prompts, and is asked only if the first leaves a figure near its limit.
struct Round {
  std::vector<Passage> short_ones;
  std::vector<Passage> deep_ones;
  Drifts noise;
};

struct IncumbentsRecord {
  Footing footing;
  std::array<Round, 2> rounds;
};

std::size_t prompt_count(const Value& settings, const std::optional<PromptFile>& file) {
  const std::size_t wanted = settings["prompts"].integer();
  return file ? std::min(wanted, file->size()) : wanted;
}

struct Example {
  Setting setting;
  const Passage* passage;
  Reading reading;
  std::vector<std::uint64_t> observations;
};

// Holds one profile to passages. For the incumbent, that gives its noise.
class Reader {
 public:
  explicit Reader(Session& session) : session_(session) {}

  Task<> read(const std::vector<Passage>& passages, Setting setting, Drift& total) {
    const std::size_t together =
        session_.settings()[setting == batch ? "batch" : "concurrency"].integer();
    const auto read_one = [&](std::size_t index) { return read(passages[index], setting, total); };
    co_await session_.for_each(
        setting == batch ? std::min(together, passages.size()) : passages.size(),
        setting == alone || setting == batch ? together : 1, read_one);
  }

  // The worst first.
  std::vector<Example> examples;

 private:
  Task<> read(const Passage& passage, Setting setting, Drift& total) {
    const char* variation = setting_names[setting].name;
    if (setting == alone || setting == deep) {
      variation = is_incumbent(session_) ? "2" : "1";
    }
    Attempt attempt{fmt::format("{}#{}", passage.id, variation)};
    const std::string salt = setting == batch ? session_.nonce() + attempt.id : "";
    Reading reading = co_await read_passage(session_, attempt, passage, salt);
    total.add(reading.drift);
    if (const std::optional<double> divergence = reading.drift.divergence()) {
      attempt.facts["divergence"] = *divergence;
      attempt.facts["depth"] = passage.depth;
      attempt.facts["setting"] = setting_names[setting].name;
    }
    session_.record(attempt);
    if (attempt.passed()) {
      keep({setting, &passage, std::move(reading), std::move(attempt.observations)});
    }
  }

  void keep(Example example) {
    const auto badness = [](const Example& one) {
      const Drift& drift = one.reading.drift;
      return std::pair(drift.changed_replies, drift.divergence().value_or(drift.flip_rate()));
    };
    const Setting setting = example.setting;
    const auto place =
        std::ranges::upper_bound(examples, badness(example), std::greater(), badness);
    examples.insert(place, std::move(example));
    std::size_t kept = 0;
    std::erase_if(examples, [&](const Example& one) {
      return one.setting == setting && ++kept > most_examples;
    });
  }

  Session& session_;
};

class Incumbent {
 public:
  explicit Incumbent(Session& session)
      : session_(session),
        record_(session.outcome().kept.emplace<IncumbentsRecord>()),
        file_(PromptFile::open(session.settings(), session.inputs())),
        sizer_(session) {}

  Task<> run() {
    record_.footing = co_await find_footing(session_);
    co_await write_round(0);
    const std::set<std::string> disputed = co_await await_disputes(session_);
    if (!disputed.empty() || has_later_follower(session_)) {
      co_await write_round(1);
    }
  }

 private:
  Task<> write_round(std::size_t number) {
    Round& round = record_.rounds.at(number);
    const std::size_t each = prompt_count(session_.settings(), file_);
    const std::size_t first = number * each;
    // With no logprobs a reply says far less, so the second round has more of them.
    const std::size_t wanted =
        number == 1 && !record_.footing.can(ability::logprobs) ? 4 * each : each;
    round.short_ones.resize(file_ ? std::min(wanted, file_->size() - first) : wanted);
    const auto write_short = [&](std::size_t index) {
      return write(round.short_ones[index] = short_passage(first + index));
    };
    co_await session_.for_each(round.short_ones.size(),
                               session_.settings()["concurrency"].integer(), write_short);
    if (depth() > 0) {
      co_await write_deep(round, fmt::format("deep/{}", 2 * number + 1), depth() / 4, 1);
      co_await write_deep(round, fmt::format("deep/{}", 2 * number + 2), depth(),
                          deep_questions.size());
    }
    for (std::vector<Passage>* passages : {&round.short_ones, &round.deep_ones}) {
      std::erase_if(*passages, [](const Passage& passage) { return passage.depth == 0; });
    }
    Reader reader(session_);
    co_await reader.read(round.deep_ones, cached, round.noise[cached]);
    co_await reader.read(round.short_ones, alone, round.noise[alone]);
    co_await reader.read(round.short_ones, batch, round.noise[batch]);
    round.noise[deep] = round.noise[cached];
    // As a candidate, it was asked a short prompt again only in a batch.
    if (session_.is_recorded() && round.noise[alone].positions == 0) {
      round.noise[alone] = round.noise[batch];
    }
  }

  std::int64_t depth() const {
    const std::int64_t limit = record_.footing.server.context_tokens.value_or(unstated_limit);
    const std::int64_t room = limit - 2 * session_.settings()["max_tokens"].integer();
    const std::int64_t wanted = session_.settings()["depth"].optional_integer().value_or(
        std::min({room, limit * 9 / 16, deepest_by_default}));
    return wanted < 256 ? 0 : wanted;
  }

  protocol::ChatRequest greedy(protocol::ChatRequest request, std::int64_t tokens) const {
    const Footing& footing = record_.footing;
    request.temperature = 0;
    request.max_tokens = tokens;
    if (footing.can(ability::logprobs)) {
      const auto wanted = static_cast<int>(session_.settings()["top_logprobs"].integer());
      request.top_logprobs =
          footing.most_alternatives < 20 ? std::min(wanted, footing.most_alternatives) : wanted;
    }
    // No server goes on from the middle of its thinking.
    if (footing.thinks_unasked && !session_.profile().thinking &&
        !footing.dialect().plain_sampling.empty()) {
      request.thinking = protocol::Thinking::off;
    }
    return request;
  }

  Passage short_passage(std::size_t index) const {
    Random random = session_.cases(fmt::format("fidelity/{}", index));
    const protocol::ChatRequest request =
        file_ ? file_->request(index)
              : conversation({fmt::format(fmt::runtime(openings[index % openings.size()]),
                                          random_words(random, 1))});
    return {file_ ? file_->id(index) : fmt::format("prompt/{}", index + 1),
            greedy(request, session_.settings()["max_tokens"].integer())};
  }

  // New in each run, so that its first reading comes from no cache.
  Task<> write_deep(Round& round, std::string id, std::int64_t tokens, std::size_t questions) {
    const PromptOfWords prompt = [&](std::size_t words) {
      return notes_request(session_.fresh(id), words, deep_questions.front());
    };
    Attempt sizing{.id = id + "#size"};
    const std::optional<PromptSize> size = co_await sizer_.fit(sizing, prompt, tokens, tokens / 16);
    sizing.counted = !size && session_.settings()["depth"].present();
    session_.record(sizing);
    for (std::size_t index = 0; size && index < questions && !session_.cut_short(); ++index) {
      round.deep_ones.push_back(
          {id + static_cast<char>('a' + index),
           greedy(notes_request(session_.fresh(id), size->words, deep_questions.at(index)),
                  session_.settings()["max_tokens"].integer())});
      co_await write(round.deep_ones.back());
    }
  }

  Task<> write(Passage& passage) {
    Attempt attempt{passage.id + "#1"};
    const protocol::ChatReply reply = co_await ask_greedily(session_, attempt, passage.request);
    if (attempt.passed()) {
      passage.reply = greedy_reply(reply);
      passage.pieces = pieces_of(reply);
      passage.depth = reply.usage->prompt_tokens;
    }
    session_.record(attempt);
  }

  Session& session_;
  IncumbentsRecord& record_;
  std::optional<PromptFile> file_;
  PromptSizer sizer_;
};

class Follower {
 public:
  Follower(Session& session, const IncumbentsRecord& record)
      : session_(session), record_(record), reader_(session) {}

  Task<> run() {
    co_await read_round(record_.rounds[0]);
    std::set<std::string> near;
    for (const Setting setting : {alone, deep, cached, batch}) {
      for (const DriftTest& test : tests_of(setting)) {
        // Near ties flip so often that only texts alone make it worth a second round.
        if (test.is_near() &&
            (test.missed || !has_logprobs() || test.metric == std::string("divergence"))) {
          near.insert(setting_names[setting].metric);
        }
      }
    }
    co_await dispute(session_, near);
    if (!near.empty()) {
      co_await read_round(record_.rounds[1]);
    }
    if (!session_.cut_short() && can_compare()) {
      measure();
      judge();
    }
  }

 private:
  bool has_logprobs() const { return record_.footing.can(ability::logprobs); }

  Task<> read_round(const Round& round) {
    co_await reader_.read(round.short_ones, alone, drifts_[alone]);
    co_await reader_.read(round.deep_ones, deep, drifts_[deep]);
    co_await reader_.read(round.deep_ones, cached, drifts_[cached]);
    co_await reader_.read(round.short_ones, batch, drifts_[batch]);
    for (std::size_t setting = 0; setting < noise_.size(); ++setting) {
      noise_[setting].add(round.noise[setting]);
    }
  }

  // A setting that repeats the prompts of another answers only for what it adds. So does `deep`
  // where short prompts have missed already, or a gate allows them to.
  std::vector<DriftTest> tests_of(Setting setting) const {
    Drift known = drifts_[setting == cached ? deep : alone];
    if (setting == alone || (setting == deep && !has(tests_of(alone), true, &DriftTest::missed))) {
      known = {};
    }
    return test_drift(drifts_[setting], noise_[setting], known);
  }

  bool can_compare() {
    const Drift& drift = drifts_[alone];
    Outcome& outcome = session_.outcome();
    if (drift.positions == 0 && outcome.passes() < outcome.attempts()) {
      return false;  // its failed attempts say why
    }
    if (drift.positions == 0 || noise_[alone].positions == 0) {
      outcome.paired.impossible =
          "no prompt has a reply from this profile and, twice, from the incumbent";
    } else if (static_cast<double>(drift.blind) >
               most_blind_share * static_cast<double>(drift.blind + drift.positions)) {
      outcome.paired.impossible = fmt::format(
          "only {} of {} tokens have real logprobs on both sides; under speculative decoding some "
          "servers give no more, so compare them without it",
          drift.positions, drift.blind + drift.positions);
    }
    return outcome.paired.impossible.empty();
  }

  void measure() {
    Outcome& outcome = session_.outcome();
    std::map<std::string, Measure>& measures = outcome.paired.measures;
    const Drift& drift = drifts_[alone];
    const Drift& noise = noise_[alone];
    measures["positions"].value = drift.positions;
    measures["top_agreement"].value = 1 - drift.flip_rate();
    measures["noise_top_agreement"].value = 1 - noise.flip_rate();
    measures["same_text_rate"].value =
        1 - static_cast<double>(drift.changed_replies) / static_cast<double>(drift.replies);
    if (drift.divergences.empty()) {
      outcome.unsupported.insert(ability::logprobs);
      outcome.notes.emplace_back(
          "the incumbent gives no logprobs, so only texts were compared, word by word; that finds "
          "gross damage alone");
      return;
    }
    measures["worst_divergence"].value = std::ranges::max(drift.divergences);
    measures["clear_flip_rate"].value = drift.clear_flip_rate();
    measures["noise_divergence"].value = noise.divergence();
    measures["noise_clear_flip_rate"].value = noise.clear_flip_rate();
    for (std::size_t setting = 0; setting < drifts_.size(); ++setting) {
      measures[setting_names[setting].metric].value = drifts_[setting].divergence();
    }
    if (drifts_[deep].positions == 0) {
      outcome.unsupported.insert("deep_fidelity");
    }
  }

  std::string words_for(Setting setting, const DriftTest& test) const {
    const std::string_view metric = test.metric;
    const bool of_text = metric != "divergence";
    const char* unit = has_logprobs() ? "tokens" : "words";
    return fmt::format(
        "the candidate {} {}: {} {:.2g} over {} {}, against {:.2g} between the incumbent's own "
        "repeats, and the limit is {:.2g}",
        of_text ? fmt::format("writes other {}", unit) : "computes other probabilities",
        setting_names[setting].where,
        !of_text                    ? "their divergence is"
        : metric == "top_agreement" ? "the share that differs is"
                                    : "the share that differs where the incumbent was sure is",
        test.value, drifts_[setting].positions, unit, test.noise, test.limit);
  }

  // Part of a deep reading comes from the cache, so what the cache adds is named before it.
  void judge() {
    for (const Setting setting : {alone, cached, deep, batch}) {
      for (const DriftTest& test : tests_of(setting)) {
        const std::string metric = setting == alone ? test.metric : setting_names[setting].metric;
        if (test.missed &&
            session_.outcome().paired.misses.emplace(metric, words_for(setting, test)).second) {
          record_examples(setting, metric);
        }
      }
    }
  }

  void record_examples(Setting setting, const std::string& metric) {
    for (const Example& example : reader_.examples) {
      if (example.setting == setting) {
        Attempt attempt{.id = fmt::format("{}#{}", metric, example.passage->id),
                        .observations = example.observations};
        attempt.fail(metric, session_.outcome().paired.misses[metric], Layer::difference);
        set_side_by_side(attempt, example.passage->pieces, example.reading.pieces);
        session_.record(attempt);
      }
    }
  }

  Session& session_;
  const IncumbentsRecord& record_;
  Reader reader_;
  Drifts drifts_;
  Drifts noise_;
};

Task<> script(Session& session) {
  if (is_incumbent(session)) {
    Incumbent incumbent(session);
    co_await incumbent.run();
  } else if (const auto* record =
                 std::any_cast<IncumbentsRecord>(co_await await_incumbent(session))) {
    Follower follower(session, *record);
    co_await follower.run();
  }
}

std::vector<campaign::MetricKind> metrics(const Value&) {
  std::vector<campaign::MetricKind> all;
  all.reserve(setting_names.size());
  for (const SettingNames& setting : setting_names) {
    all.push_back({setting.metric, true});
  }
  for (const char* name : {"worst_divergence", "positions", "noise_divergence"}) {
    all.push_back({name, true});
  }
  for (const char* name : {"top_agreement", "clear_flip_rate", "same_text_rate",
                           "noise_top_agreement", "noise_clear_flip_rate"}) {
    all.push_back({name, true, campaign::Range::share});
  }
  return all;
}

Workload workload(const Value& settings, const campaign::Inputs& inputs) {
  const std::optional<PromptFile> file = PromptFile::open(settings, inputs);
  const std::uint64_t prompts = prompt_count(settings, file);
  const std::uint64_t depth = settings["depth"].optional_integer().value_or(unstated_limit);
  const std::uint64_t short_ones =
      2 * prompts + std::min<std::uint64_t>(prompts, settings["batch"].integer());
  const std::uint64_t all = short_ones + (depth > 0 ? 2 * deep_passages : 0);
  return {.attempts = all,
          .cases = prompts,
          .requests = all,
          .prompt_tokens = short_ones * (file ? file->typical_tokens() : 40) + 2 * depth,
          .output_tokens = all * settings["max_tokens"].integer()};
}

}  // namespace

Kind kind() {
  return {
      {.name = "fidelity",
       .summary = "Agreement with the incumbent's logprobs, on identical prefixes.",
       .keys = {{"prompts", shape::integer(1, 10'000), "Each is asked twice of the incumbent.",
                 "16"},
                {"max_tokens", shape::integer(1, 4096), "Tokens to compare in each reply.", "16"},
                {"top_logprobs", shape::integer(2, 100), "Alternatives at each token.", "10"},
                {"depth", shape::integer(0, 2e6),
                 "Tokens of the longest prompt; under 256, none is long. By default, a little over "
                 "half of the incumbent's context, up to 8,192."},
                {"batch", shape::integer(0, 1000), "How many of the prompts are also sent at once.",
                 "4"},
                prompt_file_key("Your own prompts. By default, short generated ones."),
                fields_key(),
                concurrency_key(),
                attachments_key()},
       .oracle = campaign::Oracle::required,
       .metrics = metrics,
       .inspect_file = inspect_prompts},
      workload,
      script};
}

}  // namespace qualify::steps::fidelity
