"""Every version opens the evidence of each earlier release, and decides it alike.

It may add fields and reword sentences. A failure here is mended in the code, never in tests/kept/.
"""

import json
import re
import shutil
import subprocess

import pytest
from harness import ROOT, Bench

RELEASES = sorted(path.parent for path in ROOT.glob("tests/kept/*/questions.txt"))
QUESTIONS = [
    pytest.param(release, name, int(code), arguments, id=f"{release.name}-{name}")
    for release in RELEASES
    for name, code, *arguments in map(
        str.split, (release / "questions.txt").read_text().splitlines()
    )
]
SENTENCES = {"message", "detail", "differences", "discounted_because", "problem"}
MAY_GROW = {"notes", "untested"}


def changes(kept, now, path=""):
    """Each place where `now` does not hold what was kept."""
    name = path.rpartition("/")[2]
    if isinstance(kept, dict) and isinstance(now, dict):
        for key in sorted(kept.keys() - SENTENCES):
            yield from changes(kept[key], now.get(key, "(gone)"), f"{path}/{key}")
    elif isinstance(kept, list) and isinstance(now, list) and name in MAY_GROW:
        for item in kept:
            if all(any(changes(item, other)) for other in now):
                yield f"{path}: {item!r} is gone"
    elif isinstance(kept, list) and isinstance(now, list) and len(kept) == len(now):
        for index, pair in enumerate(zip(kept, now, strict=True)):
            yield from changes(*pair, f"{path}/{index}")
    elif kept != now:
        yield f"{path}: was {kept!r:.200}, is {now!r:.200}"


def ungraded_steps(attempts):
    return {one["step"] for one in attempts if one["passed"] is None}


def by_exchange(attempts, ungraded):
    """Format 1 sealed no grades, so a step that asks otherwise today shows its exchanges alone."""
    assert ungraded <= {"fidelity"}
    exchanges = {
        (one["step"], one["profile"], number)
        for one in attempts
        if one["step"] in ungraded
        for number in one["observations"]
    }
    return [one for one in attempts if one["step"] not in ungraded] + sorted(exchanges)


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """A user's machine for each release, with its files."""
    benches = {release: Bench(tmp_path_factory.mktemp("kept") / "release") for release in RELEASES}
    for release, bench in benches.items():
        shutil.copytree(release, bench.folder)
        subprocess.run(["tar", "-xf", "evidence.tar.xz"], cwd=bench.folder, check=True)
    return benches


@pytest.mark.parametrize(("release", "name", "code", "arguments"), QUESTIONS)
def test_the_answer_is_the_one_that_was_kept(unpacked, release, name, code, arguments):
    bench = unpacked[release]
    run = bench.qualify(*arguments, "--format", "json")
    assert run.code == code, run
    lines = (bench.folder / f"answers/{name}.jsonl").read_text().splitlines()
    kept = [json.loads(line) for line in lines]
    now = list(map(json.loads, run.out.splitlines())) if arguments[0] == "show" else [run.decision]
    if arguments[0] == "compare":
        # Its reasons are sentences too.
        kept, now = ([one | {"reasons": len(one["reasons"])} for one in x] for x in (kept, now))
    if arguments[0] == "show":
        kept, now = (by_exchange(rows, ungraded_steps(now)) for rows in (kept, now))
    assert kept
    assert list(changes(kept, now)) == []


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_kept_campaign_is_valid_and_a_kept_key_signs_a_kept_bundle(bench, unpacked, release):
    checked = bench.qualify("check", release / "campaigns/every-kind.toml")
    # That of 0.1.0 has `goodput` limits and no gate on them, which the changelog says to add.
    assert re.findall(r"^\S.*:\d+:\d+: (.*)", checked.err, re.M) == [
        "no gate reads these limits"
    ] * (release.name == "0.1.0")

    bundle = shutil.copytree(unpacked[release].folder / "runs/resumed", bench.folder / "bundle")
    key = shutil.copy(release / "keys/test-only-operator.pem", bench.folder)
    assert bench.qualify("approve", bundle, "--key", key).code == 0
    trusted = bench.gate(bundle, "--trust", release / "keys/test-only-operator.pem.pub")
    assert trusted.decision["promoted"]


@pytest.mark.parametrize(
    ("now", "alike"),
    [
        ({"reasons": [{"code": "a", "message": "new", "more": 1}], "untested": ["y", "x"]}, True),
        ({"reasons": [{"code": "b"}], "untested": ["x"]}, False),
        ({"reasons": [{"code": "a"}, {"code": "a"}], "untested": ["x"]}, False),
        ({"reasons": [{"code": "a"}], "untested": []}, False),
        ({"untested": ["x"]}, False),
    ],
)
def test_only_additions_and_new_wording_are_let_pass(now, alike):
    kept = {"reasons": [{"code": "a", "message": "old"}], "untested": ["x"]}
    assert any(changes(kept, now)) != alike
