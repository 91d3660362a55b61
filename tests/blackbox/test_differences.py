"""The steps that hold a candidate to the incumbent: what differs, and what is only noise."""

import signal

import pytest
from harness import child, journal, wait_for

SYSTEM = {"kind": "rendering", "checks": ["user", "system"]}
LOST = ("--fault", "system-prompt-lost")


def pair(step, *flags, both=(), **keys):
    return {"incumbent": child(*both), "candidate": child(*both, *flags), "step": [step], **keys}


def attempts(bench, run, profile):
    return {one["case"]: one for one in bench.show(run.bundle) if one["profile"] == profile}


def test_the_first_line_has_the_cause_the_settings_and_the_line_that_accepts_it(bench):
    campaign = pair(SYSTEM, *LOST, "--num-speculative-tokens", 2)
    run = bench.run(campaign)
    assert run.reasons == [("gate_failed", "candidate")]
    first = run.message("gate_failed").splitlines()[0]
    assert "with a system message, the count of prompt tokens is 9, against 18" in first
    assert "--num-speculative-tokens is 2, not unset" in first
    assert first.endswith('accept = ["rendering.system"]')

    accepted = bench.run(campaign | {"accept": ["rendering.system"]})
    assert accepted.code == 0, accepted
    assert "rendering.system" in accepted.message("difference_accepted")
    assert bench.run(campaign | {"accept": ["rendering.sys", "rendering.user"]}).code == 1


def test_only_a_step_that_compares_can_be_named_in_accept(bench):
    run = bench.run(pair(SYSTEM, accept="rendring.system"))
    assert (run.code, 'did you mean "rendering"?' in run.err) == (2, True), run


@pytest.mark.parametrize("gate", [{"pass_rate": "at_least"}, {"regressions": "at_most"}], ids=str)
def test_no_count_of_allowed_failures_lets_a_difference_through(bench, gate):
    ((metric, limit),) = gate.items()
    run = bench.run(pair(SYSTEM, *LOST, gate=[{"metric": f"rendering.{metric}", limit: 0.5}]))
    assert run.reasons == [("gate_failed", "candidate")]


def test_a_disagreement_is_asked_again_on_both_sides_and_nothing_else_is(bench):
    run = bench.run(pair(SYSTEM, *LOST))
    again = [case for case in attempts(bench, run, "incumbent") if "again" in case]
    assert again == [f"system#again-{number}" for number in range(1, 8)]
    ours = attempts(bench, run, "candidate")
    assert (len(ours["user"]["observations"]), len(ours["system"]["observations"])) == (1, 8)
    assert bench.gate(run.bundle, "--regrade").out == run.out


def test_answers_that_are_wrong_now_and_then_on_both_sides_are_noise(bench):
    checks = [
        f"tools/{name}" for name in ["digits", "unicode", "indent", "crlf", "types", "nested"]
    ]
    step = {"kind": "features", "checks": ["preflight/parallel_tools", *checks]}
    run = bench.run(pair(step, "--fault", "every-tenth-answer-wrong"))
    assert run.code == 0, run
    noisy = bench.run(pair({"kind": "features"}, both=("--lapse-rate", 0.15)))
    assert noisy.code == 0, noisy
    assert "showed that to be noise" in noisy.message("step_note")


def test_a_breakdown_that_comes_and_goes_is_no_noise_unless_the_incumbent_has_it(bench):
    step, flaky = {"kind": "features"}, ("--fault", "stream-ends-early")
    run = bench.run(pair(step, *flaky))
    assert set(run.reasons) == {("gate_failed", "candidate")}
    assert "without [DONE]" in run.message("gate_failed")


def test_what_the_candidate_gains_is_no_difference(bench):
    campaign = pair({"kind": "parameters"}) | {"incumbent": child("--fault", "n-ignored")}
    run = bench.run(campaign)
    assert run.code == 0, run
    named = bench.run(campaign | {"step": [{"kind": "parameters", "checks": ["n", "user"]}]})
    assert "which the incumbent does not pass" in named.message("no_eligible_samples")


def test_the_incumbent_is_spared_a_request_that_killed_the_candidate(bench):
    fragile = ("--fault", "over-limit-crash", "--max-model-len", 1024)
    incumbent, candidate = (bench.service(*fragile).start() for _ in range(2))
    profiles = {"incumbent": incumbent.attached(), "candidate": candidate.attached()}
    run = bench.run(profiles | {"step": [{"kind": "surface"}]})
    assert run.code == 1, run
    assert "the incumbent was spared this request" in run.message("gate_failed")
    assert (incumbent.answers(), candidate.answers()) == (True, False)


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        (["--max-model-len", 4096, "--adapter", "secret-tuned"], "context_limit"),
        ([], "models"),
        (["--adapter", "secret-tuned", "--served-model-name", "b"], "model_name"),
        (["--adapter", "secret-tuned", "--no-gauges"], "metrics"),
    ],
)
def test_the_candidate_has_all_that_the_incumbent_offers(bench, flags, name):
    incumbent = child("--strict-model", "--adapter", "secret-tuned", model="test-model")
    candidate = child("--strict-model", *flags, model="b" if "b" in flags else "test-model")
    run = bench.run({"incumbent": incumbent, "candidate": candidate, "step": [{"kind": "surface"}]})
    assert run.reasons == [("gate_failed", "candidate")]
    assert bench.show(run.bundle, "--failed")[0]["case"] == name
    public = [path for path in run.bundle.rglob("*.json*") if "private" not in path.parts]
    assert not any(b"secret-tuned" in path.read_bytes() for path in public)


def test_an_exclusive_candidate_is_held_to_repeats_that_were_asked_beforehand(bench):
    incumbent = bench.service().start()
    steps = [SYSTEM, {"kind": "fidelity", "prompts": 2, "depth": 0}]
    campaign = {"incumbent": incumbent.managed(), "step": steps}
    assert bench.run(campaign | {"candidate": child(exclusive=True)}).code == 0
    run = bench.run(campaign | {"candidate": child(*LOST, exclusive=True)})
    assert run.reasons == [("gate_failed", "candidate")]
    assert {"user#again-2", "system#again-2"} <= set(attempts(bench, run, "incumbent"))


def test_each_variant_is_held_to_the_one_incumbent(bench):
    variants = [{"name": "same", "args": ["--token-ms", "0"]}, {"name": "lost", "args": [*LOST]}]
    run = bench.run(pair(SYSTEM, variant=variants))
    assert [one["decision"] for one in run.decision["variants"]] == ["promote", "do_not_promote"]


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize(("profile", "actions"), [("incumbent", 3), ("candidate", 5)])
def test_an_interrupted_comparison_goes_on_to_the_same_decision(bench, exclusive, profile, actions):
    slow = ("--token-ms", 20)
    candidate = child(*slow, *LOST, exclusive=exclusive)
    incumbent = bench.service(*slow).start().managed()
    process, bundle = bench.begin(
        {"incumbent": incumbent, "candidate": candidate, "step": [SYSTEM]}
    )
    wanted = {"step": "rendering", "profile": profile}.items()
    wait_for(lambda: sum(wanted <= record.items() for record in journal(bundle)) >= actions)
    process.send_signal(signal.SIGINT)
    assert bench.finish(process).code == 130

    resumed = bench.qualify("run", "--resume", bundle, "--format", "json")
    assert resumed.reasons == [("gate_failed", "candidate")]
    assert 'accept = ["rendering.system"]' in resumed.message("gate_failed")
    assert bench.gate(bundle, "--regrade").out == resumed.out


def test_an_incumbent_that_answers_nothing_is_no_pass(bench):
    steps = [{"kind": "rendering"}, {"kind": "sampler"}, {"kind": "endpoints"}]
    both = ("--embeddings", "--embeddings-only")
    run = bench.run(pair(SYSTEM, both=both) | {"step": steps})
    blocked = [(one["code"], one["step"]) for one in run.decision["reasons"]]
    assert blocked == [("no_eligible_samples", "rendering"), ("no_eligible_samples", "sampler")]


def features_of(bench, old, new, **keys):
    profiles = {
        "incumbent": child("--max-model-len", 2048, *old),
        "candidate": child("--max-model-len", 2048, *new),
    }
    return bench.run(profiles | {"step": [{"kind": "features", **keys}]})


def test_wrong_answers_that_never_repeat_add_up(bench):
    run = features_of(bench, [], ["--lapse-rate", 0.5])
    assert run.code == 1
    assert "unreliable" in [one["cause"] for one in bench.show(run.bundle, "--failed")]


def test_a_named_check_needs_no_other_to_show_the_ability(bench):
    assert features_of(bench, [], [], checks=["tools/crlf"]).code == 0


def test_a_server_error_cannot_be_accepted(bench):
    steps = [{"kind": "surface", "checks": ["models"]}, {"kind": "parameters", "checks": ["stop"]}]
    profiles = {"incumbent": child(), "candidate": child("--fault", "error-names-a-path")}
    run = bench.run(profiles | {"step": steps, "accept": ["parameters"]})
    assert run.reasons == [("gate_failed", "candidate")]


def test_an_incumbent_that_the_run_can_start_takes_a_risky_question_in_advance(bench):
    flags = ("--max-model-len", 2048, "--fault", "silent-truncation")
    profiles = {"incumbent": child(*flags), "candidate": child(*flags, exclusive=True)}
    assert bench.run(profiles | {"step": [{"kind": "surface"}]}).code == 0
