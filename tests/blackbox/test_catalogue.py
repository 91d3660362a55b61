"""The built-in probes raise no false alarm, pass no wrong answer, and say what a server lacks."""

import pytest
from harness import child

GRADED = ["preflight", "tools", "reasoning", "recall", "agentic", "vision", "context", "isolation"]
FEW_CONTEXT_CASES = {"kind": "context", "tasks": "lookup", "positions": 0, "repeats": 1}


def causes(bench, run):
    return {one["case"]: one["cause"] for one in bench.show(run.bundle, "--failed")}


def regressions_at_most(step, count):
    return [{"metric": f"{step}.regressions", "at_most": count}]


@pytest.mark.parametrize("flags", [[], ["--thinking", "--no-tokenizer"]], ids=["plain", "thinking"])
def test_each_kind_passes_a_healthy_server_with_no_key_but_kind(bench, flags):
    steps = [{"kind": kind} for kind in [*GRADED, "admission"]]
    run = bench.run({"candidate": child("--max-model-len", 2048, *flags), "step": steps})
    assert run.code == 0, run
    assert not {*GRADED, "admission", "responses", "idleness"} & set(run.decision["untested"])
    assert len([one for one in bench.show(run.bundle, "context") if one["counted"]]) == 60
    assert run.metric("context.established_tokens") == 2048
    assert run.metric("admission.longest_prompt_tokens") == 2047


@pytest.mark.parametrize("flags", [[], ["--thinking"]], ids=["plain", "thinking"])
def test_twenty_seeds_raise_no_false_alarm(bench, flags):
    """The seeds take turns at what they do not choose: the mode, the position and the image."""
    candidate = bench.service("--max-model-len", 1024, *flags).start().attached()
    for seed in range(1, 21):
        steps = [{"kind": kind, "stream": seed % 2 == 0} for kind in GRADED[:6]]
        steps += [
            {"kind": "context", "lengths": 1024, "repeats": 1, "positions": 5 * seed}
            | {"image": seed % 4 == 0},
            {"kind": "isolation", "concurrency": 2, "rounds": 1},
            {"kind": "admission"},
        ]
        run = bench.run({"name": f"s{seed}", "seed": seed, "candidate": candidate, "step": steps})
        assert run.code == 0, run


@pytest.mark.parametrize("fault", ["echo", "empty-answer", "near-miss"])
def test_no_grader_passes_a_wrong_answer(bench, fault):
    steps = [{"kind": kind} for kind in GRADED[1:6]]
    steps += [
        {"kind": "context", "lengths": 512, "repeats": 1, "positions": 50},
        FEW_CONTEXT_CASES | {"id": "pictured", "lengths": 512, "image": True},
        {"kind": "isolation", "concurrency": 2, "rounds": 1},
        {"kind": "admission"},
    ]
    candidate = child("--fault", fault, "--max-model-len", 2048)
    run = bench.run({"candidate": candidate, "step": steps})
    passed = {one["case"] for one in bench.show(run.bundle) if one["passed"] and one["counted"]}
    ungraded = ("hang_up/", "idle", "at_limit#", "one_over#", "far_over#")
    assert {case for case in passed if not case.startswith(ungraded)} == set()
    assert {one["step"] for one in run.decision["reasons"]} == {
        *GRADED[1:],
        "pictured",
        "admission",
    }


def test_a_smoke_run_tries_a_few_cases_of_each_kind(bench):
    steps = [{"kind": kind} for kind in [*GRADED, "admission"]]
    run = bench.run({"candidate": child("--max-model-len", 1024), "step": steps}, "--smoke")
    assert run.reasons == [("not_run", "harness")]
    assert {(one["attempts"], one["passes"]) for one in run.decision["steps"]} == {(4, 4)}


def test_scenario_6_a_capability_that_both_lack_stays_failed_and_is_no_regression(bench):
    strings = ["word", "digits", "leading_zeros", "boolean_word", "json_text", "crlf", "base64"]
    campaign = {
        "incumbent": child("--fault", "crlf-becomes-lf"),
        "candidate": child("--fault", "crlf-becomes-lf"),
        "step": [{"kind": "tools", "checks": strings, "repeats": 3, "stream": False}],
    }
    run = bench.run(campaign | {"gate": regressions_at_most("tools", 0)})
    assert run.code == 0, run
    for profile in ("incumbent", "candidate"):
        assert run.metric("tools.pass_rate", profile) == pytest.approx(18 / 21)
        assert run.metric("tools.crlf_pass_rate", profile) == 0
        assert run.metric("tools.base64_pass_rate", profile) == 1
    (note,) = (one for one in run.decision["notes"] if one["code"] == "attempts_failed")
    assert note["attribution"] == "preexisting"
    assert r"first line\\r\\nsecond line" in note["message"]

    strict = bench.run(campaign | {"gate": [{"metric": "tools.pass_rate", "at_least": 1}]})
    assert strict.reasons == [("gate_failed", "preexisting")]


def test_tool_observations_stand_beside_the_grade_and_are_bounded(bench):
    steps = [
        {"kind": "tools", "checks": "digits", "stream": True},
        {"kind": "agentic", "checks": "recover", "stream": True},
    ]
    run = bench.run({"candidate": child("--fault", "strings-are-parsed"), "step": steps})
    digits, recover = (one["tool_observations"] for one in bench.show(run.bundle))
    assert [call["arguments"] for call in digits["calls"]] == ['{"text": 98101}']
    assert not digits["truncated"]
    names = [call["name"] for call in recover["calls"]]
    assert names == ["get_count", "set_count", "unlock_box", "set_count"]
    assert recover["truncated"]


@pytest.mark.parametrize(
    ("fault", "kind", "lacked"),
    [
        ("no-responses-api", "preflight", ["responses"]),
        ("no-tools", "preflight", ["parallel_tools", "streaming_tool", "tool_result"]),
        ("no-reasoning-count", "reasoning", ["reasoning_tokens"]),
    ],
)
def test_what_a_server_lacks_is_untested_unless_it_is_asked_for_or_lost(bench, fault, kind, lacked):
    campaign = {"candidate": child("--fault", fault), "step": [{"kind": kind}]}
    run = bench.run(campaign)
    assert run.code == 0, run
    assert set(lacked) <= set(run.decision["untested"])
    shown = [one for one in bench.show(run.bundle) if one["check"] in lacked]
    assert {(one["passed"], one["counted"]) for one in shown} == {(False, False)}

    named = bench.run(campaign | {"step": [{"kind": kind, "checks": lacked}]})
    assert named.metric(f"{kind}.pass_rate") == 0

    lost = bench.run(campaign | {"incumbent": child()})
    assert lost.reasons == [("gate_failed", "candidate")]
    assert ", ".join(lacked) in lost.message("gate_failed")

    gated = bench.run(campaign | {"incumbent": child(), "gate": regressions_at_most(kind, 0)})
    assert gated.reasons == [("gate_failed", "candidate")]
    assert gated.metric(f"{kind}.regressions") == 2 * len(lacked)


@pytest.mark.parametrize(
    ("fault", "step"),
    [
        ("no-vision", {"kind": "vision"}),
        ("no-vision", FEW_CONTEXT_CASES | {"image": True}),
        ("no-tools", {"kind": "tools"}),
        ("no-tools", {"kind": "agentic"}),
    ],
)
def test_a_step_whose_subject_is_refused_fails(bench, fault, step):
    run = bench.run({"candidate": child("--fault", fault), "step": [step]})
    assert run.reasons == [("gate_failed", "unattributed")]
    assert run.metric(f"{step['kind']}.pass_rate") == 0


def test_idleness_with_no_gauge_is_untested_unless_it_is_asked_for(bench):
    step = {"kind": "isolation", "concurrency": 2, "rounds": 1}
    run = bench.run({"candidate": child("--no-gauges"), "step": [step]})
    assert run.code == 0, run
    assert "idleness" in run.decision["untested"]
    asked = bench.run({"candidate": child("--no-gauges"), "step": [step | {"idle_timeout": 1}]})
    assert asked.reasons == [("gate_failed", "unattributed")]


def test_context_is_established_only_up_to_the_first_length_that_fails(bench):
    candidate = child("--fault", "garbage-past-length", "--max-model-len", 4096)
    step = FEW_CONTEXT_CASES | {"lengths": [8192, 1024, 4096, 2048]}
    run = bench.run({"candidate": candidate, "step": [step]})
    assert run.metric("context.established_tokens") == 2048
    assert causes(bench, run) == {
        "4096/lookup/0#1": "wrong_answer",
        "8192/lookup/0#1": "context_too_small",
    }
    for one in bench.show(run.bundle)[1:4]:
        assert one["prompt_tokens"] + one["output_reserve"] == one["length"]
        assert 64 <= one["output_reserve"] <= 64 + 48


def test_thinking_that_fills_the_reserve_names_the_key_to_raise(bench):
    step = FEW_CONTEXT_CASES | {"lengths": 512, "output_reserve": 8}
    run = bench.run({"candidate": child("--thinking"), "step": [step]})
    assert "raise output_reserve" in run.message("gate_failed")


@pytest.mark.parametrize(
    ("flags", "code", "boundary"),
    [
        (["--no-limit-stated"], 0, 2999),
        (["--no-limit-stated", "--no-tokenizer"], 0, 2999),
        (["--fault", "limit-below-advertised"], 1, 2699),
        (["--fault", "limit-below-advertised", "--no-tokenizer"], 1, 2699),
    ],
)
def test_admission_reports_the_boundary_that_it_found(bench, flags, code, boundary):
    candidate = child("--max-model-len", 3000, *flags)
    run = bench.run({"candidate": candidate, "step": [{"kind": "admission"}]})
    assert run.code == code, run
    assert run.metric("admission.longest_prompt_tokens") == boundary


@pytest.mark.parametrize(
    ("flags", "found"),
    [
        (["--token-ms", 2], {}),
        (["--token-ms", 2, "--fault", "one-slot"], {"batching": "unsupported"}),
        (["--token-ms", 2, "--fault", "no-cached-count", "--prefill-token-ms", 0.2], {}),
    ],
    ids=["healthy", "one-slot", "cache-by-the-clock"],
)
def test_capacity_does_not_take_a_server_s_design_for_a_fault(bench, flags, found):
    step = {"kind": "capacity", "requests": 2, "max_tokens": 4, "warm_up": 0}
    step |= {"concurrency": [1, 2], "shared_prefix_tokens": 100}
    run = bench.run({"candidate": child(*flags), "step": [step]})
    assert run.code == 0, run
    assert [one["case"] for one in bench.show(run.bundle)[-2:]] == ["prefix_cache", "batching"]
    assert causes(bench, run) == found
