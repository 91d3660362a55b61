"""A reviewer with only the folder gets the same decision, or learns which file is wrong."""

import base64
import hashlib
import json
import shutil
import socket
import stat
import subprocess
import xml.etree.ElementTree as ET

import pytest
from harness import PREFLIGHT, ROOT, SMALL_TOP_P, Bench, child

KEY = "sk-0123456789abcdef"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("operator"))
    bench.env["THE_KEY"] = KEY
    weights = bench.write("private-project/m.gguf", "weights")
    flags = ["--model", weights, "--served-model-name", weights, "--api-key", KEY]
    run = bench.run(
        {
            "name": "<b>&\x1b[31m|",
            "candidate": child(*flags, files=[str(weights)], api_key_env="THE_KEY"),
            "control": {"broken": child("--fault", "error-names-a-path")},
            "step": [SMALL_TOP_P, PREFLIGHT, {"kind": "capacity", "requests": 3, "max_tokens": 4}],
        }
    )
    assert run.code == 0, run
    shutil.rmtree(weights.parent)
    run.bench = bench
    return run


@pytest.fixture
def copy(original, bench):
    return shutil.copytree(original.bundle, bench.folder / "copy")


def files_in(bundle):
    return sorted(str(path.relative_to(bundle)) for path in bundle.rglob("*") if path.is_file())


def test_a_copy_gives_the_same_bytes_with_or_without_its_private_files(original, bench, copy):
    assert bench.gate(copy).out == original.out == (copy / "decision.json").read_text()
    shutil.rmtree(copy / "private")
    assert (bench.gate(copy).code, bench.gate(copy).out) == (0, original.out)


def test_every_changed_file_is_named(bench, copy):
    for name in files_in(copy):
        whole = (copy / name).read_bytes()
        middle = len(whole) // 2
        (copy / name).write_bytes(whole[:middle] + b"\x01" + whole[middle + 1 :])
        result = bench.gate(copy)
        assert (result.code, result.out) == (3, ""), name
        assert name in result.err
        (copy / name).write_bytes(whole)


def test_every_missing_required_file_is_named(bench, copy):
    for name in files_in(copy):
        if not name.startswith(("private/", "seals/")):
            (copy / name).rename(bench.folder / "aside")
            result = bench.gate(copy)
            assert result.code == 3, name
            assert f"{name}: is missing" in result.err
            (bench.folder / "aside").rename(copy / name)


def test_an_added_file_is_named(bench, copy):
    (copy / "receipts" / "extra.json").write_text("{}")
    for command in ("gate", "show"):
        result = bench.qualify(command, copy)
        assert result.code == 3
        assert "receipts/extra.json: was added" in result.err


def test_a_bundle_with_no_seal_is_incomplete_and_not_tampered(bench, copy):
    shutil.rmtree(copy / "seals")
    result = bench.gate(copy)
    assert result.code == 1
    assert result.reasons == [("run_incomplete", "environment")]


def test_a_folder_that_is_no_bundle_is_bad_input(bench):
    assert bench.gate(bench.folder).code == 2


def test_only_private_files_hold_private_facts_and_none_holds_the_key(original):
    secrets = [
        str(original.bench.folder),
        "private-project",
        "alice",
        str(ROOT),
        socket.gethostname(),
    ]
    for name in files_in(original.bundle):
        text = (original.bundle / name).read_text()
        assert KEY not in text, name
        if not name.startswith("private/"):
            assert [secret for secret in secrets if len(secret) > 4 and secret in text] == [], name
    assert "alice" in (original.bundle / "private/observations/preflight/broken.jsonl").read_text()


def test_the_key_is_made_on_first_use_for_its_owner_alone(original):
    key = original.bench.folder / "home/.config/qualify/key.pem"
    assert stat.S_IMODE(key.stat().st_mode) == 0o600


def test_trust_refuses_any_other_signer(original, bench, copy):
    own = original.bench.folder / "home/.config/qualify/key.pem.pub"
    assert bench.gate(copy, "--trust", own).decision["signer"]["trusted"] is True
    assert bench.qualify("keygen", "other").code == 0
    assert bench.gate(copy, "--trust", "other.pub").code == 3
    assert bench.qualify("keygen", "other").code == 2


def test_the_campaign_can_be_checked_without_its_weights(original, bench, copy):
    campaign = json.loads((original.bench.folder / "campaign.json").read_text())
    assert bench.gate(copy, "--campaign", bench.write("same.json", campaign)).code == 0
    campaign["step"][2]["requests"] = 4
    assert bench.gate(copy, "--campaign", bench.write("other.json", campaign)).code == 3


def test_openssl_and_sha256_alone_verify_the_seal(bench, copy):
    envelope = json.loads((copy / "seals/1.dsse.json").read_text())
    payload, kind = base64.b64decode(envelope["payload"]), envelope["payloadType"].encode()
    bench.write("signed", b"DSSEv1 %d %s %d %s" % (len(kind), kind, len(payload), payload))
    bench.write("signature", base64.b64decode(envelope["signatures"][0]["sig"]))
    verify = (
        "openssl pkeyutl -verify -pubin -inkey copy/key.pub -rawin -in signed -sigfile signature"
    )
    subprocess.run(verify.split(), cwd=bench.folder, check=True)
    assert {one["name"]: one["digest"]["sha256"] for one in json.loads(payload)["subject"]} == {
        name: hashlib.sha256((copy / name).read_bytes()).hexdigest()
        for name in files_in(copy)
        if not name.startswith("seals/")
    }


def test_a_run_never_overwrites_a_bundle(bench, copy):
    before = files_in(copy)
    result = bench.qualify("run", bench.write("c.json", {"step": [SMALL_TOP_P]}), "--out", copy)
    assert result.code == 2
    assert files_in(copy) == before


def test_the_campaigns_name_stays_text_in_every_format(bench, copy):
    shown = {
        form: bench.qualify("gate", copy, "--format", form).out
        for form in ("text", "markdown", "junit")
    }
    assert all("\x1b" not in text for text in shown.values())
    assert "<b>" not in shown["markdown"]
    suite = ET.fromstring(shown["junit"])[0]
    assert suite.get("name").startswith("<b>&")
    assert suite.get("failures") == "0"


def test_junit_fails_the_step_that_blocks(bench):
    run = bench.run({"step": [SMALL_TOP_P | {"patch": "split_stock"}]})
    suite = ET.fromstring(bench.qualify("gate", run.bundle, "--format", "junit").out)[0]
    assert [case.get("name") for case in suite if case.find("failure") is not None] == ["top_p"]


def test_another_policy_gives_a_marked_what_if(bench, copy):
    stricter = bench.write("p.toml", '[[gate]]\nmetric = "top_p.rows"\nat_least = 5\n')
    result = bench.gate(copy, "--policy", stricter)
    assert (result.code, result.decision["what_if"]) == (1, True)
    assert "WHAT-IF" in bench.qualify("gate", copy, "--policy", stricter).out
    assert bench.gate(copy).decision["what_if"] is False

    refused = bench.gate(
        copy, "--policy", bench.write("p.toml", '[[step]]\nid = "top_p"\np = 0.5\n')
    )
    assert refused.code == 2
    assert 'p.toml:3:1: unknown key "p"' in refused.err
