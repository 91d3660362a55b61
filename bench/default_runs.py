"""Runs the default campaign on two servers, as far as its behavioural steps go."""

import json
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measuring import QUALIFY

ROOT = Path(__file__).resolve().parents[1]


def is_ready(url: str) -> bool:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"{url}/health", timeout=5):
            return True
    except OSError:
        return False


@contextmanager
def serving(command: list[str]) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    quiet = subprocess.DEVNULL
    with subprocess.Popen([*command, "--port", str(port)], stdout=quiet, stderr=quiet) as server:
        try:
            while not is_ready(url := f"http://127.0.0.1:{port}"):
                if server.poll() is not None:
                    raise RuntimeError(f"{command} did not start")
                time.sleep(0.05)
            yield url
        finally:
            server.kill()


@dataclass
class Result:
    reasons: list[dict[str, Any]]  # those that the behavioural steps give
    metrics: dict[str, Any]
    seconds: float
    tokens: dict[str, dict[str, int]]  # generated, by profile and step

    @property
    def cause(self) -> str:
        if not self.reasons:
            return "not refused"
        first = self.reasons[0]
        lines = first["message"].splitlines()
        said = " ".join(lines[:2] if "attempts failed" in lines[0] else lines[:1])
        return f"[{first['attribution']}] {first['step']}: {said}"


def tokens_in(body: str) -> int:
    """By the usage of a reply, or by its events if it has none."""
    texts = [line[6:] for line in body.splitlines() if line.startswith("data: {")] or [body]
    for text in reversed(texts):
        if '"usage"' in text:
            document = json.loads(text)
            usage = document.get("response", document).get("usage") or {}
            if count := usage.get("completion_tokens", usage.get("output_tokens")):
                return int(count)
    return len(texts) - 1


def generated_tokens(bundle: Path) -> dict[str, dict[str, int]]:
    tokens: dict[str, dict[str, int]] = {}
    for segment in sorted(bundle.glob("observations/[a-z]*/*/*")):
        step, profile = segment.parts[-3:-1]
        lines = subprocess.check_output(["zstd", "-dcf", segment], text=True).splitlines()
        bodies = [json.loads(line)["result"].get("body", "") for line in lines]
        steps = tokens.setdefault(profile, {})
        steps[step] = steps.get(step, 0) + sum(map(tokens_in, filter(None, bodies)))
    return {profile: steps | {"speed": 0} for profile, steps in tokens.items()}


def run_default(incumbent: list[str] | Path, candidate: list[str]) -> Result:
    """Interrupts the run as its speed step begins, so that the campaign stays as it is.

    The incumbent is a server's command, or a baseline.
    """
    is_live = isinstance(incumbent, list)
    standing = serving(incumbent) if isinstance(incumbent, list) else nullcontext(str(incumbent))
    with tempfile.TemporaryDirectory() as folder, standing as old:
        bundle = Path(folder) / "bundle"
        with serving(candidate) as new:
            began = time.monotonic()
            urls = ["--url" if is_live else "--baseline", old, "--candidate-url", new]
            run = subprocess.Popen(
                [QUALIFY, "run", *urls, "--out", bundle, "--format", "json"],
                cwd=folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
            if run.stderr and any("Step speed" in line for line in run.stderr):
                run.send_signal(signal.SIGINT)
            seconds = time.monotonic() - began
            decision = json.loads(run.communicate()[0])
        reasons = [
            one
            for one in decision["reasons"]
            if one["step"] != "speed" and "interrupted by signal" not in one["message"]
        ]
        return Result(reasons, decision["metrics"]["candidate"], seconds, generated_tokens(bundle))
