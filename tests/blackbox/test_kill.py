"""The incumbent comes back even when qualify does not."""

import itertools
import json
import os
import resource
import shutil
import signal

import pytest
from harness import child, wait_for, wait_for_record
from host_harness import SLOW, exclusive, processes_naming
from kill_harness import check_aftermath, check_resumes, killer

LANES = 3


def cut_the_power(process, bundle):
    """Kills the run in its step `slow`, and its guardian first."""
    wait_for_record(bundle, type="actions", step="slow")
    for guardian in set(processes_naming(bundle)) - {process.pid}:
        os.kill(guardian, signal.SIGKILL)
    process.kill()
    process.communicate()


def edit_undo(bench, **fields):
    (undo,) = bench.folder.glob("home/.local/state/qualify/pending/*.json")
    undo.write_text(json.dumps(json.loads(undo.read_text()) | fields))
    return undo


@pytest.mark.parametrize("lane", range(LANES))
def test_after_a_kill_at_any_journal_record_the_incumbent_serves_and_the_run_resumes(bench, lane):
    library = killer(bench)
    incumbent = bench.service().start()
    mark = bench.folder / "candidate"
    mark.mkdir()
    admitted = bench.write("admitted", "")
    campaign = exclusive(incumbent, child("--state", mark))
    campaign["incumbent"] |= {"close": ["rm", "admitted"], "open": ["touch", "admitted"]}
    for number in itertools.count(1 + lane, LANES):
        bench.env |= {"LD_PRELOAD": str(library), "KILL_AT": str(number)}
        process, bundle = bench.begin(campaign)
        del bench.env["LD_PRELOAD"]
        if bench.finish(process).code != -signal.SIGKILL:
            break
        assert check_aftermath(bench, bundle, incumbent, mark).code == 1, number
        assert admitted.exists(), number
        check_resumes(bench, bundle, attempts=4)
    assert number > 40


def test_a_harness_does_not_outlive_a_killed_run(bench):
    mark = bench.folder / "harness"
    command = ["sh", "-c", "trap '' TERM; touch $0; while :; do sleep 1; done", str(mark)]
    process, _ = bench.begin(
        {"candidate": child(), "step": [{"kind": "command", "command": command}]}
    )
    wait_for(mark.exists)
    process.kill()
    process.communicate()
    wait_for(lambda: not processes_naming(mark))


def test_after_a_power_cut_a_new_run_refuses_until_restore_has_run(bench):
    incumbent = bench.service().start()
    candidate = bench.service("--token-ms", 5, "--max-model-len", 4096, port=incumbent.port)
    campaign = exclusive(incumbent, candidate.managed(), SLOW)
    process, bundle = bench.begin(campaign)
    wait_for_record(bundle, type="actions", step="slow")
    assert bench.qualify("restore", bundle).code == 2
    cut_the_power(process, bundle)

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


def test_after_a_reboot_the_incumbent_on_the_shared_port_is_not_taken_for_the_candidate(bench):
    incumbent = bench.service().start()
    candidate = bench.service("--token-ms", 5, port=incumbent.port)
    process, bundle = bench.begin(exclusive(incumbent, candidate.managed(), SLOW))
    cut_the_power(process, bundle)
    candidate.stop()
    wait_for(lambda: not candidate.answers())
    incumbent.start()
    undo = edit_undo(bench, boot_id="an earlier boot")

    assert bench.qualify("restore", bundle).code == 0
    assert not undo.exists()
    assert "stop_failed" not in bench.gate(bundle).out


def test_restore_is_for_the_runs_own_user_and_node_and_no_damaged_file_stops_it(bench):
    incumbent, mark = bench.service().start(), bench.write("candidate/faults", "").parent
    process, bundle = bench.begin(
        exclusive(incumbent, child("--token-ms", 5, "--state", mark), SLOW)
    )
    cut_the_power(process, bundle)
    for pid in processes_naming(mark):
        os.kill(pid, signal.SIGKILL)

    bench.env["XDG_STATE_HOME"] = str(bench.folder / "of-another-user")
    refused = bench.qualify("restore", bundle)
    assert (refused.code, "MAY BE DOWN" in refused.err) == (4, True), refused
    del bench.env["XDG_STATE_HOME"]
    edit_undo(bench, boot_id="another boot", host="node-2")
    refused = bench.qualify("restore", bundle)
    assert (refused.code, "is on node-2" in refused.err) == (4, True), refused
    assert incumbent.history() == ["stop"]

    undo = edit_undo(bench)
    undo.with_name("another-run.json").write_text("{")
    bench.write(bundle / "memory/candidate.peaks.json", "{")
    restored = bench.qualify("restore", bundle, "--here")
    assert (restored.code, incumbent.answers(), undo.exists()) == (0, True, False), restored


def test_with_its_folder_and_bundle_gone_restore_lets_no_user_reach_the_candidate(bench):
    incumbent = bench.service().start()
    candidate = bench.service("--token-ms", 5, port=incumbent.port)
    admitted = bench.write("admitted", "")
    # As under systemd, the server is no descendant of its start command.
    campaign = exclusive(incumbent, candidate.managed() | {"start": ["touch", "wanted"]}, SLOW)
    campaign["incumbent"] |= {
        "close": ["rm", str(admitted)],
        "open": ["sh", "-c", f"pwd >{admitted}"],
    }
    bundle = bench.folder / "job/bundle"
    file = bench.write("job/campaign.json", campaign)
    process = bench.spawn("run", file, "--out", bundle)
    wait_for(file.with_name("wanted").exists)
    candidate.start()
    cut_the_power(process, bundle)
    shutil.rmtree(file.parent)

    (candidate.folder / "stop-fails").touch()
    assert (bench.qualify("restore", bundle).code, admitted.exists()) == (4, False)
    (candidate.folder / "stop-fails").unlink()
    assert (bench.qualify("restore", bundle).code, admitted.exists()) == (0, True)
    assert admitted.read_text().startswith(str(bench.folder)), "relative paths reach outside"
    assert incumbent.history() == ["stop", "start"]


def test_a_kill_while_the_incumbent_is_asked_again_does_not_lose_the_call_for_help(bench):
    incumbent = bench.service("--token-ms", 15).start()
    incumbent.set_faults("prose-before-json")
    process, bundle = bench.begin(exclusive(incumbent, restoration={}))
    assert any("answers of incumbent again" in line for line in process.stderr)
    process.kill()
    bench.finish(process)
    wait_for(lambda: not processes_naming(bundle))
    assert bench.qualify("restore", bundle).code == 4


def test_restore_tries_again_after_an_exit_4(bench):
    incumbent = bench.service().start()
    (incumbent.folder / "start-fails").touch()
    run = bench.run(exclusive(incumbent, child()))
    assert run.code == 4
    (incumbent.folder / "start-fails").unlink()
    assert bench.qualify("restore", run.bundle).code == 0
    assert incumbent.answers()
    assert bench.gate(run.bundle).out == run.out


def test_restoration_goes_ahead_when_nothing_can_be_written(bench):
    incumbent = bench.service().start()
    campaign = exclusive(incumbent, child("--token-ms", 1), SLOW)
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
    run = bench.run(exclusive(incumbent, child("--token-ms", 5), SLOW, max_downtime="2s"))
    assert run.code == 1, run
    assert "max_downtime" in run.message("run_incomplete")
    assert run.decision["restoration"] == {"operational": "passed", "functional": "passed"}
