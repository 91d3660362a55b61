"""A run that was cut short goes on where it was, and hides nothing."""

import json
import shutil
import signal

import pytest
from harness import child, journal, wait_for, wait_for_record
from host_harness import QUICK, RESTORED, after, changes, exclusive, friction, processes_naming

REQUESTS = 30
SPEED = {"id": "speed", "kind": "capacity", "requests": REQUESTS, "max_tokens": 16}


def begun(bundle, profile, step="speed"):
    wanted = {"type": "actions", "step": step, "profile": profile}.items()
    return sum(record["count"] for record in journal(bundle) if wanted <= record.items())


def interrupt(bench, started, number=signal.SIGINT, profile="candidate", count=10, step="speed"):
    process, bundle = started
    wait_for(lambda: begun(bundle, profile, step) >= count)
    process.send_signal(number)
    run = bench.finish(process, bundle)
    wait_for(lambda: not processes_naming(bundle))
    return run


def resume(bench, bundle, *arguments):
    return bench.qualify("run", "--resume", bundle, "--format", "json", *arguments)


def files_of(bundle):
    return {path: path.read_bytes() for path in bundle.rglob("*") if path.is_file()}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_finished_attempts_stand_and_the_rest_are_made(bench, number):
    incumbent = bench.service().start()
    campaign = exclusive(incumbent, child("--token-ms", 3), SPEED)
    bundle = interrupt(bench, bench.begin(campaign), number).bundle
    earlier = bench.show(bundle, "speed")
    asked = len(incumbent.requests())

    run = resume(bench, bundle)
    assert run.code == 0, run
    now = bench.show(bundle, "speed")
    assert now[: len(earlier)] == earlier
    assert len(earlier) < len(now)
    assert [one["attempts"] for one in run.decision["steps"]] == [REQUESTS, REQUESTS]
    assert len(incumbent.requests()) == asked + 2, "only its last check is made again"
    assert f"interrupted (signal {int(number)})" in run.message("resumed")
    assert friction(run) == [("interrupted", "environment")]
    assert run.decision["restoration"] == RESTORED
    assert run.metric("memory.peak_mib") > 0
    assert sorted(path.name for path in (bundle / "seals").iterdir()) == [
        "1.dsse.json",
        "2.dsse.json",
    ]
    assert bench.gate(bundle).out == run.out
    assert "ran to its end" in resume(bench, bundle).err


def test_the_break_is_no_part_of_the_throughput(bench):
    campaign = {"candidate": child("--token-ms", 3), "step": [SPEED]}
    bundle = interrupt(bench, bench.begin(campaign)).bundle
    assert resume(bench, bundle).code == 0
    lines = [
        json.loads(line)["result"]
        for segment in sorted(bundle.glob("observations/speed/candidate/*"))
        for line in segment.read_text().splitlines()
    ]
    sent = [line["sent_us"] for line in lines if "sent_us" in line]
    assert sent == sorted(sent)


def test_a_failed_attempt_is_not_tried_again(bench):
    candidate = bench.service("--token-ms", 3)
    candidate.set_faults("stream-ends-early")
    campaign = {"candidate": candidate.managed(), "step": [SPEED]}
    bundle = interrupt(bench, bench.begin(campaign)).bundle
    failed = len([one for one in bench.show(bundle, "--failed") if one["counted"]])
    assert failed > 0
    candidate.set_faults()
    run = resume(bench, bundle)
    assert run.code == 1, run
    assert run.decision["steps"][0]["passes"] == REQUESTS - failed


def test_a_resumed_run_that_is_killed_is_resumed_again(bench):
    incumbent = bench.service().start()
    campaign = exclusive(incumbent, child("--token-ms", 3), SPEED)
    bundle = interrupt(bench, bench.begin(campaign)).bundle
    again = bench.spawn("run", "--resume", bundle)
    wait_for(lambda: begun(bundle, "candidate") >= 15)
    again.send_signal(signal.SIGSTOP)
    assert ("run_incomplete", "environment") in bench.gate(bundle).reasons
    assert "still going" in resume(bench, bundle).err
    interrupt(bench, (again, bundle), signal.SIGKILL)
    run = resume(bench, bundle)
    assert run.code == 0, run
    assert friction(run) == [("interrupted", "environment")] * 2
    assert run.decision["steps"][1]["attempts"] == REQUESTS


def test_a_run_that_max_downtime_cut_short_goes_on_from_the_store(bench):
    incumbent = bench.service().start()
    step = SPEED | {"profiles": "candidate"}
    campaign = exclusive(incumbent, child("--token-ms", 8), step, max_downtime="4s")
    file = bench.write("nightly.json", campaign)
    run = bench.qualify("run", file, "--format", "json")
    assert friction(run) == [("max_downtime", "environment")]
    assert "qualify run --resume runs/" in run.err
    for _ in range(20):
        run = bench.qualify("run", file, "--resume", "--format", "json")
        if run.code != 1:
            break
    assert run.code == 0, run
    assert "back in time" in run.message("resumed")


def test_nothing_may_have_changed_and_a_refusal_loses_nothing(bench):
    incumbent = bench.service().start()
    weights = bench.write("model.gguf", "weights")
    candidate = child("--token-ms", 3, files=[str(weights)])
    campaign = exclusive(incumbent, candidate, SPEED)
    bundle = interrupt(bench, bench.begin(campaign)).bundle
    as_it_was = files_of(bundle)

    def assert_refused(words, *arguments):
        run = resume(bench, bundle, *arguments)
        assert (run.code, words in run.err) == (2, True), run
        assert files_of(bundle) == as_it_was

    bench.write("campaign.json", campaign | {"seed": 2})
    assert_refused("the campaign, or a file of cases, has changed")
    bench.write("campaign.json", campaign)
    weights.write_text("other weights")
    assert_refused("the declared files differ")
    weights.write_text("weights")
    bench.qualify("keygen", "other.pem")
    assert_refused("not the one that signed", "--key", "other.pem")
    incumbent.stop()
    wait_for(lambda: not incumbent.answers())
    assert_refused("is not serving")
    incumbent.set_flags("--max-model-len", 4096)
    incumbent.start()
    assert_refused("--max-model-len is 4096")
    assert changes(bundle).count("stop incumbent") == 1


def test_a_candidate_that_comes_back_as_another_is_not_probed(bench):
    candidate = bench.service("--token-ms", 3)
    bundle = interrupt(
        bench, bench.begin({"candidate": candidate.managed(), "step": [SPEED]})
    ).bundle
    asked = len(candidate.requests())
    candidate.set_flags("--token-ms", 3, "--max-model-len", 4096)
    run = resume(bench, bundle)
    assert ("identity_drift", "environment") in run.reasons
    assert len(candidate.requests()) == asked


def test_an_old_run_is_no_way_around_a_later_failure(bench):
    candidate = bench.service("--token-ms", 3)
    campaign = {"candidate": candidate.managed(), "step": [SPEED]}
    bundle = interrupt(bench, bench.begin(campaign, "--store", "elsewhere")).bundle
    candidate.set_faults("empty-answer")
    assert bench.run(campaign | {"step": [QUICK]}, "--store", "elsewhere").code == 1
    bench.write("campaign.json", campaign)
    assert "has failed since" in resume(bench, bundle).err


def test_damage_from_before_the_break_is_not_taken_for_the_baseline(bench):
    bench.write("llm.env", "old")
    once = "[ -e done ] || { touch done; echo new > llm.env; }"
    candidate = {"command": after(once, child("--token-ms", 3)["command"])}
    snapshot = {"files": ["llm.env"], "settle_timeout": "0.1s"}
    campaign = exclusive(bench.service().start(), candidate, SPEED, snapshot=snapshot)
    run = interrupt(bench, bench.begin(campaign))
    assert (run.code, "--resume" in run.err) == (4, False), run
    assert resume(bench, run.bundle).code == 4
    shutil.rmtree(bench.folder / "home/.local/state/qualify/pending")
    assert "llm.env has changed" in resume(bench, run.bundle).err
    bench.write("llm.env", "old")
    resumed = resume(bench, run.bundle)
    assert resumed.code == 0, resumed
    assert ("restoration_incomplete", "environment") in friction(resumed)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_restart_is_no_cure_for_a_candidate_that_hung(bench, number):
    campaign = {"candidate": child("--fault", "hangs-from-the-third-request"), "step": [SPEED]}
    process, bundle = bench.begin(campaign)
    wait_for_record(bundle, moment="probing", ready=False)
    interrupt(bench, (process, bundle), number, count=0)
    assert "may have hung" in bench.gate(bundle).message("run_incomplete")
    assert "a failure that stands" in resume(bench, bundle).err


def test_breaking_off_a_run_that_has_lost_its_gate_does_not_wipe_the_failure(bench):
    candidate = bench.service("--token-ms", 3)
    candidate.set_faults("stream-ends-early")
    gate = {"metric": "speed.pass_rate", "at_least": 0.99}
    campaign = {"candidate": candidate.managed(), "step": [SPEED], "gate": [gate]}
    assert "cannot pass" in interrupt(bench, bench.begin(campaign)).message("gate_failed")
    candidate.set_faults()
    assert bench.run(campaign).reasons == [("earlier_failure", "unattributed")]


def test_a_soak_is_not_pieced_together(bench):
    campaign = {"candidate": child("--token-ms", 1), "step": [{"kind": "soak", "duration": "1m"}]}
    bundle = interrupt(bench, bench.begin(campaign), step="soak").bundle
    run = resume(bench, bundle)
    assert (run.code, "in one piece" in run.err) == (2, True), run


def test_a_broken_rate_of_the_incumbent_does_not_flatter_the_candidate(bench):
    incumbent = bench.service("--token-ms", 8).start()
    gate = {"metric": "speed.throughput_tok_s", "relative_to": "incumbent", "at_least": 0.5}
    campaign = exclusive(incumbent, step=SPEED | {"concurrency": 4}, gate=[gate])
    bundle = interrupt(bench, bench.begin(campaign), profile="incumbent").bundle
    run = resume(bench, bundle)
    assert "no gate passes on its throughput" in run.message("resumed")
    assert "is in doubt" in run.message("gate_inconclusive")
