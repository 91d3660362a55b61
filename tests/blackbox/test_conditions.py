"""A restarted incumbent has its own nice value, CPUs, limits and variables, and not qualify's."""

import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, child, wait_for, wait_for_record
from host_harness import QUICK, SLOW, changes, exclusive, install, processes_naming
from test_kill import cut_the_power


def conditions(service):
    (pid,) = processes_naming(service.port)
    limits = Path(f"/proc/{pid}/limits").read_text().splitlines()
    variables = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
    return {
        "nice": os.getpriority(os.PRIO_PROCESS, pid),
        "cpus": os.sched_getaffinity(pid),
        "limits": [line for line in limits if "file locks" not in line],
        "variables": [one for one in sorted(variables) if one.startswith((b"OMP_", b"CUDA_"))],
    }


def start_under(wrapper, service):
    subprocess.run([*wrapper, *service.command("start")], check=True, stderr=subprocess.DEVNULL)
    wait_for(service.answers)
    return service


def wrap_qualify(bench, wrapper):
    install(bench, "wrapped", f'exec {wrapper} {BINARY} "$@"')
    bench.binary = bench.folder / "bin/wrapped"


@pytest.mark.parametrize("restarter", ["run", "guardian", "restore"])
def test_whoever_restarts_the_incumbent_gives_it_its_own(bench, restarter):
    own = ["env", "OMP_NUM_THREADS=3", "nice", "-n", "4", "prlimit", "--nofile=777:999"]
    incumbent = start_under(own, bench.service())
    before = conditions(incumbent)
    one_cpu = f"taskset -c {min(os.sched_getaffinity(0))}"
    limits = "prlimit --nofile=300: --stack=4000000:"
    wrap_qualify(bench, f"env CUDA_VISIBLE_DEVICES=7 nice -n 1 {one_cpu} {limits}")
    step = QUICK if restarter == "run" else SLOW
    process, bundle = bench.begin(exclusive(incumbent, child("--token-ms", 1), step))
    if restarter == "run":
        assert bench.finish(process).code == 0
    elif restarter == "guardian":
        wait_for_record(bundle, type="actions", step="slow")
        process.kill()
        process.communicate()
        wait_for(lambda: not processes_naming(bundle))
    else:
        cut_the_power(process, bundle)
        assert bench.qualify("restore", bundle).code == 0
    assert incumbent.history()[-2:] == ["stop", "start"]
    assert conditions(incumbent) == before


def test_a_start_with_a_nice_of_its_own_does_not_add_up(bench):
    incumbent = start_under(["nice", "-n", "3"], bench.service())
    before = conditions(incumbent)
    campaign = exclusive(incumbent)
    campaign["incumbent"]["start"] = ["nice", "-n", "3", *incumbent.command("start")]
    assert bench.run(campaign).code == 0
    assert conditions(incumbent) == before


@pytest.mark.parametrize(
    ("wrapper", "words"), [("nice -n 5", "nice value"), ("prlimit --nofile=300", "open files")]
)
def test_what_could_not_be_given_back_is_refused_before_the_stop(bench, wrapper, words):
    if resource.getrlimit(resource.RLIMIT_NICE)[0] > 0 or not shutil.which("setpriv"):
        pytest.skip("the privilege cannot be dropped here")
    drop = "setpriv --bounding-set=-sys_nice,-sys_resource" if os.geteuid() == 0 else ""
    incumbent = start_under(drop.split(), bench.service())
    wrap_qualify(bench, f"{drop} {wrapper}")
    run = bench.run(exclusive(incumbent))
    assert (run.code, changes(run.bundle)) == (1, []), run
    assert words in run.message("run_incomplete")
