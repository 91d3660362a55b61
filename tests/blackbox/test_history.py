"""Runs over time, and JUnit for the job that makes them."""

import json
import shutil
import xml.etree.ElementTree as ET

import pytest
from harness import PREFLIGHT, SMALL_TOP_P, Bench, child
from reruns import flaky_campaign, plan_of, run_with

GATE = {"metric": "ours.pass_rate", "at_least": 0.95}


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """Fails, recovers, and fails for good once the candidate has changed."""
    bench = Bench(tmp_path_factory.mktemp("nights"))
    old = flaky_campaign(bench, 10, gate=[GATE], name="<b>|\x1b[31m")
    new = flaky_campaign(bench, 10, ["--max-model-len", 4096], gate=[GATE], name=old["name"])
    runs = [
        run_with(bench, old, "near-miss"),
        run_with(bench, old, ""),
        run_with(bench, old, "near-miss", "--smoke"),
        run_with(bench, new, "every-tenth-answer-wrong"),
        run_with(bench, new | {"candidate": child("--die-saying", "oops")}, ""),
        run_with(bench, new, "near-miss"),
    ]
    bench.run({"name": "kernels", "step": [SMALL_TOP_P]})
    bench.nonces = [plan_of(run)["nonce"] for run in runs]
    return bench


def history(bench, *arguments):
    shown = bench.qualify("history", *arguments, "--format", "json")
    assert shown.code == 0, shown
    return json.loads(shown.out)


def test_history_finds_the_run_where_a_gate_began_to_fail(nights):
    served, kernels = history(nights)["campaigns"]
    assert [run["nonce"] for run in served["runs"]] == nights.nonces
    [gate] = [check for check in served["checks"] if check["name"] == GATE["metric"]]
    assert gate["values"] == [0, 1, None, 0.9, None, 0]
    assert gate["statuses"] == ["failed", "passed", None, "failed", "not_run", "failed"]
    assert (gate["failing_since"], gate["last_passed"]) == (nights.nonces[3], nights.nonces[1])
    assert gate["change"] == -1
    assert [check["failing_since"] for check in kernels["checks"]] == [None]


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_forms_for_people_say_what_changed_and_keep_text_as_text(nights, form):
    shown = nights.qualify("history", "--last", 5, "--format", form).out
    assert f"at least 0.95 has failed since run {nights.nonces[3][:8]}" in shown
    assert "the candidate changed" in shown
    assert ".-F-F" in shown
    assert nights.nonces[0][:8] not in shown
    assert "\x1b" not in shown
    assert ("<b>" in shown) == (form == "text")


def test_the_index_alone_gives_the_same_trends_as_the_bundles_alone(nights, bench):
    shutil.copytree(nights.folder / "runs", bench.folder / "index")
    for bundle in nights.folder.glob("bundle*"):
        shutil.copytree(bundle, bench.folder / "bundles" / bundle.name)
    indexed, regraded = (history(bench, store)["campaigns"] for store in ("index", "bundles"))
    assert [(one["checks"], one["metrics"]) for one in indexed] == [
        (one["checks"], one["metrics"]) for one in regraded
    ]


def test_one_campaign_is_chosen_by_name_or_by_file(nights):
    for chosen in ("kernels", "campaign.json"):
        [only] = history(nights, "--campaign", chosen)["campaigns"]
        assert only["name"] == "kernels"


def test_absent_history_is_stated(nights):
    assert history(nights, "nowhere") == {
        "campaigns": [],
        "absent": "there is no run store at nowhere",
    }
    assert 'no run of the campaign "x"' in nights.qualify("history", "--campaign", "x").out


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--last", "0"], "whole number"),
        (["--metric", "ours.pass_rat"], 'did you mean "ours.pass_rate"'),
        (["bundle1"], "is one run"),
        (["campaign.json"], "is a file"),
    ],
)
def test_bad_arguments_are_explained(nights, flags, words):
    refused = nights.qualify("history", *flags)
    assert (refused.code, words in refused.err) == (2, True), refused


def junit_results(bench, run):
    suite = ET.fromstring(bench.qualify("gate", run.bundle, "--format", "junit").out)[0]
    results = {
        case.get("name").split(",")[0]: result.tag
        for case in suite.iter("testcase")
        for result in case
        if result.tag != "system-out"
    }
    for tag, count in {"failure": "failures", "error": "errors", "skipped": "skipped"}.items():
        assert int(suite.get(count)) == list(results.values()).count(tag)
    return results


def test_junit_has_a_failure_for_a_bad_candidate(bench):
    steps = [SMALL_TOP_P | {"patch": "split_stock"}, PREFLIGHT]
    bad_patch = bench.run({"candidate": child(), "step": steps})
    assert junit_results(bench, bad_patch) == {"top_p": "failure", "preflight": "skipped"}
    no_start = bench.run({"candidate": child("--die-saying", "oops"), "step": [PREFLIGHT]})
    assert junit_results(bench, no_start) == {"identity": "failure", "preflight": "skipped"}


def test_junit_has_an_error_for_a_run_that_could_not_tell(bench):
    incumbent = bench.service()
    campaign = {
        "incumbent": incumbent.attached(ready_timeout=0.2),
        "candidate": child(),
        "step": [{"id": "speed", "kind": "capacity", "requests": 3, "max_tokens": 4}],
        "gate": [{"metric": "speed.e2e_ms.p50", "relative_to": "incumbent", "at_most": 100}],
    }
    assert junit_results(bench, bench.run(campaign)) == {"speed": "error", "identity": "error"}
    incumbent.start()
    assert junit_results(bench, bench.run(campaign)) == {"speed": "error"}
