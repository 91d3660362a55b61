"""Figures that clear a gate, from a candidate that is no good."""

from harness import PREFLIGHT, child

SPEED = {"id": "speed", "kind": "capacity", "requests": 8, "max_tokens": 16, "warm_up": 1}


def against_incumbent(bench, candidate, metric, **limit):
    gate = {"metric": f"speed.{metric}", "relative_to": "incumbent", **limit}
    return bench.run(
        {
            "incumbent": child("--token-ms", 10),
            "candidate": candidate,
            "step": [SPEED],
            "gate": [gate],
        }
    )


def test_no_regression_from_an_incumbent_that_fails_everything_is_no_pass(bench):
    broken = child("--fault", "error-names-a-path")
    gate = {"metric": "preflight.regressions", "at_most": 0}
    run = bench.run({"incumbent": broken, "candidate": broken, "step": [PREFLIGHT], "gate": [gate]})
    assert run.reasons == [("no_eligible_samples", "unattributed")]


def test_output_held_back_and_sent_in_a_burst_is_not_fast_decoding(bench):
    candidate = child("--fault", "holds-output-back", "--token-ms", 0.5)
    run = against_incumbent(bench, candidate, "decode_tok_s.p50", at_least=0.95)
    assert run.reasons == [("gate_inconclusive", "unattributed")]
    assert "burst" in run.message("gate_inconclusive")


def test_a_shorter_answer_is_not_a_faster_one(bench):
    candidate = child("--fault", "two-word-answers", "--token-ms", 10)
    run = against_incumbent(bench, candidate, "e2e_ms.p50", at_most=1)
    assert run.reasons == [("gate_inconclusive", "unattributed")]
    assert "times as many tokens" in run.message("gate_inconclusive")
