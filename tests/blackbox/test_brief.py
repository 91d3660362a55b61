"""The first ten lines of a decision give the answer, the cause and what to do next."""

import signal

import pytest
from harness import PREFLIGHT, child, wait_for_record
from try_harness import HARM, RENDERING


def text_of(bench, candidate, step, **keys):
    run = bench.run({"incumbent": child(), "candidate": candidate, "step": [step]} | keys)
    return bench.qualify("gate", run.bundle.name).out


@pytest.mark.parametrize(
    ("candidate", "step", "cause", "remedy"),
    [
        (child(*HARM.split(), "--max-model-len", 999), RENDERING, "rendered otherwise", "bisect"),
        (child(*HARM.split()), RENDERING, "rendered otherwise", 'accept = ["rendering.system"]'),
        (child("--fault", "empty-answer"), PREFLIGHT, "attempts failed", "preflight --failed"),
        (child("--die-saying", "oops"), PREFLIGHT, "did not start", "private/logs/candidate.log"),
    ],
)
def test_a_refusal_has_its_cause_and_a_remedy_that_works(bench, candidate, step, cause, remedy):
    lines = text_of(bench, candidate, step).splitlines()[:10]
    assert lines[0] == "Decision: do_not_promote, since the candidate fails"
    assert lines[1].split()[0] == "Cause"
    assert cause in " ".join(" ".join(lines).split())
    assert any(remedy in line for line in lines)
    for command in (line.partition(": qualify ")[2] for line in lines if "qualify show" in line):
        assert bench.qualify(*command.split()).code == 0


def test_an_interrupted_run_is_told_how_to_go_on(bench):
    process, bundle = bench.begin({"candidate": child("--load-seconds", 1), "step": [PREFLIGHT]})
    wait_for_record(bundle, type="change_intended", change="start")
    process.send_signal(signal.SIGTERM)
    assert bench.finish(process).code == 128 + signal.SIGTERM
    command = bench.qualify("gate", bundle.name).out.partition("where it was: qualify ")[2]
    assert bench.qualify(*command.splitlines()[0].split()).code == 0


def test_show_says_so_when_nothing_failed(bench):
    run = bench.run({"candidate": child(), "step": [PREFLIGHT]})
    shown = bench.qualify("show", run.bundle, "--failed")
    assert (shown.code, shown.out, shown.err) == (0, "", "No attempt failed.\n")


def test_a_pass_says_what_was_accepted_and_what_was_not_tested(bench):
    text = text_of(bench, child(*HARM.split()), RENDERING, accept="rendering")
    assert text.startswith("Decision: promote, as a recommendation")
    assert "the plan accepts these differences: rendering.system" in text
    assert "tool calls" in text.partition("Not tested")[2]
    full = bench.qualify("gate", "bundle1", "--format", "full").out
    assert full.startswith(text[: text.index("  All of it")])
    assert "a patched GPU kernel" in " ".join(full.split())
