"""Fan-out on a real Slurm cluster of two nodes."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from cluster import Cluster, obstacle
from harness import BINARY, child, wait_for, wait_for_record
from replays import EXACT, SIX, causes, classes, compare, comparison_in

SERVER = os.environ.get("QUALIFY_LLAMA_SERVER")
Q8 = Path(os.environ.get("QUALIFY_MODELS", "")) / "model-Q8_0.gguf"

H100 = {"name": "h100", "partition": "main", "constraint": "h100"}
A100 = {"name": "a100", "constraint": "a100"}
SLOW = child("--token-ms", 500)


@pytest.fixture(scope="module")
def cluster():
    if why := obstacle():
        pytest.skip(f"Slurm cannot be started here: {why}")
    cluster = Cluster()
    try:
        cluster.await_nodes()
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture(autouse=True)
def on_the_login_node(bench, cluster):
    bench.env |= cluster.env | {"PATH": f"{cluster.clients}:{bench.env['PATH']}"}
    # A user's own filter must hide no job.
    bench.env["SQUEUE_PARTITION"] = "another"
    yield
    assert cluster.ask("squeue", "--noheader") == ""
    wait_for(lambda: cluster.job_processes() == {}, seconds=10)


def begin(bench, targets, out="out", **campaign):
    campaign = {"candidate": child(), "step": [SIX], "target": targets} | campaign
    file = bench.write(f"{out}.json", campaign)
    return bench.spawn("fan-out", file, "--out", out, "--format", "json")


def result_of(bench, process, code):
    run = bench.finish(process)
    assert run.code == code, run
    result = comparison_in(run)
    assert result["fan_out"]["teardown"]["jobs_left"] == 0
    return result


def states(result):
    return [part["state"] for run in result["runs"] for part in run["bundles"]]


def running_job(bench, cluster, run, node):
    wait_for_record(bench.folder / "out/runs" / run, type="actions")
    return cluster.ask("squeue", "--noheader", "--nodelist", node, "--format=%i").split()[0]


def test_targets_repeats_and_an_array_in_a_folder_with_an_awkward_name(bench, cluster):
    targets = [H100 | {"gpus": 1, "repeats": 2, "time_limit": "5m"}, A100 | {"shards": 3}]
    result = result_of(bench, begin(bench, targets, out="it's 100%j $x"), 0)
    assert classes(result["totals"]) == {EXACT: 12}
    assert states(result) == ["COMPLETED"] * 5
    assert [one["acceptance"] for one in result["pairs"]] == ["match", "differ"]
    assert result["runs"][0]["steps"]["replay"]["acceptance"]["visible GPUs"] == "1"
    for run, node in zip(result["runs"], ["n1", "n1", "n2"], strict=True):
        for part in run["bundles"]:
            assert f"NodeList={node}" in cluster.ask("scontrol", "show", "job", part["job"])


def test_a_target_that_slurm_would_refuse_submits_nothing(bench):
    run = bench.finish(begin(bench, [H100, A100 | {"constraint": "b200"}]))
    assert run.code == 2, run
    assert "Invalid feature specification" in run.err
    assert not (bench.folder / "out").exists()


def test_a_requeued_job_is_not_tried_again_and_a_failed_one_says_so(bench, cluster):
    targets = [H100 | {"sbatch": ["--requeue"]}, A100 | {"program": "/no/qualify/here"}]
    process = begin(bench, targets, candidate=SLOW)
    cluster.ask("scontrol", "requeue", running_job(bench, cluster, "h100", "n1"))
    result = result_of(bench, process, 1)
    assert classes(result["totals"]) == {"missing_run": 6}
    assert causes(result) == {
        "the job was requeued, and a second try does not count",
        "the job failed with status 127",
    }


def test_a_rented_target_whose_jobs_no_node_takes_is_released(bench):
    rental = {"acquire": ["touch", "up"], "release": ["rm", "up"], "list": ["echo", "0"]}
    never = A100 | rental | {"sbatch": ["--hold"], "acquire_timeout": 1}
    result = result_of(bench, begin(bench, [never, H100]), 1)
    assert states(result) == ["CANCELLED", "COMPLETED"]
    assert causes(result) == {"the job was cancelled: no node took it within the acquire_timeout"}
    assert not (bench.folder / "up").exists()


def test_a_cancelled_shard_leaves_its_rows_missing(bench, cluster):
    """The node takes one job at a time, so the last shard is still waiting."""
    array = A100 | {"shards": 3, "sbatch": ["--exclusive"]}
    process = begin(bench, [H100, array])
    wait_for(lambda: "_3" in cluster.ask("squeue", "--noheader", "--array", "--format=%i"))
    jobs = cluster.ask("squeue", "--noheader", "--array", "--format=%i").split()
    cluster.ask("scancel", next(job for job in jobs if job.endswith("_3")))
    result = result_of(bench, process, 1)
    assert classes(result["totals"]) == {EXACT: 4, "missing_run": 2}
    (cause,) = causes(result)
    assert cause.startswith("shard 3 of 3: ")
    assert "cancelled" in cause


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_jobs_are_cancelled_with_the_fan_out(bench, cluster, number):
    process = begin(bench, [H100, A100 | {"shards": 3}], candidate=SLOW)
    running_job(bench, cluster, "h100", "n1")
    process.send_signal(number)
    assert bench.finish(process).code == (130 if number == signal.SIGINT else -number)
    wait_for((bench.folder / "out/receipt.dsse.json").exists)
    result = compare(bench, "--check", "out", code=1)
    assert states(result) == ["CANCELLED"] * 4
    assert classes(result["totals"]) == {"missing_run": 6}
    assert result["fan_out"]["teardown"]["jobs_left"] == 0


def real_model(model, packets):
    """It is too small to choose the right routes, so the gate lets most be wrong."""
    return {
        "candidate": {
            "command": [SERVER, "-m", str(model), "--port", "{port}", "-c", "512", "-t", "1"]
        },
        "step": [{"kind": "replay", "count": packets, "max_tokens": 48}],
        "gate": [{"metric": "replay.pass_rate", "at_least": 0.01}],
    }


needs_the_real_server = pytest.mark.skipif(
    not SERVER, reason="llama-server or its model could not be had"
)


@pytest.mark.real_server
@needs_the_real_server
def test_repeats_of_the_real_model_match_and_another_quantisation_drifts(bench):
    repeats = result_of(bench, begin(bench, [H100, A100], out="q8", **real_model(Q8, 6)), 0)
    assert classes(repeats["totals"]) == {EXACT: 6}
    assert repeats["pairs"][0]["acceptance"] == "match"

    q4 = bench.folder / "model-Q4_0.gguf"
    quantise = [Path(SERVER).with_name("llama-quantize"), "--allow-requantize", Q8, q4, "Q4_0"]
    subprocess.run(quantise, check=True, capture_output=True)
    result_of(bench, begin(bench, [A100], out="q4", **real_model(q4, 6)), 0)
    result = compare(bench, "q8/runs/h100", "q4/runs/a100", "--allow", EXACT, code=1)
    (pair,) = result["pairs"]
    assert [one["field"] for one in pair["differences"]] == ["--model", "weights"]
    assert result["drifted"]
    assert all(row["first_difference"] for row in result["drifted"])


@pytest.mark.real_server
@needs_the_real_server
def test_killed_jobs_are_reported_and_leave_no_server_running(bench, cluster):
    process = begin(bench, [H100, A100], **real_model(Q8, 200))
    cancelled = running_job(bench, cluster, "h100", "n1")
    running_job(bench, cluster, "a100", "n2")
    processes = cluster.job_processes()
    assert list(processes.values()).count("llama-server") == 2
    cluster.ask("scancel", cancelled)
    for pid, name in processes.items():
        if name == BINARY.name and b"runs/a100" in Path(f"/proc/{pid}/cmdline").read_bytes():
            os.kill(pid, signal.SIGKILL)
    result = result_of(bench, process, 1)
    assert classes(result["totals"]) == {"missing_run": 200}
    assert causes(result) == {"the job was cancelled", "the job was killed by signal 9"}
