"""`run --url A --candidate-url B`, and what `init` makes of two servers."""

import json
import struct
import tomllib

import pytest
from harness import ROOT
from manual import table_rows

ABLE = ("--embeddings", "--adapter", "tuned", "--max-model-len", 2048)


def urls(bench, *flags, both=(), old=()):
    incumbent, candidate = bench.service(*both, *old).start(), bench.service(*both, *flags).start()
    return ["--url", incumbent.attached()["url"], "--candidate-url", candidate.attached()["url"]]


def run_default(bench, *arguments):
    bench.runs += 1
    bundle = bench.folder / f"bundle{bench.runs}"
    return bench.finish(bench.spawn("run", *arguments, "--out", bundle, "--format", "json"), bundle)


def behaviour(run):
    """Speed is left out, since tests share the machine."""
    return [one for one in run.decision["reasons"] if one["step"] != "speed"]


def gguf(path, layers, file_type, salt=""):
    numbers = {"general.file_type": file_type, "m.block_count": layers, "m.embedding_length": 64}
    fields = [
        struct.pack("<Q", len(key)) + key.encode() + struct.pack("<II", 4, value)
        for key, value in numbers.items()
    ]
    path.write_bytes(b"GGUF" + struct.pack("<IQQ", 3, 0, 3) + b"".join(fields) + salt.encode())
    return path


def test_it_runs_what_init_would_write_and_keeps_that_in_the_bundle(bench):
    servers = urls(bench, "--logit-noise", 0.1, both=ABLE)
    run = run_default(bench, *servers)
    assert behaviour(run) == []
    assert not {"tools", "reasoning", "vision", "sampler"} & set(run.decision["untested"])
    assert bench.qualify("init", *servers).code == 0
    kept = run.bundle / "private" / "campaign.toml"
    assert kept.read_text() == (bench.folder / "campaign.toml").read_text()
    assert bench.gate(run.bundle, "--campaign", kept, "--regrade").out == run.out


def test_a_difference_is_accepted_on_the_command_line(bench):
    servers = urls(bench, "--fault", "new-limit-ignored", both=("--max-model-len", 1024))
    (reason,) = behaviour(run_default(bench, *servers))
    assert 'accept = ["parameters.max_completion_tokens"]' in reason["message"]
    assert (
        behaviour(run_default(bench, *servers, "--accept", "parameters.max_completion_tokens"))
        == []
    )


def test_a_server_that_only_embeds_is_a_subject(bench):
    only = ("--embeddings", "--embeddings-only")
    same = run_default(bench, *urls(bench, "--logit-noise", 0.1, both=only))
    assert same.code == 0, same
    assert same.decision["restoration"] == {"operational": "passed", "functional": "passed"}
    changed = run_default(bench, *urls(bench, "--fault", "embeddings-changed", both=only))
    assert "a stored index no longer fits" in changed.decision["reasons"][0]["message"]


@pytest.mark.parametrize(
    ("weights", "said", "is_new"),
    [
        ((2, 1), "the same weights", False),
        ((2, 7), "another precision (gguf q8_0 in place of f16 gguf)", False),
        ((2, 1, "tuned"), "a new model", True),
        ((3, 7), "a new model", True),
    ],
)
def test_init_says_what_it_takes_the_change_for(bench, weights, said, is_new):
    old, new = gguf(bench.folder / "a.gguf", 2, 1), gguf(bench.folder / "b.gguf", *weights)
    written = bench.qualify("init", *urls(bench, "--model", new, old=("--model", old)))
    assert said in written.err
    campaign = tomllib.loads((bench.folder / "campaign.toml").read_text())
    assert campaign.get("new_model", False) == is_new
    assert ("fidelity" in [step["kind"] for step in campaign["step"]]) != is_new


def test_a_new_model_needs_the_users_own_cases(bench):
    old, new = gguf(bench.folder / "a.gguf", 2, 1), gguf(bench.folder / "b.gguf", 3, 1)
    other = ("--model", new, "--logit-noise", 2)
    servers = urls(bench, *other, old=("--model", old), both=("--max-model-len", 1024))
    run = run_default(bench, *servers)
    (reason,) = behaviour(run)
    assert (reason["code"], 'kind = "cases"' in reason["message"]) == ("claim_unsupported", True)

    text = (run.bundle / "private" / "campaign.toml").read_text()
    bench.write("own.toml", text.replace('# { kind = "cases"', '{ kind = "cases"'))
    row = {"prompt": "What is the capital of Japan?", "expect": "Tokyo"}
    bench.write("your-questions.jsonl", json.dumps(row))
    assert behaviour(run_default(bench, "own.toml")) == []


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("run --url http://127.0.0.1:1", "with --try or --candidate-url"),
        ("run campaign.toml --accept fidelity", "put those in the file"),
        ("run --resume", "needs the run's folder"),
    ],
)
def test_half_a_command_is_told_what_it_lacks(bench, words, remedy):
    result = bench.qualify(*words.split())
    assert (result.code, remedy in result.err) == (2, True), result


REPORTS = table_rows(ROOT / "docs/reference/faults.md", "Fault | Report")


@pytest.mark.parametrize("row", REPORTS, ids=lambda row: row[0])
def test_the_check_that_the_manual_names_finds_the_reported_fault(bench, row):
    fault, _, _, name = row
    kind, check = name.split(".")
    openers = {"features": ["preflight/parallel_tools"], "parameters": ["required_call"]}
    step = {"kind": kind, "checks": sorted({check, *openers.get(kind, [])})}
    incumbent, candidate = (
        bench.service(*ABLE).start(),
        bench.service(*ABLE, "--fault", fault).start(),
    )
    profiles = {"incumbent": incumbent, "candidate": candidate}
    run = bench.run(
        {key: one.attached(model="test-model") for key, one in profiles.items()} | {"step": [step]}
    )
    assert run.reasons == [("gate_failed", "candidate")]
    assert check in [one["case"].partition("#")[0] for one in bench.show(run.bundle, "--failed")]


def test_one_refused_greeting_does_not_make_it_a_server_of_embeddings(bench):
    servers = urls(bench, both=["--embeddings"], old=["--fault", "first-request-refused"])
    assert bench.qualify("init", *servers).code == 0
    assert '"sampler"' in (bench.folder / "campaign.toml").read_text()
