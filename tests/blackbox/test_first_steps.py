"""From a running server to a first decision, and from a failure to its cause."""

import json
import subprocess
import tomllib

import pytest
from harness import PREFLIGHT, SMALL_TOP_P, child, free_port


def test_init_writes_a_short_campaign_whose_smoke_run_works_as_it_is(bench):
    server = bench.service("--api-key", "sk-0123456789").start()
    bench.env["KEY"] = "sk-0123456789"
    assert (
        bench.qualify("init", "--url", server.attached()["url"], "--api-key-env", "KEY").code == 0
    )
    text = (bench.folder / "campaign.toml").read_text()
    assert len([line for line in text.splitlines() if line]) <= 32
    assert "tried against itself" in bench.qualify("check", "campaign.toml").err
    assert "sk-0123456789" not in text

    run = bench.qualify("run", "campaign.toml", "--smoke", "--format", "json")
    assert run.reasons == [("not_run", "harness")]
    assert bench.qualify("init").code == 2
    assert (bench.folder / "campaign.toml").read_text() == text


def test_init_takes_both_servers_and_says_how_to_add_a_step(bench):
    old, new = (bench.service().start().attached()["url"] for _ in range(2))
    assert bench.qualify("init", "--url", old, "--candidate-url", new).code == 0
    path = bench.folder / "campaign.toml"
    written = tomllib.loads(path.read_text())
    assert (written["incumbent"]["url"], written["candidate"]["url"]) == (old, new)
    assert json.loads(bench.qualify("check", path, "--format", "json").out)["warnings"] == []
    path.write_text(path.read_text() + '[[step]]\nkind = "tools"\n')
    assert "into that list" in bench.qualify("check", path).err


def test_a_slip_on_the_command_line_is_told_its_remedy(bench):
    bench.write("unpacked/bundle/plan.json", "{}")
    bench.write("run.tar.gz", "")
    for words, remedy in {
        "rnu x": 'did you mean "run"?',
        "run": "see `qualify help run`",
        "init http://127.0.0.1:8000/v1": "write --url http",
        "gate run.tar.gz": "unpack an archive first",
        "gate unpacked": "such as unpacked/bundle",
        "gate unpacked/bundle/plan.json": "the folder that it is in",
    }.items():
        result = bench.qualify(*words.split())
        assert (result.code, remedy in result.err) == (2, True), result
    assert bench.qualify("help", "run").out == bench.qualify("run", "--help").out


def test_init_says_why_a_server_cannot_be_used(bench):
    result = bench.qualify("init", "--url", f"http://127.0.0.1:{free_port()}")
    assert result.code == 2
    assert "cannot_connect" in result.err
    assert not (bench.folder / "campaign.toml").exists()


def test_a_smoke_run_tries_a_few_cases_of_every_step_and_never_promotes(bench):
    steps = [SMALL_TOP_P, {"kind": "preflight"}, {"kind": "capacity", "requests": 10_000}]
    run = bench.run({"candidate": child(), "step": steps}, "--smoke")
    assert (run.code, run.reasons) == (1, [("not_run", "harness")])
    assert [result["attempts"] for result in run.decision["steps"][1:]] == [4, 4]
    assert bench.gate(run.bundle).out == run.out


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_show_curl_repeats_the_very_request(bench, shell):
    name = "it's $(touch x) #1\u200b `touch x` \\ %s \x7f\u0085"
    server = bench.service("--fault", "near-miss", "--served-model-name", name).start()
    step = PREFLIGHT | {"checks": ["unicode"]}
    run = bench.run({"candidate": server.attached(body={"min_p": 0.1}), "step": [step]})
    script = bench.qualify("show", run.bundle, "--failed", "--curl").out
    subprocess.run([shell, "-ec", script], cwd=bench.folder, check=True, capture_output=True)

    sent = [json.dumps(request | {"at": 0}) for request in server.requests()]
    assert sent[:2] == sent[2:]
    assert '"min_p": 0.1' in sent[0]
    assert not (bench.folder / "x").exists()
    assert script.replace("\n", "").isprintable()
