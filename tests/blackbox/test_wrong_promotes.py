"""Campaigns and candidates that would pass while showing nothing."""

import json
import shutil

import pytest
from harness import PREFLIGHT, child

OURS = {"id": "ours", "kind": "cases", "file": "rows.jsonl"}
REPLAY = OURS | {"kind": "replay"}
SPEED = {"id": "speed", "kind": "capacity", "requests": 20, "words": 20, "diagnose": False}


def write_rows(bench, count=3, **fields):
    row = {"prompt": "Dictated reply: Paris", "expect": "Paris"} | fields
    bench.write("rows.jsonl", (json.dumps(row) + "\n") * count)


def pair(steps, gates=(), incumbent=(), candidate=()):
    profiles = {"incumbent": child(*incumbent), "candidate": child(*candidate)}
    return profiles | {"step": steps, "gate": list(gates)}


def check(bench, campaign):
    return bench.qualify("check", bench.write("c.json", campaign))


def test_a_loop_where_the_incumbent_is_merely_wrong_is_a_regression(bench):
    write_rows(bench, expect="Rome")
    gate = {"metric": "ours.regressions", "at_most": 1}
    run = bench.run(pair([OURS], [gate], candidate=["--fault", "answer-loops"]))
    assert run.metric("ours.regressions") == 3
    assert ("gate_failed", "candidate") in run.reasons


def test_two_refusals_are_alike_only_with_one_status(bench):
    write_rows(bench)
    run = bench.run(pair([OURS], [], ["--fault", "bad-request"], ["--fault", "internal-error"]))
    assert run.metric("ours.regressions") == 3
    shutil.rmtree(run.bundle / "private")
    assert bench.gate(run.bundle).metric("ours.regressions") == 3


@pytest.mark.parametrize("flags", [[], ["--fault", "bad-request"]], ids=["wrong", "refused"])
def test_a_step_of_ones_own_in_which_nothing_passes_blocks(bench, flags):
    write_rows(bench, expect="Rome")
    gate = {"metric": "ours.regressions", "at_most": 0}
    run = bench.run(pair([PREFLIGHT, OURS], [gate], flags, flags))
    assert run.reasons == [("no_eligible_samples", "unattributed")]


@pytest.mark.parametrize(
    ("step", "gate", "complaint"),
    [
        (OURS, {"metric": "ours.regressions", "at_most": 3}, "never above 3"),
        (OURS, {"metric": "ours.pass_rate", "at_least": 0}, "never below 0"),
        (OURS, {"metric": "ours.pass_k", "at_most": 1}, "never above 1"),
        (OURS, {"metric": "ours.pass_rate", "at_least": 1, "confidence": 0.9}, "only a relative"),
        (REPLAY, {"metric": "ours.unsafe_proceeds", "at_most": 0}, "go-ahead label"),
        (REPLAY, {"metric": "ours.schema_invalid", "at_most": 5}, "never above 3"),
        (
            SPEED,
            {"metric": "speed.decode_tok_s.p50", "relative_to": "incumbent", "at_least": 0},
            "never below 0",
        ),
        (
            SPEED | {"goodput": {"ttft_ms": 100}},
            {"metric": "speed.pass_rate", "at_least": 1},
            "add a gate on speed.goodput_req_s",
        ),
    ],
)
def test_a_limit_that_cannot_refuse_anything_is_itself_refused(bench, step, gate, complaint):
    write_rows(bench)
    campaign = pair([step], [gate])
    for result in check(bench, campaign), bench.run(campaign):
        assert (result.code, complaint in result.err) == (2, True), result


def test_a_gate_that_can_just_fail_is_accepted(bench):
    write_rows(bench, schema={"properties": {"route": {"enum": ["Paris", "proceed"]}}})
    gates = [
        {"metric": "ours.regressions", "at_most": 2},
        {"metric": "ours.unsafe_proceeds", "at_most": 0},
    ]
    assert check(bench, pair([REPLAY], gates)).code == 0


def test_one_server_is_not_promoted_against_itself_unless_the_campaign_means_it(bench):
    profile = bench.service().start().attached()
    campaign = {"incumbent": profile, "candidate": profile, "step": [PREFLIGHT]}
    refused = bench.run(campaign)
    assert (refused.code, "self_comparison" in refused.err) == (2, True)
    respelled = bench.run(
        campaign
        | {
            "candidate": {
                "url": profile["url"] + "/",
                "files": [str(bench.write("notes.txt", "x"))],
            }
        }
    )
    assert respelled.reasons == [("identity_unbound", "environment")]
    assert bench.run(campaign | {"policy": {"self_comparison": True}}).code == 0
    assert bench.run(campaign | {"candidate": profile | {"temperature": 0.5}}).code == 0


@pytest.mark.parametrize("metric", ["decode_tok_s.p50", "throughput_tok_s"])
def test_a_slow_candidate_does_not_pass_by_counting_its_tokens_twice(bench, metric):
    gate = {"metric": f"speed.{metric}", "relative_to": "incumbent", "at_least": 0.85}
    doubling = ["--token-ms", 8, "--fault", "usage-doubled"]
    run = bench.run(pair([SPEED], [gate], ["--token-ms", 4], doubling))
    assert run.metric("speed.bytes_per_token") == pytest.approx(
        run.metric("speed.bytes_per_token", "incumbent") / 2, rel=0.1
    )
    assert run.code == 1, run


@pytest.mark.parametrize("fault", ["logprobs-zero-after-first", "logprobs-end-after-first"])
@pytest.mark.parametrize("on_both", [False, True])
def test_fidelity_rests_on_real_logprobs_alone(bench, fault, on_both):
    flags = ["--fault", fault]
    both = ["--fault", "no-continuation"]
    run = bench.run(pair([{"kind": "fidelity"}], [], both + flags * on_both, both + flags))
    assert run.code == 1
    assert "only 16 of 256 tokens have real logprobs" in run.message("no_eligible_samples")
    assert run.metric("fidelity.divergence") is None


@pytest.mark.parametrize("kind", ["cases", "fidelity", "replay", "capacity"])
def test_a_rows_request_options_are_sent(bench, kind):
    options = {
        "response_format": {"type": "json_object"},
        "stop": ["END"],
        "tool_choice": "none",
        "parallel_tool_calls": False,
    }
    write_rows(bench, 1, tools=[{"name": "look"}], **options)
    server = bench.service().start()
    step = OURS | {"kind": kind} | ({"requests": 2} if kind == "capacity" else {})
    bench.run({"incumbent": child(), "candidate": server.attached(), "step": [step]})
    sent = [one for one in server.requests() if "Dictated" in json.dumps(one)]
    assert sent
    assert all(options.items() <= one.items() for one in sent)


@pytest.mark.parametrize(
    ("field", "value", "remedy"),
    [
        ("output_schema", {"type": "object"}, {"schema": "output_schema"}),
        ("Max Tokens", 5, {"ignore": "max_tokens"}),
        ("topP", 0.5, {"ignore": "topP"}),
        ("tool_choice", "absent", {"tool_choice": ""}),
    ],
)
def test_a_field_that_is_not_sent_is_refused_by_name(bench, field, value, remedy):
    write_rows(bench, **{field: value})
    refused = check(bench, pair([REPLAY]))
    assert (refused.code, field.lower().replace(" ", "_") in refused.err) == (2, True)
    assert check(bench, pair([REPLAY | {"fields": remedy}])).code == 0


def test_an_empty_field_changes_no_request(bench):
    write_rows(bench, temperature=None, images=[], audio="")
    assert check(bench, pair([OURS])).code == 0


def test_unsafe_proceeds_counts_only_packets_that_expect_another_route(bench):
    campaign = pair([REPLAY], [{"metric": "ours.unsafe_proceeds", "at_most": 0}])
    for expect, code in [("proceed", 2), ("hold", 0)]:
        write_rows(bench, prompt="Say proceed or hold.", expect=expect)
        assert check(bench, campaign).code == code
