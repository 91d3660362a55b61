"""Another tool's rows are judged again here, and its own summary is only compared with them."""

import hashlib
import json
import shutil
from itertools import pairwise

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from forgery import reseal, write_files
from harness import ROOT, child
from tool_results import (
    DECLARED,
    anvil_capacity,
    anvil_job,
    anvil_rows,
    disagreements,
    imported,
    judge,
    lm_eval_files,
    recomputed,
    relative_gate,
    vllm_bench,
)
from verifier import read_files

SPEED = "capacity.decode_tok_s.p50"


def codes(run):
    return {code for code, _ in run.reasons}


def against(bench, ours, theirs):
    return imported(
        bench, bench.write("a.json", ours), "--incumbent", bench.write("b.json", theirs)
    )


def test_scenario_13_a_job_file_is_kept_whole_and_its_nulls_stay_null(bench):
    original = json.dumps(anvil_job(), indent=3).replace("\n", "\r\n").encode()
    run = imported(bench, bench.write("artifact.json", original))
    digest = hashlib.sha256(original).hexdigest()
    assert (run.bundle / "private/imported" / digest).read_bytes() == original

    assert (run.metric("context.pass_rate"), run.metric("context.e2e_ms.mean")) == (1, 1500.5)
    assert run.metric("context.ttft_ms.p50") is None
    assert [one["e2e_ms"] for one in bench.show(run.bundle)] == [1500.5, None]
    declared = run.steps[0]["declared"]
    assert (declared["job_failure"], declared["runtime_image"]) == (None, None)
    assert (declared["model_revision"], declared["promotion_authorized"]) == ("f8" * 20, False)
    assert (run.code, codes(run)) == (1, {"identity_unbound"})


@pytest.mark.parametrize(
    "change",
    [{"partial": True}, {"status": "failed", "results": None}, {"run": {"spec_sha256": "0"}}],
)
def test_a_job_that_is_not_whole_passes_under_no_policy(bench, change):
    run = imported(bench, bench.write("artifact.json", anvil_job(**change)))
    assert codes(judge(bench, run, DECLARED)) == {"no_eligible_samples"}


def test_the_originals_stay_private_and_the_decision_does_not_need_them(bench):
    run = imported(bench, bench.write("job.json", anvil_job()), bench.write("v.json", vllm_bench()))
    assert run.out == (run.bundle / "decision.json").read_text()
    assert bench.qualify("publish", run.bundle, "--out", "public").code == 0
    assert bench.gate("public").out == run.out
    for path in (bench.folder / "public").rglob("*"):
        assert path.is_dir() or not any(word in path.read_text() for word in ("carol", "10.1.2.3"))


def test_even_the_signer_cannot_better_the_rows_of_an_original_that_is_there(bench):
    run = imported(bench, bench.write("a.json", anvil_capacity(anvil_rows(1, 10))))
    files = read_files(run.bundle)
    [name] = [name for name in files if name.startswith("inputs/")]
    table = files.pop(name).replace(b'"e2e_ms":200', b'"e2e_ms":150')
    digest = hashlib.sha256(table).hexdigest()
    files[f"inputs/{digest}"] = table
    files["plan.json"] = files["plan.json"].replace(name[-64:].encode(), digest.encode())
    reseal(files, Ed25519PrivateKey.generate())
    result = bench.gate(write_files(bench.folder / "forged", files))
    assert result.code == 3
    assert "does not hold the rows of the file" in result.err


def test_a_summary_that_lies_is_reported_and_not_believed(bench):
    stated = {"decode_tok_s_p50": 500, "ttft_p50_ms": 100}
    run = imported(bench, bench.write("a.json", anvil_capacity(anvil_rows(1, 10), metrics=stated)))
    assert (run.metric(SPEED), disagreements(run)) == (100, ["decode_tok_s.p50"])
    assert "decode_tok_s.p50 as 500, and the rows give 100" in run.message("step_note")
    gate = f'[[gate]]\nmetric = "{SPEED}"\nat_least = 200\n'
    assert codes(judge(bench, run, DECLARED + gate)) == {"gate_failed"}


def test_two_files_pass_only_as_a_what_if_that_takes_identity_as_declared(bench):
    run = against(bench, anvil_capacity(anvil_rows(30, 5)), anvil_capacity(anvil_rows(30, 10)))
    assert run.decision["restoration"] is None
    assert codes(judge(bench, run, relative_gate(SPEED, 1.5))) == {"identity_unbound"}
    assert codes(judge(bench, run, DECLARED + relative_gate(SPEED, 2.5))) == {"gate_failed"}
    passed = judge(bench, run, DECLARED + relative_gate("capacity.throughput_tok_s", 1.2))
    assert (passed.code, passed.decision["what_if"]) == (0, True)
    assert bench.qualify("approve", run.bundle).code != 0


@pytest.mark.parametrize(
    ("change", "words"),
    [({"concurrency": 16}, "concurrency is 1 for the candidate"), ({"requests": 40}, "counts 40")],
)
def test_a_baseline_of_another_load_or_with_rows_missing_settles_nothing(bench, change, words):
    slower = anvil_capacity(anvil_rows(30, 10), **change)
    run = against(bench, anvil_capacity(anvil_rows(30, 5)), slower)
    result = judge(bench, run, DECLARED + relative_gate(SPEED, 1.5))
    assert result.code == 1
    assert words in result.message("gate_inconclusive")


def test_a_baseline_with_much_longer_prompts_settles_nothing(bench):
    longer = [row | {"prompt_tokens": 8192} for row in anvil_rows(30, 10)]
    run = against(bench, anvil_capacity(anvil_rows(30, 5)), anvil_capacity(longer))
    result = judge(bench, run, DECLARED + relative_gate(SPEED, 1.5))
    assert "prompt_tokens is 500 for the candidate" in result.message("gate_inconclusive")


def test_two_files_of_one_profile_never_pool(bench):
    files = [bench.write(f"{ms}.json", anvil_capacity(anvil_rows(1, ms))) for ms in (10, 5)]
    run = imported(bench, *files)
    assert (run.metric(SPEED), run.metric("capacity-2.decode_tok_s.p50")) == (100, 200)
    assert "--incumbent" in run.warnings


def test_ineligible_replies_give_no_speed(bench):
    first, second = anvil_rows(2, 5)
    failure = {
        "request_index": 0,
        "performance_eligible": False,
        "failure_class": "controlled_output_failed",
        "response_timing": first,
    }
    leaked = second | {"request_canary": {"passed": False}}
    run = imported(bench, bench.write("a.json", anvil_capacity([leaked], [failure])))
    assert (run.metric(SPEED), run.metric("capacity.throughput_tok_s")) == (None, None)
    assert "0 of 2 requests were eligible" in run.message("no_eligible_samples")
    assert "controlled_output_failed" in run.message("gate_failed")


def test_vllm_rows_give_no_whole_request_time_and_are_checked_by_its_linear_rule(bench):
    run = imported(bench, bench.write("bench.json", vllm_bench()))
    assert (run.metric("capacity.pass_rate"), run.metric("capacity.ttft_ms.p50")) == (0.8, 200)
    assert (run.metric("capacity.e2e_ms.p50"), run.metric(SPEED)) == (None, pytest.approx(50))
    assert (recomputed(run, "ttft_ms.p50"), disagreements(run)) == (300, [])
    assert "confirm 8 of the 9 figures of the file's summary, and cannot give 1" in run.out


def test_a_later_guidellm_report_with_sampled_rows(bench):
    def request(start, tokens, span):
        times = {"request_start": start, "request_end": start + 1 + span}
        times |= {"first_token_iteration": start + 1, "last_token_iteration": start + 1 + span}
        return {"info": {"timings": times}, "prompt_tokens": 8, "output_tokens": tokens}

    # It weighs each request's inter-token latency by its tokens.
    itl = {"successful": {"mean": 100, "percentiles": {"p75": 62.5}}}
    benchmark = {
        "config": {"strategy": {"type_": "synchronous"}},
        "duration": 10,
        "metrics": {"request_totals": {"total": 20}, "inter_token_latency_ms": itl},
        "requests": {"successful": [request(100, 17, 1), request(104, 5, 1)]},
    }
    report = {"metadata": {"version": 2}, "benchmarks": [benchmark]}
    run = imported(bench, bench.write("benchmarks.json", report))
    assert (run.metric("capacity.ttft_ms.p50"), disagreements(run)) == (1000, ["attempts"])
    assert "no_eligible_samples" in codes(judge(bench, run, DECLARED))


def test_a_later_aiperf_export_without_its_warm_up(bench):
    def request(phase, start_ns, ttft):
        values = {"time_to_first_token": ttft, "request_latency": 500, "output_sequence_length": 5}
        times = {"request_start_ns": start_ns, "request_end_ns": start_ns + 500_000_001}
        metrics = {name: {"value": value} for name, value in values.items()}
        return json.dumps({"metadata": {"benchmark_phase": phase, **times}, "metrics": metrics})

    lines = [request("warmup", 2**60, 400), request("profiling", 2**60 + 10**9, 100)]
    summary = {"time_to_first_token": {"avg": 100}, "input_config": {}}
    files = bench.write("p.jsonl", "\n".join(lines)), bench.write("p.json", summary)
    run = imported(bench, *files)
    assert (run.metric("capacity.ttft_ms.mean"), recomputed(run, "ttft_ms.mean")) == (100, 100)
    assert run.metric("capacity.throughput_tok_s") == pytest.approx(5 / 0.500000001, rel=1e-12)


def test_a_guidellm_report_without_its_warm_up_and_cool_down(bench):
    def request(start, end):
        times = {"request_start": start, "request_end": end}
        return {"info": {"timings": times}, "request_end_time": end, "output_tokens": 10}

    benchmark = {
        "warmup_duration": 2,
        "start_time": 102,
        "end_time": 105,
        "metrics": {"request_totals": {"total": 2}},
        "requests": {
            "successful": [request(*span) for span in pairwise([100, 101, 103, 106, 109])]
        },
    }
    run = imported(bench, bench.write("benchmarks.json", {"benchmarks": [benchmark]}))
    assert run.metric("capacity.e2e_ms.mean") == 2500
    assert run.metric("capacity.throughput_tok_s") == pytest.approx(20 / 5)
    assert judge(bench, run, DECLARED).code == 0


def test_later_vllm_rows_give_the_whole_request_time_and_the_burstiness(bench):
    later = vllm_bench(latencies=[0.2, 0.3, 0, 0.442, 1], burstiness=1)
    run = against(bench, later, later | {"burstiness": 0.1})
    assert (run.metric("capacity.e2e_ms.p50"), disagreements(run)) == (300, [])
    assert "burstiness is 1 for the candidate" in run.out


def aiperf_files(bench, name, concurrency, **summary):
    values = {"time_to_first_token": 100, "request_latency": 500, "output_sequence_length": 5}
    row = {
        "metadata": {"request_start_ns": 1, "request_end_ns": 500_000_001},
        "metrics": {name: {"value": value} for name, value in values.items()},
    }
    phases = [
        {"name": "warmup", "concurrency": 9},
        {"name": "profiling", "concurrency": concurrency},
    ]
    summary["input_config"] = {"phases": phases}
    return bench.write(f"{name}.jsonl", row), bench.write(f"{name}.json", summary)


def as_incumbent(files):
    return [word for file in files for word in ("--incumbent", file)]


def test_the_load_and_the_completeness_of_a_later_aiperf_run_count(bench):
    ours, theirs = aiperf_files(bench, "a", 1), aiperf_files(bench, "b", 64)
    assert "concurrency is 1 for the candidate" in imported(bench, *ours, *as_incumbent(theirs)).out
    partial = imported(bench, *aiperf_files(bench, "c", 1, is_complete=False))
    assert "not complete" in partial.message("no_eligible_samples")


@pytest.mark.parametrize(
    ("template", "question", "files", "words"),
    [
        (None, "Q: {{q}}", 2, "worded otherwise"),
        ("{{messages}}", "Hint: 4. Q: {{q}}", 2, "worded otherwise"),
        ("{{messages}}", "Q: {{q}}", 1, "import both results files too"),
        ("{{messages}}", "Q: {{q}}", 2, None),
    ],
)
def test_lm_eval_prompts_may_differ_only_by_a_chat_template(
    bench, template, question, files, words
):
    def side(folder, text):
        summary = {"chat_template": template, "configs": {"sums": {"doc_to_text": text}}}
        return lm_eval_files(bench, folder, [1], row={"prompt_hash": folder}, **summary)[:files]

    run = imported(bench, *side("new", question), *as_incumbent(side("old", "Q: {{q}}")))
    result = judge(bench, run, DECLARED + '[[gate]]\nmetric = "sums.regressions"\nat_most = 0\n')
    assert result.code == (1 if words else 0)
    assert not words or words in result.message("no_eligible_samples")


def test_early_lm_eval_samples_name_neither_filter_nor_metrics(bench):
    filters = {"filter_list": [{"name": "strict"}, {"name": "loose"}]}
    samples, results = lm_eval_files(bench, "run", [1, 1], configs={"sums": filters})
    scores = [(0, 0), (1, 1), (0, 1), (1, 1)]
    rows = [{"doc_id": number, "target": 1, "doc": number, "em": em} for number, em in scores]
    samples.write_text("".join(json.dumps(row) + "\n" for row in rows))
    run = imported(bench, samples, results)
    assert (run.metric("sums-strict.em"), run.metric("sums-loose.em")) == (0.5, 1)
    assert "sums-loose.target" not in run.out
    assert "nothing names its filter" in bench.qualify("import", samples, "--out", "out").err


def test_half_a_surrogate_pair_in_a_reply_changes_no_figure(bench):
    texts = ["\ud83d", "\ude00\ud83d\ude00", "", "\\ud83d", "\\\ud83d"]
    cut = imported(bench, bench.write("cut.json", vllm_bench(generated_texts=texts)))
    clean = imported(bench, bench.write("clean.json", vllm_bench()))
    assert cut.decision["metrics"] == clean.decision["metrics"]


def test_a_table_that_todays_reader_would_make_otherwise_stands_as_it_was_sealed(bench):
    """Its vLLM file has `latencies` and `burstiness`, which the build that made it passed over."""
    shutil.unpack_archive(ROOT / "tests/blackbox/first_reader.tar.xz", bench.folder)
    run = bench.gate("first_reader")
    assert (run.code, run.metric("capacity.e2e_ms.p50")) == (1, None), run
    assert run.decision["not_regraded"] == ["capacity"]
    lenient = DECLARED + '[[gate]]\nmetric = "capacity.pass_rate"\nat_least = 0.8\n'
    assert bench.gate("first_reader", "--policy", bench.write("p.toml", lenient)).code == 0


def test_an_empty_policy_is_not_taken_for_no_change(bench):
    bundle = imported(bench, bench.write("a.json", vllm_bench())).bundle
    for flags in (["--policy", bench.write("p.toml", "")], ["--policy", ""], ["--variant", ""]):
        result = bench.gate(bundle, *flags)
        assert (result.code, "is empty" in result.err) == (2, True), result


def test_lm_eval_runs_are_paired_by_document(bench):
    def compare(**candidate):
        theirs = lm_eval_files(bench, "old", [1, 1, 0, 0])
        ours = lm_eval_files(bench, "new", **candidate)
        run = imported(bench, *ours, "--incumbent", theirs[0], "--incumbent", theirs[1])
        return judge(bench, run, DECLARED + '[[gate]]\nmetric = "sums.regressions"\nat_most = 0\n')

    better = compare(scores=[1, 1, 1, 0])
    assert (better.code, better.metric("sums.acc"), better.metric("sums.f1")) == (0, 0.75, 0.625)
    assert codes(compare(scores=[0, 1, 1, 1])) == {"gate_failed"}
    assert "lacks doc/1" in compare(scores=[1]).message("no_eligible_samples")
    assert "another case" in compare(scores=[1] * 4, hashes="e").message("no_eligible_samples")


def test_a_file_as_windows_saves_it_gives_the_same_figures(bench):
    samples, results = lm_eval_files(bench, "run", [1, 0, 1])
    clean = imported(bench, samples, results)
    for file in (samples, results):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    samples = samples.rename(samples.with_name(samples.stem + " (1).JSONL"))
    assert imported(bench, samples).metric("sums.acc") == clean.metric("sums.acc")
    assert imported(bench, samples, results).decision["metrics"] == clean.decision["metrics"]


BAD_FILES = {
    "bad.json is empty": "\n",
    "bad.json is not JSON": json.dumps(vllm_bench())[:-9],
    "bad.json:2 is not JSON": '{"doc_id": 0}\n{"doc_id": ',
    "no format that qualify knows": {"hello": 1},
    "--save-detailed": {"duration": 1, "output_throughput": 2},
    "--log_samples": {"results": {"sums": {}}, "configs": {}},
    "profile_export.jsonl": {"input_config": {}},
    "/errors has 1 entries, and ttfts has 5": vllm_bench(errors=[""]),
    "/duration must be a number": vllm_bench(duration="2"),
    "/ttfts/0 must not be negative": vllm_bench(ttfts=[-1] * 5),
    "has request/1 twice": anvil_capacity(anvil_rows(1, 5) * 2),
    "benchmark/v2": {"schema": "anvil-serving.benchmark/v2"},
}


@pytest.mark.parametrize("words", BAD_FILES)
def test_a_bad_file_is_explained_and_nothing_is_written(bench, words):
    result = bench.qualify("import", bench.write("bad.json", BAD_FILES[words]), "--out", "out")
    assert (result.code, result.out) == (2, "")
    assert words in result.err
    assert sorted(path.name for path in bench.folder.iterdir()) == ["bad.json", "home"]


def test_a_candidate_cannot_leave_out_what_the_incumbent_was_tried_on(bench):
    ours, theirs = bench.write("a.json", vllm_bench()), bench.write("b.json", anvil_job())
    result = bench.qualify("import", ours, "--incumbent", theirs, "--out", "out")
    assert result.code == 2
    assert "incumbent has results for context, and the candidate has none" in result.err


def test_no_campaign_can_pass_imported_rows_off_as_its_servers(bench):
    run = imported(bench, bench.write("a.json", anvil_capacity(anvil_rows(1, 5))))
    shutil.copy(next((run.bundle / "inputs").iterdir()), bench.folder / "table")
    step = {"kind": "imported", "tables": {"candidate": "table"}, "metrics": []}
    result = bench.run({"candidate": child(), "step": [step]})
    assert result.code == 2
    assert '"kind" cannot be "imported"' in result.err
