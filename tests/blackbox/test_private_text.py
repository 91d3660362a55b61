"""The user's own cases, and the replies to them, go nowhere unasked."""

import hashlib
import json
import shutil

import pytest
from harness import PREFLIGHT, Bench, child
from verifier import read_files

SECRETS = ["zebrafish", "quokka", "axolotl"]
ROWS = "".join(
    json.dumps(row) + "\n"
    for row in [{"prompt": "Dictated reply: quokka"}, {"prompt": "Dictated reply: zebrafish"}]
)


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """One run that promotes, and one that does not. In each, a case fails."""
    bench = Bench(tmp_path_factory.mktemp("origin"))
    bench.write("rows.jsonl", ROWS)
    step = {"id": "ours", "kind": "cases", "file": "rows.jsonl", "grader": "pattern"}
    steps = [PREFLIGHT, step | {"expect": "quokka|axolotl"}]
    for name, least in {"promoted": 0.5, "refused": 1}.items():
        gate = {"metric": "ours.pass_rate", "at_least": least}
        run = bench.run({"name": name, "candidate": child(), "step": steps, "gate": [gate]})
        assert not quotes(run.out + run.err)
        run.bundle.rename(bench.folder / name)
    return bench.folder


@pytest.fixture
def desk(origin, bench):
    shutil.copytree(origin, bench.folder, dirs_exist_ok=True)
    return bench


def quotes(text):
    unsalted = hashlib.sha256(ROWS.encode()).hexdigest()
    return [word for word in [*SECRETS, unsalted] if word in text]


def files_that_quote(folder):
    return [name for name, data in read_files(folder).items() if quotes(data.decode("latin-1"))]


def test_the_text_lies_under_private_for_the_owner_alone(origin):
    names = files_that_quote(origin / "promoted")
    assert {name.split("/")[2] for name in names} == {"inputs", "observations", "details"}
    assert all(name.startswith("private/text/") for name in names)
    assert {(origin / "promoted" / name).stat().st_mode & 0o077 for name in names} == {0}
    assert files_that_quote(origin / "runs") == []


def test_equal_text_has_another_digest_in_each_run(origin):
    def digests(bundle):
        files = read_files(origin / bundle / "private/text")
        return {hashlib.sha256(data).hexdigest() for data in files.values()}

    assert len(digests("promoted")) == 4
    assert not digests("promoted") & digests("refused")


@pytest.mark.parametrize("bundle", ["promoted", "refused"])
@pytest.mark.parametrize("flags", [[], ["--withhold", "ours"], ["--withhold-text"]])
def test_a_published_copy_has_none_of_it_and_the_same_decision(desk, bundle, flags):
    assert desk.qualify("publish", bundle, "--out", "copy", *flags).code == 0
    assert files_that_quote(desk.folder / "copy") == []
    original, copy = desk.gate(bundle), desk.gate("copy")
    assert "ours" in copy.decision["not_regraded"]
    assert copy.decision | {"not_regraded": []} == original.decision
    assert copy.code == original.code == (bundle == "refused")


def test_publishing_the_text_is_a_choice(desk):
    assert desk.qualify("publish", "promoted", "--out", "copy", "--include-text").code == 0
    assert desk.gate("copy", "--regrade").code == 0
    private = read_files(desk.folder / "copy/private")
    assert all(name.startswith("text/") for name in private)
    salt = json.loads((desk.folder / "promoted/private/run.json").read_text())["salt"]
    assert not any(salt.encode() in data for data in private.values())


@pytest.mark.parametrize(
    "command", [["report"], *(["gate", "--format", one] for one in ["full", "markdown", "junit"])]
)
def test_a_page_or_a_decision_quotes_it_only_when_asked(desk, command):
    assert quotes(desk.qualify(*command, "refused").out) == []
    assert "zebrafish" in desk.qualify(*command, "refused", "--include-text").out


def test_its_owner_can_read_it(desk):
    assert "zebrafish" in desk.qualify("show", "refused", "ours", "--failed").out


def test_a_crash_does_not_print_it_from_the_servers_log(desk):
    step = {"kind": "cases", "file": "rows.jsonl", "expect": "x"}
    run = desk.run({"candidate": child("--fault", "dies-quoting-the-prompt"), "step": [step]})
    assert (run.code, quotes(run.out + run.err)) == (1, [])
    assert any(name.endswith(".log") for name in files_that_quote(run.bundle))
