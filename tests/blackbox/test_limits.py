"""Input past each limit in the manual is refused by name, under a cap on memory and time."""

import json
import os
import resource
import shutil
import struct
import subprocess
import sys

import pytest
from harness import Bench, Run, child
from tool_results import anvil_capacity, anvil_rows

MIB = 1 << 20
MEMORY = 400 * MIB
SECONDS = 120
SERVER = {"url": "http://127.0.0.1:1/v1"}  # `check` sends nothing
SMOKE = {"kind": "preflight", "checks": ["smoke"]}
RESULT = anvil_capacity(anvil_rows(1, 5))

# A sanitizer reserves terabytes for its own books.
SANITIZED = bool(os.environ.get("QUALIFY_SANITIZED"))


def capped(bench, *arguments, memory=MEMORY):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))

    process = bench.spawn(*arguments, preexec_fn=None if SANITIZED else cap)
    try:
        out, err = process.communicate(timeout=SECONDS)
    finally:
        process.kill()
    return Run(subprocess.CompletedProcess([], process.returncode, out, err), None)


def refused(bench, words, *arguments, code=2):
    result = capped(bench, *arguments)
    assert (result.code, words in result.err) == (code, True), result
    assert len(result.err) < 20_000


def sparse(bench, name, size, start=b""):
    path = bench.write(name, start)
    os.truncate(path, size)
    return path


def served(*steps, **keys):
    return json.dumps({"candidate": SERVER, "step": list(steps or [SMOKE])} | keys)


def with_body(body):
    return served(candidate=SERVER | {"body": body})


DOTTED = "{" + ".".join("a" * 990) + " = [\n"
CAMPAIGNS = {
    "cannot read more than 1048576 bytes": lambda: "#" * (MIB + 1),
    "nested too deeply": lambda: '{"step": ' + "[" * 500_000,
    "64 levels are the most": lambda: "a = " + "[" * 65 + "]" * 65,
    "maximum nested value depth": lambda: "a = " + "[" * 500_000,
    "more than 1000 dots": lambda: "a" + ".a" * 500_000 + " = 1",
    "more than 4000 dots": lambda: "a = [\n" + DOTTED * 120 + "]}\n" * 120 + "]",
    "have more than 1000 bytes": lambda: with_body({"k" * 400_000: [0] * 90_000}),
    "more than 100000 values": lambda: with_body({"k": [0] * 100_000}),
    "give 1 to 1000": lambda: served(*[SMOKE] * 1001),
    "give 1 to 10000": lambda: served(candidate={"command": ["a"] * 10_001}),
    '"variant" has 101 items': lambda: served(variant=[{"name": "a"}] * 101),
    '"target" has 101 items': lambda: served(target=[{"name": "a"}] * 101),
    "give at most 1000": lambda: served(control={f"c{n}": SERVER for n in range(1001)}),
    "at most 64 characters": lambda: served(SMOKE | {"id": "a" * 65}),
    "at most 30 days": lambda: served(max_downtime="31d"),
    "268435456 logits at most": lambda: served({"kind": "top_p", "shapes": [[2**24, 17]]}),
    "from 1 to 16777216": lambda: served({"kind": "top_p", "shapes": [[2**24 + 1, 1]]}),
}


@pytest.mark.parametrize("words", CAMPAIGNS)
def test_a_campaign(bench, words):
    refused(bench, words, "check", bench.write("c", CAMPAIGNS[words]()))


def test_only_the_first_faults_are_shown(bench):
    campaign = bench.write("c", served(SMOKE | {f"key{n}": 0 for n in range(5000)}))
    assert capped(bench, "check", campaign).err.count("unknown key") == 20


def test_the_files_of_a_step(bench):
    def step_is_refused(words, step):
        refused(bench, words, "check", bench.write("c", served(step)))

    sparse(bench, "huge.png", 256 * MIB + 1)
    step_is_refused("more than 256 MiB", {"kind": "cases", "file": "huge.png"})
    step_is_refused("more than 256 MiB", {"kind": "top_p", "logits": ["huge.png"]})
    bench.write("rows.jsonl", json.dumps({"prompt": "?", "expect": "4", "image": "huge.png"}))
    step_is_refused("it may have 256 MiB", {"kind": "cases", "file": "rows.jsonl"})

    bench.write("rows.jsonl", '{"expect": "4", "prompt": ' + "[" * 200 + "]" * 200 + "}")
    step_is_refused("more than 128 deep", {"kind": "cases", "file": "rows.jsonl"})
    sparse(bench, "one-line", 32 * MIB)
    step_is_refused("UTF-8", {"kind": "cases", "file": "one-line"})

    header = b"{'descr': '<f2', 'fortran_order': False, 'shape': (%d,), }\n" % (2**24 + 1)
    bench.write("wide.npy", b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header)
    step_is_refused("more than 2^24 logits", {"kind": "top_p", "logits": ["wide.npy"]})


def test_a_count_of_shards(bench):
    refused(bench, "at most 1000", "run", bench.write("c", served()), "--shard", "1/1001")


def test_a_file_to_import(bench):
    def import_is_refused(words, file):
        refused(bench, words, "import", file, "--out", "out")

    import_is_refused("larger than the 512 MiB", sparse(bench, "huge", 512 * MIB + 1))
    import_is_refused("more than 128 deep", bench.write("deep", "[" * MIB))
    import_is_refused("more than 1000 results", bench.write("many", json.dumps([RESULT] * 1001)))
    import_is_refused("is too large", bench.write("long", RESULT | {"wall_clock_ms": 1e31}))


@pytest.mark.skipif(SANITIZED, reason="there is no cap to reach")
def test_running_out_of_memory_is_said_in_words(bench):
    result = capped(bench, "import", sparse(bench, "big", 500 * MIB), "-o", "out", memory=64 * MIB)
    assert (result.code, "out of memory" in result.err) == (2, True), result


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("original"))
    assert bench.qualify("import", bench.write("a.json", RESULT), "--out", "bundle").code == 0
    return bench.folder / "bundle"


@pytest.fixture
def bundle(bench, original):
    return shutil.copytree(original, bench.folder / "bundle")


def test_files_that_commands_take(bench, bundle):
    sparse(bench, "huge", 1 << 40)
    review = ["review", bundle, "--name", "Bo", "--disposition", "accept"]
    refused(bench, "more than 1048576 bytes", "gate", bundle, "--policy", "huge")
    refused(bench, "more than 65536 bytes", "gate", bundle, "--trust", "huge")
    refused(bench, "more than 65536 bytes", *review, "--key", "huge")
    refused(bench, "more than 65536 bytes", *review, "--findings", "huge")
    refused(bench, "holds at most 65536", *review, "--finding", "x" * 65536)


@pytest.mark.parametrize(
    ("names", "size", "words"),
    [
        (["plan.json"], 512 * MIB + 1, "plan.json: is larger than 536870912 bytes"),
        (["seals/1.dsse.json"], 1 << 40, "is larger than 536870912 bytes"),
        (["journal.jsonl"], 1 << 40, "journal.jsonl: was changed"),
        (["attestations/a.json"], MIB + 1, "is larger than 1048576 bytes"),
        ([f"attestations/{n}.json" for n in range(257)], 1, "more than 256 files"),
    ],
)
def test_a_bundle(bench, bundle, names, size, words):
    for name in names:
        sparse(bench, bundle / name, size)
    refused(bench, words, "gate", bundle, code=3)


def test_nesting_in_a_bundle(bench, bundle):
    bench.write(bundle / "seals/1.dsse.json", "[" * MIB)
    refused(bench, "more than 128 deep", "gate", bundle, code=3)


def failure_in(bench, campaign):
    result = capped(bench, "run", bench.write("c", campaign), "--out", "out", "--format", "json")
    assert result.code == 1, result
    return result.message("gate_failed")


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("sends-a-gigabyte", "more than 67108864 bytes"),
        ("sends-single-bytes", "more than 1048576 pieces"),
        ("sends-long-headers", "more than 65536 bytes of headers"),
        ("nests-json", "more than 128 deep"),
        ("sends-many-values", "more than 2097152 values"),
    ],
)
def test_a_reply(bench, fault, words):
    assert words in failure_in(bench, {"candidate": child("--fault", fault), "step": [SMOKE]})


def test_the_results_of_a_harness(bench):
    code = "import sys; open(sys.argv[1], 'w').truncate(1 << 40)"
    step = {"kind": "command", "command": [sys.executable, "-S", "-c", code, "{out}/results.json"]}
    assert "larger than 64 MiB" in failure_in(bench, {"candidate": child(), "step": [step]})
