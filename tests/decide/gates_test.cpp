#include "evidence.hpp"

namespace qualify::decide {
namespace {

using Figures = std::map<std::string, steps::Measure>;

auto against(const Figures& incumbent, const Figures& candidate, const campaign::Gate& gate) {
  return [=](Sketch& run) {
    run.incumbent().measures = incumbent;
    run.candidate().measures = candidate;
    run.gate(gate);
  };
}

Figures decoding(double rate, std::size_t count = 20) {
  return {{"decode_tok_s.p50", median_of(rate, count)}};
}

Figures requests(double rate, double tokens, double ms) {
  return {{"decode_tok_s.p50", median_of(rate)},
          {"output_tokens.mean", {tokens}},
          {"e2e_ms.mean", {ms}},
          {"e2e_ms.p50", median_of(ms)}};
}

const campaign::Gate as_fast{
    .metric = "s.decode_tok_s.p50", .relative_to = theirs, .at_least = 0.95};

TEST(Gates, AnAbsoluteOneHoldsTheValueToItsLimits) {
  const campaign::Gate fast{.metric = "s.decode_tok_s.p50", .at_least = 50, .at_most = 500};
  const auto tail_of = [](std::size_t samples) {
    steps::Measure tail = median_of(60, samples);
    tail.percent = 90;
    return against({}, {{"e2e_ms.p90", tail}}, {.metric = "s.e2e_ms.p90", .at_most = 100});
  };
  expect_rows({
      {"on the limit", against(decoding(60), decoding(50), fast), ""},
      {"under it", against(decoding(60), decoding(49), fast), "gate_failed/candidate",
       "needs 50 to 500"},
      {"over it", against(decoding(60), decoding(501), fast), "gate_failed/candidate"},
      {"as the incumbent is", against(decoding(40), decoding(49), fast), "gate_failed/preexisting"},
      {"no sample", against(decoding(60), {}, fast), "no_eligible_samples/unattributed"},
      {"in doubt", against({}, {{"decode_tok_s.p50", {.value = 60, .doubt = "it lagged"}}}, fast),
       "gate_inconclusive/harness", "figures_in_doubt"},
      {"a tail that 20 samples cannot show", tail_of(20), "gate_inconclusive/unattributed",
       "needs 44"},
      {"one that 44 can", tail_of(44), ""},
  });
}

TEST(Gates, ARelativeOneNeedsItsBoundToClear) {
  expect_rows({
      {"equal", against(decoding(100), decoding(100), as_fast), ""},
      {"slower", against(decoding(100), decoding(50), as_fast), "gate_failed/candidate", "-50.00%"},
      {"too few", against(decoding(100, 3), decoding(200, 3), as_fast),
       "gate_inconclusive/unattributed", "3 cases cannot settle"},
      {"no baseline", against({}, decoding(100), as_fast), "no_eligible_samples/unattributed"},
      {"a baseline of 0", against(decoding(0), decoding(100), as_fast),
       "gate_inconclusive/unattributed"},
      {"one identity differs by chance",
       [](Sketch& run) {
         against(decoding(100), decoding(50), as_fast)(run);
         run.identity(ours).digest = theirs;
       },
       "gate_failed/unattributed"},
      {"an unknown profile", against({}, decoding(100), {as_fast.metric, "nobody", 1}),
       "not_run/harness"},
  });
}

TEST(Gates, AFigureThatFlattersDoesNotPass) {
  const campaign::Gate as_quick{.metric = "s.e2e_ms.p50", .relative_to = theirs, .at_most = 1};
  expect_rows({
      {"truly faster", against(requests(100, 16, 160), requests(200, 16, 80), as_quick), ""},
      {"a shorter answer", against(requests(100, 16, 160), requests(100, 2, 20), as_quick),
       "gate_inconclusive/unattributed", "times as many tokens"},
      {"held back and sent at once",
       against(requests(100, 16, 160), requests(2000, 16, 500), as_fast),
       "gate_inconclusive/unattributed", "burst"},
  });
}

Figures counted(double rate, double bytes_per_token, double chunks_per_token) {
  Figures figures = decoding(rate);
  figures["bytes_per_token"] = {bytes_per_token};
  figures["chunks_per_token"] = {chunks_per_token};
  return figures;
}

TEST(Gates, SpeedIsHeldToTheText) {
  const Figures usual = counted(100, 4, 1);
  const char* doubted = "gate_inconclusive/unattributed";
  // By the text its median is 100, which only 12 of its 20 samples reach.
  Figures unsteady = counted(200, 2, 1);
  steps::Samples samples = *unsteady["decode_tok_s.p50"].samples;
  std::for_each_n(samples.begin(), 8, [](auto& one) { one.second.amount = 150; });
  unsteady["decode_tok_s.p50"].samples = std::make_shared<const steps::Samples>(samples);
  expect_rows({
      {"by the text, only its median clears", against(usual, unsteady, as_fast), doubted,
       "2 times as many"},
      {"each token counted twice", against(usual, counted(102, 2, 0.5), as_fast), doubted,
       "2 times as many"},
      {"and its chunks split too", against(usual, counted(102, 2, 1), as_fast), doubted},
      {"a tenth too many", against(usual, counted(100, 3.6, 0.9), as_fast), doubted},
      {"an absolute gate",
       against(usual, counted(102, 2, 0.5), {.metric = as_fast.metric, .at_least = 90}), doubted},
      {"no baseline", against({}, counted(102, 2, 0.5), {.metric = as_fast.metric, .at_least = 90}),
       doubted},
      {"no baseline, and drafts",
       against({}, counted(102, 4, 0.3), {.metric = as_fast.metric, .at_least = 90}), ""},
      {"shorter words", against(usual, counted(100, 3.6, 1), as_fast), ""},
      {"several drafted tokens in a chunk", against(usual, counted(200, 4, 0.3), as_fast), ""},
      {"faster by the text too", against(usual, counted(300, 2, 1), as_fast), ""},
  });
}

TEST(Gates, MemoryIsComparedLikeWithLike) {
  using Series = std::vector<bundle::MemorySeries>;
  const auto using_memory = [](const Series& incumbent, const Series& candidate,
                               bool interrupted = false) {
    return [=](Sketch& run) {
      run.timeline.memory = {{theirs, incumbent}, {ours, candidate}};
      if (interrupted) {
        run.timeline.other_looks[ours] = {run.identity(ours)};
      }
      run.gate({.metric = "memory.peak_mib", .relative_to = theirs, .at_most = 1});
    };
  };
  const bundle::MemorySeries small{"host", {}, {100, 90}};
  const bundle::MemorySeries spiked{"host", {}, {101, 50}};
  const bundle::MemorySeries gpu{"gpu", {}, {9000}};
  expect_rows({
      {"equal", using_memory({small}, {small}), "", "resident main memory"},
      {"the peak counts", using_memory({small}, {spiked}), "gate_failed/candidate"},
      {"the GPU, where both show it", using_memory({small, gpu}, {spiked, gpu}), "", "GPU memory"},
      {"not where one does", using_memory({small, gpu}, {spiked}), "gate_failed/candidate"},
      {"unseen", using_memory({small}, {}), "no_eligible_samples/unattributed"},
      {"built up over a part of the probes", using_memory({small}, {small}, true),
       "gate_inconclusive/harness"},
  });
}

TEST(Gates, MemoryThatIsNotAlikeSettlesNothing) {
  using bundle::MemorySeries;
  // One reading a second.
  const auto series = [](const std::vector<double>& mib, double fresh_mib,
                         const char* scope = "proportional") {
    MemorySeries made{scope, {}, mib, fresh_mib};
    while (made.at_ms.size() < mib.size()) {
      made.at_ms.push_back(1000 * std::ssize(made.at_ms));
    }
    return made;
  };
  const auto at_most = [](double limit, const MemorySeries& incumbent,
                          const MemorySeries& candidate, const char* metric = "memory.peak_mib") {
    return [=](Sketch& run) {
      run.timeline.memory = {{theirs, {incumbent}}, {ours, {candidate}}};
      run.gate({.metric = metric, .relative_to = theirs, .at_most = limit});
    };
  };
  const MemorySeries fresh = series({80, 80, 80, 80}, 80);
  const MemorySeries warm = series({100, 100, 100, 100}, 0);
  const MemorySeries restarted = series({100, 100, 100, 100}, 80);
  const MemorySeries spiked = series({80, 96, 80, 80}, 80);
  const char* const open = "gate_inconclusive/unattributed";
  expect_rows({
      {"two fresh ones", at_most(1, fresh, fresh), "", "proportional set size"},
      {"a saving on a warm one", at_most(0.9, warm, fresh), open, "had served before"},
      {"at the end too", at_most(0.9, warm, fresh, "memory.after_mib"), open},
      {"larger even than a warm one", at_most(1, warm, series({120}, 120)),
       "gate_failed/candidate"},
      {"a warm candidate", at_most(1, fresh, warm), open, "the candidate had served before"},
      {"no saving on its restart", at_most(0.9, restarted, fresh), open, "up to 20 MiB"},
      {"a saving on its restart", at_most(0.9, restarted, series({60, 70}, 60)), ""},
      {"a spike", at_most(1.1, fresh, spiked), open, "one spike"},
      {"a spike within the limit", at_most(1.25, fresh, spiked), ""},
      {"the incumbent's spike", at_most(0.9, spiked, fresh), open, "one spike"},
      {"a level that lasts", at_most(1.1, fresh, series({80, 96, 96, 96, 80}, 80)),
       "gate_failed/candidate"},
      {"a rise at the end", at_most(1.1, fresh, series({80, 80, 96}, 80)), "gate_failed/candidate"},
      {"shared pages counted twice", at_most(1, series({99}, 99, "host"), series({80}, 80, "host")),
       open, "once for each worker"},
  });
}

}  // namespace
}  // namespace qualify::decide
