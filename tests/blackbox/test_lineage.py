"""Retrying until green shows, and blocks."""

import hashlib
import json
import re
import shutil
import signal
import xml.etree.ElementTree as ET

import pytest
from harness import child, wait_for
from kernel_harness import QUICK, numpy_kernel
from reruns import codes, flaky_campaign, plan_of, run_with

WRONG = "near-miss"
TWO_OF_THREE = {"reruns": {"passes": 2, "of_last": 3}}


def earlier(run):
    return run.decision["earlier_runs"]["runs"]


def outcomes(run):
    return [one["judged"][0]["outcome"] for one in earlier(run)]


def index_of(bench):
    return bench.folder / "runs/.index.jsonl"


def test_scenario_9_a_changed_configuration_is_judged_alone_and_names_the_first(bench):
    first = run_with(bench, flaky_campaign(bench, 30), "every-tenth-answer-wrong")
    second = run_with(bench, flaky_campaign(bench, 30, ["--max-model-len", 4096]), "")
    assert (first.code, first.metric("ours.pass_rate")) == (1, 27 / 30)
    assert (second.code, second.metric("ours.pass_rate")) == (0, 1)
    [step] = second.decision["steps"]
    assert (step["attempts"], round(step["pass_rate_at_least"], 3)) == (30, 0.905)

    [named] = earlier(second)
    seal = hashlib.sha256((first.bundle / "seals/1.dsse.json").read_bytes()).hexdigest()
    assert (named["seal"], named["verdict"]) == (seal, "do_not_promote")
    assert plan_of(second)["earlier_runs"]["runs"] == [named]
    assert plan_of(second)["campaign_digest"] != plan_of(first)["campaign_digest"]


def test_scenario_10_a_pass_after_a_failure_blocks_and_shows_both(bench):
    campaign = flaky_campaign(bench)
    first, second = (run_with(bench, campaign, faults) for faults in (WRONG, ""))
    assert first.decision["identities"] == second.decision["identities"]
    assert (second.code, codes(second)) == (1, ["earlier_failure"])
    assert plan_of(first)["nonce"][:8] in second.message("earlier_failure")
    assert "only if the candidate has changed" in second.err
    assert second.decision["judged"]["outcome"] == "passed"

    # The reviewer has no store, and more passes wash nothing out.
    third = run_with(bench, campaign, "")
    shutil.rmtree(bench.folder / "runs")
    assert bench.gate(third.bundle).out == third.out
    assert (codes(third), outcomes(third)) == (["earlier_failure"], ["failed", "passed"])
    assert "(a failure in ours)" in third.message("earlier_failure")
    shown = bench.qualify("gate", third.bundle, "--format", "full").out
    assert "do_not_promote; a failure in ours" in shown
    assert "do_not_promote; the candidate passed" in shown


def test_scenario_10_a_rule_declared_beforehand_says_how_reruns_count(bench):
    campaign = flaky_campaign(bench, policy=TWO_OF_THREE)
    runs = [run_with(bench, campaign, faults) for faults in (WRONG, "", "")]
    assert [run.code for run in runs] == [1, 1, 0]
    assert "1 of the last 2 runs passed" in runs[1].message("earlier_failure")
    assert "2 of the last 3 runs passed" in runs[2].message("rerun_allowed")


def test_a_smoke_run_is_shown_and_counts_for_nothing(bench):
    campaign = flaky_campaign(bench)
    assert "gate_failed" in codes(run_with(bench, campaign, WRONG, "--smoke"))
    full = run_with(bench, campaign, "")
    assert (full.code, earlier(full)[0]["smoke"]) == (0, True)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize(("fault", "blocks"), [(WRONG, ["earlier_failure"]), ("", [])])
def test_stopping_a_run_does_not_undo_what_had_failed(bench, ending, fault, blocks):
    campaign = flaky_campaign(bench, 4)
    bench.write("state/faults", f"{fault} hangs-from-the-third-request")
    process, bundle = bench.begin(campaign)
    requests = bench.folder / "state/requests"
    wait_for(lambda: requests.exists() and requests.read_text().count("\n") >= 3)
    process.send_signal(ending)
    bench.finish(process)
    wait_for((bundle / "seals/1.dsse.json").exists)
    assert codes(run_with(bench, campaign, "")) == blocks


def test_a_crash_is_a_failure(bench):
    campaign = flaky_campaign(bench, 4)
    run_with(bench, campaign, "crash-on-third-request")
    assert codes(run_with(bench, campaign, "")) == ["earlier_failure"]


def test_another_port_or_path_is_the_same_campaign_and_another_gate_is_not(bench):
    campaign = flaky_campaign(bench)
    run_with(bench, campaign, WRONG)
    (bench.folder / "elsewhere").mkdir()
    moved = campaign | {"candidate": child("--state", bench.folder / "elsewhere")}
    assert codes(bench.run(moved)) == ["earlier_failure"]

    eased = bench.run(moved | {"gate": [{"metric": "ours.pass_rate", "at_least": 0.5}]})
    assert eased.code == 0
    assert "this candidate failed" in eased.message("campaign_changed")
    assert earlier(bench.run(moved | {"name": "another"})) == []


def test_a_variant_keeps_its_past_when_it_is_run_again_by_itself(bench):
    short = ["--max-model-len", "4096"]
    (bench.folder / "sound").mkdir()
    variants = [
        {"name": "short", "args": short},
        {"name": "sound", "token_budget": 900} | child("--state", "sound"),
    ]
    campaign = flaky_campaign(bench, variant=variants)
    assert run_with(bench, campaign, WRONG).code == 1
    both = run_with(bench, campaign, "")
    assert [one["decision"] for one in both.decision["variants"]] == ["do_not_promote", "promote"]
    assert codes(bench.run(flaky_campaign(bench, flags=short))) == ["earlier_failure"]
    assert bench.run(flaky_campaign(bench)).code == 0

    suites = ET.fromstring(bench.qualify("gate", both.bundle, "--format", "junit").out)
    failures = {suite.get("name"): suite.get("failures") for suite in suites}
    assert failures == {"nightly.short": "1", "nightly.sound": "0"}
    assert re.search(r"short: ours +F\.--", bench.qualify("history").out)


def test_a_server_that_has_warmed_up_is_the_same_candidate(bench):
    server = bench.service("--fault", "loads-a-library-and-errs-once").start()
    campaign = flaky_campaign(bench, candidate=server.attached())
    cold, warm = bench.run(campaign), bench.run(campaign)
    assert cold.decision["identities"] == warm.decision["identities"]
    assert (codes(cold), codes(warm)) == (["gate_failed"], ["earlier_failure"])


def test_a_kernel_is_the_same_candidate_until_it_is_rebuilt(bench):
    errs = "import os; os.path.exists('errs') and np.save(sys.argv[-1], logits * 0)\n"
    campaign = {"step": [QUICK | {"patch": numpy_kernel(bench, errs)}]}
    flag = bench.write("errs", "")
    assert codes(bench.run(campaign)) == ["gate_failed"]
    flag.unlink()
    assert codes(bench.run(campaign)) == ["earlier_failure"]

    # Nobody signs a ledger, so anyone can withhold the observations that name the patch.
    assert bench.qualify("publish", "bundle1", "--out", "runs/copy").code == 0
    ledger = json.loads((bench.folder / "runs/copy/ledger.json").read_text())
    gone = [one for one in ledger["manifest"] if one["name"].startswith("observations/")]
    ledger["manifest"] = [one for one in ledger["manifest"] if one not in gone]
    ledger["withheld"] = sorted(ledger["withheld"] + gone, key=lambda one: one["name"])
    bench.write("runs/copy/ledger.json", json.dumps(ledger, indent=2, sort_keys=True) + "\n")
    shutil.rmtree(bench.folder / "runs/copy/observations")
    index_of(bench).unlink()
    assert bench.run(campaign).reasons == [("earlier_failure", "unattributed")]

    numpy_kernel(bench)
    assert bench.run(campaign).code == 0


@pytest.mark.parametrize("how", ["deleted", "reused", "edited", "index edited", "index lost"])
def test_a_failure_outlives_what_is_done_to_its_evidence(bench, how):
    campaign = flaky_campaign(bench)
    first = run_with(bench, campaign, WRONG)
    if how in ("deleted", "reused"):
        shutil.rmtree(first.bundle)
        bench.runs -= how == "reused"
    elif how == "edited":
        (first.bundle / "decision.json").write_text('{"decision": "promote"}')
    elif how == "index edited":
        index_of(bench).write_text(index_of(bench).read_text().replace('"failed"', '"passed"'))
    else:
        first.bundle.rename(bench.folder / "runs/copied-in")
        index_of(bench).unlink()
    second = run_with(bench, campaign, "")
    assert codes(second) == ["earlier_failure"]
    state = {"deleted": "gone", "reused": "gone", "edited": "unverifiable"}.get(how, "verified")
    assert [one["bundle"] for one in earlier(second)] == [state]


@pytest.mark.parametrize("damaged", ["journal.jsonl", "plan.json"])
def test_a_bundle_that_cannot_be_verified_may_hide_a_failure(bench, damaged):
    campaign = flaky_campaign(bench)
    file = bench.write("campaign.json", campaign)
    assert bench.qualify("run", file).code == 0
    [bundle] = (bench.folder / "runs").glob("nightly-*")
    index_of(bench).unlink()
    (bundle / damaged).write_text("x\n")
    second = bench.run(campaign)
    assert second.reasons == [("earlier_failure", "environment")]
    assert f"{bundle.name} does not verify" in second.err
    shutil.rmtree(bundle)
    assert bench.run(campaign).code == 0


def test_absent_history_is_stated(bench):
    campaign = flaky_campaign(bench)
    first, other = bench.run(campaign), bench.run(campaign | {"name": "another"})
    assert first.decision["earlier_runs"] == {"store_found": False, "runs": [], "left_out": 0}
    assert other.decision["earlier_runs"]["store_found"] is True
    for form in ("full", "markdown", "junit"):
        assert "there was no run store" in bench.qualify("gate", first.bundle, "--format", form).out


def test_a_plan_stays_small_after_a_thousand_runs_and_forgets_no_failure(bench):
    campaign = flaky_campaign(bench)
    run_with(bench, campaign, WRONG)
    run_with(bench, campaign, "")
    failed, passed = map(json.loads, index_of(bench).read_text().splitlines())
    lines = [failed] + [
        passed | {"folder": f"gone{n}", "run": passed["run"] | {"nonce": f"{n:032x}"}}
        for n in range(999)
    ]
    index_of(bench).write_text("".join(json.dumps(line) + "\n" for line in lines))
    last = bench.run(campaign)
    assert failed["run"]["nonce"][:8] in last.message("rerun_allowed")
    assert (len(earlier(last)), last.decision["earlier_runs"]["left_out"]) == (51, 949)


def test_runs_at_the_same_time_all_reach_the_index(bench):
    file = bench.write("c.json", {"step": [QUICK]})
    assert bench.qualify("keygen").code == 0
    processes = [bench.spawn("run", file) for _ in range(4)]
    assert [bench.finish(process).code for process in processes] == [0] * 4
    assert outcomes(bench.run({"name": "c", "step": [QUICK]})) == ["passed"] * 4


def test_a_run_that_is_still_being_written_is_shown_and_does_not_block(bench):
    first = bench.run({"step": [QUICK]})
    bench.write("runs/begun/plan.json", (first.bundle / "plan.json").read_text())
    index_of(bench).unlink()
    second = bench.run({"step": [QUICK]})
    assert (second.code, [one["bundle"] for one in earlier(second)]) == (0, ["unsealed"])


def test_a_damaged_index_stops_the_run_before_it_starts(bench):
    bench.write("runs/.index.jsonl", "\n{half a line")
    run = bench.run({"step": [QUICK]})
    assert (run.code, run.bundle.exists()) == (2, False)
    assert ".index.jsonl:2" in run.err


def test_a_store_inside_the_bundle_does_not_break_its_seal(bench):
    run = bench.qualify("run", bench.write("c.json", {"step": [QUICK]}), "--out", "runs")
    assert "later runs may not know" in run.err
    assert (run.code, bench.gate("runs").code) == (0, 0)


def test_a_rule_that_cannot_be_met_is_refused(bench):
    policy = {"reruns": {"passes": 4, "of_last": 3}}
    checked = bench.qualify("check", bench.write("c.json", {"step": [QUICK], "policy": policy}))
    assert (checked.code, "keep passes at or below of_last" in checked.err) == (2, True)


def test_joining_an_index_from_the_middle_of_a_run_does_not_wipe_its_failure(bench):
    campaign = flaky_campaign(bench)
    shutil.rmtree(run_with(bench, campaign, WRONG).bundle)
    index = bench.folder / "runs/.index.jsonl"
    begun = json.loads(index.read_text())
    begun["run"] |= {"judged": [], "verdict": "", "seal": ""}
    index.write_text(index.read_text() + json.dumps(begun) + "\n")
    assert codes(run_with(bench, campaign, "")) == ["earlier_failure"]


def test_by_default_the_third_clean_run_clears_a_failure_and_a_new_seed_does_not(bench):
    campaign = flaky_campaign(bench)
    assert codes(run_with(bench, campaign, "near-miss")) == ["gate_failed"]
    later = [codes(run_with(bench, campaign | {"seed": seed}, "")) for seed in (2, 3, 4)]
    assert later == [["earlier_failure"], ["earlier_failure"], []]


def test_a_trusted_reviewer_excuses_a_failure_by_name(bench):
    for who in ("ci", "bo", "eve"):
        bench.qualify("keygen", who)
    campaign = flaky_campaign(bench)
    faults = ["near-miss", "near-miss", ""]
    *failed, blocked = [run_with(bench, campaign, one, "--key", "ci") for one in faults]
    names = [plan_of(run)["nonce"][:8] for run in failed]

    def excuse(key, *runs):
        flags = ["--key", key, "--name", key, "--disposition", "accept", "--finding", "Bad disk."]
        excuses = [word for run in runs for word in ("--excuse", run)]
        return bench.qualify("review", blocked.bundle, *flags, *excuses)

    def gate():
        return bench.gate(blocked.bundle, "--trust", "ci.pub", "--trust", "bo.pub")

    assert f"--excuse {names[1]}" in blocked.message("earlier_failure")
    assert excuse("bo", "0123abcd").code == 2
    for key, runs in [("eve", names), ("ci", names), ("bo", names[1:])]:
        assert excuse(key, *runs).code == 0
        assert codes(gate()) == ["earlier_failure"]
    assert excuse("bo", *names).code == 0
    assert gate().code == 0
    assert codes(bench.gate(blocked.bundle)) == ["earlier_failure"]
