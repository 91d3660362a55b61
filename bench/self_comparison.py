"""The whole default campaign on two equal llama-servers: how often it promotes, and how soon.

With --beside, that other build of qualify then runs its own default campaign once.
"""

import argparse
import json
import statistics
from pathlib import Path

from default_real import llama_server
from default_runs import serving
from measuring import QUALIFY, Command, measure, scratch_folder, verdict


def run_once(server: list[str], beside: Path | None) -> tuple[bool, float]:
    """On new servers and in a store of its own, so that no run bears on another."""
    with serving(server) as old, serving(server) as new, scratch_folder() as folder:
        urls = ["--url", old, "--candidate-url", new]
        command: Command = [QUALIFY, "run", *urls, "--budget", "5m"]
        if beside:
            measure([beside, "init", *urls], cwd=folder)
            command = [beside, "run", "campaign.toml"]
        cost = measure([*command, "--key", "key.pem", "--format", "json"], (0, 1), folder)
    reasons = [one["message"] for one in json.loads(cost.output)["reasons"]]
    print(f"{cost.wall_s:4.0f} s  {'refused' if reasons else 'promote'}", *reasons, flush=True)
    return not reasons, cost.wall_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--beside", type=lambda name: Path(name).resolve())
    parser.add_argument("--threads", default="2")
    options = parser.parse_args()
    server = llama_server(options.threads)
    results = [run_once(server, None) for _ in range(options.runs)]
    promoted = sum(promotes for promotes, _ in results)
    median = statistics.median(seconds for _, seconds in results)
    print(f"{promoted} of {options.runs} promoted: {verdict(promoted >= 0.95 * options.runs)}")
    print(f"a median of {median:.0f} s; 3 minutes: {verdict(median <= 180)}")
    if options.beside:
        share = median / run_once(server, options.beside)[1]
        print(f"{share:.2f} of the other build's time; a fifth: {verdict(share <= 0.2)}")


if __name__ == "__main__":
    main()
