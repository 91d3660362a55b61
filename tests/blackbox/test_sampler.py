import pytest
from harness import child

SAMPLER = {"kind": "sampler"}
AFTER_TEMPERATURE = "--logprobs-after-temperature"


def first_failure(bench, run):
    first = bench.show(run.bundle, "--failed")[0]
    return first["case"], first["cause"]


@pytest.mark.parametrize("flags", [[], [AFTER_TEMPERATURE], ["--default", "top_k=2"]], ids=str)
def test_a_right_sampler_passes_alone_wherever_it_takes_its_logprobs(bench, flags):
    step = SAMPLER | {"tokens": 400, "checks": ["cool", "top_k"]}
    run = bench.run({"candidate": child(*flags), "step": [step]})
    assert run.code == 0, run
    assert run.metric("sampler.cool_temperature") == pytest.approx(0.4, abs=0.15)


@pytest.mark.parametrize("flags", [[], [AFTER_TEMPERATURE]], ids=str)
@pytest.mark.parametrize(
    ("fault", "check", "cause"),
    [
        ("top-p-ignored", "top_p", "outside_kept_set"),
        ("top-k-ignored", "top_k", "outside_kept_set"),
        ("min-p-ignored", "min_p", "outside_kept_set"),
        ("top-p-drops-last-token", "top_p", "wrong_cut"),
        ("temperature-ignored", "warm", "wrong_temperature"),
    ],
)
def test_a_flaw_is_found_with_no_incumbent(bench, fault, check, cause, flags):
    step = SAMPLER | {"checks": check, "tokens": 384}
    run = bench.run({"candidate": child("--fault", fault, *flags), "step": [step]})
    assert run.code == 1, run
    assert first_failure(bench, run) == (check, cause)


@pytest.mark.parametrize(
    ("default", "check"), [("repetition_penalty=1.3", "greedy"), ("temperature=0.2", "defaults")]
)
def test_a_changed_default_is_a_difference_in_either_direction(bench, default, check):
    plain, changed = child(), child("--default", default)
    for incumbent, candidate in [(plain, changed), (changed, plain)]:
        step = SAMPLER | {"checks": check, "tokens": 128}
        run = bench.run({"incumbent": incumbent, "candidate": candidate, "step": [step]})
        assert run.reasons == [("gate_failed", "candidate")]
        assert f'accept = ["sampler.{check}"]' in run.message("gate_failed")


def test_a_flaw_that_both_have_is_a_note(bench):
    flawed = child("--fault", "top-p-ignored")
    step = SAMPLER | {"checks": "top_p"}
    run = bench.run({"incumbent": flawed, "candidate": flawed, "step": [step]})
    assert run.code == 0, run
    assert "lie outside the set" in run.message("step_note")


def test_with_no_logprobs_it_is_untested_and_alone_it_is_no_pass(bench):
    blind = child("--fault", "logprobs-refused")
    steps = [SAMPLER, {"kind": "rendering", "checks": "user"}]
    both = bench.run({"incumbent": blind, "candidate": blind, "step": steps})
    assert both.code == 0, both
    assert "sampler" in both.decision["untested"]
    assert bench.run({"candidate": blind, "step": [SAMPLER]}).code == 1
