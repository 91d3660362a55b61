"""Real files of other tools give the figures that ../shared/fixtures/README.md lists for them."""

import csv
import json

import pytest
from harness import SHARED
from tool_results import anvil_capacity, disagreements, imported, judge, recomputed, relative_gate

FIXTURES = SHARED / "fixtures"
ANVIL = FIXTURES / "anvil"

pytestmark = pytest.mark.skipif(not FIXTURES.is_dir(), reason="../shared/fixtures is absent")

FIGURES = "ttfo_ms.p50 ttft_ms.p50 e2e_ms.p50 e2e_ms.p95 decode_tok_s.p50 prefill_tok_s.p50"
# Attempts, failures, those figures, and the tokens a second that the tool states.
CAPACITY = {
    "baseline-capacity-4k": (10, 0, [323.44, 323.44, 911.10, 1252.93, 76.54, 11159.99], 49.30),
    "mtp3-replayssm-capacity-4k": (
        10,
        0,
        [345.32, 345.32, 664.38, 747.06, 138.19, 10447.09],
        67.89,
    ),
    "capacity-4k-c16-r16-low": (
        16,
        0,
        [1280.40, 3627.59, 3917.88, 6187.77, 69.07, 2311.01],
        513.54,
    ),
    "capacity-low-128k-c1-headroom2048": (
        4,
        1,
        [15605.25, 28368.54, 32202.87, 45976.04, 11.92, 5803.69],
        2.43,
    ),
    "agents-a1-fp8-262k-capacity-8k-c1": (
        10,
        0,
        [None, 252.02, 585.96, 823.99, 188.05, 29167.57],
        102.60,
    ),
    "deepseek-v4-flash-0731-capacity-32k-c1-max512": (
        12,
        4,
        [None, 31401.18, 33596.49, 47139.25, 109.26, 698.95],
        6.20,
    ),
}


def figures(run, names, digits, profile="candidate"):
    values = [run.metric(f"capacity.{name}", profile) for name in names.split()]
    return [value and round(value, digits) for value in values]


def passes(run):
    return {one["step"]: (one["passes"], one["attempts"]) for one in run.decision["steps"]}


@pytest.mark.parametrize("name", CAPACITY)
def test_anvil_capacity(bench, name):
    attempts, failed, expected, throughput = CAPACITY[name]
    run = imported(bench, ANVIL / f"{name}.json")
    assert passes(run) == {"capacity": (attempts - failed, attempts)}
    assert figures(run, FIGURES, 2) == expected
    assert figures(run, "throughput_tok_s", 2) == [None if failed else throughput]
    assert round(recomputed(run, "throughput_tok_s"), 2) == throughput
    summary = run.steps[0]["summary"]
    assert len(summary) >= 20
    assert all(one["stated"] == pytest.approx(one["recomputed"], rel=1e-12) for one in summary)
    assert run.code == 1
    assert ("identity_unbound", "environment") in run.reasons


def test_two_anvil_files_are_gated_against_each_other(bench):
    faster, slower = ANVIL / "mtp3-replayssm-capacity-4k.json", ANVIL / "baseline-capacity-4k.json"
    gate = relative_gate("capacity.decode_tok_s.p50", 1.2)
    result = judge(bench, imported(bench, faster, "--incumbent", slower), gate)
    [found] = result.decision["gates"]
    assert (found["status"], round(found["ratio"], 3)) == ("passed", 1.805)
    assert [code for code, _ in result.reasons] == ["identity_unbound"] * 2
    result = judge(bench, imported(bench, slower, "--incumbent", faster), gate)
    assert result.decision["gates"][0]["status"] == "failed"


def test_anvil_quality(bench):
    run = imported(bench, ANVIL / "heavy-12b-nvfp4-256k-quality-r3.json")
    assert passes(run) == {
        "tool": (1, 3),
        "session": (3, 3),
        "intelligence": (6, 6),
        "context": (3, 3),
    }
    assert [one["step"] for one in run.decision["reasons"] if one["code"] == "gate_failed"] == [
        "tool"
    ]
    assert "voice" in run.decision["untested"]
    assert disagreements(run) == []
    # The file names a home folder, which stays behind with it.
    assert bench.qualify("publish", run.bundle, "--out", "public").code == 0


def test_the_rows_of_the_newer_anvil_files(bench):
    with (ANVIL / "huihui-32-word-rows.csv").open() as file:
        rows = list(csv.DictReader(file))
    checks = {"controlled_output": {"passed": True}, "request_canary": {"passed": True}}
    expected = {
        "incumbent": ("incumbent", 30864.4964, [107.652, 2571.788, 1607.129, 17.885]),
        "nospec": ("nospec", 10904.9607, [71.388, 908.478, 264.196, 50.619]),
        "mtp3": ("candidate", 6290.8244, [176.198, 523.992, 268.713, 87.747]),
    }
    for name, (_, wall_ms, _) in expected.items():
        own = [
            {key: json.loads(value) for key, value in row.items() if key != "profile"} | checks
            for row in rows
            if row["profile"] == name
        ]
        bench.write(name, anvil_capacity(own, wall_clock_ms=wall_ms, performance_eligible=True))
    run = imported(bench, "mtp3", "--incumbent", "incumbent", "--control", "nospec=nospec")
    for profile, _, values in expected.values():
        names = "decode_tok_s.mean e2e_ms.mean ttft_ms.p50 throughput_tok_s"
        assert figures(run, names, 3, profile) == values
    result = judge(bench, run, relative_gate("capacity.decode_tok_s.p50", 2, to="nospec"))
    assert result.decision["gates"][0]["status"] == "passed"


LATENCIES = "ttft_ms.p50 ttft_ms.p95 e2e_ms.p50 e2e_ms.p95 itl_ms.p50"


def test_guidellm(bench):
    run = imported(bench, FIXTURES / "guidellm/benchmarks.json")
    assert passes(run) == {"capacity": (586, 586)}
    assert run.metric("capacity.unfinished") == 23
    assert figures(run, LATENCIES, 3) == [1005.812, 1007.418, 2330.386, 2345.357, 10.425]
    assert figures(run, "throughput_tok_s", 2) == [1249.92]
    assert disagreements(run) == ["throughput_tok_s"]
    assert "throughput_tok_s as 1251.537, and the rows give 1249.92" in run.message("step_note")
    unfinished = bench.show(run.bundle, "--failed")
    assert [one["ttft_ms"] for one in unfinished if "ttft_ms" in one] == [None] * 10


def test_aiperf(bench):
    run = imported(bench, *sorted((FIXTURES / "aiperf").glob("profile_*")))
    assert passes(run) == {"capacity": (89, 100)}
    by_its_rule = [round(recomputed(run, name), 3) for name in LATENCIES.split()]
    assert by_its_rule == [2369.318, 3825.278, 9097.345, 9288.606, 27.615]
    assert round(recomputed(run, "throughput_tok_s"), 2) == 2320.72
    assert {one["agrees"] for one in run.steps[0]["summary"]} == {True}
    assert figures(run, "ttft_ms.p50 throughput_tok_s", 3) == [2369.318, None]


@pytest.mark.parametrize(
    ("folder", "step", "rows", "total"),
    [("olot", "gsm8k-strict-match", 3, 1319), ("every_eval_ever", "math_perturbed_full", 10, 5000)],
)
def test_lm_eval(bench, folder, step, rows, total):
    run = imported(bench, *(FIXTURES / "lm-eval" / folder).glob("*.json*"))
    assert passes(run) == {step: (0, rows)}
    assert run.metric(f"{step}.exact_match") == 0
    assert disagreements(run) == ["attempts"]
    assert f"has {rows} rows, and its summary counts {total}" in run.message("no_eligible_samples")
    assert "hash" not in run.message("step_note")
    assert ("math_rephrased_full is left out" in run.warnings) == (folder == "every_eval_ever")
