"""What real engines do otherwise than the chat API, or than each other."""

import json

import pytest
from harness import ROOT, child, journal
from host_harness import QUICK, RESTORED, exclusive

CAPTURED = ROOT / "tests/engines/captured"
UNKNOWN = ["--owned-by", "someone"]
TIMED = {"kind": "capacity", "requests": 3, "max_tokens": 8}
QUIRKS = [
    ("sends-no-done", "no_done", "without [DONE]"),
    ("is-a-reasoning-model", "no_max_tokens", "refuses max_tokens"),
]


def pair(old, new, **keys):
    return {"incumbent": child(*old), "candidate": child(*new), "step": [QUICK, TIMED]} | keys


@pytest.mark.parametrize(("fault", "name", "words"), QUIRKS)
def test_a_quirk_is_a_note_if_it_is_shared_and_blocks_if_it_is_new(bench, fault, name, words):
    quirky = [*UNKNOWN, "--fault", fault]
    shared = bench.run(pair(quirky, quirky))
    assert shared.code == 0, shared
    assert words in shared.message("quirk")
    assert shared.metric("capacity.e2e_ms.p50") > 0
    assert bench.gate(shared.bundle).out == shared.out

    new = bench.run(pair(UNKNOWN, quirky))
    assert set(new.reasons) == {("gate_failed", "candidate")}
    assert words in new.message("gate_failed")
    assert f'accept = ["quirks.{name}"]' in new.message("gate_failed")
    assert bench.run(pair(UNKNOWN, quirky, accept=["quirks"])).code == 0
    assert bench.run(pair(quirky, UNKNOWN)).code == 0


def test_a_stream_that_is_cut_is_no_quirk(bench):
    quirky = [*UNKNOWN, "--fault", "sends-no-done"]
    run = bench.run(pair(quirky, [*quirky, "--fault", "stream-ends-early"]))
    assert "finish_reason" in run.message("gate_failed").replace(" ", "_"), run


def test_a_smaller_kv_cache_is_refused_by_default(bench):
    urls = [
        bench.service("--kv-tokens", count).start().attached()["url"] for count in (90000, 60000)
    ]
    assert bench.qualify("init", "--url", urls[0], "--candidate-url", urls[1]).code == 0
    text = (bench.folder / "campaign.toml").read_text()
    (gate,) = [line for line in text.splitlines() if "kv_tokens" in line]
    short = f'step = [{{ kind = "surface" }}]\ngate = [{gate}]\n{text[text.index("[incumbent]") :]}'
    run = bench.qualify("run", bench.write("short.toml", short), "--format", "json")
    assert run.reasons == [("gate_failed", "candidate")]
    assert "KV cache holds, memory.kv_tokens, is 60000 against 90000" in run.message("gate_failed")


@pytest.mark.parametrize(
    ("tokens", "ballast", "reasons"),
    [(600, 0, ["gate_inconclusive"]), (1000, 0, []), (1000, 64, ["gate_failed"])],
)
def test_memory_counts_only_where_the_caches_do_not_explain_it(bench, tokens, ballast, reasons):
    gate = {"metric": "memory.peak_mib", "relative_to": "incumbent", "at_most": 1.2}
    candidate = ["--kv-tokens", tokens, "--ballast-mib", ballast]
    run = bench.run(pair(["--kv-tokens", 1000], candidate, gate=[gate]))
    assert [code for code, _ in run.reasons] == reasons, run


def test_admission_goes_by_the_limit_that_sglang_states(bench):
    model = {"id": "test-model", "owned_by": "sglang", "max_model_len": 1024}
    pages = ["--page", "/v1/models", json.dumps({"data": [model]}), "--max-model-len", 1000]
    campaign = {"candidate": child(*pages), "step": [{"kind": "admission"}]}
    assert bench.run(campaign).code == 1
    stated = ["--page", "/server_info", json.dumps({"max_req_input_len": 994})]
    run = bench.run(campaign | {"candidate": child(*pages, *stated)})
    assert (run.code, run.metric("admission.longest_prompt_tokens")) == (0, 993), run


def test_sglang_is_not_stopped_while_its_loads_show_a_request(bench):
    loads = json.loads((CAPTURED / "sglang/loads").read_text())
    loads["loads"][0]["num_running_reqs"] = 2
    page = ["--page", "/v1/loads?include=core", json.dumps(loads)]
    incumbent = bench.service("--owned-by", "sglang", "--no-gauges", *page).start()
    run = bench.run(exclusive(incumbent, restoration={"drain_timeout": 0.2}))
    assert "still had 2 requests in progress" in run.message("run_incomplete")
    assert incumbent.history() == []


def test_a_gauge_that_has_frozen_does_not_keep_tensorrt_llm_running(bench):
    page = ["--page", "/prometheus/metrics", "trtllm_num_requests_running 1\n"]
    incumbent = bench.service("--owned-by", "tensorrt_llm", *page).start()
    run = bench.run(exclusive(incumbent))
    assert (run.code, run.decision["restoration"]) == (0, RESTORED), run
    assert next(one for one in journal(run.bundle) if one["type"] == "state")["ready"]


def test_a_running_candidate_that_dies_is_blamed_with_the_request_that_killed_it(bench):
    incumbent, candidate = (
        bench.service().start(),
        bench.service("--fault", "dies-of-a-seed").start(),
    )
    profiles = {"incumbent": incumbent.attached(), "candidate": candidate.attached()}
    run = bench.run(profiles | {"step": [{"kind": "parameters"}]})
    assert {blame for _, blame in run.reasons} == {"candidate"}, run
    assert "with seed set to 7" in run.message("gate_failed")
    assert "the server did not come back" in run.message("gate_failed")
    assert sum(one.get("seed") == 7 for one in incumbent.requests()) < 8
    assert bench.gate(run.bundle).out == run.out


@pytest.mark.parametrize("log", sorted(CAPTURED.glob("*/*.log")), ids=lambda one: one.parent.name)
def test_a_failed_start_has_the_cause_that_its_log_names(bench, log):
    run = bench.run({"candidate": child("--die-saying", log.read_text()), "step": [QUICK]})
    assert f"({log.stem})" in run.message("run_incomplete")


def test_a_candidate_is_blamed_for_dying_of_a_request_that_the_incumbent_was_spared(bench):
    servers = [bench.service(*flags).start() for flags in ([], ["--fault", "over-limit-crash"])]
    profiles = {"incumbent": servers[0].attached(), "candidate": servers[1].attached()}
    run = bench.run(profiles | {"step": [{"kind": "surface"}]})
    assert {blame for _, blame in run.reasons} == {"candidate"}, run
    assert "with a prompt over the context limit" in run.message("gate_failed")


@pytest.mark.parametrize("starts_a_server", [False, True])
def test_one_lapse_of_an_incumbent_blocks_only_if_the_host_was_touched(bench, starts_a_server):
    incumbent = bench.service("--fault", "fifth-answer-is-wrong").start().attached()
    candidate = child() if starts_a_server else bench.service().start().attached()
    step = QUICK | {"profiles": "candidate"}
    run = bench.run({"incumbent": incumbent, "candidate": candidate, "step": [step]})
    assert run.reasons == [("restoration_incomplete", "environment")] * starts_a_server, run
    assert ("left alone" in run.message("restoration_check_failed")) != starts_a_server
