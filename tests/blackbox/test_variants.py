"""Several candidates on one baseline and one restoration, with a decision each."""

import json
import signal

import pytest
from harness import SMALL_TOP_P, child, wait_for_record
from host_harness import QUICK, RESTORED, changes, exclusive

JSON_CHECK = {"kind": "preflight", "checks": ["smoke", "json"]}


def variant(name, *flags):
    return {"name": name, "args": list(map(str, flags))}


def verdicts(run):
    return {one["variant"]: one["decision"] for one in run.decision["variants"]}


def test_each_variant_has_its_own_decision_and_the_incumbent_stops_once(bench):
    incumbent = bench.service().start()
    variants = [
        variant("short", "--max-model-len", 4096),
        variant("dies", "--die-saying", "error: unrecognized arguments: --fast"),
        variant("large", "--ballast-mib", 200),
        {"name": "plain"},
    ]
    gate = {"metric": "memory.peak_mib", "relative_to": "incumbent", "at_most": 2}
    campaign = exclusive(incumbent, variant=variants, gate=[gate])
    run = bench.run(campaign | {"step": [SMALL_TOP_P, JSON_CHECK]})
    assert run.code == 1, run
    assert verdicts(run) == {
        "short": "promote",
        "dies": "do_not_promote",
        "large": "do_not_promote",
        "plain": "promote",
    }
    assert incumbent.history() == ["stop", "start"]
    assert run.decision["restoration"] == RESTORED
    assert "variant dies: the candidate did not start" in run.message("run_incomplete")
    assert run.message("gate_failed").startswith("variant large: memory.peak_mib")
    assert run.metric("memory.peak_mib", "large") > 200
    assert run.decision["variants"][0]["comparisons"][0]["differences"][0].startswith("--max-model")
    assert bench.gate(run.bundle).out == run.out
    assert {one["profile"] for one in bench.show(run.bundle, "preflight")} == {
        "incumbent",
        "short",
        "large",
        "plain",
    }

    table = [
        line.split()
        for line in bench.qualify("gate", run.bundle, "--format", "full").out.splitlines()
    ]
    assert ["Step", "incumbent", "short", "dies", "large", "plain"] in table
    assert ["Decision", *verdicts(run).values()] in table
    alone = bench.gate(run.bundle, "--variant", "short")
    assert (alone.code, alone.decision) == (0, run.decision["variants"][0])
    assert bench.gate(run.bundle, "--variant", "large").code == 1
    assert 'did you mean "short"' in bench.gate(run.bundle, "--variant", "shrot").err


def test_the_campaign_promotes_when_every_variant_does(bench):
    incumbent = bench.service().start()
    campaign = exclusive(incumbent, variant=[{"name": "a"}, {"name": "b", "exclusive": False}])
    run = bench.run(campaign)
    assert run.code == 0, run
    assert changes(run.bundle)[:3] == ["start b", "stop b", "stop incumbent"]


def test_an_approval_of_the_run_shows_in_each_variant(bench):
    run = bench.run({"candidate": child(), "variant": [{"name": "a"}], "step": [QUICK]})
    assert bench.qualify("approve", run.bundle).code == 0
    trusted = ["--trust", run.bundle / "key.pub"]
    assert bench.gate(run.bundle, "--variant", "a", *trusted).decision["promoted"]


def test_a_restoration_that_fails_blocks_every_variant(bench):
    incumbent = bench.service().start()
    incumbent.set_flags("--max-model-len", 4096)
    run = bench.run(exclusive(incumbent, variant=[{"name": "a"}, {"name": "b"}]))
    assert run.code == 4, run
    assert set(verdicts(run).values()) == {"do_not_promote"}
    assert run.reasons == [("restoration_incomplete", "environment")]


def test_max_downtime_is_for_all_and_costs_only_the_variants_that_it_cuts(bench):
    incumbent = bench.service().start()
    variants = [{"name": "quick"}, variant("slow", "--load-seconds", 600), {"name": "late"}]
    run = bench.run(
        exclusive(incumbent, variant=variants, max_downtime="12s")
        | {"restoration": {"restart_time": "4s"}}
    )
    assert verdicts(run) == {"quick": "promote", "slow": "do_not_promote", "late": "do_not_promote"}
    assert "start late" not in changes(run.bundle)
    assert bench.gate(run.bundle).out == run.out


def test_a_resumed_evening_skips_the_variants_that_are_done(bench):
    incumbent = bench.service().start()
    variants = [
        {"name": "a"},
        variant("dies", "--die-saying", "no"),
        variant("c", "--load-seconds", 1),
    ]
    process, bundle = bench.begin(exclusive(incumbent, variant=variants))
    wait_for_record(bundle, type="change_intended", profile="c")
    process.send_signal(signal.SIGTERM)
    bench.finish(process)
    run = bench.qualify("run", "--resume", bundle, "--format", "json")
    assert verdicts(run) == {"a": "promote", "dies": "do_not_promote", "c": "promote"}
    assert [changes(bundle).count(f"start {name}") for name in ("a", "dies", "c")] == [1, 1, 2]


def test_check_counts_the_downtime_of_every_variant(bench):
    incumbent = bench.service().start()
    slow = child("--load-seconds", 1, exclusive=True)
    # The forecast rests on the starts that the store has seen.
    bench.run(exclusive(incumbent, slow, variant=[{"name": f"v{n}"} for n in range(3)]))

    def downtime(count):
        campaign = exclusive(incumbent, slow, variant=[{"name": f"v{n}"} for n in range(count)])
        checked = bench.qualify("check", bench.write("campaign.json", campaign), "--format", "json")
        return json.loads(checked.out)["downtime_seconds"]

    one, two, three = downtime(1), downtime(2), downtime(3)
    assert one + 1 <= two <= three - 1


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"variant": [child(name="a"), child(name="a")]}, '"a" is taken'),
        ({"variant": [child(name="candidate")]}, '"candidate" is taken'),
        ({"variant": [{"name": "a"}]}, "a has no server"),
        ({"variant": [variant("a", "-x")]}, "no command to add these to"),
        ({"candidate": child(), "variant": [child(name="a")]}, "this would never run"),
        ({"variant": [child(name="a")], "step": [QUICK | {"profiles": "a"}]}, "the same steps"),
    ],
)
def test_a_mistake_in_the_variants_is_named(bench, keys, words):
    checked = bench.qualify("check", bench.write("c.json", {"step": [QUICK]} | keys))
    assert (checked.code, words in checked.err) == (2, True), checked
