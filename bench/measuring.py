"""What the benchmarks share: the cost of a command, and qualify at work on the paced server."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[1] / "build"
QUALIFY = Path(os.environ.get("QUALIFY_BINARY", BUILD / "qualify")).resolve()
PACED_SERVER = os.environ.get("QUALIFY_PACED_SERVER", BUILD / "bench/paced_server")

Command = Sequence[str | Path]


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float
    output: str = ""

    def __str__(self) -> str:
        return f"{self.wall_s:6.2f} s{self.cpu_s:7.2f} CPU-s{self.peak_mb:6.0f} MB"


def measure(command: Command, exits: Sequence[int] = (0,), cwd: Path | None = None) -> Cost:
    """GNU time starts the command, since a child of Python inherits Python's peak memory."""
    with tempfile.NamedTemporaryFile("r") as peak:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        began = time.perf_counter()
        timed: Command = ["time", "-q", "-f", "%M", "-o", peak.name, *command]
        done = subprocess.run(timed, capture_output=True, text=True, cwd=cwd, check=False)
        wall_s = time.perf_counter() - began
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if done.returncode not in exits:
            sys.exit(f"{command[0]} exited {done.returncode}:\n{done.stdout[:4000]}{done.stderr}")
        cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return Cost(wall_s, cpu_s, int(peak.read()) * 1024 / 1e6, done.stdout)


def best_of(costs: Sequence[Cost]) -> Cost:
    """The least time, and the most memory."""
    return Cost(
        min(cost.wall_s for cost in costs),
        min(cost.cpu_s for cost in costs),
        max(cost.peak_mb for cost in costs),
        costs[-1].output,
    )


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@contextmanager
def paced_server(
    first_token_ms: float = 0, gap_ms: float = 0, slots: int = 1 << 30
) -> Iterator[str]:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    command = [PACED_SERVER, str(first_token_ms), str(gap_ms), str(slots)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            resource.prlimit(server.pid, resource.RLIMIT_NOFILE, (most_files, most_files))
            assert server.stdout
            yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


def truth_of(url: str) -> Any:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/truth") as reply:
        return json.load(reply)


def run_command(bundle: Path, candidate: dict[str, object], step: dict[str, object]) -> Command:
    """Writes a campaign of one step beside the bundle. Each run has a store of its own."""
    campaign = bundle.with_suffix(".json")
    campaign.write_text(
        json.dumps({"candidate": candidate | {"dialect": "openai"}, "step": [step]})
    )
    store, key = bundle.with_suffix(".store"), bundle.with_name("key.pem")
    places: Command = ["--out", bundle, "--store", store, "--key", key]
    return [QUALIFY, "run", campaign, *places, "--format", "json"]


def write_lines(path: Path, rows: Iterable[object]) -> str:
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path.name


def write_copying_cases(path: Path, count: int) -> list[str]:
    """Cases that the paced server answers rightly. Returns the prompts."""
    texts = [f"Order {number} ships on day {number * 7 % 365}." for number in range(count)]
    rows = [
        {"prompt": f"Copy this text exactly, and write nothing else: {text}", "expect": text}
        for text in texts
    ]
    write_lines(path, rows)
    return [row["prompt"] for row in rows]
