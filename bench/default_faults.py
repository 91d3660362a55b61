"""The default campaign against each fault of the test server, and against harmless changes."""

import argparse
import re
import sys

from default_runs import ROOT, run_default

SERVE = [sys.executable, "-S", str(ROOT / "tests" / "server" / "serve.py")]
ABLE = [*SERVE, "--token-ms", "2", "--embeddings", "--adapter", "tuned", "--max-model-len", "4096"]

# What a harmless candidate adds to the incumbent's flags, and what both have.
HARMLESS = {
    "the same": ([], []),
    "another quantisation": (["--logit-noise", "0.1"], []),
    "both noisy": (["--logit-noise", "0.1"], ["--jitter", "0.2", "--lapse-rate", "0.1"]),
}


# They need more uptime than a short run has.
UNREACHED = {"stall-while-healthy", "engine-dies-under-load", "reasoning-degenerates"}


def listed_faults() -> list[str]:
    page = (ROOT / "docs/reference/faults.md").read_text()
    return [one for one in re.findall(r"^\| `([\w-]+)` \|", page, re.M) if one not in UNREACHED]


def try_faults(names: list[str]) -> None:
    for name in names or listed_faults():
        result = run_default(ABLE, [*ABLE, "--fault", name])
        print(f"{name}: {result.cause}", flush=True)


def count_false_alarms(runs: int) -> None:
    for name, (own, shared) in HARMLESS.items():
        results = [run_default([*SERVE, *shared], [*SERVE, *shared, *own]) for _ in range(runs)]
        alarms = [one.cause for one in results if one.reasons]
        tokens = sorted(
            max(sum(steps.values()) for steps in one.tokens.values()) for one in results
        )
        print(f"{name}: {len(alarms)} of {runs} refused", *alarms, sep="\n  ")
        print(f"  tokens a side: median {tokens[runs // 2]}, most {tokens[-1]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "faults", nargs="*", help="by default, all that docs/reference/faults.md lists"
    )
    parser.add_argument("--harmless", type=int, metavar="RUNS", help="count false alarms instead")
    options = parser.parse_args()
    if options.harmless:
        count_false_alarms(options.harmless)
    else:
        try_faults(options.faults)


if __name__ == "__main__":
    main()
