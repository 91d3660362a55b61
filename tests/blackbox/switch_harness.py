"""Two services to switch between. bench/switch_kills.py uses it too."""

import itertools
import json
import signal

from harness import SERVE, wait_for
from host_harness import processes_naming
from kill_harness import killer
from try_harness import RENDERING

TRUST = ("--trust", "home/.config/qualify/key.pem.pub")


class Site:
    """Two services, a router in the form of a file, and a run that promotes the second."""

    def __init__(self, bench, one_address=True, llama_server=None, program=None):
        self.bench = bench
        program = llama_server or program or SERVE
        self.old = bench.service(program=program)
        self.new = bench.service(program=program, port=self.old.port if one_address else None)
        for one, size in [(self.old, 512), (self.new, 600)]:
            real = ["-c", size, "--slot-save-path", one.folder]
            stand_in = ["--state", one.folder, "--max-model-len", size]
            one.set_flags(*(real if llama_server else stand_in))
        self.old.start()
        self.admitted = bench.write("admitted", "old")
        router = {"close": ["rm", "admitted"], "open": ["sh", "-c", "printf old > admitted"]}
        self.campaign = {
            "incumbent": self.old.managed(token_budget=16, **router),
            "candidate": self.new.managed(token_budget=16, exclusive=one_address),
            "step": [RENDERING],
            "restoration": {"checks": "smoke"},
        }
        run = bench.run(self.campaign)
        assert run.code == 0, run
        self.bundle = run.bundle

    def approved(self):
        assert self.bench.qualify("approve", self.bundle).code == 0
        return self

    def switch(self, *more):
        return self.bench.qualify("switch", self.bundle, *TRUST, *more)

    def serving(self):
        running = [one for one in (self.old, self.new) if processes_naming(one.folder)]
        assert len(running) == 1
        assert running[0].answers()
        assert self.admitted.exists()
        return "old" if running[0] is self.old else "new"


def kill_at_each_record(site, back, stride=1):
    """Which of the two served after each kill."""
    bench, library, seen = site.bench, killer(site.bench), []
    commands = {"new": ["switch", site.bundle, *TRUST], "old": ["switch", "--back"]}
    start, goal = ("new", "old") if back else ("old", "new")
    for number in itertools.count(1, stride):
        if site.serving() != start:
            assert bench.qualify(*commands[start]).code == 0
        record = bench.folder / f"record{number}"
        bench.env |= {"LD_PRELOAD": str(library), "KILL_AT": str(number)}
        process = bench.spawn(*commands[goal], "--out", record)
        del bench.env["LD_PRELOAD"]
        if bench.finish(process).code != -signal.SIGKILL:
            break
        wait_for(lambda record=record: not processes_naming(record))
        serving = site.serving()
        seen.append(serving)
        said = bench.qualify("restore", record)
        assert (said.code, said.out.startswith("Switched")) == (0, serving == goal), (number, said)
        assert said.out.endswith(f"{'candidate' if serving == 'new' else 'incumbent'} serves.\n")
        assert said.out[:-2] in json.dumps(bench.gate(record).decision["reasons"])
        assert "--resume" not in bench.qualify("gate", record).out
    return seen
