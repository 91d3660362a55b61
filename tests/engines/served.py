"""An engine from scripts/serve-engine, as a service."""

import functools
import json
import os
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

from harness import ROOT, free_port, wait_for

SERVE_ENGINE = str(ROOT / "scripts/serve-engine")
DAEMON = "/sbin/start-stop-daemon"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@functools.cache
def installed(name, model=MODEL):
    """The folder of its Python environment."""
    env = os.environ | {"ENGINE_MODEL": model}
    return Path(subprocess.check_output([SERVE_ENGINE, name], text=True, env=env).strip())


def patched(name, folder, file, line, replacement):
    """For PYTHONPATH: a copy of the engine's package with one line changed."""
    (package,) = installed(name).glob(f"lib/python3*/site-packages/{name}")
    folder.mkdir()
    subprocess.run(["cp", "-a", package, folder], check=True)
    source = folder / name / file
    assert source.read_text().count(line) == 1
    source.write_text(source.read_text().replace(line, replacement))
    return str(folder)


class Engine:
    def __init__(self, folder, name, flags=(), variables=None):
        variables = variables or {}
        installed(name, variables.get("ENGINE_MODEL", MODEL))
        folder.mkdir()
        self.name, self.port, self.log = name, free_port(), folder / "log"
        self.root = f"http://127.0.0.1:{self.port}"
        self.pid_file = folder / "pid"
        self.program = [SERVE_ENGINE, name, str(self.port), *map(str, flags)]
        cache = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
        self.variables = variables | {"XDG_CACHE_HOME": str(cache)}

    def managed(self):
        daemon = [DAEMON, "--pidfile", str(self.pid_file)]
        start = ["--start", "--background", "--make-pidfile", "--output", str(self.log)]
        variables = [f"{name}={value}" for name, value in self.variables.items()]
        return self.attached() | {
            "start": [
                *daemon,
                *start,
                "--startas",
                "/usr/bin/env",
                "--",
                *variables,
                *self.program,
            ],
            "stop": [
                *daemon,
                "--stop",
                "--oknodo",
                "--retry",
                "TERM/60/KILL/5",
                "--remove-pidfile",
            ],
        }

    def attached(self):
        return {"url": f"{self.root}/v1"}

    def start(self):
        subprocess.run(self.managed()["start"], check=True)
        wait_for(self.pid_file.exists)
        wait_for(lambda: self.answers() or not self.runs(), 600)
        assert self.answers(), self.log.read_text()[-4000:]
        return self

    def stop(self):
        subprocess.run(self.managed()["stop"], check=True, stdout=subprocess.DEVNULL)

    def runs(self):
        return subprocess.run([DAEMON, "--status", "--pidfile", self.pid_file]).returncode == 0

    def fetch(self, path, body=None):
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(
            self.root + path, data, {"Content-Type": "application/json"}
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(request, timeout=600) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    def answers(self):
        try:
            return self.fetch("/health")[0] == 200
        except OSError:
            return False
