"""For tests of a candidate that is made from the running incumbent."""

import json
import sys
import tomllib
from pathlib import Path

FLAGGED = [sys.executable, "-S", str(Path(__file__).with_name("flagged_server.py"))]
HARM = "--fault system-prompt-lost"
RENDERING = {"kind": "rendering", "checks": ["user", "system"], "ask_again": 1}


def tried(bench, incumbent, change, *more):
    """The campaign that `init --try` writes."""
    file = bench.folder / "tried.toml"
    file.unlink(missing_ok=True)
    run = bench.qualify("init", file, "--url", incumbent.attached()["url"], "--try", change, *more)
    assert run.code == 0, run
    return tomllib.loads(file.read_text())


def run_briefly(bench, campaign):
    return bench.run(
        campaign | {"step": [RENDERING], "gate": [], "restoration": {"checks": "smoke"}}
    )


def process_of(run, profile="candidate"):
    sidecar = run.bundle / f"private/identities/{profile}/before.json"
    return json.loads(sidecar.read_text())["processes"][0]
