"""`switch` and `switch --back` leave exactly one of the two serving, and say which."""

import shutil
import time

import pytest
from harness import SERVE, wait_for
from host_harness import changes
from schema_harness import check, documents_in
from switch_harness import TRUST, Site, kill_at_each_record
from verifier import read_files, verify


def test_an_approved_candidate_takes_over_and_the_incumbent_can_come_back(bench):
    site = Site(bench)
    assert "nobody has approved" in site.switch().err
    untrusted = bench.qualify("switch", site.approved().bundle)
    assert (untrusted.code, site.serving()) == (1, "old")
    assert "no key was named with --trust" in untrusted.err
    assert "and approved by a trusted key" in bench.qualify("gate", site.bundle, *TRUST).out

    run = site.switch("--out", "record")
    assert (run.code, site.serving()) == (0, "new"), run
    assert run.out.startswith("Switched: the candidate serves at http")
    record = bench.folder / "record"
    assert changes(record) == [
        "close incumbent",
        "stop incumbent",
        "start candidate",
        "open candidate",
    ]
    assert bench.gate(record, *TRUST).reasons == [("not_run", "harness")]
    verify(record, (record / "key.pub").read_bytes())
    for name, document in documents_in(read_files(record)):
        check(name, document)
    assert bench.qualify("verify", site.bundle).code == 0
    assert site.switch().out.startswith("Nothing to switch")

    # The way back needs neither the campaign, the approved run, nor a candidate that lives.
    (bench.folder / "campaign.json").unlink()
    shutil.rmtree(site.bundle)
    record.rename(site.bundle)
    site.admitted.unlink()  # so that `close` fails too
    site.new.stop()
    wait_for(lambda: not site.new.answers())
    run = bench.qualify("switch", "--back")
    assert (run.code, site.serving()) == (0, "old"), run
    assert run.out.startswith("Switched back: the earlier incumbent serves")
    assert "no switch" in bench.qualify("switch", "--back").err


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (
            lambda new: new.set_flags("--state", new.folder, "--max-model-len", 700),
            "--max-model-len is 700, not 600",
        ),
        (lambda new: new.set_faults("system-prompt-lost"), "rendered otherwise"),
        (lambda new: (new.folder / "start-fails").touch(), "did not start"),
    ],
    ids=["flag", "answers", "start"],
)
def test_it_goes_back_by_itself_from_what_was_not_qualified(bench, spoil, words):
    site = Site(bench).approved()
    spoil(site.new)
    run = site.switch()
    assert (run.code, site.serving()) == (1, "old"), run
    assert run.out.startswith("Not switched: the incumbent serves")
    assert words in run.out


def test_another_incumbent_or_other_commands_are_not_switched(bench):
    site = Site(bench).approved()
    site.old.stop()
    wait_for(lambda: not site.old.answers())
    site.old.set_flags("--state", site.old.folder, "--max-model-len", 700)
    site.old.start()
    run = site.switch()
    assert (run.code, site.old.history()) == (1, [])
    assert "no longer the server that the candidate was compared with" in run.out
    site.campaign["candidate"]["start"] = ["true"]
    bench.write("campaign.json", site.campaign)
    assert "no longer has the candidate" in site.switch().err


def test_a_second_snapshot_in_the_hubs_cache_holds_up_neither_direction(bench):
    repository = "hub/models--org--name"
    bench.write(f"{repository}/snapshots/c0ffee/model.safetensors", "weights")
    reference = bench.write(f"{repository}/refs/main", "c0ffee")
    engine = bench.write(
        "engine/engine.py",
        f"""import os, runpy, sys, time
time.sleep(0.1)
os.utime({str(reference)!r})  # as the hub's client does at each start
sys.argv = sys.argv[1:2] + sys.argv[6:]
sys.path.insert(0, os.path.dirname(sys.argv[0]))
runpy.run_path(sys.argv[0], run_name="__main__")
""",
    )
    *python, serve = SERVE
    hub = ["--model", "org/name", "--download-dir", bench.folder / "hub"]
    time.sleep(0.05)
    site = Site(bench, program=[*python, engine, serve, *hub]).approved()
    assert bench.qualify("publish", site.bundle, "--out", "public").code == 0
    bench.write(f"{repository}/snapshots/decade/model.safetensors", "other weights")

    run = site.switch()
    assert (run.code, site.serving()) == (0, "new"), run
    assert site.switch().out.startswith("Nothing to switch")
    url = site.new.attached()["url"]
    assert bench.qualify("verify", "public", "--url", url).code == 0

    reference.write_text("decade")
    run = bench.qualify("switch", "--back")
    assert (run.out.startswith("Not switched"), "the weights differ" in run.out) == (True, True)
    reference.write_text("c0ffee")
    assert (bench.qualify("switch", "--back").code, site.serving()) == (0, "old")


def test_on_two_addresses_the_incumbent_serves_until_the_candidate_is_verified(bench):
    site = Site(bench, one_address=False).approved()
    assert "each needs its own close and open" in site.switch().err
    router = {
        "close": ["rm", "admitted"],
        "open": ["sh", "-c", "test -e mended && printf new > admitted"],
    }
    site.campaign["candidate"] |= router
    bench.write("campaign.json", site.campaign)
    run = site.switch("--out", "record")
    assert run.code == 4, run
    assert "OUT OF ITS ROUTER" in run.err
    assert changes(bench.folder / "record")[:3] == [
        "start candidate",
        "close incumbent",
        "stop incumbent",
    ]
    assert "is not finished" in site.switch().err
    bench.write("mended", "")
    assert bench.qualify("restore", "record").out == "Switched: the candidate serves.\n"
    assert (site.serving(), site.admitted.read_text()) == ("new", "new")
    assert site.switch().out.startswith("Nothing to switch")
    site.old.start()
    assert "answers at" in bench.qualify("switch", "--back").err
    site.old.stop()
    wait_for(lambda: not site.old.answers())
    assert bench.qualify("switch", "--back").code == 0
    assert (site.serving(), site.admitted.read_text()) == ("old", "old")


def test_a_switch_that_could_not_be_finished_is_not_finished_on_another_server(bench):
    site = Site(bench, one_address=False).approved()
    site.campaign["candidate"] |= {"close": ["true"], "open": ["test", "-e", "mended"]}
    bench.write("campaign.json", site.campaign)
    assert site.switch("--out", "record").code == 4
    site.new.stop()
    wait_for(lambda: not site.new.answers())
    bench.write("mended", "")
    restored = bench.qualify("restore", "record")
    assert (restored.code, restored.out, "IS DOWN" in restored.err) == (4, "", True)
    assert (bench.qualify("switch", "--back").code, site.serving()) == (0, "old")
    assert list(bench.folder.glob("home/.local/state/qualify/*/*.json")) == []


@pytest.mark.parametrize("back", [False, True], ids=["forward", "back"])
def test_killed_at_any_record_it_leaves_one_serving_and_says_which(bench, back):
    site = Site(bench).approved()
    outcomes = kill_at_each_record(site, back, stride=3 if back else 1)
    assert (len(outcomes) > 5, set(outcomes)) == (True, {"old", "new"})
