"""Times 1,000 short cases, 16 at a time, against a server that answers at once. The baseline is
curl, which sends the same prompts and neither grades nor records. Then times `--version`.

    python3 bench/cases.py
"""

import json
import subprocess
import time
from pathlib import Path
from statistics import median

from measuring import (
    QUALIFY,
    Command,
    best_of,
    measure,
    paced_server,
    run_command,
    scratch_folder,
    truth_of,
    verdict,
    write_copying_cases,
)

CASES = 1000
CONCURRENCY = 16
RUNS = 5


def curl_command(folder: Path, url: str, prompts: list[str]) -> Command:
    bodies = [json.dumps({"messages": [{"role": "user", "content": one}]}) for one in prompts]
    requests = [f"url {url}/v1/chat/completions\njson {json.dumps(one)}\n" for one in bodies]
    (folder / "curl.txt").write_text("next\n".join(f"{one}noproxy *\n" for one in requests))
    return ["curl", "-sS", "-Z", "--parallel-max", str(CONCURRENCY), "-K", folder / "curl.txt"]


def start_up_ms(program: Path | str) -> float:
    began = time.perf_counter()
    subprocess.run([program, "--version"], stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - began) * 1000


def main() -> None:
    with scratch_folder() as folder, paced_server() as url:
        prompts = write_copying_cases(folder / "cases.jsonl", CASES)
        step = {"kind": "cases", "file": "cases.jsonl", "concurrency": CONCURRENCY}
        ours = best_of(
            [measure(run_command(folder / str(run), {"url": url}, step)) for run in range(RUNS)]
        )
        our_tokens = truth_of(url)["tokens"]
        curl = best_of([measure(curl_command(folder, url, prompts)) for _ in range(RUNS)])
        # A run begins with one short request, to learn the server's quirks.
        assert 0 <= our_tokens - truth_of(url)["tokens"] <= 4 * RUNS, "they did different work"
    print(f"{CASES} cases; of {RUNS} runs, the least time and the most memory")
    print(f"  curl    {curl}")
    print(f"  qualify {ours}, {ours.cpu_s / curl.cpu_s:.1f} times curl's CPU")
    print(f"  under 1 CPU-second and 50 MB: {verdict(ours.cpu_s < 1 and ours.peak_mb < 50)}")

    turns = [(start_up_ms(QUALIFY), start_up_ms("curl")) for _ in range(100)]
    our_ms, curl_ms = (median(times) for times in zip(*turns, strict=True))
    print(f"--version, median of 100: qualify {our_ms:.1f} ms, curl {curl_ms:.1f} ms")
    print(f"  under 10 ms: {verdict(our_ms < 10)}")


if __name__ == "__main__":
    main()
