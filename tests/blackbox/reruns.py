"""A candidate that can be made to fail and pass under one identity."""

import json

from harness import child


def flaky_campaign(bench, rows=2, flags=(), **keys):
    row = {"prompt": "Dictated reply: Paris", "expect": "Paris"}
    bench.write("rows.jsonl", "".join(json.dumps(row | {"id": n}) + "\n" for n in range(rows)))
    (bench.folder / "state").mkdir(exist_ok=True)
    return {
        "name": "nightly",
        "candidate": child("--state", bench.folder / "state", *flags),
        "step": [{"id": "ours", "kind": "cases", "file": "rows.jsonl"}],
    } | keys


def run_with(bench, campaign, faults, *arguments):
    bench.write("state/faults", faults)
    return bench.run(campaign, *arguments)


def plan_of(run):
    return json.loads((run.bundle / "plan.json").read_text())


def codes(run):
    return [code for code, _ in run.reasons]
