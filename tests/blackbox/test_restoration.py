"""The incumbent comes back, and the decision says whether it is as it was."""

import shlex
import signal

import pytest
from harness import PREFLIGHT, child, journal, wait_for, wait_for_record
from host_harness import (
    QUICK,
    RESTORED,
    SLOW,
    after,
    changes,
    exclusive,
    install,
    processes_naming,
    until,
)


def test_an_exclusive_candidate_runs_while_the_incumbent_is_stopped(bench):
    incumbent = bench.service().start()
    run = bench.run(exclusive(incumbent))
    assert run.code == 0, run
    assert changes(run.bundle) == [
        "stop incumbent",
        "start candidate",
        "stop candidate",
        "start incumbent",
    ]
    assert run.decision["restoration"] == RESTORED
    assert incumbent.answers()


def test_two_services_may_share_one_port(bench):
    incumbent = bench.service().start()
    candidate = bench.service("--max-model-len", 4096, port=incumbent.port)
    run = bench.run(exclusive(incumbent, candidate.managed()))
    assert run.code == 0, run
    assert candidate.history() == ["start", "stop"]
    assert "--max-model-len is 4096, not unset" in run.decision["comparisons"][0]["differences"]


def test_a_start_command_may_be_the_server_itself(bench):
    incumbent = bench.service().start()
    campaign = exclusive(incumbent)
    script = 'echo $$ >> "$0/pids"; exec "$@"'
    command = [*incumbent.program, "--port", str(incumbent.port)]
    campaign["incumbent"]["start"] = ["sh", "-c", script, str(incumbent.folder), *command]
    run = bench.run(campaign)
    assert run.code == 0, run
    assert incumbent.answers()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--die-saying", "failed to allocate buffer for kv cache"], "kv_does_not_fit"),
        (["--die-saying", "oops"], "exited with status 1"),
        (["--fault", "crash-on-third-request"], "SIGABRT"),
        (["--load-seconds", 600], "ready_timeout"),
    ],
)
def test_the_incumbent_is_back_after_a_candidate_that_fails(bench, flags, words):
    incumbent = bench.service().start()
    patience = "1s" if words == "ready_timeout" else "10m"
    run = bench.run(exclusive(incumbent, child(*flags, ready_timeout=patience), PREFLIGHT))
    assert run.code == 1, run
    assert run.reasons[0] == ("run_incomplete", "candidate")
    assert words in run.message("run_incomplete")
    assert run.decision["restoration"] == RESTORED
    assert incumbent.answers()


def test_a_candidate_that_is_slow_to_die_has_crashed_and_not_drifted(bench):
    server = child("--fault", "crash-on-third-request")["command"]
    command = ["sh", "-c", '"$@"; sleep 1; exit 3', "sh", *server]
    run = bench.run({"candidate": {"command": command}, "step": [PREFLIGHT]})
    assert "exited with status 3 while it was probed" in run.message("run_incomplete")
    assert "identity_drift" not in dict(run.reasons)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_in_restoration_and_a_sealed_bundle(bench, number):
    incumbent = bench.service("--load-seconds", 0.3).start()
    candidate = bench.service("--token-ms", 5)
    process, bundle = bench.begin(exclusive(incumbent, candidate.managed(), step=SLOW))
    wait_for_record(bundle, type="actions", step="slow")
    process.send_signal(number)
    wait_for_record(bundle, type="change_intended", profile="incumbent", change="start")
    process.send_signal(number)
    run = bench.finish(process, bundle)

    assert run.code == 128 + number, run
    assert incumbent.answers()
    assert not candidate.answers()
    assert [code for code, _ in run.reasons] == ["run_incomplete", "not_run"]
    assert run.decision["restoration"] == RESTORED
    assert (bench.gate(bundle).code, bench.gate(bundle).out) == (1, run.out)


def test_closed_output_does_not_stop_the_restoration(bench):
    incumbent = bench.service().start()
    process, bundle = bench.begin(exclusive(incumbent))
    process.stdout.close()
    process.stderr.close()
    assert process.wait(timeout=120) == 0
    assert incumbent.answers()
    assert bench.gate(bundle).code == 0


def test_an_incumbent_that_will_not_start_is_exit_4_with_the_command_to_run(bench):
    incumbent = bench.service().start()
    (incumbent.folder / "start-fails").touch()
    run = bench.run(exclusive(incumbent))
    assert run.code == 4
    assert run.reasons == [("restoration_incomplete", "environment")]
    assert "THE INCUMBENT IS DOWN" in run.err
    assert " ".join(incumbent.command("start")) in run.err


def test_a_unit_that_fails_after_its_start_has_succeeded_is_started_again(bench):
    incumbent = bench.service().start()
    launch = shlex.join(incumbent.command("start"))
    start = f"mkdir tried && touch failed || {{ rm failed; {launch}; }}"
    install(bench, "systemctl", f"case $1 in start) {start};; is-failed) test -e failed;; esac")
    campaign = exclusive(incumbent)
    campaign["incumbent"] |= {"start": ["systemctl", "start", "llm"], "ready_timeout": "30s"}
    run = bench.run(campaign)
    assert (run.code, changes(run.bundle).count("start incumbent")) == (0, 2), run


def test_the_candidate_is_not_started_if_the_incumbent_will_not_stop(bench):
    incumbent = bench.service().start()
    (incumbent.folder / "stop-fails").touch()
    run = bench.run(exclusive(incumbent) | {"incumbent": incumbent.managed(stop_timeout="1s")})
    assert run.code == 1, run
    assert "stop_failed" in run.message("run_incomplete")
    assert changes(run.bundle) == ["stop incumbent"]
    assert incumbent.answers()


def test_an_incumbent_that_comes_back_with_other_flags_is_not_restored(bench):
    incumbent = bench.service().start()
    incumbent.set_flags("--max-model-len", 4096)
    run = bench.run(exclusive(incumbent))
    assert run.code == 4
    assert "--max-model-len is 4096" in run.message("restoration_incomplete")


def test_an_incumbent_that_is_not_serving_ends_the_run_with_nothing_changed(bench):
    incumbent = bench.service()
    run = bench.run(exclusive(incumbent))
    assert run.code == 1
    assert run.reasons == [("run_incomplete", "environment"), ("not_run", "environment")]
    assert changes(run.bundle) == []


def test_idleness_with_no_gauge_is_untested_and_does_not_block(bench):
    run = bench.run(exclusive(bench.service("--no-gauges").start()))
    assert run.code == 0, run
    assert "idleness" in run.decision["untested"]


def test_a_second_run_names_the_one_that_holds_the_incumbent(bench):
    campaign = exclusive(bench.service().start(), child("--token-ms", 5), step=SLOW, name="first")
    process, bundle = bench.begin(campaign)
    wait_for_record(bundle, type="actions", step="slow")
    second = bench.run(campaign)
    process.terminate()
    bench.finish(process)
    assert second.code == 2
    assert '"first"' in second.err


class TestScenario7:
    """The incumbent is back with the same identity and idle, but prose precedes its JSON."""

    def run(self, bench, faulty_before, **restoration):
        incumbent = bench.service()
        if faulty_before:
            incumbent.set_faults("prose-before-json")
        incumbent.start().set_faults("prose-before-json")
        run = bench.run(exclusive(incumbent, restoration=restoration))
        assert run.decision["restoration"] == {"operational": "passed", "functional": "failed"}
        return run

    def test_with_no_baseline_it_is_unattributed(self, bench):
        run = self.run(bench, False, baseline=False)
        assert run.reasons == [("restoration_incomplete", "unattributed")]

    def test_with_a_baseline_that_failed_alike_it_is_a_note(self, bench):
        run = self.run(bench, True)
        assert run.code == 0
        assert "preexisting" in [note["attribution"] for note in run.decision["notes"]]

    def test_with_a_baseline_that_passed_it_blocks(self, bench):
        run = self.run(bench, False)
        assert run.code == 4
        assert run.reasons == [("restoration_incomplete", "environment")]

        again = bench.qualify("restore", run.bundle)
        assert (again.code, "json#whole" in again.err) == (4, True), again
        (incumbent,) = bench.services
        incumbent.stop()
        wait_for(lambda: not incumbent.answers())
        incumbent.set_faults()
        assert bench.qualify("restore", run.bundle).code == 0


def test_one_bad_reply_blocks_the_run_but_calls_no_person(bench):
    incumbent = bench.service()
    incumbent.set_faults("prose-before-json")
    incumbent.start().set_faults("prose-before-json", "first-request-refused")
    run = bench.run(exclusive(incumbent, restoration={}))
    assert (run.code, run.reasons) == (1, [("restoration_incomplete", "environment")]), run
    assert "passed when asked again" in run.err
    assert bench.gate(run.bundle).out == run.out
    assert not any(bench.folder.glob("home/.local/state/qualify/pending/*"))


def test_one_missed_health_check_does_not_start_a_second_incumbent(bench):
    incumbent, candidate = bench.service().start(), bench.service()
    unwell = after(f"touch {incumbent.folder}/unwell-once", candidate.command("stop"))
    profiles = {
        "incumbent": incumbent.managed(),
        "candidate": candidate.managed() | {"stop": unwell},
    }
    run = bench.run(profiles | {"step": [QUICK]})
    assert (run.code, incumbent.history()) == (0, []), run
    states = [one["ready"] for one in journal(run.bundle) if one.keys() >= {"moment", "ready"}]
    assert states[-2:] == [False, True]


@pytest.mark.parametrize(("delay", "code", "timeout"), [(1.5, 0, "200ms"), (3, 1, "1m")])
def test_an_incumbent_that_is_slow_to_stop_is_not_taken_for_restored(bench, delay, code, timeout):
    incumbent = bench.service().start()
    campaign = exclusive(incumbent)
    later = ["sh", "-c", f'(sleep {delay}; "$@") & exit {code}', "sh", *incumbent.command("stop")]
    campaign["incumbent"] |= {"stop": later, "stop_timeout": timeout}
    run = bench.run(campaign)
    assert run.code == 1, run
    assert incumbent.history() == ["stop", "start"]
    assert incumbent.answers()


def test_a_failed_stop_that_is_still_at_work_is_exit_4_until_the_incumbent_is_back(bench):
    incumbent = bench.service().start()
    campaign = exclusive(incumbent)
    later = ["sh", "-c", f'({until("go")}; "$@") & exit 1', "sh", *incumbent.command("stop")]
    campaign["incumbent"] |= {"stop": later, "stop_timeout": "1s"}
    run = bench.run(campaign)
    bench.write("go", "")
    assert (run.code, "MAY YET GO DOWN" in run.err) == (4, True), run
    wait_for(lambda: not incumbent.answers())
    assert bench.qualify("restore", run.bundle).code == 0
    assert incumbent.answers()


def test_after_a_refused_stop_users_are_let_in_and_a_late_end_is_still_undone(bench):
    incumbent = bench.service().start()
    router = {"close": ["true"], "open": ["touch", "admitted"], "stop": ["false"]}
    process, _ = bench.begin(exclusive(incumbent) | {"incumbent": incumbent.managed() | router})
    wait_for((bench.folder / "admitted").exists, 20)
    incumbent.stop()
    run = bench.finish(process)
    assert (run.code, incumbent.history(), incumbent.answers()) == (1, ["stop", "start"], True), run


def test_an_incumbent_that_died_beside_an_attached_candidate_is_started_after_a_signal(bench):
    incumbent, candidate = bench.service().start(), bench.service("--token-ms", 5).start()
    process, bundle = bench.begin(
        {"incumbent": incumbent.managed(), "candidate": candidate.attached(), "step": [SLOW]}
    )
    wait_for_record(bundle, type="actions", step="slow")
    incumbent.stop()
    wait_for(lambda: not incumbent.answers())
    process.send_signal(signal.SIGINT)
    assert bench.finish(process).code == 130
    assert incumbent.answers()


def test_a_candidate_that_refuses_the_key_does_not_keep_the_incumbent_down(bench):
    run = bench.run(exclusive(bench.service().start(), child("--api-key", "unknown")))
    assert "check api_key_env" in run.message("run_incomplete")


def test_a_candidate_that_is_loading_and_will_not_stop_is_not_taken_for_gone(bench):
    incumbent, candidate = bench.service().start(), bench.service("--load-seconds", 600)
    (candidate.folder / "stop-fails").touch()
    run = bench.run(exclusive(incumbent, candidate.managed(ready_timeout="1s")))
    assert "(stop_failed)" in run.message("run_incomplete")
    assert " ".join(candidate.command("stop")) in run.err
    assert (run.code, incumbent.answers()) == (4, True), run
    (candidate.folder / "stop-fails").unlink()
    assert bench.qualify("restore", run.bundle).code == 0


def test_a_start_that_lands_after_the_stop_is_undone(bench):
    candidate = bench.service()
    start, stop = (shlex.join(candidate.command(verb)) for verb in ("start", "stop"))
    late = {
        "start": ["sh", "-c", f"touch began; {until('stopped')}; {start}; touch started"],
        "stop": ["sh", "-c", f"{stop}; touch stopped; {until('started')}"],
    }
    process, _ = bench.begin({"candidate": candidate.managed() | late, "step": [QUICK]})
    wait_for((bench.folder / "began").exists)
    process.terminate()
    assert bench.finish(process).code == 128 + signal.SIGTERM
    assert candidate.history() == ["stop", "start", "stop"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_user_is_sent_to_a_candidate_that_a_careless_start_brings_back(bench, number):
    """Both are one service, and the candidate's start leaves its own flags selected."""
    service = bench.service().start()
    old = (service.folder / "command").read_text()
    service.set_flags("--load-seconds", 1)
    (service.folder / "command").replace(bench.folder / "new")
    (service.folder / "command").write_text(old)
    bench.write("admitted", "")
    candidate = service.managed() | {
        "start": after(f"cp new {service.folder}/command", service.command("start"))
    }
    incumbent = service.managed(close=["rm", "admitted"], open=["touch", "admitted"])
    process, bundle = bench.begin(exclusive(service, candidate) | {"incumbent": incumbent})
    wait_for(lambda: service.history() == ["stop", "start"])
    process.send_signal(number)
    bench.finish(process)
    wait_for(lambda: not processes_naming(bundle))
    restored = bench.qualify("restore", bundle)
    assert (restored.code, "Another server answers" in restored.err) == (4, True), restored
    assert not (bench.folder / "admitted").exists()


def test_an_old_restoration_does_not_start_the_incumbent_under_a_later_run(bench):
    incumbent = bench.service().start()
    (incumbent.folder / "start-fails").touch()
    old = bench.run(exclusive(incumbent))
    (incumbent.folder / "start-fails").unlink()
    incumbent.start()
    process, bundle = bench.begin(exclusive(incumbent, child("--token-ms", 5), step=SLOW))
    wait_for_record(bundle, type="actions", step="slow")
    refused = bench.qualify("restore", old.bundle)
    assert (refused.code, incumbent.history()) == (2, ["stop"]), refused
    process.terminate()
    assert bench.finish(process).code == 128 + signal.SIGTERM
