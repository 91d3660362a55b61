"""The traffic step: on a rare shape, on a large log, and on two equal llama-servers."""

import argparse
import json
import runpy
import sys
from pathlib import Path
from typing import Any

from default_real import llama_server
from default_runs import ROOT, serving
from measuring import QUALIFY, Cost, measure, scratch_folder, verdict

LOGS = runpy.run_path(str(ROOT / "tests/blackbox/log_harness.py"))
SERVE = [sys.executable, "-S", str(ROOT / "tests/server/serve.py")]
STEP = {"kind": "traffic", "file": "log.jsonl"}


def qualify(command: str, folder: Path, urls: tuple[str, str], **keys: Any) -> Cost:
    campaign = {"incumbent": {"url": urls[0]}, "candidate": {"url": urls[1]}, "step": [STEP]}
    (folder / "campaign.json").write_text(json.dumps(campaign | keys))
    key = ["--key", "key.pem", "--store", f"runs{keys['seed']}"] if command == "run" else []
    return measure([QUALIFY, command, "campaign.json", *key, "--format", "json"], (0, 1), folder)


def rare_shape(runs: int) -> None:
    faulty = [*SERVE, "--fault", "json-lost-with-a-stop"]
    named = 0
    with scratch_folder() as folder, serving(SERVE) as old, serving(faulty) as new:
        (folder / "log.jsonl").write_text(LOGS["mixed_log"](10_000))
        for seed in range(runs):
            decision = json.loads(qualify("run", folder, (old, new), seed=seed).output)
            named += "with a JSON schema and a stop string" in str(decision["reasons"])
            print(decision["metrics"]["candidate"]["traffic.requests"], "requests", flush=True)
    print(f"the shape was named in {named} of {runs} runs: {verdict(named == runs)}")


def large_log(_: int) -> None:
    def as_litellm(body: dict[str, Any]) -> dict[str, Any]:
        return {
            "call_type": "acompletion",
            "messages": body["messages"],
            "model_parameters": body | {"messages": None},
        }

    bodies = [LOGS["usual_request"](number) for number in range(1000)]
    for body in bodies:
        body["messages"][-1]["content"] += " It goes on, as a real prompt does.\n" * 50
    for name, rows in [("request bodies", bodies), ("LiteLLM", map(as_litellm, bodies))]:
        with scratch_folder() as folder:
            block = LOGS["lines"](rows)
            with (folder / "log.jsonl").open("w") as log:
                log.writelines([block] * 1000)
            cost = qualify("check", folder, ("http://a.invalid", "http://b.invalid"))
        print(
            f"{name}, {len(block) / 1e6:.2f} GB: {cost.wall_s:.1f} s and {cost.peak_mb:.0f} MB: "
            + verdict(cost.wall_s < 30 and cost.peak_mb < 200)
        )


def equal_servers(runs: int) -> None:
    topics = ["ship", "garden", "storm", "letter", "bridge", "winter", "market", "clock"]
    rows = [
        LOGS["asking"](f"{opening} a {topic}.", temperature=0.8, max_tokens=24, stream=stream)
        for opening in ["Describe", "Give one fact about", "Name a use of", "Say in French:"]
        for topic in topics
        for stream in (False, True)
    ]
    refused = 0
    server = llama_server("1")
    with scratch_folder() as folder, serving(server) as old, serving(server) as new:
        (folder / "log.jsonl").write_text(LOGS["lines"](rows))
        for seed in range(runs):
            reasons = json.loads(qualify("run", folder, (old, new), seed=seed).output)["reasons"]
            print(reasons or "promote", flush=True)
            refused += bool(reasons)
    print(f"{refused} of {runs} runs of {len(rows)} requests refused: {verdict(refused == 0)}")


def main() -> None:
    parts = {part.__name__: part for part in (rare_shape, large_log, equal_servers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--runs", type=int, default=10)
    options = parser.parse_args()
    parts[options.part](options.runs)


if __name__ == "__main__":
    main()
