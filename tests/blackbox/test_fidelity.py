import math

import pytest
from harness import child

FIDELITY = {"kind": "fidelity"}


def against_healthy(*faults, **keys):
    flags = [word for fault in faults for word in ("--fault", fault)]
    return {"incumbent": child(), "candidate": child(*flags), "step": [FIDELITY], **keys}


def test_an_identical_server_agrees_at_every_token(bench):
    run = bench.run(against_healthy())
    assert run.code == 0, run
    assert run.metric("fidelity.positions") == 16 * 16
    assert run.metric("fidelity.top_agreement") == 1
    assert run.metric("fidelity.divergence") == 0
    assert "fidelity" not in run.decision["untested"]


def test_other_tokens_block_though_each_server_repeats_itself(bench):
    run = bench.run(against_healthy("speculation-changes-output"))
    assert set(run.reasons) == {("gate_failed", "candidate")}
    assert run.metric("fidelity.noise_top_agreement") == 1
    assert run.metric("fidelity.clear_flip_rate") > 0
    assert bench.gate(run.bundle).out == run.out


def test_other_probabilities_block_behind_the_same_text_until_a_gate_allows_them(bench):
    run = bench.run(against_healthy("logits-flattened"))
    assert run.reasons == [("gate_failed", "candidate")]
    assert run.metric("fidelity.same_text_rate") == 1
    exact = 0.8 * math.log(0.8 / 0.6) + 0.2 * math.log(0.2 / 0.4)
    assert run.metric("fidelity.divergence") == pytest.approx(exact, abs=1e-6)

    gate = {"metric": "fidelity.divergence", "at_most": 0.1}
    assert bench.run(against_healthy("logits-flattened", gate=[gate])).code == 0


@pytest.mark.parametrize("fault", ["logprobs-ignored", "logprobs-refused"])
def test_a_server_without_logprobs_is_unsupported_and_no_pass(bench, fault):
    run = bench.run(against_healthy(fault))
    assert run.reasons == [("no_eligible_samples", "candidate")]
    assert "fidelity" in run.decision["untested"]
    assert run.metric("fidelity.divergence") is None


def test_it_does_not_pass_without_an_incumbent(bench):
    run = bench.run({"candidate": child(), "step": [FIDELITY]})
    assert run.code != 0
    assert "incumbent" in run.out + run.err
