import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "blackbox"))

from harness import Bench
from served import Engine


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    bench.patience = 3600
    # Or each test would hash the engines anew.
    bench.env["XDG_CACHE_HOME"] = str(tmp_path.parent / "cache")
    yield bench
    for service in bench.services:
        service.stop()


@pytest.fixture
def serve(bench):
    def start(name, *flags, **variables):
        engine = Engine(bench.folder / f"engine{len(bench.services)}", name, flags, variables)
        bench.services.append(engine)
        return engine.start()

    return start


@pytest.fixture(scope="module", params=["vllm", "sglang"])
def incumbent(request, tmp_path_factory):
    """A start takes a minute, so the tests of an engine share one."""
    engine = Engine(tmp_path_factory.mktemp(request.param) / "service", request.param)
    yield engine.start()
    engine.stop()
