"""No altered bundle is accepted under --trust, by qualify or by the second verifier."""

import json
import os
import random
import re
import shutil
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_pem_public_key
from forgery import MUTATIONS, SEAL, repair_chain, reseal, unseal, write_files
from harness import Bench
from reruns import codes, flaky_campaign, run_with
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey
from verifier import RefusedError, key_id, read_files, sha256, spelled, verify

# For each mutation and each way of covering it.
ROUNDS = int(os.environ.get("QUALIFY_TAMPER_ROUNDS", "4"))
OBSERVATIONS = "private/text/observations/ours/candidate/000001.jsonl"
RECEIPT = "receipts/ours/candidate.json"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two promoted runs and a failed one, all of one campaign and one key."""
    bench = Bench(tmp_path_factory.mktemp("operator"))
    campaign = flaky_campaign(bench, 10)
    made = [run_with(bench, campaign, faults) for faults in ("", "", "every-tenth-answer-wrong")]
    bench.qualify("keygen", "bo")
    for run in made[:2]:
        flags = ["--key", "bo", "--name", "Bo"]
        assert bench.qualify("review", run.bundle, *flags, "--disposition", "accept").code == 0
        assert bench.qualify("approve", run.bundle, *flags).code == 0
    key = bench.folder / "home/.config/qualify/key.pem"
    good, other, failed = (read_files(run.bundle) for run in made)
    return SimpleNamespace(
        good=good,
        other=other,
        failed=failed,
        key=load_pem_private_key(key.read_bytes(), None),
        trust=["--trust", f"{key}.pub", "--trust", bench.folder / "bo.pub"],
    )


def judge(bench, runs, files):
    shutil.rmtree(bench.folder / "copy", ignore_errors=True)
    return bench.gate(write_files(bench.folder / "copy", files), *runs.trust)


def test_both_verifiers_accept_the_bundle_as_it_is_and_as_its_owner_reseals_it(bench, runs):
    files = dict(runs.good)
    reseal(files, runs.key)
    assert files == runs.good
    assert judge(bench, runs, files).decision["promoted"] is True
    counts, sign_offs = verify(bench.folder / "copy", files["key.pub"])
    assert counts == {("ours", "candidate"): 10}
    assert sorted(one["disposition"] for _, one in sign_offs) == ["accept", "approve"]


COVERS = {
    "as it is": lambda files: None,
    "chain repaired": repair_chain,
    "statements repaired": reseal,
    "signed by a stranger": lambda files: reseal(files, Ed25519PrivateKey.generate()),
    "unsealed": unseal,
}


@pytest.mark.parametrize("cover", COVERS)
def test_no_altered_bundle_is_accepted(bench, runs, cover):
    judged = 0
    for mutation in MUTATIONS:
        for number in range(ROUNDS):
            seed = f"{cover}, {mutation.__name__}, {number}"
            original, donor = [(runs.good, runs.other), (runs.failed, runs.good)][number % 2]
            files = dict(original)
            mutation(random.Random(seed), files, donor)
            COVERS[cover](files)
            if files == original:
                continue
            judged += 1
            result = judge(bench, runs, files)
            if result.code == 1 and SEAL not in files:
                assert "run_incomplete" in codes(result), seed
                assert result.message("unsealed"), seed
            else:
                assert (result.code, result.out) == (3, ""), (seed, result)
            with pytest.raises(RefusedError):
                verify(bench.folder / "copy", original["key.pub"])
    assert judged > len(MUTATIONS) * ROUNDS * 0.7


def test_nonsense_under_a_good_signature_never_crashes_the_gate(bench, runs):
    for mutation in MUTATIONS:
        for number in range(ROUNDS):
            files = dict(runs.failed)
            mutation(random.Random(f"{mutation.__name__}, {number}"), files, runs.good)
            reseal(files, runs.key)
            result = judge(bench, runs, files)
            judged = result.code in (0, 1, 3) or "needs version" in result.err
            assert judged, (mutation.__name__, number, result)


def test_a_resigned_bundle_whose_summary_lies_still_gets_the_true_decision(bench, runs):
    files = runs.failed | {"decision.json": runs.good["decision.json"]}
    reseal(files, runs.key)
    result = judge(bench, runs, files)
    assert (result.code, codes(result)) == (1, ["gate_failed"])
    assert result.metric("ours.pass_rate") == 0.9
    assert result.message("stored_decision_differs")


@pytest.mark.parametrize("parts", [("grades/",), ("grades/", "details/", "decision.json")])
def test_resigned_grades_of_a_better_run_are_seen_through(bench, runs, parts):
    files = {name: data for name, data in runs.failed.items() if not name.startswith(parts)}
    files |= {name: data for name, data in runs.good.items() if name.startswith(parts)}
    reseal(files, runs.key)
    result = judge(bench, runs, files)
    assert (result.code, codes(result)) == (1, ["gate_failed", "grades_differ"])
    assert bench.qualify("publish", "copy", "--withhold-text", "--out", "public").code in (0, 2)
    assert bench.gate("public").code != 0
    assert "10 of 10 attempts passed when sealed, and 9 of 10" in result.message("grades_differ")


@pytest.mark.parametrize(
    ("name", "edit", "code"),
    [
        ("grades/ours/candidate/000001.jsonl", (b'"amounts":[', b'"amounts":[1'), "grades_differ"),
        (
            "decision.json",
            (b'"ours.pass_k": 1.0', b'"ours.pass_k": 2.0'),
            "stored_decision_differs",
        ),
    ],
)
def test_an_edited_figure_is_refused_though_it_changes_no_verdict(bench, runs, name, edit, code):
    files = {file: data for file, data in runs.good.items() if not file.startswith("att")}
    files[name] = files[name].replace(*edit)
    reseal(files, runs.key)
    assert codes(judge(bench, runs, files)) == [code]


def test_signed_grades_with_a_figure_and_no_samples_are_refused(bench, runs):
    name = "grades/ours/candidate/000001.jsonl"
    files = runs.failed | {
        name: re.sub(rb'"(amounts|cases)":\[.*?\]', rb'"\1":[]', runs.failed[name])
    }
    reseal(files, runs.key)
    assert bench.qualify("report", write_files(bench.folder / "copy", files)).code == 3


@pytest.mark.parametrize("name", ["decision.json", "grades/verdict.json"])
def test_promote_needs_the_sealed_decision_too(bench, runs, name):
    files = {file: data for file, data in runs.good.items() if not file.startswith("att")}
    files[name] = files[name].replace(b'"promote"', b'"do_not_promote"')
    reseal(files, runs.key)
    assert codes(judge(bench, runs, files)) == ["stored_decision_differs"]


def test_naming_another_build_dodges_the_regrading_in_plain_sight(bench, runs):
    files = {file: data for file, data in runs.good.items() if not file.startswith("att")}
    files[OBSERVATIONS] = files[OBSERVATIONS].replace(b"Dictated", b"Copy this")
    reseal(files, runs.key)
    assert judge(bench, runs, files).code == 3

    build = json.loads(files["plan.json"])["harness"]["executable"]["sha256"]
    files["plan.json"] = files["plan.json"].replace(build.encode(), b"0" * 64)
    reseal(files, runs.key)
    assert judge(bench, runs, files).decision["not_regraded"] == ["ours"]
    assert bench.gate("copy", "--regrade").code == 3


def test_the_second_verifier_holds_the_grades_to_the_decision(bench, runs):
    files = runs.failed | {"decision.json": runs.good["decision.json"]}
    reseal(files, runs.key)
    with pytest.raises(RefusedError, match="the grades"):
        verify(write_files(bench.folder / "copy", files), files["key.pub"])


@pytest.mark.parametrize("trick", ["dropped", "replaced by a pass", "made easier"])
def test_even_the_signer_cannot_lose_a_failed_attempt_unseen(bench, runs, trick):
    *passes, failure = runs.failed[OBSERVATIONS].splitlines(keepends=True)
    last = {
        "dropped": b"",
        "replaced by a pass": passes[0],
        "made easier": failure.replace(b"Dictated", b"Copy this"),
    }[trick]
    files = runs.failed | {OBSERVATIONS: b"".join(passes) + last}
    reseal(files, runs.key)
    result = judge(bench, runs, files)
    assert result.code == 3, result


@pytest.mark.parametrize("name", ["../outside.jsonl", "observations/../../outside.jsonl", None])
def test_a_signed_path_that_leaves_the_bundle_is_refused(bench, runs, name):
    outside = bench.write("outside.jsonl", runs.good[OBSERVATIONS])
    receipt = json.loads(runs.good[RECEIPT])
    receipt["segments"][0]["name"] = name or str(outside)
    files = {file: data for file, data in runs.good.items() if not file.startswith("att")}
    files[RECEIPT] = spelled(receipt)
    reseal(files, runs.key)
    result = judge(bench, runs, files)
    assert (result.code, "outside.jsonl: is missing" in result.err) == (3, True)


@pytest.mark.parametrize("name", [OBSERVATIONS, "grades", "private", "attestations", SEAL])
def test_a_link_is_refused_even_to_the_right_bytes(bench, runs, name):
    copy = write_files(bench.folder / "copy", runs.good)
    (copy / name).symlink_to((copy / name).rename(bench.folder / "aside"))
    result = bench.gate(copy, *runs.trust)
    assert (result.code, f"{name}: a bundle holds only plain files" in result.err) == (3, True)


def test_a_pipe_is_refused_and_not_waited_for(bench, runs):
    copy = write_files(bench.folder / "copy", runs.good)
    (copy / "key.pub").unlink()
    os.mkfifo(copy / "key.pub")
    assert bench.gate(copy, *runs.trust).code == 3


@pytest.mark.parametrize(
    "name", ["key.pub", "plan.json", "journal.jsonl", SEAL, "ledger.json", "attestations/a.json"]
)
def test_an_oversized_file_is_refused_without_being_read(bench, runs, name):
    copy = write_files(bench.folder / "copy", {name: b""} | runs.good)
    os.truncate(copy / name, 1 << 38)
    result = bench.gate(copy, *runs.trust)
    assert (result.code, name in result.err) == (3, True)


def test_an_independent_dsse_library_verifies_the_seal_and_the_plan(runs):
    pem = runs.good["key.pub"]
    key = SSlibKey.from_crypto(load_pem_public_key(pem), key_id(pem))
    for name in (SEAL, "plan.dsse.json"):
        envelope = Envelope.from_dict(json.loads(runs.good[name]))
        assert list(envelope.verify([key], 1)) == [key_id(pem)]
        assert sha256(runs.good["plan.json"]).encode() in envelope.payload
        envelope.payload += b" "
        with pytest.raises(VerificationError):
            envelope.verify([key], 1)
