"""From a flag to a verified server, on llama-server: `run --try`, `bisect` and `verify`."""

import argparse
import json
import subprocess
import tempfile
import time

from default_real import llama_server
from default_runs import serving
from measuring import QUALIFY

HARMFUL = "-ctk q4_0 -fa on"
AMONG_EIGHT = (
    "--metrics -b 1024 -ub 256 --no-warmup --rope-freq-base 50000 --timeout 900 --mlock --poll 0"
)
HARMLESS = ["-ctk", "q8_0", "-ctv", "q8_0", "-fa", "on"]


def timed(folder: str, *arguments: str) -> str:
    began = time.monotonic()
    done = subprocess.run([QUALIFY, *arguments], cwd=folder, capture_output=True, text=True)
    print(f"$ qualify {' '.join(arguments)}\n{done.stdout or done.stderr}", end="")
    print(f"exit {done.returncode}, {time.monotonic() - began:.0f} s\n", flush=True)
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", default="2")
    parser.add_argument("--keep", help="a folder for the bundles")
    options = parser.parse_args()
    incumbent = llama_server(options.threads)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or scratch
        with serving(incumbent) as url:
            timed(folder, "run", "--url", url, "--try", HARMFUL, "--out", "kv4")
            timed(folder, "run", "--url", url, "--try", AMONG_EIGHT, "--out", "eight")
            found = json.loads(timed(folder, "bisect", "eight", "--format", "json"))
            print(f"{len(found['launches'])} launches; the goal is 5 at most\n")
            timed(folder, "run", "--url", url, "--try", " ".join(HARMLESS), "--out", "kv8")
        for flags in (HARMLESS, [*HARMLESS, "-ub", "256"], [*HARMLESS[2:], "-ctk", "q4_0"]):
            with serving(incumbent + flags) as url:
                print("Deployed with", *flags)
                timed(folder, "verify", "kv8", "--url", url)


if __name__ == "__main__":
    main()
