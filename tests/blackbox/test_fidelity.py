import pytest
from harness import child

FIDELITY = {"kind": "fidelity", "prompts": 6}
SMALL = ("--max-model-len", 2048)


def pair(*flags, both=(), **keys):
    profiles = {"incumbent": child(*SMALL, *both), "candidate": child(*SMALL, *both, *flags)}
    return profiles | {"step": [FIDELITY], **keys}


def test_an_identical_server_agrees_at_every_token(bench):
    run = bench.run(pair())
    assert run.code == 0, run
    assert run.metric("fidelity.positions") == 6 * 16
    assert run.metric("fidelity.top_agreement") == 1
    for metric in ["divergence", "deep_divergence", "cached_divergence", "batch_divergence"]:
        assert run.metric(f"fidelity.{metric}") == 0
    assert "fidelity" not in run.decision["untested"]


def test_worse_damage_is_measured_over_as_many_positions(bench):
    run = bench.run(pair("--logit-noise", 1.5))
    assert run.reasons == [("gate_failed", "candidate")]
    assert run.metric("fidelity.same_text_rate") == 0
    assert run.metric("fidelity.positions") == 6 * 16
    assert bench.gate(run.bundle, "--regrade").out == run.out


def test_a_prefix_that_the_server_does_not_go_on_from_is_not_measured(bench):
    able = bench.run(pair("--logit-noise", 0.1))
    unable = bench.run(pair("--logit-noise", 0.1, both=("--fault", "no-continuation")))
    assert (able.code, unable.code) == (0, 0), unable
    assert unable.metric("fidelity.positions") < able.metric("fidelity.positions")


def test_other_tokens_block_though_each_server_repeats_itself(bench):
    run = bench.run(pair("--fault", "speculation-changes-output", step=[{"kind": "fidelity"}]))
    assert set(run.reasons) == {("gate_failed", "candidate")}
    assert run.metric("fidelity.noise_top_agreement") == 1
    assert run.metric("fidelity.clear_flip_rate") > 0


def test_other_probabilities_block_behind_the_same_text_until_a_gate_allows_them(bench):
    run = bench.run(pair("--fault", "logits-flattened"))
    assert run.reasons == [("gate_failed", "candidate")]
    assert run.metric("fidelity.same_text_rate") == 1
    assert run.metric("fidelity.divergence") == pytest.approx(0.073, abs=0.02)

    gate = {"metric": "fidelity.divergence", "at_most": 0.1}
    assert bench.run(pair("--fault", "logits-flattened", gate=[gate])).code == 0


@pytest.mark.parametrize(
    ("fault", "metric"),
    [
        ("noisy-when-deep", "deep_divergence"),
        ("noisy-from-cache", "cached_divergence"),
        ("noisy-in-batch", "batch_divergence"),
    ],
)
def test_damage_in_one_setting_has_its_own_figure(bench, fault, metric):
    run = bench.run(pair("--fault", fault, both=("--token-ms", 1)))
    assert run.reasons == [("gate_failed", "candidate")]
    assert f'accept = ["fidelity.{metric}"' in run.message("gate_failed")
    assert run.metric("fidelity.divergence") == 0
    assert run.metric(f"fidelity.{metric}") > 0.02


def test_a_refusal_shows_both_replies_and_the_divergence_by_depth(bench):
    run = bench.run(pair("--fault", "noisy-when-deep"))
    lines = bench.qualify("show", run.bundle, "--failed").out.splitlines()
    theirs, ours = lines[1:3]
    assert (theirs.split()[0], ours.split()[0]) == ("incumbent", "candidate")
    at = theirs.index("[")
    assert theirs[17:at] == ours[17:at]
    assert theirs[at : theirs.index("]")] != ours[at : ours.index("]")]
    bars = [line.count("#") for line in lines[lines.index("      prompt tokens  divergence") + 1 :]]
    assert (bars[0], bars[-1]) == (0, 40)

    page = bench.qualify("report", run.bundle).out
    assert "Divergence from the incumbent" in page
    assert "<mark>" in page


def test_drafted_tokens_are_measured_one_at_a_time(bench):
    run = bench.run(pair("--fault", "logprobs-zero-after-first"))
    assert run.code == 0, run
    assert run.metric("fidelity.positions") == 6 * 16


@pytest.mark.parametrize("fault", ["logprobs-ignored", "logprobs-refused"])
def test_a_candidate_that_loses_its_logprobs_is_refused(bench, fault):
    run = bench.run(pair("--fault", fault))
    assert run.reasons == [("gate_failed", "candidate")]
    assert run.metric("fidelity.divergence") is None


def test_with_no_logprobs_on_either_side_texts_are_compared(bench):
    blind = ("--fault", "logprobs-refused")
    same = bench.run(pair(both=blind))
    assert same.code == 0, same
    assert "logprobs" in same.decision["untested"]
    assert same.metric("fidelity.divergence") is None

    damaged = bench.run(pair("--logit-noise", 1, both=blind))
    assert damaged.reasons == [("gate_failed", "candidate")]
    assert "writes other words" in damaged.message("gate_failed")


def test_it_does_not_pass_without_an_incumbent(bench):
    run = bench.run({"candidate": child(), "step": [FIDELITY]})
    assert run.code != 0
    assert "incumbent" in run.out + run.err
