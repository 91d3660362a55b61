"""Kills `switch` and `switch --back` at each journal record, between two llama-servers."""

import collections
import importlib
import sys
import tempfile
from pathlib import Path

from default_real import fetched

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "blackbox"))
harness = importlib.import_module("harness")
switch_harness = importlib.import_module("switch_harness")


def main() -> None:
    weights = fetched("QUALIFY_MODELS", "fetch-model") + "/model-Q8_0.gguf"
    program = [fetched("QUALIFY_LLAMA_SERVER", "fetch-server"), "-m", weights, "-t", "1"]
    for back in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            bench = harness.Bench(Path(folder))
            try:
                site = switch_harness.Site(bench, llama_server=program).approved()
                served = collections.Counter(switch_harness.kill_at_each_record(site, back))
            finally:
                for service in bench.services:
                    service.stop()
        print(f"switch{' --back' * back}: one served after each kill: {dict(served)}", flush=True)


if __name__ == "__main__":
    main()
