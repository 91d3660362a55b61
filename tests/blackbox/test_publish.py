"""A published copy holds nothing private, and gives the same decision or says why it cannot."""

import hashlib
import json
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import PREFLIGHT, ROOT, Bench, child
from kernel_harness import QUICK, numpy_kernel
from reruns import codes, flaky_campaign, run_with
from test_catalogue import FEW_CONTEXT_CASES
from test_real_server import MODELS, SERVER
from tool_results import conforms
from verifier import read_files, verify

KEY = "sk-0123456789abcdef"
OWN_KEY = "home/.config/qualify/key.pem.pub"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("operator"))
    bench.env["THE_KEY"] = KEY
    weights = bench.write("private-project/m.gguf", "weights")
    bench.write("rows.jsonl", '{"prompt": "Dictated reply: Zanzibar", "expect": "Zanzibar"}\n')
    flags = ["--model", weights, "--served-model-name", weights, "--api-key", KEY]
    kernel = QUICK | {"patch": numpy_kernel(bench, "import warnings; warnings.warn('no cache')")}
    incumbent = bench.service().start()
    try:
        run = bench.run(
            {
                "incumbent": incumbent.managed(),
                "candidate": child(*flags, files=[str(weights)], api_key_env="THE_KEY"),
                "control": {"broken": child("--fault", "error-names-a-path")},
                "step": [kernel, PREFLIGHT, {"kind": "cases", "file": "rows.jsonl"}],
                "gate": [{"metric": "cases.pass_rate", "at_least": 1}],
            }
        )
    finally:
        incumbent.stop()
    assert run.code == 0, run
    run.bench = bench
    return run


def publish(bench, bundle, *flags, out="public"):
    result = bench.qualify("publish", bundle, "--out", out, *flags)
    assert result.code == 0, result
    return bench.folder / out


def assert_nothing_private(run, public, words):
    pids = re.findall(rb'"pid": (\d+)', b"".join(read_files(run.bundle / "private").values()))
    assert pids
    words = [*words, str(ROOT), f"{Path.home()}/", socket.gethostname()]
    for name, content in read_files(public).items():
        assert [word for word in words if len(word) > 4 and word.encode() in content] == [], name
        assert not re.search(rb"(?i)\bpid\b|GPU-\w{8}|\w@\w+\.\w|://(?!127\.0\.0\.1)", content), (
            name
        )


def test_scenario_18_nothing_private_is_left_and_the_decision_is_the_same(original, bench):
    public = publish(bench, original.bundle, "--include-text")
    words = [str(original.bench.folder), "private-project", "alice", KEY, "serve.py", "no cache"]
    assert_nothing_private(original, public, words)
    assert bench.gate(public).metric("top_p.patch_warnings") == 1
    trust = ["--trust", original.bench.folder / OWN_KEY]
    assert bench.gate(public, *trust).out == bench.gate(original.bundle, *trust).out
    assert (bench.gate(public).code, bench.gate(public).out) == (0, original.out)


@pytest.mark.real_server
@pytest.mark.skipif(not SERVER, reason="llama-server or its model could not be had")
def test_scenario_18_with_llama_server(bench):
    model = str(MODELS / "model-Q8_0.gguf")
    command = [SERVER, "-m", model, "--port", "{port}", "-c", "512", "--alias", "project-x"]
    step = {"kind": "preflight", "checks": ["smoke"]}
    run = bench.run({"candidate": {"command": command, "token_budget": 24}, "step": [step]})
    public = publish(bench, run.bundle)
    assert_nothing_private(run, public, [str(MODELS), SERVER, str(bench.folder), "project-x"])
    assert bench.gate(public).out == run.out


def test_the_ledger_accounts_for_every_file(original, bench):
    public = publish(bench, original.bundle)
    copied, whole = read_files(public), read_files(original.bundle)
    ledger = json.loads(copied.pop("ledger.json"))
    conforms(ledger, "ledger")
    left_out = {name: content for name, content in whole.items() if name.startswith("private/")}
    assert copied | left_out == whole
    for part, files in (("manifest", copied), ("withheld", left_out)):
        digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        assert {one["name"]: one["sha256"] for one in ledger[part]} == digests
    assert read_files(publish(bench, public, out="again")) == read_files(public)


def test_the_built_in_probes_raise_no_alarm(bench):
    kinds = ["preflight", "tools", "reasoning", "recall", "agentic", "vision", "isolation", "cases"]
    steps = [*({"kind": kind} for kind in kinds), FEW_CONTEXT_CASES]
    run = bench.run({"candidate": child("--max-model-len", 2048), "step": steps})
    assert bench.gate(publish(bench, run.bundle)).out == run.out


PRIVATE = {
    "an e-mail address: bob@example.com": "bob@example.com",
    "a home path: /home/bob": "/home/bob/notes",
    "a URL: https://wiki.corp.example/x": "https://wiki.corp.example/x",
    "an IP address: 10.20.30.40": "10.20.30.40",
    "a key or token: sk-live-…": "sk-live-abcdefghijklmnopqrstuvwxyz",
    "a password or token: hunter…": "password = hunter2hunte",
    "a password or token: correc…": "api_key=correcthorse",
    "a password or token: dXNlcj…": "Authorization: Basic dXNlcjpwdw==",
    "an IP address: 2001:db8::8a2e:370:7334": "[2001:db8::8a2e:370:7334]:8000",
    "an IP address: FE80::1": "addr:FE80::1%eth0",
    "an IP address: fd12:3456:789a:1:0:0:0:1": "fd12:3456:789a:1:0:0:0:1",
    "an IP address: 8.8.8.8": "8.8.8.8",
    "a URL: http://localhost/?next=": "http://localhost/?next=https://corp.example",
    "a private key: -----BEGIN": "-----BEGIN OPENSSH PRIVATE KEY-----",
    "a GPU's UUID: GPU-0a1b2c3d": "GPU-0a1b2c3d-0000-1111-2222-333344445555",
    "a process id: pid 4242": "pid 4242",
    "a phone number: +44 20 7946 0958": "+44 20 7946 0958",
    "a card or social security number: 4111 111…": "4111 1111 1111 1111",
}
HARMLESS = "http://127.0.0.1:8000/v1 ::1 feed::add() x[1::2] 2026:12:25:18:30"


def test_the_scan_names_each_hit_and_nothing_is_written(bench):
    texts = [*PRIVATE.values(), HARMLESS, f"in {bench.folder} now"]
    rows = [{"prompt": f"Dictated reply: {text}", "expect": text} for text in texts]
    bench.write("rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    run = bench.run({"candidate": child(), "step": [{"kind": "cases", "file": "rows.jsonl"}]})
    before = set(bench.folder.iterdir())
    with_text = ["publish", run.bundle, "--out", "public", "--include-text"]
    result = bench.qualify(*with_text)
    assert (result.code, set(bench.folder.iterdir())) == (2, before)
    for line, hit in enumerate([*PRIVATE, "", "the campaign's folder"], 2):
        place = rf"in private/text/inputs/\w+:{line}\n"
        assert not hit or re.search(rf"{re.escape(hit)}.*\s+{place}", result.err), hit
    assert f":{len(PRIVATE) + 2}\n" not in re.sub(r".*observations.*", "", result.err)
    assert "abcdefgh" not in result.err

    allowed = bench.qualify(*with_text, "--allow", "bob@")
    assert (allowed.code, "bob@" in allowed.err, "/home/bob" in allowed.err) == (2, False, True)
    public = publish(bench, run.bundle, "--include-text", "--withhold", "cases")
    assert not any(b"bob" in content for content in read_files(public).values())


def test_the_scan_reads_streams_compressed_segments_and_reviews(bench):
    rows = [
        {"prompt": "Say something private", "expect": "x"},
        {"prompt": "a" * 1_100_000, "expect": "x"},
    ]
    bench.write("rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    step = {"kind": "cases", "file": "rows.jsonl", "stream": True}
    run = bench.run({"candidate": child(), "step": [step]})
    bench.qualify("keygen", "dana")
    review = ["--key", "dana", "--name", "Dana", "--finding", "ask dana@corp.example"]
    assert bench.qualify("review", run.bundle, "--disposition", "reject", *review).code == 0
    refusal = bench.qualify("publish", run.bundle, "--out", "public", "--include-text").err
    assert re.search(r"an e-mail address: dana@corp.example\s+in attestations/", refusal)
    assert re.search(r"\+1 202 555 0143\s+in private/text/details/\S+\s+in \S+\.zst:1\n", refusal)


def test_withheld_text_is_gone_and_the_sealed_grades_give_the_decision(original, bench):
    public = publish(bench, original.bundle, "--withhold-text")
    for name, content in read_files(public).items():
        assert not re.search(b"Zanzibar|Dictated|chat.completion", content), name
    verify(public, (original.bench.folder / OWN_KEY).read_bytes())
    result = bench.gate(public, "--trust", original.bench.folder / OWN_KEY)
    assert result.code == 0
    assert result.decision["not_regraded"] == ["_baseline", "preflight", "cases", "_restored"]
    for part in ("metrics", "steps", "gates", "restoration", "judged"):
        assert result.decision[part] == original.decision[part]
    assert bench.gate(public, "--regrade").code == 3
    shown = bench.qualify("show", public, "cases")
    assert ("withheld" in shown.err, "FAIL  cases  broken" in shown.out) == (True, True)

    shutil.copytree(original.bundle, public, dirs_exist_ok=True)
    assert bench.gate(public).out == original.out


def test_the_sealed_grades_of_failures_quote_no_reply(bench):
    campaign = flaky_campaign(bench)
    campaign["step"] += [{"kind": kind} for kind in ("tools", "replay", "capacity")]
    campaign["step"][-1] |= {"words": 4}
    run = run_with(bench, campaign, "echo")
    assert "received" in run.out
    public = publish(bench, run.bundle, "--withhold-text")
    for name, content in read_files(public).items():
        assert not re.search(b"Dictated|Paris|received|Reply with", content), name
    outputs = [
        ["output" in one for one in bench.show(copy, "replay")] for copy in (public, run.bundle)
    ]
    assert (any(outputs[0]), all(outputs[1])) == (False, True)
    result = bench.gate(public)
    assert (result.code, result.reasons) == (1, run.reasons)
    causes = [
        [one["cause"] for one in bench.show(copy, "--failed")] for copy in (public, run.bundle)
    ]
    assert causes[0] == causes[1] != []


def test_no_file_that_may_be_withheld_can_be_dropped_to_any_gain(bench):
    campaign = flaky_campaign(bench, control={"other": child()})
    campaign["step"].append(PREFLIGHT)
    run = run_with(bench, campaign, "near-miss")
    public = publish(bench, run.bundle, "--include-text")
    whole = json.loads((public / "ledger.json").read_text())
    for entry in whole["manifest"]:
        copy = shutil.copytree(public, bench.folder / "copy", dirs_exist_ok=True)
        (copy / entry["name"]).unlink()
        ledger = {
            "manifest": [one for one in whole["manifest"] if one != entry],
            "withheld": sorted([*whole["withheld"], entry], key=lambda one: one["name"]),
        }
        (copy / "ledger.json").write_text(json.dumps(ledger, indent=2, sort_keys=True) + "\n")
        result = bench.gate(copy)
        if re.match("(private/text/)?(observations|inputs)/", entry["name"]):
            assert (codes(result), len(result.decision["not_regraded"])) == (codes(run), 1)
        assert result.code in (1, 3), entry


def test_withholding_an_earlier_failure_does_not_wash_it_out(bench):
    campaign = flaky_campaign(bench)
    first = run_with(bench, campaign, "near-miss")
    public = publish(bench, first.bundle, "--withhold-text")
    shutil.rmtree(first.bundle)
    public.rename(first.bundle)
    assert codes(run_with(bench, campaign, "")) == ["earlier_failure"]


@pytest.mark.parametrize("name", ["run.tar.gz", "run.zip"])
def test_an_archive_can_be_verified_as_its_own_instructions_say(original, bench, name):
    shutil.unpack_archive(publish(bench, original.bundle, out=name), bench.folder)
    top = bench.folder / "run"
    assert {one.name for one in top.iterdir()} == {
        "bundle",
        "report.html",
        "VERIFY.md",
        "SHA256SUMS",
    }
    assert (top / "report.html").read_text() == bench.qualify("report", top / "bundle").out
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=top, check=True)

    shutil.copy(original.bench.folder / OWN_KEY, top / "signer.pub")
    by_hand = re.findall(r"```sh\n(.*?)```", (top / "VERIFY.md").read_text(), re.DOTALL)[-1]
    assert bench.gate(top / "bundle", "--trust", top / "signer.pub").code == 0
    assert subprocess.run(["sh", "-c", by_hand], cwd=top, check=False).returncode == 0
    (top / "bundle/journal.jsonl").write_text("")
    assert subprocess.run(["sh", "-c", by_hand], cwd=top, check=False).returncode != 0


def test_what_cannot_be_published_is_refused(original, bench):
    copy = shutil.copytree(original.bundle, bench.folder / "copy")

    def refusal(*flags, code=2):
        result = bench.qualify("publish", copy, *flags)
        assert (result.code, (bench.folder / "out").exists()) == (code, False)
        return result.err

    assert "inside the bundle" in refusal("--out", "copy/public")
    assert "already in use" in refusal("--out", original.bundle)
    assert '"cases"' in refusal("--out", "out", "--withhold", "case")
    bench.qualify("keygen", "other")
    assert "not trusted" in refusal("--out", "out", "--trust", "other.pub", code=3)
    shutil.rmtree(copy / "seals")
    assert "no seal" in refusal("--out", "out")
