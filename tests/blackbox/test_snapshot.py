"""What is around the incumbent is left as it was found: its router, files, neighbours and GPUs."""

import json
import shlex
import subprocess
import urllib.request

import pytest
from harness import child, free_port, wait_for_record
from host_harness import QUICK, RESTORED, after, changes, exclusive, friction, install_gpus, until

HASTY = {"settle_timeout": "0.1s"}


def routed(bench, incumbent, **keys):
    bench.write("admitted", "")
    campaign = exclusive(incumbent, **keys)
    campaign["incumbent"] |= {"close": ["rm", "admitted"], "open": ["touch", "admitted"]}
    return campaign


def meddling(script):
    """A candidate whose start also runs the line of shell."""
    return {"command": after(script, child()["command"])}


def test_the_incumbent_is_closed_before_it_stops_and_opened_once_it_is_checked(bench):
    check = {"name": "router", "command": ["test", "-e", "admitted"]}
    run = bench.run(routed(bench, bench.service().start(), snapshot={"check": [check]}))
    assert run.code == 0, run
    assert changes(run.bundle) == [
        "close incumbent",
        "stop incumbent",
        "start candidate",
        "stop candidate",
        "start incumbent",
        "open incumbent",
    ]
    assert run.decision["friction"] == []


def test_a_close_that_fails_ends_the_trial_and_is_undone(bench):
    incumbent = bench.service().start()
    campaign = routed(bench, incumbent)
    campaign["incumbent"]["close"] = ["sh", "-c", "rm admitted; exit 7"]
    run = bench.run(campaign)
    assert (run.code, friction(run)) == (1, [("close_failed", "environment")]), run
    assert incumbent.history() == []
    assert (bench.folder / "admitted").exists()


def test_an_open_that_fails_is_exit_4_until_restore_succeeds(bench):
    campaign = routed(bench, bench.service().start())
    campaign["incumbent"]["open"] = ["mv", "ticket", "admitted"]
    run = bench.run(campaign)
    assert run.code == 4, run
    assert "OUT OF ITS ROUTER" in run.err
    assert "mv ticket admitted" in run.err
    assert friction(run).count(("open_failed", "environment")) == 3
    bench.write("ticket", "")
    assert bench.qualify("restore", run.bundle).code == 0
    assert (bench.folder / "admitted").exists()


@pytest.mark.parametrize(("drain_timeout", "history"), [("1m", ["stop", "start"]), ("0.2s", [])])
def test_the_incumbent_is_stopped_only_once_its_users_are_answered(bench, drain_timeout, history):
    incumbent = bench.service("--token-ms", 10).start()
    campaign = routed(bench, incumbent)
    campaign["restoration"]["drain_timeout"] = drain_timeout
    campaign["incumbent"]["close"] = ["sh", "-c", f"rm admitted; {until('busy')}"]
    process, bundle = bench.begin(campaign)
    wait_for_record(bundle, change="close")

    asked = {"max_tokens": 300, "stream": True, "ignore_eos": True}
    body = json.dumps({"messages": [{"role": "user", "content": "Write."}]} | asked).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(incumbent.attached()["url"] + "/chat/completions", body) as reply:
        bench.write("busy", "")
        assert reply.read().endswith(b"[DONE]\n\n")
    run = bench.finish(process)
    assert incumbent.history() == history, run
    assert run.code == (0 if history else 1), run
    assert (bench.folder / "admitted").exists()


def test_a_configuration_file_that_the_trial_changed_is_named(bench):
    bench.write("llm.env", "MODEL=old")
    snapshot = HASTY | {"files": ["llm.env"]}
    incumbent = bench.service().start()
    assert bench.run(exclusive(incumbent, snapshot=snapshot)).code == 0
    run = bench.run(exclusive(incumbent, meddling("echo MODEL=new > llm.env"), snapshot=snapshot))
    assert run.code == 4, run
    assert "file 1 of the snapshot has changed" in run.message("restoration_incomplete")
    assert "llm.env has changed" in run.err
    assert "service.py" not in run.err, "a healthy incumbent is not to be restarted"
    assert bench.qualify("restore", run.bundle).code == 4
    bench.write("llm.env", "MODEL=old")
    assert bench.qualify("restore", run.bundle).code == 0


def test_neighbours_must_be_up_or_absent_before_and_after(bench):
    incumbent, neighbour = bench.service().start(), bench.service().start()
    checks = [
        {"name": "embedder", "url": f"http://127.0.0.1:{neighbour.port}/health"},
        {"name": "debugger", "url": f"http://127.0.0.1:{free_port()}/", "expect": "absent"},
    ]
    snapshot = HASTY | {"check": checks}
    assert bench.run(exclusive(incumbent, snapshot=snapshot)).code == 0

    stop = shlex.join(neighbour.command("stop"))
    run = bench.run(exclusive(incumbent, meddling(stop), snapshot=snapshot))
    assert run.code == 4, run
    assert "the check embedder fails" in run.message("restoration_incomplete")
    assert "debugger" not in run.out

    run = bench.run(exclusive(incumbent, snapshot=snapshot))
    assert (run.code, friction(run)) == (1, [("check_failed", "environment")]), run
    assert changes(run.bundle) == []


def test_a_router_is_given_time_to_notice(bench):
    check = {"name": "router", "command": ["test", "-e", "admitted"]}
    campaign = routed(bench, bench.service().start(), snapshot={"check": [check]})
    campaign["incumbent"]["open"] = ["sh", "-c", "(sleep 1; touch admitted) &"]
    assert bench.run(campaign).decision["restoration"] == RESTORED


@pytest.mark.parametrize(
    ("edit", "code", "words"),
    [
        ("", 0, ""),
        ("s/Default/Exclusive_Process/", 4, "compute mode of GPU 0 is Exclusive_Process"),
        ('s/"gpu": 0/"gpu": 1/', 4, "it no longer uses GPU 0; "),
        ('s/"used": 500/"used": 9500/', 4, "GPU 0 has 28522 MiB in use, not 19522"),
        ('s/"used": 7/"used": 9007/', 0, "GPU 1 has 9007 MiB in use, not 7"),
        ("s/no-such-argument/SERVICE/", 4, "other processes on GPU 0 went from 0 to 1"),
    ],
)
def test_the_gpus_must_be_as_they_were(bench, edit, code, words):
    incumbent, neighbour = bench.service().start(), bench.service().start()
    gpus = [{"total": 32607, "used": 500, "mode": "Default"}, {"total": 32607, "used": 7}]
    apps = [
        {"naming": str(incumbent.port), "mib": 19022, "gpu": 0},
        {"naming": "no-such-argument", "mib": 100},
    ]
    install_gpus(bench, gpus, apps)
    script = f"sed -i '{edit.replace('SERVICE', str(neighbour.port))}' gpus.json"
    run = bench.run(exclusive(incumbent, meddling(script), snapshot=HASTY))
    assert run.code == code, run
    assert words in run.message("restoration_incomplete" if code else "host_changed")


def test_a_kill_for_want_of_memory_blocks_unless_allowed(bench):
    counter = bench.write("vmstat", "oom_kill 3\n")
    wrapper = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        f'mount --bind {counter} /proc/vmstat && exec "$@"',
        "sh",
    ]
    if subprocess.run([*wrapper, "true"], check=False).returncode != 0:
        pytest.skip("no mount namespace can be made here")
    program = bench.write(
        "qualify", f'#!/bin/sh\nexec {shlex.join([*wrapper, str(bench.binary)])} "$@"\n'
    )
    program.chmod(0o755)
    bench.binary = program
    incumbent = bench.service().start()
    for count, allowed in [(4, False), (5, True)]:
        candidate = meddling(f"echo oom_kill {count} > vmstat")
        campaign = {"incumbent": incumbent.attached(), "candidate": candidate, "step": [QUICK]}
        rules = {"snapshot": {"allow_oom_kills": allowed}, "policy": {"identity": "declared"}}
        run = bench.run(campaign | rules)
        assert run.code == (0 if allowed else 1), run
        assert friction(run) == [("oom_kills", "environment")]


def test_a_start_that_needed_a_second_try_is_in_the_friction_log(bench):
    incumbent = bench.service().start()
    campaign = exclusive(incumbent)
    once = "[ -e tried ] || { touch tried; exit 1; }"
    campaign["incumbent"]["start"] = after(once, incumbent.command("start"))
    run = bench.run(campaign)
    assert (run.code, friction(run)) == (0, [("start_failed", "environment")]), run
    assert (
        "Mishap       [environment] a try at"
        in bench.qualify("gate", run.bundle, "--format", "full").out
    )
