"""What the tests of `compare` and `fan-out` share."""

import json

import jsonschema
from harness import ROOT, child

SCHEMA = json.loads((ROOT / "schemas" / "comparison.schema.json").read_text())
EXACT = "exact_raw_and_parsed_match"
SIX = {"kind": "replay", "count": 6}
HOLDS = ["refund/1", "release/2"]  # the packets of those six that expect a hold


def replay(bench, *flags, steps=(SIX,), **keys):
    """The bundle of a run on the test server."""
    run = bench.run({"candidate": child(*flags, **keys), "step": list(steps)})
    assert run.code in (0, 1), run
    return run.bundle


def comparison_in(run):
    result = run.decision
    jsonschema.Draft7Validator(SCHEMA).validate(result)
    return result


def compare(bench, *arguments, code):
    run = bench.qualify("compare", *arguments, "--format", "json")
    assert run.code == code, run
    return comparison_in(run)


def classes(counts):
    return {name: count for name, count in counts["classes"].items() if count}


def causes(result):
    """Why rows are missing."""
    sides = [row[side] for row in result["drifted"] for side in ("left", "right")]
    return {side["problem"] for side in sides if "raw_sha256" not in side}


def packets(bench, name, answers, expect="hold"):
    """A step whose packets dictate the test server's answers."""
    rows = [
        {"id": f"p{number}", "prompt": f"Dictated reply: {answer}", "expect": expect}
        for number, answer in enumerate(answers, 1)
    ]
    bench.write(name, "".join(json.dumps(row) + "\n" for row in rows))
    return {"kind": "replay", "file": name}


def gpu_named(bench, name):
    """A folder for PATH, with an nvidia-smi that shows one GPU of that type."""
    line = f"GPU-1, {name}, 580.1, Default, 81559, 0, 81559"
    script = f'#!/bin/sh\ncase "$1" in --query-gpu=uuid,name,*) echo "{line}" ;; esac\n'
    program = bench.write(f"{name.split()[-1]}/nvidia-smi", script)
    program.chmod(0o755)
    return f"{program.parent}:{bench.env['PATH']}"
