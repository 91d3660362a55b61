"""Holds what identity makes of flags and variables against an engine's own list of them.

A table has a line for each: how many values it takes (0, 1 or +), and then its spellings.
"""

import json
import re
import sys

from harness import ROOT
from host_harness import QUICK

# Each says where the server listens, logs or keeps its state, or is a key. None shapes an answer.
LEFT_OUT = re.compile(
    r".*-(host|port|port-base|addr|address|uds|socket|ip|debug|api-key|hf-token|served-model-name|root-path)"
    r"|(?!.*-opt-use-)(.*-)(log|logging|ssl)(-.*)?|--enable-metrics"
    r"|.*-(download|cache|storage|profiler|coredump|recorder|file)-dir|.*-(save|output)-(path|folder)"
    r"|\$vllm-((config|cache)-root|(assets|media)-cache|(rpc-base|debug-dump|xla-cache)-path)"
    # Libraries and programs count by content, wherever they are found.
    r"|\$vllm-(.*-so|rust-frontend|nccl-include|cuda-compatibility)-path"
    r"|\$sglang-(dspark-.*|test-.*)-path"
)
# Serves, and leaves the arguments that identity will read as they are.
STAND_IN = f"""
import runpy, sys
sys.argv[1:] = ["--port", sys.argv[sys.argv.index("--port") + 1]]
sys.path.insert(0, {str(ROOT / "tests/server")!r})
runpy.run_path({str(ROOT / "tests/server/serve.py")!r}, run_name="__main__")
"""


def engine_command(bench, name, *arguments):
    program = bench.write(f"engines/{name}", STAND_IN)
    return [sys.executable, "-S", str(program), *map(str, arguments), "--port", "{port}"]


def settings_seen(bench, name, rows, spelling):
    """By the number of its row, the names under which each value counts."""
    bench.write("model/model.safetensors", "weights")
    words, variables = [], {}
    for number, (count, *names) in enumerate(rows):
        flag = names[min(spelling, len(names) - 1)]
        is_a_place = re.search(r"_(DIR|ROOT)$|^\$VLLM_(ASSETS|MEDIA)_CACHE|(?<!FAST)_PATH$", flag)
        if flag.startswith("$"):
            variables[flag[1:]] = f"/v{number}" if is_a_place else "1"
        elif flag not in ("--port", "--model", "--model-path"):
            words += [flag, *[f"v{number}"] * {"0": 0, "1": 1, "+": 2}[count]]
    command = engine_command(bench, name, "serve", "model", *words)
    run = bench.run({"candidate": {"command": command, "env": variables}, "step": [QUICK]})
    sidecar = json.loads((run.bundle / "private/identities/candidate/before.json").read_text())
    return sidecar["settings"]


def check_settings(bench, name, table):
    rows = [line.split() for line in table.splitlines()]
    # The opposite of a switch is no other spelling of it.
    rows = [[word for word in row if not word.startswith("--no-")] for row in rows]
    rows = [row for row in rows if len(row) > 1]
    first, second, third = (settings_seen(bench, name, rows, spelling) for spelling in range(3))
    pairs = [{(one["name"], one["value"]) for one in seen} for seen in (first, second, third)]
    assert pairs[0] == pairs[1] == pairs[2], "two spellings of a flag count as two"
    assert {value for flag, value in pairs[0] if flag == "positional"} == {"serve"}

    names, values = {flag for flag, _ in pairs[0]}, {value.strip("/") for _, value in pairs[0]}
    lost = [
        flag
        for number, (_, flag, *others) in enumerate(rows)
        if not names & {flag, *others} and f"v{number}" not in values
    ]
    assert len(lost) < len(rows) / 5
    assert [one for one in lost if not LEFT_OUT.fullmatch(one.lower().replace("_", "-"))] == []
