"""`record`, and runs whose incumbent is a recording or an earlier candidate."""

import json
import re
import shutil

import pytest
from harness import PREFLIGHT, Bench, child, journal
from host_harness import install_gpus
from log_harness import mixed_log
from schema_harness import check, documents_in
from verifier import read_files, verify

SMALL = ("--max-model-len", 2048, "--no-tokenizer")
PACED = ("--token-ms", 5)
TOKEN_GATE = {"metric": "speed.token_ms", "relative_to": "incumbent", "at_most": 3}
TIMED = {"step": [{"kind": "speed", "max_tokens": 8}], "gate": [TOKEN_GATE], "budget": "60s"}


def against(bench, baseline, *flags):
    url = bench.service(*SMALL, *flags).start().attached()["url"]
    bench.runs += 1
    bundle = bench.folder / f"bundle{bench.runs}"
    arguments = [
        "--baseline",
        baseline,
        "--candidate-url",
        url,
        "--out",
        bundle,
        "--format",
        "json",
    ]
    return bench.finish(bench.spawn("run", *arguments), bundle)


def record(bench, campaign, *flags):
    server = bench.service(*flags).start()
    bench.write("recorded.json", campaign)
    made = bench.qualify(
        "record", "--url", server.attached()["url"], "--out", "base", "recorded.json"
    )
    assert made.code == 0, made
    server.stop()
    return bench.folder / "base"


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    """The default campaign and some traffic, of a server that is then gone."""
    bench = Bench(tmp_path_factory.mktemp("production"))
    bench.write("log.jsonl", mixed_log(40))
    server = bench.service(*SMALL).start()
    try:
        url = server.attached()["url"]
        assert bench.qualify("init", "--url", url, "--traffic", "log.jsonl").code == 0
        # Tests share the machine, and a refusal for speed would end a run before its traffic.
        file = bench.folder / "campaign.toml"
        file.write_text(re.sub(r"floor = [\d.]+", "floor = 10000", file.read_text()))
        made = bench.qualify("record", "--url", url, "--out", "base", file)
    finally:
        server.stop()
    assert made.code == 0, made
    assert not (bench.folder / "runs").exists()
    (bench.folder / "log.jsonl").unlink()
    return bench.folder / "base"


def test_a_recording_verifies_and_promotes_nothing(bench, default):
    gate = bench.gate(default)
    assert (gate.code, gate.reasons) == (1, [("not_run", "harness")])


def test_each_run_s_candidate_is_the_next_one_s_baseline(bench, default):
    copy = shutil.copytree(default, bench.folder / "copy")
    first = against(bench, copy)
    assert first.reasons == []
    assert first.metric("traffic.requests") == 40
    recorded = bench.gate(copy).decision["identities"]["incumbent"]
    assert first.decision["identities"]["incumbent"] == recorded
    assert f"the server {recorded[:16]}, as it answered" in first.message("baseline")
    assert first.decision["comparisons"][0]["differences"] == []

    shutil.rmtree(copy)
    assert bench.gate(first.bundle, "--regrade").out == first.out
    verify(first.bundle, (first.bundle / "key.pub").read_bytes())
    for name, value in documents_in(read_files(first.bundle)):
        check(name, value)

    second = against(bench, first.bundle)
    assert second.reasons == []
    assert second.decision["untested"] == first.decision["untested"]
    assert second.metric("traffic.requests") == 40
    assert second.metric("fidelity.deep_divergence") == 0
    third = against(bench, second.bundle, "--fault", "noisy-when-deep")
    assert "deep in the context" in third.message("gate_failed")


@pytest.mark.parametrize(
    ("flags", "step"),
    [
        (["--max-model-len", 1024], "surface"),
        (["--fault", "temperature-ignored"], "sampler"),
        (["--logit-noise", 1], "fidelity"),
        (["--default", "max_tokens=48"], "parameters"),
    ],
)
def test_a_recording_refuses_what_a_live_incumbent_would(bench, default, flags, step):
    run = against(bench, default, *flags)
    assert (run.decision["reasons"][0]["step"], run.reasons[0]) == (
        step,
        ("gate_failed", "candidate"),
    )


def test_speed_counts_on_the_same_machine_with_a_wider_margin(bench):
    base = record(bench, TIMED, *PACED)
    equal = bench.run(TIMED | {"candidate": child(*PACED)}, "--baseline", base)
    assert equal.code == 0, equal
    assert equal.decision["gates"][0]["upper"] > 1.075 * equal.decision["gates"][0]["ratio"]
    slow = {"incumbent": {"baseline": "base"}, "candidate": child("--token-ms", 50)}
    assert bench.run(slow).reasons == [("gate_failed", "candidate")]


def test_on_another_machine_speed_is_untested_and_the_decision_says_why(bench):
    base = record(bench, TIMED | {"step": [PREFLIGHT, *TIMED["step"]]}, *PACED)
    install_gpus(bench, [{"total": 32607}])
    slow = {"candidate": child("--token-ms", 50)}
    assert bench.run(TIMED | slow, "--baseline", base).reasons == [("not_run", "environment")]
    run = bench.run(slow, "--baseline", base)
    assert run.code == 0, run
    assert "speed" in run.decision["untested"]
    assert "since the GPU is" in run.message("other_machine")
    assert run.decision["gates"][0]["status"] == "not_run"


def test_an_exclusive_candidate_needs_nothing_stopped(bench):
    base = record(bench, {"step": [PREFLIGHT]})
    run = bench.run({"candidate": child(exclusive=True)}, "--baseline", base)
    assert run.code == 0, run
    assert {one["profile"] for one in journal(run.bundle) if "change" in one} == {"candidate"}
    here = {"incumbent": bench.service().managed(), "candidate": child(exclusive=True)}
    assert "would start beside" in bench.run(here, "--baseline", base).err


def test_a_refused_candidate_is_no_baseline(bench):
    faulty = {"candidate": child("--fault", "near-miss"), "step": [{"kind": "cases", "count": 2}]}
    run = bench.run(faulty, "--baseline", bench.run(faulty).bundle)
    assert (run.code, "its candidate was refused" in run.err) == (2, True), run


def test_a_recording_with_too_little_traffic_is_not_whole(bench):
    bench.write("log.jsonl", mixed_log(100))
    step = {"kind": "traffic", "file": "log.jsonl", "concurrency": 1}
    bench.write("c.json", {"incumbent": child("--token-ms", 60), "step": [step]})
    made = bench.qualify("record", "c.json", "--out", "base", "--budget", "4s")
    assert (made.code, "not whole" in made.err) == (1, True), made


def test_a_baseline_that_is_unfit_or_changed_is_refused_before_anything_starts(bench):
    base = record(bench, {"step": [{"kind": "cases", "count": 4}]})
    for keys, words in [
        ({"step": [{"kind": "cases", "count": 5}]}, "its step cases has another count"),
        ({"step": [PREFLIGHT]}, "did not finish a step preflight"),
        ({"seed": 2}, "its seed is 1"),
        ({"incumbent": {"baseline": "base", "temperature": 1}}, "another temperature"),
        ({"incumbent": {"baseline": "base", "url": "http://127.0.0.1:1"}}, "takes the place"),
    ]:
        run = bench.run({"incumbent": {"baseline": "base"}, "candidate": child()} | keys)
        assert (run.code, words in run.err, run.bundle.exists()) == (2, True, False), run
    receipt = base / "receipts/cases/incumbent.json"
    receipt.write_text(json.dumps(json.loads(receipt.read_text()) | {"observation_count": 3}))
    assert bench.run({"candidate": child()}, "--baseline", base).code == 3


def test_compare_refuses_two_runs_that_have_no_rows_in_common(bench):
    step = {"kind": "capacity", "requests": 2, "max_tokens": 4}
    runs = [bench.run({"candidate": child("--token-ms", ms), "step": [step]}) for ms in (1, 20)]
    compared = bench.qualify("compare", *(run.bundle for run in runs))
    assert (compared.code != 0, "--baseline" in compared.out + compared.err) == (True, True), (
        compared
    )
