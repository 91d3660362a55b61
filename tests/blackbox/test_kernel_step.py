import json
import re

from harness import PREFLIGHT, SMALL_TOP_P
from kernel_harness import defective

NEVER_STARTED = {"command": ["touch", "started", "{port}"]}


def test_the_exact_kernel_passes_and_the_receipt_says_what_ran_it(bench):
    run = bench.run({"step": [SMALL_TOP_P | {"executor": "host"}]})
    assert run.code == 0, run
    assert run.metric("top_p.patch_exact_rows") == 4
    receipt = json.loads((run.bundle / "receipts/top_p/candidate.json").read_text())
    assert receipt["executor"] == "host"

    rows = [one for one in bench.show(run.bundle) if "row" in one]
    assert [(one["seed"], one["vocabulary"], one["batch"], one["row"]) for one in rows] == [
        (7, 4096, 4, row) for row in range(4)
    ]
    assert all(one["passed"] and one["reference_count"] == one["patch_count"] for one in rows)


def test_scenario_1_one_extra_token_on_one_of_272_rows_ends_the_trial(bench):
    step = {
        "kind": "top_p",
        "stock": defective("rounds_the_threshold"),
        "patch": defective("one_more_on_one_row"),
        "negative_control": True,
        "reproducers": 0,
    }
    run = bench.run({"candidate": NEVER_STARTED, "step": [step, PREFLIGHT]})
    assert run.reasons == [("gate_failed", "candidate"), ("not_run", "candidate")]
    message = run.message("gate_failed")
    assert "1 of 280 attempts failed" in message
    assert "seed 58231, vocabulary 154856, batch 64, row 31" in message
    assert "token 30317 (the reference keeps 114428, stock 114428, the patch 114429)" in message
    assert run.metric("top_p.stock_exact_rows") == 272
    assert not (bench.folder / "started").exists()

    policy = bench.write("upstream.toml", '[[step]]\nid = "top_p"\npolicy = "upstream"\n')
    what_if = bench.gate(run.bundle, "--policy", policy)
    assert what_if.decision["what_if"] is True
    assert what_if.metric("top_p.pass_rate") == 1
    assert [code for code, _ in what_if.reasons] == ["not_run"]


def test_scenario_2_a_stock_kernel_without_the_defect_proves_nothing(bench):
    step = SMALL_TOP_P | {"stock": "split_patched", "negative_control": True}
    run = bench.run({"step": [step]})
    assert run.code == 1
    assert run.reasons == [("control_failed", "harness")]


def test_a_failed_kernel_step_ends_the_trial_before_the_candidate_starts(bench):
    incumbent = bench.service().start()
    run = bench.run(
        {
            "incumbent": incumbent.managed(),
            "candidate": NEVER_STARTED | {"exclusive": True},
            "step": [PREFLIGHT, SMALL_TOP_P | {"stock": "exact", "patch": "split_stock"}],
        }
    )
    assert run.code == 1
    assert run.reasons == [("gate_failed", "candidate"), ("not_run", "candidate")]
    assert "does not keep the forced token" in run.message("gate_failed")
    assert not (bench.folder / "started").exists()
    assert incumbent.history() == []


def test_a_gate_on_a_kernel_step_ends_the_trial_too(bench):
    gate = {"metric": "top_p.rows", "at_least": 5}
    run = bench.run({"candidate": NEVER_STARTED, "step": [SMALL_TOP_P, PREFLIGHT], "gate": [gate]})
    assert [code for code, _ in run.reasons] == ["gate_failed", "not_run"]
    assert not (bench.folder / "started").exists()


def test_no_gate_can_excuse_a_failed_row(bench):
    step = SMALL_TOP_P | {"patch": "split_stock"}
    run = bench.run({"step": [step], "gate": [{"metric": "top_p.pass_rate", "at_least": 0.001}]})
    assert run.reasons == [("gate_failed", "candidate")]


def test_auto_says_why_it_took_the_host(bench):
    bench.env["CUDA_VISIBLE_DEVICES"] = ""
    note = bench.run({"step": [SMALL_TOP_P]}).message("step_note")
    assert re.search("ran on the host, since (CUDA cannot .*: .+|this build has no CUDA)", note)
