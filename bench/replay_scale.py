"""Times `compare` and `gate` on runs of 10,000 and 100,000 rows. The bundles are real: qualify
makes them from a file of packets, against a server that answers at once in llama-server's words.

    python3 bench/replay_scale.py [BINARY [FOLDER]]

Bundles that FOLDER already holds are used again.
"""

import asyncio
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

SIZES = (10_000, 100_000)
RUNS = 3
STREAMED_TOKENS = 128
ROUTES = ("proceed", "hold", "reject")
SCHEMA = {
    "type": "object",
    "properties": {"route": {"enum": ROUTES}, "facts": {"items": {"type": "string"}}},
    "required": ["route", "facts", "reason"],
}
ENVELOPE = {
    "created": 1766670000,
    "id": "chatcmpl-Zq3yUe0c7XbN1mK8vTfL2sWd9RgHj4Pa",
    "model": "model",
    "system_fingerprint": "b1-3c585b3",
}
TIMINGS = {"cache_n": 0, "prompt_n": 120, "prompt_ms": 91.337, "predicted_ms": 612.048}


def usage(tokens: int) -> dict[str, int]:
    return {"prompt_tokens": 120, "completion_tokens": tokens, "total_tokens": 120 + tokens}


def whole_reply(request: bytes, drift: int) -> bytes:
    number = zlib.crc32(json.loads(request)["messages"][0]["content"].encode())
    answer = {
        "route": ROUTES[(number + drift) % 3],
        "facts": [f"F{number % 5}", "F5"],
        "reason": f"The count in F{number % 5} is {number % 977}, which is past the limit.",
    }
    message = {"role": "assistant", "content": json.dumps(answer)}
    choice = {"finish_reason": "stop", "index": 0, "message": message}
    reply = {"choices": [choice], **ENVELOPE, "usage": usage(40), "timings": TIMINGS}
    return json.dumps(reply, separators=(",", ":")).encode()


def streamed_reply() -> bytes:
    deltas = [{"content": f" w{random.randrange(9999)}"} for _ in range(STREAMED_TOKENS)]
    choices: list[object] = [[{"finish_reason": None, "index": 0, "delta": one}] for one in deltas]
    choices.append([{"finish_reason": "length", "index": 0, "delta": {}}])
    events = [{"choices": one, **ENVELOPE} for one in choices]
    events.append({"choices": [], **ENVELOPE, "usage": usage(STREAMED_TOKENS)})
    lines = [*(json.dumps(one, separators=(",", ":")) for one in events), "[DONE]"]
    return "".join(f"data: {line}\n\n" for line in lines).encode()


async def serve(port: int, drift: int) -> None:
    streams = [streamed_reply() for _ in range(200)]

    async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = b'{"data": [{"id": "model"}]}'
            if head.startswith(b"post"):
                request = await reader.readexactly(
                    int(head.split(b"content-length:")[1].split()[0])
                )
                streamed = b'"stream":true' in request
                body = random.choice(streams) if streamed else whole_reply(request, drift)
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    await (await asyncio.start_server(talk, "127.0.0.1", port)).serve_forever()


def replay_step(folder: Path, rows: int) -> dict[str, object]:
    rule = (
        "Reject if more than 20 tests failed, hold if more than 5 reviews are open, else proceed."
    )
    with (folder / "packets.jsonl").open("w") as file:
        for row in range(rows):
            facts = [
                f"F{n}: Check {n} of release {row} counts {row * n % 97} items." for n in range(6)
            ]
            prompt = "\n".join([*facts, rule, "Answer in JSON, with route, facts and reason."])
            print(json.dumps({"id": f"r{row}", "prompt": prompt, "expect": "hold"}), file=file)
    return {"kind": "replay", "file": "packets.jsonl", "schema": json.dumps(SCHEMA)}


def make_bundle(binary: str, bundle: Path, step: dict[str, object], drift: int = 0) -> str:
    server = [sys.executable, str(Path(__file__).resolve()), "--serve", "{port}", str(drift)]
    candidate = {"command": server, "dialect": "openai"}
    campaign = bundle.with_suffix(".json")
    campaign.write_text(json.dumps({"candidate": candidate, "step": [step | {"concurrency": 8}]}))
    if not bundle.exists():
        places = ["--out", bundle, "--store", bundle.with_suffix(".store")]
        run = [binary, "run", campaign, *places, "--key", bundle.with_name("key.pem")]
        subprocess.run(list(map(str, run)), capture_output=True, check=False)
    return str(bundle)


def measure(command: list[str], expected: bytes) -> tuple[float, float, float]:
    """Wall seconds, processor seconds and peak megabytes."""
    with tempfile.TemporaryFile() as out:
        began = time.perf_counter()
        _, _, used = os.wait4(subprocess.Popen(command, stdout=out).pid, 0)
        wall = time.perf_counter() - began
        out.seek(0)
        if expected not in out.read(1 << 20):
            sys.exit(f"{' '.join(command)} did not print {expected.decode()}")
    return wall, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6


def jobs_for(binary: str, folder: Path, rows: int) -> dict[str, tuple[list[str], str]]:
    """Each command, with what it prints only if it has been through every row."""
    step = replay_step(folder, rows)
    first, second, drifted = (
        make_bundle(binary, folder / f"{name}-{rows}", step, drift)
        for name, drift in (("first", 0), ("second", 0), ("drifted", 1))
    )
    capacity = {"kind": "capacity", "requests": rows, "max_tokens": STREAMED_TOKENS}
    streamed = make_bundle(binary, folder / f"streamed-{rows}", capacity)
    return {
        "compare, all equal": (["compare", first, second], f'parsed_match": {rows}'),
        "compare, all drifted": (["compare", first, drifted], f'"route_drift": {rows}'),
        "gate, whole replies": (["gate", first], f'"attempts": {rows}'),
        "gate, 128-token streams": (["gate", streamed], f'"passes": {rows}'),
    }


def main(binary: str, folder: Path) -> None:
    print(
        f"Of {RUNS} runs, the least time and the most memory. The goal for compare: 10 s, 500 MB."
    )
    print("Growth is of the processor's time for each row; 1 is linear.")
    for_each_row: dict[str, float] = {}
    for rows in SIZES:
        for name, (arguments, expected) in jobs_for(binary, folder, rows).items():
            command = [binary, *arguments, "--format", "json"]
            runs = [measure(command, expected.encode()) for _ in range(RUNS)]
            wall, processor, memory = zip(*runs, strict=True)
            growth = min(processor) / rows / for_each_row.setdefault(name, min(processor) / rows)
            print(
                f"{name:24}{rows:8} rows{min(wall):7.2f} s{min(processor):7.2f} s of processor"
                f"{max(memory):5.0f} MB  growth {growth:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--serve"]:
        asyncio.run(serve(int(sys.argv[2]), int(sys.argv[3])))
    with tempfile.TemporaryDirectory() as scratch:
        given = [*sys.argv[1:], None, None]
        built = Path(__file__).parents[1] / "build/qualify"
        main(str(Path(given[0] or built).resolve()), Path(given[1] or scratch).resolve())
