"""`bisect` finds the settings that brought a refusal about."""

import json
import signal

import pytest
from harness import child, wait_for, wait_for_record
from host_harness import RESTORED, changes, processes_naming
from schema_harness import check, documents_in
from try_harness import FLAGGED, HARM, RENDERING, run_briefly, tried
from verifier import read_files, verify


@pytest.fixture
def incumbent(bench):
    return bench.service("--max-model-len", 512, program=FLAGGED).start()


def refused(bench, incumbent, change, *more):
    run = run_briefly(bench, tried(bench, incumbent, change, *more))
    assert run.code == 1, run
    return run.bundle


def bisect(bench, bundle, *more):
    run = bench.qualify("bisect", bundle, "--out", "found", "--format", "json", *more)
    check("bisection", run.decision)
    return run


def causes(run):
    assert (run.code, run.decision["finished"]) == (0, True), run
    return [one["settings"] for one in run.decision["causes"]]


def test_one_flag_among_eight_takes_five_launches_and_promotes_nothing(bench, incumbent):
    bundle = refused(bench, incumbent, f"--a --b --c --d {HARM} --e --f --g")
    run = bisect(bench, bundle)
    assert causes(run) == [[HARM]]
    assert run.decision["harmless"] == [f"--{letter}" for letter in "abcdefg"]
    assert run.decision["checks"] == ["rendering (system)"]
    found = bench.folder / "found"
    assert (len(run.decision["launches"]), len(changes(found))) == (5, 10)

    decision = bench.gate(found, "--regrade")
    assert decision.code == 1
    assert len(decision.decision["variants"]) == 5
    assert bench.gate(found, "--variant", "launch-5").reasons == [("not_run", "harness")]
    assert bench.qualify("approve", found).code == 1
    assert bench.qualify("run", "--resume", found).code == 2
    verify(found, (found / "key.pub").read_bytes())
    for name, document in documents_in(read_files(found)):
        check(name, document)


@pytest.mark.parametrize(
    ("change", "expected", "words"),
    [
        ("--a --left --b --right", [["--left", "--right"]], "--left together with --right"),
        ("--needy --a --b --helper", [["--needy", "--helper"]], "--needy, which does not start"),
        (f"LOSE_SYSTEM=1 --a {HARM}", [[HARM], ["LOSE_SYSTEM=1"]], "Cause: LOSE_SYSTEM=1"),
        (f"--fault n-ignored {HARM}", [[HARM]], "only these:\n  --fault n-ignored"),
        ("--a --die-saying oops --b", [["--die-saying oops"]], "did not start"),
    ],
    ids=["pair", "companion", "two causes", "repeated flag", "failed start"],
)
def test_the_smallest_sets_are_found(bench, incumbent, change, expected, words):
    run = bench.qualify("bisect", refused(bench, incumbent, change))
    assert run.code == 0, run
    assert words in run.out
    named = [line for line in run.out.splitlines() if line.startswith("Cause")]
    assert len(named) == len(expected)
    assert all(one in line for line, cause in zip(named, expected, strict=True) for one in cause)
    assert len(list(bench.folder.glob("runs/bisections/*/seals"))) == 1


def test_two_running_servers_are_bisected_by_what_their_processes_showed(bench, incumbent):
    candidate = bench.service("--a", "--left", "--right", program=FLAGGED).start()
    run = run_briefly(bench, {"incumbent": incumbent.attached(), "candidate": candidate.attached()})
    candidate.stop()
    found = bisect(bench, run.bundle)
    assert causes(found) == [["--left", "--right"]]
    assert found.decision["harmless"] == ["--a", "without --max-model-len"]


def test_a_slower_flag_is_found_between_two_commands(bench):
    paced = ("--token-ms", 2)
    gate = {"metric": "speed.token_ms", "relative_to": "incumbent", "at_most": 2}
    campaign = {
        "budget": "60s",
        "incumbent": child(*paced),
        "candidate": child("--token-ms", 12, "--kv-tokens", 9),
        "step": [RENDERING, {"kind": "speed", "max_tokens": 8}],
        "gate": [gate],
    }
    run = bisect(bench, bench.run(campaign).bundle, "--budget", "60s")
    assert causes(run) == [["--token-ms 12"]]
    assert run.decision["checks"] == ["speed"]


def test_a_failure_that_no_setting_causes_is_blamed_on_none(bench):
    incumbent = bench.service().start()
    incumbent.set_faults("system-prompt-lost")
    bundle = refused(bench, incumbent, "--token-ms 1 --kv-tokens 9")
    run = bisect(bench, bundle)
    assert (run.code, [one["settings"] for one in run.decision["causes"]]) == (1, [[]])
    incumbent.set_faults()
    run = bench.qualify("bisect", bundle)
    assert run.code == 1
    assert "the failure did not come back" in run.out


def exclusive_refusal(bench, incumbent, change):
    campaign = tried(bench, incumbent, change)
    campaign["incumbent"] = incumbent.managed()
    campaign["candidate"]["exclusive"] = True
    return run_briefly(bench, campaign).bundle


def test_a_launch_that_hangs_is_given_up_at_the_end_of_the_budget(bench, incumbent):
    bundle = exclusive_refusal(bench, incumbent, f"--a --state {incumbent.folder} --b {HARM}")
    (incumbent.folder / "load-slowly").touch()
    run = bisect(bench, bundle, "--budget", "12s")
    assert (run.code, run.decision["finished"], run.decision["causes"]) == (1, False, []), run
    assert "restoration_incomplete" not in dict(bench.gate("found").reasons)
    assert incumbent.answers()


def test_after_a_kill_the_incumbent_is_back_and_no_launch_is_left(bench, incumbent):
    bundle, found = (
        exclusive_refusal(bench, incumbent, f"--a --b {HARM} --c"),
        bench.folder / "found",
    )
    process = bench.spawn("bisect", bundle, "--out", found)
    wait_for_record(found, type="change_ended", profile="launch-2", change="start")
    process.send_signal(signal.SIGKILL)
    bench.finish(process)
    wait_for(lambda: not processes_naming(found))
    assert incumbent.answers()
    assert processes_naming(FLAGGED[-1]).count(int((incumbent.folder / "pids").read_text())) == 1
    assert bench.gate(found).decision["restoration"] == RESTORED
    assert "--resume" not in bench.qualify("gate", found, "--variant", "launch-2").out
    assert incumbent.history() == ["stop", "start"] * 2
    sidecar = json.loads((bundle / "private/identities/candidate/before.json").read_text())
    assert processes_naming(sidecar["endpoint"]["port"]) == []


def test_it_refuses_what_it_cannot_or_must_not_bisect(bench, incumbent):
    def complaint(bundle, *more):
        run = bench.qualify("bisect", bundle, *more)
        assert run.code == 2, run
        return run.err

    assert "no failure to look for" in complaint(
        run_briefly(bench, tried(bench, incumbent, "--a")).bundle
    )
    bundle = refused(bench, incumbent, f"--a {HARM}")
    assert "another key signed" in complaint(bundle, "--key", "other.pem")
    incumbent.stop()
    wait_for(lambda: not incumbent.answers())
    incumbent.set_flags("--max-model-len", 600)
    incumbent.start()
    assert "the incumbent has changed" in complaint(bundle)
    bench.write("campaign.json", {"incumbent": incumbent.attached(), "candidate": child()})
    assert "no longer has the candidate" in complaint(bundle)
