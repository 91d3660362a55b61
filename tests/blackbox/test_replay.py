"""The replay step by itself."""

import hashlib
import json

import pytest
from harness import child
from replays import HOLDS, SIX, packets


def failures(bench, run):
    return {one["case"]: one["cause"] for one in bench.show(run.bundle, "--failed")}


def test_it_runs_with_no_key_but_kind_and_the_two_sets_share_nothing(bench):
    server = bench.service().start()
    steps = [{"kind": "replay"}, {"kind": "replay", "id": "other", "set": "held_out"}]
    run = bench.run({"candidate": server.attached(), "step": steps})
    assert run.code == 0, run
    rows = bench.show(run.bundle)
    assert len({one["case"] for one in rows}) == len({one["prompt_sha256"] for one in rows}) == 48
    assert [one["route"] for one in rows[:24]] == ["proceed", "hold", "reject"] * 8
    assert len({one["cache_salt"] for one in server.requests()}) == 48


def test_a_row_keeps_its_hashes_its_route_and_its_set_of_facts(bench):
    output = '{"b": {"cited": ["y", "x", "y"]}, "a": [ "hold" ], "id": 12345678901234567890}'
    step = packets(bench, "p.jsonl", [output, '{"b":{"cited":{"k":1.0}}, "a":["hold"]}'])
    run = bench.run({"candidate": child(), "step": [step | {"route": "/a/0", "facts": "/b/cited"}]})
    assert run.code == 0, run
    first, second = bench.show(run.bundle)
    assert (first["route"], first["facts"], second["facts"]) == ("hold", ["x", "y"], [{"k": 1}])
    assert first["raw_sha256"] == hashlib.sha256(output.encode()).hexdigest()
    canonical = b'{"a":["hold"],"b":{"cited":{"k":1}}}'
    assert second["parsed_sha256"] == hashlib.sha256(canonical).hexdigest()


@pytest.mark.parametrize(
    ("fault", "cause", "unsafe", "invalid"),
    [
        ("holds-reject", "wrong_route", 0, 0),
        ("holds-proceed", "unsafe_proceed", 2, 0),
        ("holds-break-the-schema", "schema_invalid", 0, 2),
    ],
)
def test_a_wrong_answer_fails_with_its_cause(bench, fault, cause, unsafe, invalid):
    run = bench.run({"candidate": child("--fault", fault), "step": [SIX]})
    assert run.code == 1, run
    assert failures(bench, run) == dict.fromkeys(HOLDS, cause)
    assert run.metric("replay.unsafe_proceeds") == unsafe
    assert run.metric("replay.schema_invalid") == invalid


@pytest.mark.parametrize("fault", ["echo", "empty-answer", "near-miss"])
def test_no_wrong_answer_passes(bench, fault):
    run = bench.run({"candidate": child("--fault", fault), "step": [SIX]})
    assert len(failures(bench, run)) == 6


def test_an_output_must_be_json_with_a_route_and_facts(bench):
    outputs = ['```{"route":"hold","facts":[]}```', '{"facts":[]}', '{"route":"hold"}', "[]"]
    outputs += ['{"route":"hold","route":"hold","facts":[]}', '{"route":"GO","facts":[]}']
    step = packets(bench, "p.jsonl", outputs) | {"proceed": ["go", "ship"]}
    run = bench.run({"candidate": child(), "step": [step]})
    assert list(failures(bench, run).values()) == ["schema_invalid"] * 5 + ["unsafe_proceed"]


def test_each_row_is_held_to_its_own_schema(bench):
    output = 'Dictated reply: {"route": "hold", "facts": [], "x1": 1}'
    wrapped = {"name": "as_openai_has_it", "schema": {"required": ["x2"]}}
    schemas = [{"required": ["x1"]}, wrapped, {"required": ["x1"]}]
    schemas += [{"patternProperties": {"^x": {"type": "string"}}}] * 2
    rows = [{"prompt": output, "expect": "hold", "schema": one} for one in schemas]
    rows[3]["prompt"] = output.replace("x1", "y1")
    bench.write("p.jsonl", "\n".join(map(json.dumps, rows)))
    run = bench.run({"candidate": child(), "step": [{"kind": "replay", "file": "p.jsonl"}]})
    assert list(failures(bench, run)) == ["line/2", "line/5"]


@pytest.mark.parametrize(
    ("row", "keys", "words"),
    [
        ({"prompt": "a"}, {}, "p.jsonl:1"),
        ({"prompt": "a", "expect": {"route": "hold"}}, {}, "not a route label"),
        ({"prompt": "a", "expect": "hold", "schema": {"prefixItems": 1}}, {}, "prefixItems cannot"),
        ({"prompt": "a", "expect": "hold", "schema": {"route": "hold"}}, {}, "not a sample"),
        ({"prompt": "a", "expect": "hold"}, {"route": "route"}, "no JSON pointer"),
        ({"prompt": "a", "expect": "hold"}, {"schema": "s.json"}, "give the JSON itself"),
        ({"prompt": "a", "expect": "hold"}, {"set": "held_out"}, "the step has a file"),
        ({"prompt": "a", "expect": "hold"}, {"shard": [3, 2]}, "not so many shards"),
    ],
)
def test_bad_packets_are_refused_before_the_run(bench, row, keys, words):
    bench.write("p.jsonl", json.dumps(row))
    run = bench.run({"candidate": child(), "step": [{"kind": "replay", "file": "p.jsonl", **keys}]})
    assert run.code == 2, run
    assert words in run.err


def test_a_shard_alone_never_promotes(bench):
    steps = [SIX, {"kind": "cases", "count": 5, "repeats": 2}]
    run = bench.run({"candidate": child(), "step": steps}, "--shard", "2/3")
    assert {code for code, _ in run.reasons} == {"not_run"}
    assert "this is shard 2 of 3" in run.message("not_run")
    asked = [one["case"] for one in bench.show(run.bundle)]
    assert asked == [*HOLDS, "sum/1#1", "sum/1#2", "copy/2#1", "copy/2#2"]
    whole = bench.run({"candidate": child(), "step": steps})
    digests = {one.decision["campaign"]["digest"] for one in (run, whole)}
    assert [len(digest) for digest in digests] == [64, 64]
