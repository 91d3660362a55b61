"""The incumbent comes back even when qualify does not."""

import itertools
import os
import resource
import signal
import time
from pathlib import Path

import pytest
from harness import child, journal, wait_for, wait_for_record

QUICK = {"kind": "preflight", "checks": "smoke"}
SLOW = {"id": "slow", "kind": "capacity", "requests": 10_000, "profiles": "candidate"}


def campaign_of(incumbent, candidate, step=QUICK, **keys):
    return {
        "incumbent": incumbent.managed(),
        "candidate": candidate | {"exclusive": True},
        "step": [step],
        "restoration": {"checks": "smoke"},
    } | keys


def processes_naming(text):
    """The pids whose arguments hold the text, which is a path of this test's own."""
    found = []
    for arguments in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if str(text).encode() in arguments.read_bytes().split(b"\0"):
                found.append(int(arguments.parent.name))
        except OSError:
            continue
    return found


def stored_attempts(bundle):
    files = bundle.glob("observations/preflight/*/*.jsonl")
    return sum(path.read_bytes().count(b"\n") for path in files)


def kill_at_record(bench, campaign, number):
    """Returns the bundle, or None if the run ended before it wrote that many records."""
    process, bundle = bench.begin(campaign)
    while len(journal(bundle)) < number and process.poll() is None:
        time.sleep(0.001)
    process.kill()
    process.communicate()
    return bundle if len(journal(bundle)) >= number else None


@pytest.mark.parametrize("lane", range(3))
def test_a_kill_at_every_journal_record_leaves_the_incumbent_serving(bench, lane):
    incumbent = bench.service().start()
    mark = bench.folder / "candidate"
    mark.mkdir()
    campaign = campaign_of(incumbent, child("--state", mark))
    for number in itertools.count(1 + lane, 3):
        bundle = kill_at_record(bench, campaign, number)
        if bundle is None:
            break
        finished = stored_attempts(bundle)
        wait_for(lambda: not processes_naming(bundle))  # noqa: B023
        assert incumbent.answers(), number
        assert len(processes_naming(incumbent.port)) == 1, number
        assert processes_naming(mark) == [], number
        assert len(bench.show(bundle)) == finished, number

        decision = bench.gate(bundle)
        reopened = any(record["type"] == "run_reopened" for record in journal(bundle))
        assert decision.code == (1 if reopened else 0), (number, decision)
        assert "restoration_incomplete" not in dict(decision.reasons), (number, decision)
    assert number > 25


def test_after_a_power_cut_a_new_run_refuses_until_restore_has_run(bench):
    incumbent = bench.service().start()
    candidate = bench.service("--token-ms", 5, "--max-model-len", 4096, port=incumbent.port)
    campaign = campaign_of(incumbent, candidate.managed(), SLOW)
    process, bundle = bench.begin(campaign)
    wait_for_record(bundle, type="actions", step="slow")
    assert bench.qualify("restore", bundle).code == 2
    for guardian in set(processes_naming(bundle)) - {process.pid}:
        os.kill(guardian, signal.SIGKILL)
    process.kill()
    process.communicate()

    refused = bench.run(campaign)
    assert refused.code == 2
    assert f"qualify restore {bundle}" in refused.err
    (bench.folder / "campaign.json").unlink()
    for _ in range(2):
        restored = bench.qualify("restore", bundle)
        assert restored.code == 0, restored
        assert incumbent.history() == ["stop", "start"]
    decision = bench.gate(bundle)
    assert decision.code == 1
    assert decision.decision["restoration"] == {"operational": "passed", "functional": "passed"}


def test_restore_tries_again_after_an_exit_4(bench):
    incumbent = bench.service().start()
    (incumbent.folder / "start-fails").touch()
    run = bench.run(campaign_of(incumbent, child()))
    assert run.code == 4
    (incumbent.folder / "start-fails").unlink()
    assert bench.qualify("restore", run.bundle).code == 0
    assert incumbent.answers()
    assert bench.gate(run.bundle).out == run.out


def test_restoration_goes_ahead_when_nothing_can_be_written(bench):
    incumbent = bench.service().start()
    campaign = campaign_of(incumbent, child("--token-ms", 1), SLOW)
    campaign["incumbent"]["start"] = ["prlimit", "--fsize=unlimited:", *incumbent.command("start")]
    process, bundle = bench.begin(campaign)
    wait_for_record(bundle, type="actions", step="slow")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    run = bench.finish(process)
    assert run.code == 1, run
    assert "File too large" in run.err
    assert incumbent.answers()
    assert bench.gate(bundle).code == 1


def test_max_downtime_cuts_the_trial_short(bench):
    incumbent = bench.service().start()
    run = bench.run(campaign_of(incumbent, child("--token-ms", 5), SLOW, max_downtime="2s"))
    assert run.code == 1, run
    assert "max_downtime" in run.message("run_incomplete")
    assert run.decision["restoration"] == {"operational": "passed", "functional": "passed"}
