"""A run that samples until its gates are decided, and keeps to its time."""

import json
import re
import time
import tomllib

import pytest
from harness import PREFLIGHT, child, journal

PACED = ("--token-ms", 5, "--prefill-token-ms", 0.5, "--max-model-len", 2048)
SPEED = {"kind": "speed", "max_tokens": 8, "concurrency": 4}


def relative(metric, **keys):
    return {"metric": metric, "relative_to": "incumbent", **keys}


TOKEN_GATE = relative("speed.token_ms", at_most=1.5)


def pair(*flags, steps=(SPEED,), gates=(TOKEN_GATE,), **keys):
    profiles = {"incumbent": child(*PACED), "candidate": child(*PACED, *flags)}
    return profiles | {"step": list(steps), "gate": list(gates), **keys}


def attempts(run, profile="candidate"):
    return next(one["attempts"] for one in run.decision["steps"] if one["profile"] == profile)


def starts(run, profile):
    wanted = {"type": "change_ended", "change": "start", "profile": profile}.items()
    return sum(wanted <= record.items() for record in journal(run.bundle))


@pytest.fixture
def default_gates(bench):
    bench.qualify("init")
    return tomllib.loads((bench.folder / "campaign.toml").read_text())["gate"]


def test_it_stops_once_the_gates_are_decided_and_samples_nothing_else(bench):
    run = bench.run(pair())
    assert run.code == 0, run
    assert 7 <= attempts(run) == attempts(run, "incumbent") < 60
    assert run.metric("speed.stall_ms") is None
    assert bench.gate(run.bundle, "--regrade").out == run.out


@pytest.mark.parametrize(
    ("fault", "metric", "cause"),
    [
        ("slow-first-token", "ttft_ms", "the first token of a short prompt"),
        ("slow-long-prompts", "long_ttft_ms", "the first token of a long prompt"),
        ("half-as-fast", "token_ms", "each further token"),
        ("slow-under-load", "load_token_ms", "under load"),
        ("long-prefill-stalls-others", "stall_ms", "while a long prompt arrives"),
        ("follow-up-misses-cache", "follow_up_ttft_ms", "a follow-up turn"),
        ("stream-buffered", "burst_share", "in one burst"),
        ("memory-per-request", "growth_kib", "each request leaves behind"),
    ],
)
def test_the_default_gates_refuse_what_users_would_feel(bench, default_gates, fault, metric, cause):
    """Other tests share the machine, so only the gate in question is set."""
    gates = [gate for gate in default_gates if gate["metric"] == f"speed.{metric}"]
    run = bench.run(pair("--fault", fault, gates=gates))
    assert run.reasons == [("gate_failed", "candidate")], run
    assert cause in run.message("gate_failed")


def test_a_difference_under_the_floor_is_none(bench):
    gate = relative("speed.ttft_ms", at_most=1.3)
    assert bench.run(pair("--fault", "slow-first-token", gates=[gate | {"floor": 500}])).code == 0

    fixed = {"kind": "capacity", "requests": 16, "max_tokens": 2}
    gate = relative("capacity.ttft_ms.p50", at_most=2, floor=500)
    assert bench.run(pair("--fault", "slow-first-token", steps=[fixed], gates=[gate])).code == 0


def test_what_the_budget_leaves_open_is_inconclusive_with_the_time_that_would_settle_it(bench):
    """A round takes a second or more, so the seven that could settle the gate never fit."""
    began = time.monotonic()
    run = bench.run(pair(steps=[SPEED | {"max_tokens": 100}]), "--budget", "8s")
    assert time.monotonic() - began < 8 + 3  # and the servers' stop
    assert run.reasons == [("gate_inconclusive", "unattributed")], run
    assert "probably would" in run.message("gate_inconclusive")
    assert "give it more time" in bench.qualify("gate", run.bundle).out.partition("Next")[2]
    assert bench.gate(run.bundle, "--regrade").out == run.out


def test_a_step_with_a_fixed_count_is_cut_at_the_budget_and_can_go_on(bench):
    steps = [{"kind": "capacity", "requests": 15, "max_tokens": 30}]
    run = bench.run(pair(steps=steps, gates=[], budget="3s"))
    assert run.reasons == [("gate_inconclusive", "environment")], run
    assert "would probably be enough" in run.message("gate_inconclusive")
    assert bench.qualify("run", "--resume", run.bundle, "--budget", "5m").code == 0


def test_with_a_budget_a_refusal_ends_the_run_and_cheap_steps_go_first(bench):
    campaign = pair("--fault", "near-miss", steps=[SPEED, PREFLIGHT])
    run = bench.run(campaign | {"budget": "5m"})
    assert run.reasons == [("gate_failed", "candidate")]
    assert "since preflight had refused the candidate: speed" in run.message("not_run")

    policy = bench.write(
        "policy.json", {"gate": [{"metric": "preflight.regressions", "at_most": 9}]}
    )
    assert ("not_run", "unattributed") in bench.gate(run.bundle, "--policy", policy).reasons
    assert attempts(bench.run(campaign)) > 0


def test_capacity_goes_by_rounds_only_under_a_budget_and_with_no_count(bench):
    step = {"kind": "capacity", "max_tokens": 2, "prompt_tokens": 1}
    campaign = pair(steps=[step], gates=[relative("capacity.e2e_ms.p50", at_most=2)])
    run = bench.run(campaign | {"budget": "5m"})
    assert (run.code, 7 <= attempts(run) < 60) == (0, True), run
    assert attempts(bench.run(campaign)) == 100
    assert attempts(bench.run(campaign | {"budget": "5m", "step": [step | {"requests": 61}]})) == 61
    # Requests that run together are one sample, so seven of those take seven rounds of twelve.
    assert (
        attempts(bench.run(campaign | {"budget": "5m", "step": [step | {"concurrency": 4}]})) >= 84
    )

    tail = {"gate": [relative("capacity.e2e_ms.p90", at_most=9)]}
    what_if = bench.gate(run.bundle, "--policy", bench.write("policy.json", tail))
    assert "went by rounds" in what_if.message("gate_inconclusive")


def test_near_the_limit_a_supervised_server_is_started_again(bench):
    """With this margin one launch bounds an equal server at twice the time, and six at 1.47."""
    run = bench.run(pair(gates=[relative("speed.token_ms", at_most=1.75, margin=0.5)]))
    assert run.code == 0, run
    assert starts(run, "candidate") == starts(run, "incumbent") > 1
    assert bench.gate(run.bundle, "--regrade").out == run.out


def test_near_the_limit_a_running_server_leaves_the_gate_open(bench):
    """The limit lies within this margin of any ratio from 0.55 to 2.2, however busy the machine."""
    gate = relative("speed.token_ms", at_most=1.1, margin=0.5)
    running = {
        name: bench.service(*PACED).start().attached() for name in ["incumbent", "candidate"]
    }
    run = bench.run(pair(gates=[gate]) | running, "--budget", "6s")
    assert "the margin for noise between launches" in run.message("gate_inconclusive")
    bounds = re.search(r"from (\S+) to (\S+) times", run.message("gate_inconclusive"))
    assert float(bounds[1]) < 1.1 < float(bounds[2])
    assert "let qualify start the candidate" in bench.qualify("gate", run.bundle).out


@pytest.mark.parametrize("is_child", [False, True])
def test_the_incumbent_is_measured_again_after_an_exclusive_candidate(bench, is_child):
    incumbent = child(*PACED) if is_child else bench.service(*PACED).start().managed()
    # The two do not take turns, so a busy machine can move the ratio by half.
    campaign = pair(gates=[TOKEN_GATE | {"at_most": 4}])
    run = bench.run(campaign | {"incumbent": incumbent, "candidate": child(*PACED, exclusive=True)})
    assert run.code == 0, run
    assert len(bench.show(run.bundle, "_after_speed")) > 14
    assert bench.gate(run.bundle, "--regrade").out == run.out


def test_a_machine_that_got_quicker_does_not_promote_a_slower_candidate(bench):
    incumbent = bench.service()
    incumbent.set_faults("slow-first-token")
    incumbent.start().set_faults()
    candidate = child("--fault", "slow-first-token", exclusive=True)
    campaign = pair(gates=[relative("speed.ttft_ms", at_most=3)])
    run = bench.run(campaign | {"incumbent": incumbent.managed(), "candidate": candidate})
    assert run.reasons == [("gate_inconclusive", "unattributed")], run
    assert "the incumbent's own figure moved by -" in run.message("gate_inconclusive")
    text = bench.qualify("gate", run.bundle).out
    assert "run again when the machine is steady" in text
    assert "more time" not in text


def test_max_downtime_is_spent_and_does_not_interrupt(bench):
    incumbent = bench.service(*PACED).start()
    slow = child(*PACED, "--fault", "slow-first-token", "--token-ms", 80, exclusive=True)
    campaign = pair(max_downtime="6s") | {"incumbent": incumbent.managed(), "candidate": slow}
    run = bench.run(campaign)
    assert run.reasons == [("gate_inconclusive", "unattributed")], run
    assert not any(record.get("cause") == "max_downtime" for record in journal(run.bundle))


def test_the_highest_rate_is_searched_for_gated_and_drawn(bench):
    one_slot = ("--token-ms", 5, "--fault", "one-slot")
    step = {"kind": "capacity", "search": True, "goodput": {"e2e_ms": 80}, "max_tokens": 2}
    profiles = {"incumbent": child(*one_slot), "candidate": child(*one_slot, "--token-ms", 15)}
    gate = relative("capacity.max_rate_req_s", at_least=0.9)
    run = bench.run(
        profiles | {"step": [step | {"prompt_tokens": 1}], "gate": [gate]}, "--budget", "25s"
    )
    highest, failing = (
        run.metric(f"capacity.{name}_rate_req_s", "incumbent") for name in ["max", "failing"]
    )
    assert 15 < highest < min(failing, 115)
    assert run.metric("capacity.max_rate_req_s") < highest
    assert run.code == 1, run
    assert "keeps the limits up to" in bench.qualify("report", run.bundle).out
    rows = [
        line.split()[0]
        for line in bench.qualify("gate", run.bundle).out.splitlines()
        if "e2e_ms.p50" in line
    ]
    rates = [float(row[1:].removesuffix(".e2e_ms.p50")) for row in rows]
    assert rates == sorted(rates)


def test_check_estimates_from_what_it_has_measured_or_says_that_it_cannot(bench):
    def forecast():
        return json.loads(bench.qualify("check", "campaign.json", "--format", "json").out)

    flags = ("--token-ms", 10)
    incumbent = bench.service(*flags).start()
    candidate = child(*flags, "--load-seconds", 2, exclusive=True)
    step = {"kind": "capacity", "requests": 100, "max_tokens": 20, "prompt_tokens": 1}
    campaign = {"incumbent": incumbent.managed(), "candidate": candidate, "step": [step]}
    bench.write("campaign.json", campaign)
    assert forecast()["downtime_seconds"] is None
    assert "no start has been timed yet" in bench.qualify("check", "campaign.json").out

    bench.run(campaign, "--smoke")
    assert forecast()["downtime_seconds"] >= 2 + 100 * 20 * 0.01
    incumbent.stop()
    assert forecast()["seconds"] is None


@pytest.mark.parametrize("budget", ["5", "0s", "soon"])
def test_a_budget_needs_a_unit(bench, budget):
    run = bench.run(pair(), "--budget", budget)
    assert (run.code, "such as 90s" in run.err) == (2, True)


def test_an_absolute_gate_does_not_pass_on_a_round_or_two(bench):
    slow = child("--token-ms", 40)
    gate = {"metric": "speed.ttft_ms", "at_most": 5000}
    run = bench.run(
        {"candidate": slow, "step": [{"kind": "speed"}], "gate": [gate], "budget": "4s"}
    )
    assert ("gate_inconclusive", "unattributed") in run.reasons, run


def test_the_floor_under_load_is_of_one_stream(bench):
    run = bench.run(pair(gates=[relative("speed.load_token_ms", at_most=3)]))
    assert run.metric("speed.load_token_ms") >= 5
