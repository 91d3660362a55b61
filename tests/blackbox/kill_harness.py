"""What must hold however a run is ended. bench/kills.py uses it too."""

import subprocess
from pathlib import Path

from harness import journal, wait_for
from host_harness import processes_naming


def killer(bench):
    """A library for LD_PRELOAD that kills qualify once it has written journal record KILL_AT."""
    library, source = bench.folder / "killer.so", Path(__file__).with_name("kill_at_record.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


def attempts_on_disk(bundle):
    """The steps of these campaigns make one request an attempt."""
    files = bundle.glob("observations/[!_]*/*/*.jsonl")
    return sum(path.read_bytes().count(b"\n") for path in files)


def planned(bench, bundle):
    return [one for one in bench.show(bundle) if not one["step"].startswith("_")]


def check_aftermath(bench, bundle, incumbent, candidate_mark):
    """Returns the gate's answer, once the guardian has gone."""
    finished = attempts_on_disk(bundle)
    wait_for(lambda: not processes_naming(bundle), 300)
    assert incumbent.answers(), "the incumbent is down"
    assert len(processes_naming(incumbent.port)) == 1, "the incumbent runs twice"
    assert processes_naming(candidate_mark) == [], "the candidate is left"
    if not journal(bundle):
        return None
    assert len(planned(bench, bundle)) >= finished, "a finished attempt is lost"

    decision = bench.gate(bundle)
    records = journal(bundle)
    complete = records[-1]["type"] == "run_ended" and records[-1]["signal"] == 0
    assert decision.code == (0 if complete else 1), decision
    assert "restoration_incomplete" not in dict(decision.reasons), decision
    return decision


def check_resumes(bench, bundle, attempts):
    """The run goes on to a promote, with each attempt once and the earlier ones as they were."""
    earlier = planned(bench, bundle)
    resumed = bench.qualify("run", "--resume", bundle, "--format", "json")
    assert resumed.code == 0, resumed
    assert "resumed at" in resumed.message("resumed")
    now = planned(bench, bundle)
    assert len(now) == attempts
    assert all(attempt in now for attempt in earlier), "a finished attempt has changed"
    assert bench.gate(bundle).out == resumed.out
