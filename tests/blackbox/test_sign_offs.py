"""A person promotes, and a reviewer must be someone else."""

import hashlib
import json
import shutil

import pytest
from harness import PREFLIGHT, SMALL_TOP_P, Bench, child

REVIEW = {"author": ["Ana Silva", "Émile Roy <emile@localhost>"], "model": "Qwen/Qwen3-8B"}
WEIGHTS = b"weights"


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """Keys, and one bundle for each policy."""
    bench = Bench(tmp_path_factory.mktemp("origin"))
    ids = {who: bench.qualify("keygen", who).out.strip() for who in ("ci", "bo", "cy", "eve")}
    candidate = child("--model", bench.write("m.gguf", WEIGHTS))
    served = {"candidate": candidate, "step": [PREFLIGHT]}
    kernel = {"step": [SMALL_TOP_P]}
    for name, campaign in {
        "plain": served,
        "reviewed": served | {"policy": {"review": REVIEW}},
        "guarded": kernel | {"policy": {"approvers": ids["cy"]}},
        "failed": {"step": [SMALL_TOP_P | {"patch": "split_stock"}]},
    }.items():
        bench.run(campaign | {"name": name}, "--key", "ci").bundle.rename(bench.folder / name)
    return bench.folder


@pytest.fixture
def desk(origin, bench):
    shutil.copytree(origin, bench.folder, dirs_exist_ok=True)
    return bench


def trust(*names):
    return [word for name in names for word in ("--trust", f"{name}.pub")]


EVERYONE = trust("ci", "bo", "cy")


def review(desk, bundle, key, name, *more, disposition="accept"):
    flags = ["--key", key, "--name", name, "--disposition", disposition, *more]
    signed = desk.qualify("review", bundle, *flags)
    assert signed.code == 0, signed
    return signed


def codes(result):
    return [code for code, _ in result.reasons]


def test_scenario_17_only_a_trusted_approval_promotes(desk):
    before = desk.gate("plain", *EVERYONE)
    assert (before.code, before.decision["promoted"]) == (0, False)
    assert "soak" in before.decision["untested"]

    assert desk.qualify("approve", "plain", "--key", "cy", *trust("ci")).code == 0
    after = desk.gate("plain", *EVERYONE)
    assert (after.code, after.decision["promoted"]) == (0, True)
    for flags in ([], trust("ci"), trust("ci", "bo")):
        unchecked = desk.gate("plain", *flags)
        assert (unchecked.code, unchecked.decision["promoted"]) == (0, False)


@pytest.mark.parametrize(
    ("key", "name", "more", "why"),
    [
        ("ci", "Bo", [], "the key that made the run"),
        ("bo", "émile roy", [], "by an author"),
        ("bo", "Bo", ["--model", hashlib.sha256(WEIGHTS).hexdigest()], "the model under test"),
        ("eve", "Eve", [], "not trusted"),
    ],
)
def test_scenario_16_a_review_that_is_not_independent_does_not_count(desk, key, name, more, why):
    signed = review(desk, "reviewed", key, name, *more)
    assert (why in signed.err) == (key != "eve")
    result = desk.gate("reviewed", *EVERYONE)
    assert (result.code, codes(result)) == (1, ["review_missing"])
    assert why in result.message("review_missing")
    assert desk.qualify("approve", "reviewed", "--key", "cy", *EVERYONE).code == 1


def test_an_independent_review_lifts_the_block_only_under_trust(desk):
    assert codes(desk.gate("reviewed", *EVERYONE)) == ["review_missing"]
    review(desk, "reviewed", "bo", "Bo", "--model", "llama-3-70b", "--finding", "Only 2 checks.")
    assert codes(desk.gate("reviewed")) == ["review_missing"]
    result = desk.gate("reviewed", *EVERYONE)
    assert (result.code, result.decision["promoted"]) == (0, False)
    assert result.decision["sign_offs"][0]["findings"] == ["Only 2 checks."]
    assert not result.message("stored_decision_differs")

    assert desk.qualify("approve", "reviewed", "--key", "cy", *trust("ci", "bo")).code == 0
    assert desk.gate("reviewed", *EVERYONE).decision["promoted"] is True
    assert desk.gate("reviewed", *trust("ci", "cy")).decision["promoted"] is False


def test_a_rejection_withdraws_a_promotion_until_its_signer_relents(desk):
    desk.qualify("approve", "plain", "--key", "cy")
    review(desk, "plain", "eve", "Eve", "--finding", "No.", disposition="reject")
    assert desk.gate("plain", *EVERYONE).decision["promoted"] is True

    rejection = review(desk, "plain", "bo", "Bo", "--finding", "No soak.", disposition="reject")
    review(desk, "plain", "cy", "Cy")
    review(desk, "plain", "bo", "Bo", "--finding", "Still no.", disposition="comment")
    result = desk.gate("plain", *EVERYONE)
    assert (codes(result), result.decision["promoted"]) == (["review_missing"], False)

    review(desk, "plain", "bo", "Bo")
    assert desk.gate("plain", *EVERYONE).decision["promoted"] is True
    (desk.folder / rejection.out.strip()).unlink()
    assert desk.gate("plain", *EVERYONE).code == 3


def test_no_sign_off_overrides_the_evidence(desk):
    review(desk, "failed", "bo", "Bo")
    refused = desk.qualify("approve", "failed", "--key", "cy", *EVERYONE)
    assert (refused.code, "gate_failed" in refused.err) == (1, True)
    assert [one.name[:6] for one in (desk.folder / "failed/attestations").iterdir()] == ["review"]
    assert codes(desk.gate("failed", *EVERYONE)) == ["gate_failed"]


def test_a_what_if_is_never_approved_or_promoted(desk):
    policy = desk.write("p.toml", "[policy]\n")
    assert desk.gate("reviewed", "--policy", policy).code == 0
    assert desk.qualify("approve", "reviewed", "--key", "cy", "--policy", policy).code == 2
    assert not (desk.folder / "reviewed/attestations").exists()
    desk.qualify("approve", "plain", "--key", "cy")
    assert desk.gate("plain", *EVERYONE, "--policy", policy).decision["promoted"] is False


def test_a_campaign_can_say_whose_approval_counts(desk):
    assert (
        desk.qualify("keygen", "--show", "cy.pub").out == desk.qualify("keygen", "--show", "cy").out
    )
    refused = desk.qualify("approve", "guarded", "--key", "ci")
    assert (refused.code, "approvers" in refused.err) == (2, True)
    assert desk.qualify("approve", "guarded", "--key", "cy").code == 0
    assert desk.gate("guarded", *EVERYONE).decision["promoted"] is True


def test_an_approval_belongs_to_its_own_bundle(desk):
    desk.qualify("approve", "plain", "--key", "cy")
    shutil.copytree(desk.folder / "plain/attestations", desk.folder / "guarded/attestations")
    result = desk.gate("guarded", *EVERYONE)
    assert (result.code, "signed for another bundle" in result.err) == (3, True)


def test_nothing_is_signed_over_evidence_that_does_not_verify(desk):
    assert desk.qualify("approve", "plain", "--key", "cy", *trust("bo")).code == 3
    assert desk.qualify("approve", "plain", "--key", "cy", "--campaign", "").code == 2
    (desk.folder / "plain/decision.json").write_text("{}")
    assert desk.qualify("approve", "plain", "--key", "cy").code == 3
    assert not (desk.folder / "plain/attestations").exists()


def test_findings_come_from_a_file_as_it_was_saved_and_stay_text(desk):
    desk.write("notes.txt", b"\xef\xbb\xbfFirst <b>\r\n\r\nSecond \x1b[31m ")
    review(desk, "plain", "bo", "Bo\x1b]0;x\x07", "--findings", "notes.txt")
    [signed] = desk.gate("plain").decision["sign_offs"]
    assert signed["findings"] == ["First <b>", "Second \x1b[31m"]
    for form in ("text", "markdown", "junit"):
        shown = desk.qualify("gate", "plain", "--format", form).out
        assert ("Second" in shown, "\x1b" in shown) == (True, False)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--name", "Bo", "--disposition", "approve"], "accept, reject or comment"),
        (["--name", "Bo", "--disposition", "reject"], "say why"),
        (["--name", " ", "--disposition", "accept"], "who signs"),
        (["--name", "Bo", "--disposition", "accept", "--findings", "latin1"], "not UTF-8"),
        (["--name", "Bo", "--disposition", "accept", "--finding", "x" * 70_000], "at most 65536"),
        (["--name", "Bo", "--disposition", "accept", "--key", "slip"], "cannot open slip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_review_is_refused_and_writes_nothing(desk, flags, words):
    desk.write("latin1", b"caf\xe9")
    refused = desk.qualify("review", "plain", *flags)
    assert (refused.code, words in refused.err) == (2, True), refused
    assert not (desk.folder / "plain/attestations").exists()


def test_a_review_policy_must_name_the_model_under_test(bench):
    campaign = {"candidate": child(), "step": [PREFLIGHT], "policy": {"review": {"author": "Ana"}}}
    checked = bench.qualify("check", bench.write("c.json", json.dumps(campaign)))
    assert (checked.code, "which model may not review" in checked.err) == (2, True)


@pytest.mark.parametrize("store", ["runs", "elsewhere"])
def test_deleting_the_latest_rejection_does_not_bring_the_promotion_back(desk, store):
    flags = []
    if store != "runs":
        (desk.folder / "runs").rename(desk.folder / store)
        flags = ["--store", store]
    assert desk.qualify("approve", "plain", "--key", "cy", *flags).code == 0
    rejection = review(desk, "plain", "bo", "Bo", "--finding", "No.", *flags, disposition="reject")
    (desk.folder / rejection.out.strip()).unlink()
    after = desk.gate("plain", *EVERYONE, *flags)
    assert (after.code, after.decision["promoted"]) == (1, False)
    assert "which its store has" in after.message("sign_off_missing")
    assert desk.qualify("approve", "plain", "--key", "cy", *EVERYONE, *flags).code == 1
    assert desk.qualify("publish", "plain", "--out", "out/copy", *flags).code == 0
    shutil.rmtree(desk.folder / store)
    assert desk.gate("out/copy", *EVERYONE).code == 1
