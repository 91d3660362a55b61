import pytest
from harness import PREFLIGHT, child


def speed(**keys):
    return {"id": "speed", "kind": "capacity", "requests": 8, "max_tokens": 8} | keys


def relative(metric, **limit):
    return {"metric": metric, "relative_to": "incumbent", **limit}


def test_scenario_17_a_healthy_candidate_is_recommended_and_not_promoted(bench):
    run = bench.run(
        {
            "incumbent": bench.service().start().attached(),
            "candidate": child(),
            "step": [{"kind": "preflight"}, speed(), speed(id="strict") | {"concurrency": 4}],
        }
    )
    assert run.code == 0, run
    assert run.decision["decision"] == "promote"
    assert run.decision["promoted"] is False
    assert {"routed", "soak", "vision"} <= set(run.decision["untested"])
    assert "preflight" not in run.decision["untested"]
    assert run.metric("speed.output_tokens.p50") == 8


@pytest.mark.parametrize("fault", ["echo", "empty-answer", "near-miss"])
def test_no_preflight_check_passes_a_wrong_answer(bench, fault):
    run = bench.run({"candidate": child("--fault", fault), "step": [{"kind": "preflight"}]})
    assert run.reasons == [("gate_failed", "unattributed")]
    assert run.metric("preflight.pass_rate") == 0


def test_a_failure_that_the_incumbent_does_not_have_is_the_candidates(bench):
    candidate = child("--fault", "prose-before-json")
    run = bench.run({"incumbent": child(), "candidate": candidate, "step": [PREFLIGHT]})
    assert run.reasons == [("gate_failed", "candidate")]
    assert "Here is the JSON" in run.message("gate_failed")
    assert run.metric("preflight.regressions") == 2


def test_stop_on_failure_blocks_whatever_the_gates_allow(bench):
    run = bench.run(
        {
            "candidate": child("--fault", "near-miss"),
            "step": [PREFLIGHT | {"stop_on_failure": True}, speed()],
            "gate": [{"metric": "preflight.pass_rate", "at_least": 0.01}],
        }
    )
    assert [code for code, _ in run.reasons] == ["not_run", "not_run"]
    assert len(bench.show(run.bundle)) == 1


def test_scenario_5_a_warm_up_with_no_eligible_request_gives_no_speed_figure(bench):
    candidate = child("--fault", "long-answers-fall-short")
    step = {"id": "speed", "kind": "capacity", "requests": 4}
    assert bench.run({"candidate": candidate, "step": [step | {"words": 32}]}).code == 0

    run = bench.run({"candidate": candidate, "step": [step | {"words": 128}]})
    assert run.code == 1
    assert run.reasons == [("no_eligible_samples", "unattributed")]
    assert "0 of 2" in run.message("no_eligible_samples")
    speeds = run.decision["metrics"]["candidate"]
    assert {value for name, value in speeds.items() if name.startswith("speed.")} == {None}
    assert [one["cause"] for one in bench.show(run.bundle)] == ["wrong_word_count"] * 2


def test_a_failed_request_stays_in_the_record_and_voids_the_throughput(bench):
    candidate = bench.service("--fault", "stream-ends-early").start()
    run = bench.run({"candidate": candidate.attached(), "step": [speed()]})
    assert run.code == 1
    assert len(candidate.requests()) == 10
    assert run.metric("speed.pass_rate") == 6 / 8
    assert run.metric("speed.throughput_tok_s") is None
    assert all("e2e_ms" not in one for one in bench.show(run.bundle, "--failed"))


def test_profiles_take_turns_on_the_same_prompts_and_each_run_has_new_ones(bench):
    one, other = bench.service().start(), bench.service().start()
    campaign = {
        "incumbent": one.attached(),
        "candidate": other.attached(),
        "step": [speed(requests=4)],
    }
    assert bench.run(campaign).code == 0

    def timed(service):
        return [request for request in service.requests() if request["max_tokens"] == 8][2:]

    assert [r["messages"] for r in timed(one)] == [r["messages"] for r in timed(other)]
    order = sorted([(r["at"], "A") for r in timed(one)] + [(r["at"], "B") for r in timed(other)])
    assert "".join(name for _, name in order) == "BAABBAAB"

    bench.run(campaign)
    openings = [request["messages"][0]["content"][:13] for request in other.requests()]
    assert len(set(openings)) == len(openings) == 12


def test_a_relative_gate_passes_on_a_candidate_that_is_faster(bench):
    run = bench.run(
        {
            "incumbent": child("--token-ms", 15),
            "candidate": child("--token-ms", 2),
            "step": [speed(requests=12, max_tokens=5, warm_up=1)],
            "gate": [relative("speed.decode_tok_s.p50", at_least=0.95)],
        }
    )
    assert (run.reasons, run.decision["gates"][0]["lower"] > 2) == ([], True)


def test_a_larger_candidate_fails_a_memory_gate(bench):
    run = bench.run(
        {
            "incumbent": child(),
            "candidate": child("--ballast-mib", 100),
            "step": [PREFLIGHT],
            "gate": [relative("memory.peak_mib", at_most=1.0)],
        }
    )
    assert run.reasons == [("gate_failed", "candidate")]
    growth = run.metric("memory.peak_mib") - run.metric("memory.peak_mib", "incumbent")
    assert growth == pytest.approx(100, abs=5)


def test_a_sweep_and_an_open_loop_each_have_their_own_metrics(bench):
    step = speed(concurrency=[1, 4], rate=40, goodput={"e2e_ms": 60_000})
    gate = {"metric": "speed.c4.goodput_req_s", "at_least": 0.1}
    run = bench.run({"candidate": child("--token-ms", 1), "step": [step], "gate": [gate]})
    # On a busy machine the client may lag, which puts the gate in doubt.
    assert set(run.reasons) <= {("gate_inconclusive", "harness")}, run
    for level in ("c1", "c4", "r40"):
        assert run.metric(f"speed.{level}.throughput_tok_s") == pytest.approx(
            8 * run.metric(f"speed.{level}.goodput_req_s")
        )


def test_a_server_that_hangs_is_given_up_on(bench):
    candidate = child("--token-ms", 60_000, first_token_timeout="100ms")
    run = bench.run({"candidate": candidate, "step": [speed(requests=1000, warm_up=0)]})
    assert "5 attempts in a row timed out" in run.message("not_run")
