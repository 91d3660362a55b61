"""Times the default top_p step as a user runs it: 272 rows and 8 forced cases on the host executor,
with the bundle written, regraded and sealed. Then times `gate` on that bundle.

    python3 bench/top_p_run.py [BINARY]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 5


def measure(command: list[str]) -> tuple[float, float, float]:
    """Wall seconds, processor seconds and peak megabytes."""
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - began
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    binary = sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).parents[1] / "build/qualify")
    with tempfile.TemporaryDirectory() as scratch:
        bundles = [f"{scratch}/{number}" for number in range(RUNS)]
        step = [binary, "top-p", "--executor", "host", "--key", f"{scratch}/key.pem"]
        results = {
            "top-p": [measure([*step, "--store", f"{one}.store", "--out", one]) for one in bundles],
            "gate": [measure([binary, "gate", one]) for one in bundles],
        }
    print(f"Of {RUNS} runs, the least time and the most memory. The goal is 10 s and 500 MB.")
    for name, runs in results.items():
        wall, processor, memory = zip(*runs, strict=True)
        print(
            f"{name:6}{min(wall):6.2f} s{min(processor):6.2f} s of processor{max(memory):5.0f} MB"
        )


if __name__ == "__main__":
    main()
