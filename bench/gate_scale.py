"""Times `gate` on 10,000 and 100,000 attempts, whole and streamed. The baseline is `zstdcat | jq`,
which only parses the same observations. Then times the commands that read only the sealed grades.

    python3 bench/gate_scale.py [FOLDER]

Bundles that FOLDER already holds are used again.
"""

import json
import sys
from pathlib import Path

from measuring import (
    QUALIFY,
    best_of,
    measure,
    paced_server,
    run_command,
    scratch_folder,
    verdict,
    write_copying_cases,
)

SIZES = (10_000, 100_000)
RUNS = 3


def step_of(kind: str, attempts: int, folder: Path) -> dict[str, object]:
    if kind == "capacity":
        return {"kind": kind, "requests": attempts, "max_tokens": 128, "concurrency": 16}
    write_copying_cases(folder / "cases.jsonl", attempts)
    return {"kind": kind, "file": "cases.jsonl", "concurrency": 16}


def main(folder: Path) -> None:
    print(f"Of {RUNS} runs, the least time and the most memory. A growth of 1 is linear.")
    for kind, replies in (("cases", "whole replies"), ("capacity", "128-token streams")):
        least_each = 0.0
        for attempts in SIZES:
            bundle = folder / f"{kind}-{attempts}"
            if not bundle.exists():
                with paced_server() as url:
                    measure(run_command(bundle, {"url": url}, step_of(kind, attempts, folder)))
            command = [str(QUALIFY), "gate", str(bundle), "--format", "json"]
            gate = best_of([measure(command) for _ in range(RUNS)])
            assert json.loads(gate.output)["steps"][0]["passes"] == attempts
            segments = "find . -path '*observations/*' -type f -exec zstdcat -f {} +"
            parse = measure(["sh", "-c", f"{segments} | jq empty"], cwd=bundle)
            least_each = least_each or gate.cpu_s / attempts
            print(
                f"{replies:18}{attempts:7}{gate}, {gate.wall_s / parse.wall_s:.2f} of jq's time, "
                f"growth {gate.cpu_s / attempts / least_each:.2f}",
                flush=True,
            )
        print(f"  under 5 s and 200 MB: {verdict(gate.wall_s < 5 and gate.peak_mb < 200)}")
        for words in (["report"], ["show", "--failed"]):
            read = best_of([measure([QUALIFY, *words, bundle]) for _ in range(RUNS)])
            print(
                f"  {' '.join(words):23}{read}, {read.wall_s / gate.wall_s:.2f} of gate's time; "
                f"under 2 s: {verdict(read.wall_s < 2)}"
            )


if __name__ == "__main__":
    with scratch_folder() as scratch:
        main(Path(sys.argv[1]).resolve() if sys.argv[1:] else scratch)
