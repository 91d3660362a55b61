"""A build whose probes have changed opens the bundles of both formats.

tests/changed_build/CMakeLists.txt lists the changes.
"""

import json
import shutil
import subprocess
import tomllib

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from forgery import reseal, write_files
from harness import BINARY, ROOT, Bench, child
from reruns import codes, plan_of, run_with
from test_kept import changes
from verifier import read_files, verify

CHANGED = BINARY.with_name("qualify-changed")
KEPT = ROOT / "tests/kept/0.1.0"
OPERATOR = "keys/test-only-operator.pem.pub"
TRUST = ["--trust", OPERATOR, "--trust", "keys/test-only-reviewer.pem.pub"]
CONTEXT = {"kind": "context", "lengths": 512, "repeats": 1, "tasks": "lookup"}
FIDELITY = {"kind": "fidelity", "prompts": 2, "max_tokens": 4}
REPLAY = {"kind": "replay", "count": 6}

pytestmark = pytest.mark.skipif(not CHANGED.exists(), reason="run scripts/build all")


def changed(bench):
    """The same user's machine, after the upgrade."""
    later = Bench(bench.folder)
    later.binary = CHANGED
    return later


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    folder = shutil.copytree(KEPT, tmp_path_factory.mktemp("kept") / "release")
    subprocess.run(["tar", "-xf", "evidence.tar.xz"], cwd=folder, check=True)
    return changed(Bench(folder))


def sealed(bundle):
    return json.loads((bundle / "decision.json").read_text())


def blocking(decision):
    return sorted(
        (one["code"], one["step"] or "", one["attribution"]) for one in decision["reasons"]
    )


def figures(decision):
    return {part: decision[part] for part in ("metrics", "steps", "gates", "restoration", "judged")}


def flaky_replay(bench):
    (bench.folder / "state").mkdir()
    return {"name": "nightly", "candidate": child("--state", "state"), "step": [REPLAY]}


class TestFormat2:
    @pytest.mark.parametrize("fault", [None, "logits-flattened", "prose-before-json"])
    def test_a_step_that_no_longer_replays_stands_on_its_sealed_grades(self, bench, fault):
        run = bench.run(
            {
                "incumbent": bench.service().start().attached(),
                "candidate": child(*(["--fault", fault] if fault else [])),
                "step": [{"kind": "preflight"}, FIDELITY, CONTEXT, {"kind": "cases", "count": 2}],
                "require": {"context_tokens": 400},
            }
        )
        assert (run.code, run.decision["not_regraded"]) == (1 if fault else 0, [])
        later = changed(bench)
        result = later.gate(run.bundle)
        stale = ["_baseline", "preflight", "fidelity", "context", "_restored"]
        assert result.decision == run.decision | {"not_regraded": stale}
        assert result.code == run.code
        assert "preflight, fidelity" in later.qualify("gate", run.bundle).out

        assert bench.gate(run.bundle, "--regrade").code == run.code
        refused = later.gate(run.bundle, "--regrade")
        assert (refused.code, refused.out, ", ".join(stale) in refused.err) == (3, "", True)
        for command in (["show"], ["show", "--curl"], ["report"]):
            assert (
                later.qualify(*command, run.bundle).out
                == bench.qualify(*command, run.bundle).out
                != ""
            )
        assert later.qualify("publish", run.bundle, "--out", "public").code == 0

    def test_a_stricter_grader_counts_and_the_decision_says_so(self, bench):
        run = bench.run({"candidate": child(), "step": [{"kind": "recall"}]})
        later = changed(bench)
        result = later.gate(run.bundle, "--regrade")
        assert (run.code, result.code, codes(result)) == (0, 1, ["gate_failed"])
        assert "12 of 12 attempts passed when sealed, and 10 of 12" in result.message(
            "grades_differ"
        )
        assert result.message("stored_decision_differs")
        assert later.show(run.bundle, "--failed") == []
        assert later.qualify("approve", run.bundle).code == 1
        hidden = later.qualify("publish", run.bundle, "--withhold-text", "--out", "public")
        assert (hidden.code, (bench.folder / "public").exists()) == (2, False)

    def test_a_looser_grader_does_not_undo_a_refusal_or_its_place_in_the_store(self, bench):
        campaign = flaky_replay(bench)
        failed = run_with(bench, campaign, "holds-proceed")
        later = changed(bench)
        result = later.gate(failed.bundle)
        assert (result.metric("replay.pass_rate"), result.code) == (1, 1)
        assert result.decision["reasons"] == failed.decision["reasons"]

        failed.bundle.rename(bench.folder / "runs/copied-in")
        (bench.folder / "runs/.index.jsonl").unlink()
        rerun = run_with(later, campaign, "")
        assert (rerun.decision["steps"][0]["attempts"], codes(rerun)) == (12, ["earlier_failure"])

    def test_spelling_out_a_default_that_has_moved_clears_no_failure(self, bench):
        campaign = flaky_replay(bench)
        later = changed(bench)
        assert codes(run_with(later, campaign, "near-miss")) == ["gate_failed"]
        spelt = campaign | {"step": [REPLAY | {"repeats": 2}]}
        assert codes(run_with(later, spelt, "")) == ["earlier_failure"]

    def test_a_digest_has_one_meaning_and_the_file_is_still_recognised(self, bench):
        campaign = flaky_replay(bench)
        later = changed(bench)
        later.runs = 1
        then, now = bench.run(campaign), later.run(campaign)
        digests = [one.decision["campaign"]["digest"] for one in (then, now)]
        assert digests[0] != digests[1]
        result = later.gate(then.bundle, "--campaign", "campaign.json")
        assert (result.code, "/step/0/repeats" in result.message("defaults_changed")) == (0, True)

        once = bench.write("campaign.json", campaign | {"step": [REPLAY | {"repeats": 1}]})
        assert later.gate(then.bundle, "--campaign", once).code == 0
        assert later.gate(now.bundle, "--campaign", once).code == 3

    def test_a_signed_comparison_keeps_its_result(self, bench):
        campaign = flaky_replay(bench)
        bundles = [run_with(bench, campaign, fault).bundle for fault in ("holds-proceed", "")]
        made = bench.qualify("compare", *bundles, "--out", "signed", "--format", "json")
        checked = changed(bench).qualify("compare", "--check", "signed", "--format", "json")
        assert (checked.code, checked.out) == (1, made.out)


class TestFormat1:
    def test_steps_stand_on_the_sealed_decision_and_a_stricter_grader_counts(self, kept):
        result = kept.gate("published", *TRUST)
        stale = ["_baseline", "preflight", "context", "image", "fidelity", "_restored"]
        assert result.decision["not_regraded"] == stale
        assert [one[:2] for one in blocking(result.decision)] == [
            ("gate_failed", "recall"),
            ("review_missing", ""),
        ]
        assert "12 of 12 attempts passed when sealed" in result.message("grades_differ")
        assert len(result.decision["sign_offs"]) == 2
        differences = changes(figures(sealed(kept.folder / "published")), figures(result.decision))
        assert {one.split(":")[0] for one in differences} <= {
            "/metrics/candidate/recall.pass_rate",
            "/steps/5/passes",
            "/steps/5/pass_rate_at_least",
            "/judged/outcome",
            "/judged/kernels",
            "/judged/reasons",
        }
        assert kept.gate("published", "--regrade").code == 3

    def test_each_variant_keeps_its_decision(self, kept):
        result = kept.gate("runs/variants")
        assert result.decision["not_regraded"] == ["preflight", "context", "fidelity"]
        then = sealed(kept.folder / "runs/variants")["variants"]
        assert [one["decision"] for one in then] == ["promote"] + ["do_not_promote"] * 3
        for before, now in zip(then, result.decision["variants"], strict=True):
            assert blocking(now) == blocking(before)
            for decision in (before, now):
                decision["judged"]["reasons"].sort()
            assert list(changes(figures(before), figures(now))) == []

    def test_a_looser_grader_does_not_undo_a_refusal(self, kept):
        result = kept.gate("runs/replay-1", "--regrade")
        assert (result.metric("replay.pass_rate"), result.code) == (1, 1)
        assert blocking(result.decision) == blocking(sealed(kept.folder / "runs/replay-1"))

    def test_other_gates_are_not_judged_on_the_results_of_the_old_ones(self, kept):
        policy = kept.write("p.toml", '[[gate]]\nmetric = "preflight.pass_rate"\nat_least = 0\n')
        result = kept.gate("runs/variants", "--variant", "sound", "--policy", policy)
        assert (result.code, "use version 0.1.0" in result.message("not_run")) == (1, True)

    def test_every_exchange_the_report_and_the_history_are_there(self, kept):
        receipt = json.loads(
            (kept.folder / "published/receipts/preflight/candidate.json").read_text()
        )
        shown = [
            one for one in kept.show("published", "preflight") if one["profile"] == "candidate"
        ]
        assert [one["passed"] for one in shown] == [None] * receipt["observation_count"]
        assert "Write a JSON object with" in json.dumps(shown)
        commands = kept.qualify("show", "published", "preflight", "--curl").out
        assert commands.count("\ncurl ") == 2 * len(shown)
        assert kept.show("published", "preflight", "--failed") == []
        page = kept.qualify("report", "published", *TRUST)
        assert (page.code, "Not regraded" in page.out, "A test." in page.out) == (0, True, True)
        assert kept.qualify("publish", "runs/variants", "--out", "again").code == 0

        history = kept.qualify("history", "runs", "--campaign", "replay", "--format", "json")
        runs = history.decision["campaigns"][0]["runs"]
        assert sorted(one["judged"][0]["outcome"] for one in runs) == ["failed", "passed"]

    def test_a_review_is_still_needed_where_its_key_is_no_longer_known(self, kept):
        files = read_files(kept.folder / "runs/every-kind")
        files = {name: data for name, data in files.items() if not name.startswith("att")}
        files["plan.json"] = files["plan.json"].replace(b'"review"', b'"old_review"')
        reseal(files, load_pem_private_key((kept.folder / OPERATOR[:-4]).read_bytes(), None))
        result = Bench(kept.folder).gate(write_files(kept.folder / "renamed", files))
        assert codes(result) == ["review_missing"]

    def test_the_second_verifier_takes_them(self, kept):
        for name in ("published", "withheld", "imported", "runs/resumed"):
            verify(kept.folder / name, (kept.folder / OPERATOR).read_bytes())
            assert "grades/verdict.json" not in read_files(kept.folder / name)

    def test_a_run_of_the_same_file_is_recognised_though_a_default_has_moved(self, kept):
        result = kept.gate("runs/replay-2", "--campaign", "campaigns/replay.toml")
        assert "/step/0/repeats" in result.message("defaults_changed")
        # Its server is not here, which the plan does not depend on.
        rerun = kept.qualify("run", "campaigns/replay.toml", "--store", "new", "--out", "rerun")
        rerun.bundle = kept.folder / "rerun"
        assert plan_of(rerun)["terms"] == result.decision["earlier_runs"]["runs"][0]["terms"]

    def test_so_is_a_file_that_spells_out_every_default_of_that_release(self, kept):
        def spelt_out(stored, written):
            if isinstance(stored, list) and all(isinstance(one, dict) for one in stored):
                return [spelt_out(*pair) for pair in zip(stored, written or [], strict=True)]
            if not isinstance(stored, dict):
                return stored if written is None else written
            written = written or {}
            return {
                key: spelt_out(value, written.get(key))
                for key, value in stored.items()
                if key in written or "withheld:" not in json.dumps(value)
            }

        stored = json.loads((kept.folder / "published/plan.json").read_text())["campaign"]
        written = tomllib.loads((KEPT / "campaigns/every-kind.toml").read_text())
        campaign = spelt_out(stored, written)
        assert campaign["step"][0]["sm_count"] == 188
        today = Bench(kept.folder)
        file = kept.write("campaigns/spelt.json", campaign)
        assert today.gate("published", *TRUST, "--campaign", file).code == 0
        campaign["step"][0]["sm_count"] = 100
        file = kept.write("campaigns/spelt.json", campaign)
        assert today.gate("published", *TRUST, "--campaign", file).code == 3
