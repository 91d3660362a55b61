"""Evidence is bound to the process that really answered."""

import hashlib
import json
import os
import shutil
import sys
import time
import venv
from pathlib import Path

import pytest
from harness import PREFLIGHT, SERVE, child, wait_for_record

PACED = {"id": "paced", "kind": "capacity", "requests": 20, "max_tokens": 10}


def identity(run, moment="before"):
    return json.loads((run.bundle / f"identities/candidate/{moment}.json").read_text())


def test_the_identity_holds_the_weights_and_repeats_until_they_change(bench):
    weights = bench.write("m.gguf", "one")
    campaign = {"candidate": child("--model", "m.gguf", files=["m.gguf"]), "step": [PREFLIGHT]}
    first, second = bench.run(campaign), bench.run(campaign)
    assert identity(first)["weights"] == [
        {"sha256": hashlib.sha256(b"one").hexdigest(), "bytes": 3}
    ]
    assert identity(first)["libraries"]
    assert identity(first)["server"] == {
        "dialect": "vllm",
        "version": "0.0.1",
        "context_tokens": 8192,
    }
    assert first.decision["identities"] == second.decision["identities"]
    receipt = json.loads((second.bundle / "receipts/preflight/candidate.json").read_text())
    assert receipt["reused_digests"] > 0

    times = weights.stat()
    weights.write_text("two")
    os.utime(weights, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert bench.run(campaign).decision["identities"] != first.decision["identities"]


@pytest.mark.parametrize("launch", ["command", "service"])
def test_an_old_server_on_the_port_is_never_taken_for_the_candidate(bench, launch):
    old = bench.service().start()
    candidate = (
        old.attached(command=[*SERVE, "--port", str(old.port)])
        if launch == "command"
        else bench.service(port=old.port).managed()
    )
    run = bench.run(
        {"candidate": candidate, "step": [PREFLIGHT], "policy": {"identity": "declared"}}
    )
    assert run.code == 1
    assert run.reasons[0] == ("identity_unbound", "environment")
    assert old.requests() == []
    assert old.answers()


def test_a_server_that_loaded_other_weights_than_declared_is_unbound(bench):
    bench.write("declared.gguf", "declared")
    loaded = bench.write("loaded.gguf", "loaded")
    time.sleep(0.1)
    server = bench.service("--model", loaded).start()
    campaign = {"candidate": server.attached(files=["declared.gguf"]), "step": [PREFLIGHT]}
    assert bench.run(campaign).reasons == [("identity_unbound", "environment")]

    assert bench.run(campaign | {"policy": {"identity": "declared"}}).code == 1


def test_declared_weights_that_the_server_does_not_show_leave_it_unbound(bench):
    bench.write("declared.gguf", "declared")
    campaign = {"candidate": child(files=["declared.gguf"]), "step": [PREFLIGHT]}
    run = bench.run(campaign)
    assert run.reasons == [("identity_unbound", "environment")]
    assert "not seen to load weights" in run.message("identity_unbound")

    declared = bench.run(campaign | {"policy": {"identity": "declared"}})
    assert declared.code == 0, declared
    assert "not seen to load weights" in declared.message("identity_declared")


def environment_with_engine(bench, name, sampler):
    """A real virtual environment whose server imports an installed package, and leaves a log."""
    venv.create(bench.folder / name, symlinks=True)
    site = f"{name}/lib/python3.{sys.version_info.minor}/site-packages"
    bench.write(f"{site}/runtime-1.0.dist-info/RECORD", "runtime/sampler.py,,\n")
    bench.write(f"{site}/server.pth", str(Path(SERVE[-1]).parent))
    script = "import runtime.sampler, serve\nopen(__file__ + '.log', 'w')\nserve.main()\n"
    program = [bench.folder / name / "bin/python", bench.write(f"{name}/app/start.py", script)]
    return list(map(str, program)), bench.write(f"{site}/runtime/sampler.py", sampler)


def test_a_patch_to_python_source_is_another_server(bench):
    stock, sampler = environment_with_engine(bench, "stock", "TOP_P = 1")
    patched, _ = environment_with_engine(bench, "patched", "TOP_P = 2")
    campaign = {
        "incumbent": bench.service(program=stock).start().attached(),
        "candidate": {"command": [*patched, "--port", "{port}"]},
        "step": [PREFLIGHT],
    }
    run = bench.run(campaign)
    assert run.code == 0, run
    assert run.decision["comparisons"][0]["differences"] == [
        "the Python packages differ (runtime has other source)"
    ]
    assert identity(run)["packages"]["runtime"]["version"] == "1.0"

    sampler.write_text("TOP_P = 2")
    edited = bench.run(campaign)
    assert edited.reasons == [("identity_unbound", "environment")]
    assert "the Python source of runtime changed" in edited.message("identity_unbound")


def test_a_server_behind_a_proxy_passes_only_as_declared(bench):
    proxy = bench.folder / "litellm"
    proxy.symlink_to(SERVE[-1])
    shutil.copytree(Path(SERVE[-1]).parent, bench.folder, dirs_exist_ok=True)
    incumbent = bench.service(program=[*SERVE[:-1], proxy]).start()
    campaign = {
        "incumbent": incumbent.managed(),
        "candidate": child(exclusive=True),
        "step": [PREFLIGHT],
    }
    assert bench.run(campaign).reasons[0] == ("identity_unbound", "environment")
    assert incumbent.history() == []

    declared = bench.run(campaign | {"policy": {"identity": "declared"}})
    assert declared.code == 0, declared
    assert "takes its identity as declared" in declared.message("identity_declared")


def test_the_incumbent_cannot_answer_for_a_model_that_it_does_not_list(bench):
    server = bench.service().start()
    run = bench.run(
        {
            "incumbent": server.attached(),
            "candidate": server.attached(model="new"),
            "step": [PREFLIGHT],
        }
    )
    assert run.reasons == [("identity_unbound", "environment")]


def test_a_file_that_changes_during_the_run_is_drift(bench):
    config = bench.write("config.txt", "one")
    candidate = child("--token-ms", 10, files=["config.txt"])
    process, bundle = bench.begin({"candidate": candidate, "step": [PACED]})
    wait_for_record(bundle, type="actions")
    config.write_text("two")
    assert bench.finish(process).reasons == [("identity_drift", "environment")]


def test_a_server_that_restarts_during_the_run_is_drift(bench):
    server = bench.service("--token-ms", 10).start()
    other = child("--token-ms", 10)
    steps = [PREFLIGHT, PACED | {"profiles": "incumbent", "requests": 40}]
    process, bundle = bench.begin(
        {"incumbent": other, "candidate": server.attached(), "step": steps}
    )
    wait_for_record(bundle, type="actions", step="paced")
    server.stop()
    server.start()
    run = bench.finish(process)
    assert run.reasons == [("identity_drift", "environment")]
