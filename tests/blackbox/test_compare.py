"""Replay drift between runs."""

import json
import shutil
import signal

import pytest
from harness import PREFLIGHT, child, wait_for_record
from replays import EXACT, HOLDS, SIX, causes, classes, compare, gpu_named, packets, replay


def fields_that_differ(pair):
    return [one["field"] for one in pair["differences"]]


@pytest.mark.parametrize(
    ("fault", "drift", "code", "mismatches", "tokens"),
    [
        ("holds-are-respaced", "raw_text_drift_only", 0, (0, 0, 0), ('"', "\n ")),
        ("holds-cite-in-reverse", "parsed_drift", 0, (0, 0, 0), None),
        ("holds-drop-a-fact", "fact_drift", 1, (0, 2, 0), (",", "]")),
        ("holds-reject", "route_drift", 1, (2, 0, 0), ("hold", "reject")),
        ("holds-proceed", "route_drift", 1, (2, 0, 2), ("hold", "proceed")),
        ("holds-break-the-schema", "schema_invalid", 1, (0, 0, 0), ("}", ",")),
        ("holds-are-refused", "missing_run", 1, (0, 0, 0), None),
    ],
)
def test_each_class_of_drift(bench, fault, drift, code, mismatches, tokens):
    bundles = replay(bench), replay(bench, "--fault", fault)
    result = compare(bench, *bundles, code=code)
    totals = result["totals"]
    assert classes(totals) == {EXACT: 4, drift: 2}
    counted_apart = ("route_mismatches", "fact_mismatches", "unsafe_proceed_deltas")
    assert tuple(totals[name] for name in counted_apart) == mismatches
    assert [row["id"] for row in result["drifted"]] == HOLDS
    if tokens:
        first = result["drifted"][0]["first_difference"]
        assert (first["left"], first["right"]) == tokens
    for form in ("text", "markdown", "html"):
        shown = bench.qualify("compare", *bundles, "--format", form)
        assert shown.code == code
        assert all(word in shown.out.replace("\\", "") for word in [*HOLDS, drift])


def test_other_inputs_or_rows_cannot_be_compared_and_are_never_allowed(bench):
    good = '{"route": "hold", "facts": []}'
    first = replay(bench, steps=[packets(bench, "a.jsonl", [good, good, "no JSON", good])])
    second = replay(bench, steps=[packets(bench, "b.jsonl", [good, good + " ", "nor this"])])
    result = compare(bench, first, second, "--allow", "schema_invalid", code=1)
    assert classes(result["totals"]) == {EXACT: 1, "invalid_input_mismatch": 2, "missing_run": 1}
    relabelled = packets(bench, "c.jsonl", [good, good, "no JSON", good], expect="reject")
    result = compare(bench, first, replay(bench, steps=[relabelled | {"id": "renamed"}]), code=1)
    assert classes(result["totals"]) == {"invalid_input_mismatch": 4}
    assert bench.qualify("compare", first, second, "--allow", "missing_run").code == 2
    assert classes(compare(bench, first, first, code=1)["totals"]) == {
        EXACT: 3,
        "schema_invalid": 1,
    }


def test_the_allowed_class_decides(bench):
    bundles = replay(bench), replay(bench, "--fault", "holds-cite-in-reverse")
    compare(bench, *bundles, "--allow", "parsed_drift", code=0)
    strict = compare(bench, *bundles, "--allow", "raw_text_drift_only", code=1)
    assert strict["reasons"] == ["2 of 6 rows: parsed_drift"]
    rerouted = replay(bench, "--fault", "holds-reject")
    compare(bench, bundles[0], rerouted, "--allow", "fact_drift", code=1)
    compare(bench, bundles[0], rerouted, "--allow", "route_drift", code=0)


def test_many_runs_give_each_pair_and_the_totals(bench):
    steps = [SIX | {"repeats": 2, "concurrency": 3, "logprobs": True}]
    faults = [[], [], ["--fault", "holds-proceed"]]
    bundles = [replay(bench, *flags, steps=steps) for flags in faults]
    result = compare(bench, *bundles, code=1)
    assert [classes(one["counts"]) for one in result["pairs"]] == [
        {EXACT: 12},
        {EXACT: 8, "route_drift": 4},
    ]
    assert result["totals"]["unsafe_proceeds"] == {"left": 0, "right": 4}
    assert [(row["pair"], row["repeat"]) for row in result["drifted"]] == [(1, 1), (1, 2)] * 2
    assert result["drifted"][0]["first_difference"] == {
        "tokens": "model",
        "index": 6,
        "before": '{"route": "',
        "left": "hold",
        "right": "proceed",
    }
    everyone = compare(bench, *bundles, "--all-pairs", code=1)
    assert classes(everyone["totals"]) == {EXACT: 28, "route_drift": 8}


def test_two_profiles_of_one_bundle(bench):
    profiles = {"incumbent": child(), "candidate": child("--fault", "holds-drop-a-fact")}
    bundle = bench.run(profiles | {"step": [SIX]}).bundle
    result = compare(bench, f"{bundle}:incumbent", bundle, code=1)
    assert classes(result["totals"]) == {EXACT: 4, "fact_drift": 2}
    assert "the same run" in compare(bench, bundle, bundle, code=1)["reasons"][0]


def test_the_acceptance_hash_covers_the_profile_and_leaves_out_where_it_ran(bench):
    weights = [bench.write(name, "same") for name in ("a/m.gguf", "b/other.gguf")]

    def differences(*flags, steps=(SIX,), model=weights[1], gpus="0", **keys):
        env = {"CUDA_VISIBLE_DEVICES": gpus}
        other = replay(bench, "--model", model, *flags, steps=steps, env=env, **keys)
        (pair,) = compare(bench, first, other, code=0)["pairs"]
        assert pair["acceptance"] == ("differ" if pair["differences"] else "match")
        return fields_that_differ(pair)

    first = replay(bench, "--model", weights[0], env={"CUDA_VISIBLE_DEVICES": "3"})
    assert differences("--served-model-name", "x", files=[str(weights[1])]) == []
    assert differences(model=bench.write("c.gguf", "other")) == ["--model", "weights"]
    assert differences("--token-ms", 0, gpus="0,1") == ["visible GPUs", "withheld settings"]
    assert differences(body={"top_k": 1}) == ["request body", "withheld settings"]
    assert differences(temperature=0.5, steps=[SIX | {"max_tokens": 99}]) == [
        "request max_tokens",
        "request seed",
        "request temperature",
    ]


def test_withheld_settings_match_across_runs_only_if_they_are_the_same(bench):
    bundles = [replay(bench, "--token-ms", 0, body={"top_k": k}) for k in (1, 1, 2)]
    pairs = compare(bench, *bundles, code=0)["pairs"]
    assert list(map(fields_that_differ, pairs)) == [[], ["withheld settings"]]


def test_runs_that_no_pair_ties_together_do_not_pass(bench):
    runs = [replay(bench, steps=[SIX | {"id": name}]) for name in "aabb"]
    assert "nothing ties the answers" in compare(bench, *runs, code=1)["reasons"][0]


def test_a_subset_control_is_shown_and_never_counts(bench):
    ours, theirs = bench.write("a.gguf", "ours"), bench.write("b.gguf", "theirs")
    repeats = [replay(bench, "--model", ours) for _ in range(2)]
    few = [SIX | {"count": 3}]
    control = replay(bench, "--model", theirs, "--fault", "holds-proceed", steps=few)
    result = compare(bench, control, *repeats, code=0)
    assert classes(result["totals"]) == {EXACT: 6}
    assert [(one["counted"], classes(one["counts"])) for one in result["pairs"]] == [
        (True, {EXACT: 6}),
        (False, {EXACT: 2, "route_drift": 1}),
    ]
    agreeing = replay(bench, "--model", theirs, steps=few)
    assert compare(bench, repeats[0], agreeing, code=1)["totals"]["rows"] == 0
    partial = replay(bench, "--model", ours, steps=few)
    assert classes(compare(bench, repeats[0], partial, code=1)["totals"])["missing_run"] == 3


def test_a_run_that_broke_off_gives_missing_rows_and_no_smaller_total(bench):
    slow = {"candidate": child("--token-ms", 50), "step": [SIX]}
    process, interrupted = bench.begin(slow)
    wait_for_record(interrupted, type="actions")
    process.send_signal(signal.SIGINT)
    bench.finish(process)
    unsealed = replay(bench)
    shutil.rmtree(unsealed / "seals")
    smoke = bench.run({"candidate": child(), "step": [SIX]}, "--smoke").bundle
    broken = {
        interrupted: "interrupted by signal 2",
        unsealed: "no final seal",
        smoke: "smoke run",
        replay(bench, "--die-saying", "no"): "the trial ended early",
    }
    for bundle, words in broken.items():
        result = compare(bench, bundle, bundle, code=1)
        assert result["totals"]["rows"] == 6
        (cause,) = causes(result)
        assert words in cause


def test_shards_count_together_only_if_alike_and_each_is_there_once(bench):
    def shard(which, folder, *flags, step=SIX):
        bundle = bench.run({"candidate": child(*flags), "step": [step]}, "--shard", which).bundle
        return shutil.move(bundle, bench.folder / folder / bundle.name)

    whole, folder = replay(bench), bench.folder / "split"
    folder.mkdir()
    shard("1/2", "split")
    result = compare(bench, whole, folder, code=1)
    assert classes(result["totals"]) == {EXACT: 3, "missing_run": 3}
    assert causes(result) == {"shard 2 of 2 is missing"}
    for which, flags, step, words in [
        ("1/2", [], SIX, "shard 1 of 2 is there twice"),
        ("2/3", [], SIX, "its shards are not of one set"),
        ("2/2", [], SIX | {"count": 4}, "its shards are not of one set"),
        ("2/2", ["--max-model-len", 4096], SIX, "the acceptance hashes of its shards differ"),
    ]:
        stranger = shard(which, "split", *flags, step=step)
        result = compare(bench, whole, folder, code=1)
        assert classes(result["totals"]) == {"missing_run": 6}
        assert words in causes(result).pop()
        shutil.rmtree(stranger)
    shard("2/2", "split")
    result = compare(bench, whole, folder, code=0)
    assert (classes(result["totals"]), result["pairs"][0]["acceptance"]) == ({EXACT: 6}, "match")


def test_a_receipt_is_bound_to_its_bundles_and_can_be_checked_again(bench):
    bundles = [replay(bench), replay(bench, "--fault", "holds-reject")]
    made = compare(bench, *bundles, "--allow", "route_drift", "--out", "receipt", code=0)
    receipt = bench.folder / "receipt"
    assert json.loads((receipt / "comparison.json").read_text()) == made
    assert bench.qualify("report", receipt).out == (receipt / "comparison.html").read_text()
    shutil.rmtree(receipt / "private")
    assert not any(str(bench.folder) in path.read_text() for path in receipt.iterdir())
    moved = shutil.move(bundles[1], bench.folder / "elsewhere")
    shutil.rmtree(moved / "private")
    check = ["compare", "--check", receipt, moved, bundles[0]]
    assert compare(bench, *check[1:], "--trust", receipt / "key.pub", code=0) == made

    assert bench.qualify("keygen", "other.pem").code == 0
    assert bench.qualify(*check, "--trust", "other.pem.pub").code == 3
    assert bench.qualify("compare", moved, bundles[0], "--trust", "other.pem.pub").code == 3
    assert bench.qualify(*check[:3], replay(bench), bundles[0]).code == 3
    assert bench.qualify("compare", moved, bundles[0], "--out", receipt).code == 2
    assert bench.qualify("compare", moved, bundles[0], "--out", moved / "inside").code == 2
    for path in [*receipt.iterdir(), *moved.glob("observations/replay/candidate/*")]:
        kept = path.read_bytes()
        path.write_bytes(kept[:100] + bytes([kept[100] ^ 1]) + kept[101:])
        assert bench.qualify(*check).code == 3, path
        path.write_bytes(kept)
    shutil.rmtree(moved / "seals")
    assert bench.qualify(*check).code == 3


def test_a_models_text_stays_text(bench):
    hostile = json.dumps({"route": "hold", "facts": ["a", "<script>|\x1b\u202e"]})
    steps = [packets(bench, "p.jsonl", [hostile])]
    bundles = replay(bench, steps=steps), replay(bench, "--fault", "holds-drop-a-fact", steps=steps)
    for form, words in [
        ("text", "<script>|"),
        ("markdown", r"\<script\>\|"),
        ("html", "&#60;script"),
    ]:
        shown = bench.qualify("compare", *bundles, "--format", form).out
        assert words in shown
        assert not {"\x1b", "\u202e"} & set(shown)
        assert form == "text" or "<script>" not in shown


def test_bad_input_is_named(bench):
    good, damaged = replay(bench), replay(bench)
    for arguments, words in [
        ([good], "at least two"),
        ([good, "nowhere"], "nowhere is not a bundle"),
        ([good, f"{good}:incumbent"], 'no replay step on a profile called "incumbent"'),
        ([good, bench.folder], "holds several runs"),
        (["--check", good], "not a signed comparison"),
    ]:
        run = bench.qualify("compare", *arguments)
        assert (run.code, words in run.err) == (2, True), run
    assert bench.qualify("compare", good, replay(bench, steps=[PREFLIGHT])).code == 2
    (damaged / "journal.jsonl").write_text("")
    run = bench.qualify("compare", good, damaged)
    assert run.code == 3
    assert str(damaged) in run.err


def test_scenario_15_two_repeats_and_a_second_gpu_type_agree(bench):
    selected = {"kind": "replay", "id": "selected", "count": 271}
    held_out = {"kind": "replay", "id": "held_out", "set": "held_out", "count": 187}
    paths = [gpu_named(bench, name) for name in ("NVIDIA H100", "NVIDIA A100")]
    bench.env["PATH"] = paths[0]
    repeats = [replay(bench, steps=[selected, held_out]) for _ in range(2)]

    rented = {
        "name": "a100",
        "via": ["env", f"PATH={paths[1]}"],
        "acquire": ["mkdir", "-p", "cloud/instance-1"],
        "release": ["rmdir", "cloud/instance-1"],
        "list": ["ls", "cloud"],
    }
    campaign = bench.write(
        "far.json", {"candidate": child(), "step": [held_out], "target": [rented]}
    )
    far = bench.qualify("fan-out", campaign, "--out", "far")
    assert far.code == 0, far
    assert "a100: released, 0 active" in far.out

    result = compare(bench, *repeats, "far/runs/a100", code=0)
    assert classes(result["totals"]) == {EXACT: 645}
    pairs = sorted(result["pairs"], key=lambda one: -one["counts"]["rows"])
    assert [(one["counts"]["rows"], one["acceptance"]) for one in pairs] == [
        (271, "match"),
        (187, "match"),
        (187, "differ"),
    ]
    gpus = {"field": "GPU", "left": "NVIDIA H100", "right": "NVIDIA A100"}
    assert pairs[2]["differences"] == [gpus]
    assert result["notes"] == [
        "a100 did not plan the step selected, so nothing is shown of it there"
    ]
