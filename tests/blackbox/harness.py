"""Drives the built binary as a user would, in a folder and a home of its own."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("QUALIFY_BINARY", ROOT / "build" / "qualify")).resolve()
SHARED = ROOT.parent / "shared"
SERVE = [sys.executable, "-S", str(ROOT / "tests" / "server" / "serve.py")]
SERVICE = [sys.executable, "-S", str(ROOT / "tests" / "server" / "service.py")]

PREFLIGHT = {"kind": "preflight", "checks": ["smoke", "json"]}
SMALL_TOP_P = {"kind": "top_p", "seeds": [7], "shapes": [[4096, 4]]}


def fetched(script):
    """The path that one of the scripts/fetch-* prints."""
    return subprocess.check_output([ROOT / "scripts" / script], text=True).strip()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def child(*flags, **keys):
    """A profile for qualify to start."""
    return {"command": [*SERVE, "--port", "{port}", *map(str, flags)], **keys}


class Service:
    """A server under a stand-in service manager."""

    def __init__(self, folder, flags, port=None, program=None):
        self.folder = folder
        self.port = port or free_port()
        folder.mkdir()
        (folder / "pids").touch()
        self.program = program or [*SERVE, "--state", str(folder)]
        self.set_flags(*flags)

    def set_flags(self, *flags):
        command = [*self.program, "--port", self.port, *flags]
        (self.folder / "command").write_text(json.dumps(list(map(str, command))))

    def set_faults(self, *names):
        """From its next start, with no change to its identity."""
        (self.folder / "faults").write_text(" ".join(names))

    def command(self, verb):
        return [*SERVICE, verb, str(self.folder)]

    def start(self):
        subprocess.run(self.command("start"), check=True, stderr=subprocess.DEVNULL)
        wait_for(self.answers)
        (self.folder / "history").unlink()
        return self

    def stop(self):
        (self.folder / "stop-fails").unlink(missing_ok=True)
        subprocess.run(self.command("stop"), check=True)

    def answers(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://127.0.0.1:{self.port}/health", timeout=5):
                return True
        except urllib.error.HTTPError as refusal:
            return refusal.code == 401
        except OSError:
            return False

    def history(self):
        path = self.folder / "history"
        return path.read_text().split() if path.exists() else []

    def requests(self):
        path = self.folder / "requests"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def attached(self, **keys):
        return {"url": f"http://127.0.0.1:{self.port}/v1", **keys}

    def managed(self, **keys):
        return self.attached(start=self.command("start"), stop=self.command("stop"), **keys)


class Run:
    def __init__(self, finished, bundle):
        self.code = finished.returncode
        self.out = finished.stdout
        self.err = finished.stderr
        self.bundle = bundle

    def __repr__(self):
        return f"exit {self.code}\n{self.err}\n{self.out[-4000:]}"

    @property
    def decision(self):
        assert self.out, self
        return json.loads(self.out)

    @property
    def reasons(self):
        return [(one["code"], one["attribution"]) for one in self.decision["reasons"]]

    def message(self, code):
        findings = self.decision["reasons"] + self.decision["notes"]
        return "\n".join(one["message"] for one in findings if one["code"] == code)

    def metric(self, name, profile="candidate"):
        return self.decision["metrics"][profile][name]


class Bench:
    """One user's machine."""

    def __init__(self, folder):
        self.folder = folder
        self.binary = BINARY
        self.services = []
        self.runs = 0
        self.patience = 600  # for a command, in seconds
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith("XDG_")
        }
        self.env["HOME"] = str(folder / "home")

    def service(self, *flags, **keys):
        self.services.append(Service(self.folder / f"service{len(self.services)}", flags, **keys))
        return self.services[-1]

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = json.dumps(content, indent=1) if isinstance(content, dict) else content
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    def spawn(self, *arguments, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [self.binary, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, env=self.env, text=True, **streams)

    def finish(self, process, bundle=None):
        out, err = process.communicate(timeout=self.patience)
        return Run(subprocess.CompletedProcess([], process.returncode, out, err), bundle)

    def qualify(self, *arguments):
        return self.finish(self.spawn(*arguments))

    def begin(self, campaign, *arguments, **options):
        self.runs += 1
        bundle = self.folder / f"bundle{self.runs}"
        file = self.write("campaign.json", campaign)
        flags = ["--out", bundle, "--format", "json", *arguments]
        return self.spawn("run", file, *flags, **options), bundle

    def run(self, campaign, *arguments):
        return self.finish(*self.begin(campaign, *arguments))

    def gate(self, bundle, *arguments):
        return self.qualify("gate", bundle, "--format", "json", *arguments)

    def show(self, bundle, *arguments):
        shown = self.qualify("show", bundle, *arguments, "--format", "json")
        assert shown.code == 0, shown
        return [json.loads(line) for line in shown.out.splitlines()]


def journal(bundle):
    path = bundle / "journal.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


def wait_for_record(bundle, seconds=60, **fields):
    wait_for(lambda: any(fields.items() <= record.items() for record in journal(bundle)), seconds)
