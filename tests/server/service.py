"""Stands in for a service manager: `service.py start FOLDER` and `service.py stop FOLDER`.

FOLDER/command holds the server's arguments as JSON. Each call is added to FOLDER/history.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path


def start(folder: Path) -> None:
    server = subprocess.Popen(json.loads((folder / "command").read_text()), start_new_session=True)
    with (folder / "pids").open("a") as pids:
        pids.write(f"{server.pid}\n")


def stop(folder: Path) -> None:
    """Signals only what `start` launched, and only while that pid is still the server."""
    expected = "\0".join(json.loads((folder / "command").read_text())[1:3])
    for pid in (folder / "pids").read_text().split():
        try:
            if expected in Path(f"/proc/{pid}/cmdline").read_text():
                os.kill(int(pid), signal.SIGTERM)
        except (FileNotFoundError, ProcessLookupError):
            pass
    (folder / "pids").write_text("")


if __name__ == "__main__":
    verb, state = sys.argv[1], Path(sys.argv[2])
    with (state / "history").open("a") as history:
        history.write(verb + "\n")
    if (state / f"{verb}-fails").exists():
        sys.exit(f"{verb} was refused")
    {"start": start, "stop": stop}[verb](state)
