"""A 429 is waited out within a bound, on the record, and is the environment's doing."""

import pytest
from harness import PREFLIGHT, child

LOAD = {"kind": "capacity", "requests": 12, "warm_up": 0, "concurrency": 1}


@pytest.mark.parametrize("fault", ["limits-one-request", "limits-one-request-until-a-date"])
def test_one_429_is_waited_out_and_fails_nothing(bench, fault):
    server = bench.service("--fault", fault).start()
    run = bench.run({"candidate": server.attached(), "step": [PREFLIGHT]})
    assert run.code == 0, run
    refused, again = server.requests()[1:3]
    assert again["at"] - refused["at"] >= 1
    assert again | {"at": 0} == refused | {"at": 0}
    notes = [(note["code"], note["attribution"]) for note in run.decision["notes"]]
    assert ("rate_limited", "environment") in notes
    assert [one.get("rate_limited", False) for one in bench.show(run.bundle)].count(True) == 1
    assert bench.gate(run.bundle, "--regrade").out == run.out


@pytest.mark.parametrize(("fault", "sent"), [("limits-for-an-hour", 1), ("limits-for-ever", 6)])
def test_a_limit_that_does_not_lift_blocks_and_blames_no_candidate(bench, fault, sent):
    server = bench.service("--fault", fault).start()
    gate = {"metric": "preflight.regressions", "at_most": 1}
    profiles = {"incumbent": child(), "candidate": server.attached()}
    run = bench.run(profiles | {"step": [PREFLIGHT], "gate": [gate]})
    assert run.code == 1, run
    assert {attribution for _, attribution in run.reasons} == {"environment"}, run
    assert "HTTP 429" in run.message("run_incomplete")
    assert len(server.requests()) == sent


def test_a_request_that_waited_gives_no_speed_figure(bench):
    run = bench.run({"candidate": child("--fault", "limits-one-request"), "step": [LOAD]})
    assert (run.code, run.metric("capacity.e2e_ms.p99") < 900) == (0, True), run
    assert ["e2e_ms" in one for one in bench.show(run.bundle)].count(False) == 1


def test_a_server_that_sheds_its_load_passes_no_speed_gate(bench):
    gate = {"metric": "capacity.e2e_ms.p50", "at_most": 60_000}
    candidate = child("--fault", "limits-every-third-request")
    run = bench.run({"candidate": candidate, "step": [LOAD | {"concurrency": 4}], "gate": [gate]})
    assert run.reasons == [("gate_inconclusive", "environment")], run
    assert "a rate limit held back" in run.message("gate_inconclusive")
