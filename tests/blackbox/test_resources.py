"""Owners, locks, the room that a start needs, and memory."""

import json
import os
import socket
import urllib.request

import pytest
from harness import child, journal, wait_for, wait_for_record
from host_harness import QUICK, SLOW, changes, exclusive, friction, install_gpus
from settings_harness import engine_command

HERE = socket.gethostname()
ELSEWHERE = "192.0.2.1"  # reserved for documentation. It is only compared, never contacted


def host(address, *roles):
    return {"host": address, "roles": list(roles)}


class TestTopology:
    def run(self, bench, topology):
        self.server = bench.service().start()
        return bench.run(
            {"candidate": self.server.attached(), "step": [QUICK], "topology": topology}
        )

    def test_the_owner_is_recorded_before_the_first_request(self, bench):
        run = self.run(
            bench, {"box": host(HERE, "evaluation", "serving"), "spare": host(ELSEWHERE)}
        )
        assert (run.code, run.decision["owners"]) == (0, {"evaluation": "box"}), run
        assert [record["type"] for record in journal(run.bundle)][:2] == ["phase", "owner"]
        assert ELSEWHERE not in (run.bundle / "plan.json").read_text()

    @pytest.mark.parametrize(
        ("topology", "cause"),
        [
            ({"box": host(HERE, "serving")}, "no_owner"),  # scenario 12
            ({"a": host(HERE, "evaluation"), "b": host(ELSEWHERE, "evaluation")}, "no_owner"),
            ({"box": host(ELSEWHERE, "evaluation")}, "wrong_owner"),
            ({"a": host(HERE, "evaluation"), "b": host(ELSEWHERE, "serving")}, "wrong_owner"),
        ],
    )
    def test_without_the_right_owner_it_fails_before_any_request(self, bench, topology, cause):
        run = self.run(bench, topology)
        assert run.code == 1, run
        assert run.reasons == [("run_incomplete", "environment"), ("not_run", "environment")]
        assert friction(run) == [(cause, "environment")]
        assert self.server.requests() == []
        assert bench.gate(run.bundle).out == run.out


def test_a_named_resource_is_held_against_another_home(bench):
    campaign = {"name": "first", "candidate": child("--token-ms", 5), "step": [SLOW]}
    campaign["resources"] = f"test-gpu-{os.getpid()}"
    process, bundle = bench.begin(campaign)
    wait_for_record(bundle, type="actions")
    bench.env["HOME"] = str(bench.folder / "another-home")
    second = bench.run(campaign | {"name": "second"})
    process.terminate()
    bench.finish(process)
    assert second.code == 2
    assert f'held by campaign "first" (pid {process.pid})' in second.err


class TestReservation:
    """Scenario 11: 0.95 of 31.82 GiB asks for 30.23 GiB, and 30.2 is free."""

    def run(self, bench, candidate, used=1659):
        incumbent = bench.service().start()
        install_gpus(
            bench, [{"total": 32584, "used": used}], [{"naming": str(incumbent.port), "mib": 20000}]
        )
        run = bench.run(exclusive(incumbent, candidate))
        assert incumbent.answers()
        return run

    def assert_no_verdict_on_fit(self, run):
        assert run.code == 1, run
        assert {attribution for _, attribution in run.reasons} == {"environment"}
        assert friction(run) == [("device_reservation", "environment")]
        assert {"model_fit", "kv_fit"} <= set(run.decision["untested"])

    def test_vllms_flag_is_only_a_cap_so_it_is_for_the_engine_to_refuse(self, bench):
        bench.write("model/model.safetensors", "weights")
        command = engine_command(bench, "vllm", "serve", "model", "--gpu-memory-utilization=0.95")
        assert self.run(bench, {"command": command}).code == 0

    def test_it_is_found_before_launch_where_the_fraction_is_stated(self, bench):
        run = self.run(bench, child(gpu_memory_fraction=0.95))
        self.assert_no_verdict_on_fit(run)
        assert "of 31.82 GiB asks for 30.23 GiB, and 30.20 GiB is free" in run.message(
            "run_incomplete"
        )
        assert "start candidate" not in changes(run.bundle)

    def test_it_is_found_in_the_log_otherwise(self, bench):
        log = (
            "ValueError: Free memory on device (30.2/31.82 GiB) on startup is less than desired "
            "GPU memory utilization (0.95, 30.23 GiB)."
        )
        self.assert_no_verdict_on_fit(self.run(bench, child("--die-saying", log)))

    def test_what_the_incumbent_gives_up_counts_as_free(self, bench):
        run = self.run(bench, child(gpu_memory_fraction=0.95), used=1600)
        assert run.code == 0, run
        assert run.decision["startups"]["candidate"]["free_mib"] == 30984


@pytest.mark.parametrize(("free_mib", "cause"), [(1, "weights_do_not_fit"), (100, "out_of_memory")])
def test_free_memory_tells_what_a_bare_out_of_memory_was(bench, free_mib, cause):
    install_gpus(bench, [{"total": 1000, "used": 1000 - free_mib}])
    bench.write("model.gguf", bytes(2 << 20))
    candidate = child("--die-saying", "CUDA error: out of memory", files=["model.gguf"])
    run = bench.run({"candidate": candidate, "step": [QUICK]})
    assert f"({cause})" in run.message("run_incomplete")


def test_the_sizes_in_the_log_of_a_failed_start_are_kept(bench):
    log = "Model loading took 17.5 GiB\nTotal CPU offloaded parameters: 3.0\n"
    log += "ValueError: 4.0 GiB KV cache is needed, which is larger than the available KV cache"
    run = bench.run({"candidate": child("--die-saying", log), "step": [QUICK]})
    assert "(kv_does_not_fit)" in run.message("run_incomplete")
    startup = run.decision["startups"]["candidate"]
    assert (startup["weights_mib"], startup["offloaded_mib"]) == (17920, 3072)


@pytest.mark.parametrize(
    ("driver_shows_pids", "words", "peaks"),
    [
        (True, "GPU memory of the server's processes", (19022, 21852)),
        (False, "whole of every GPU", (500, 500)),
    ],
)
def test_gpu_memory_is_compared_like_with_like(bench, driver_shows_pids, words, peaks):
    incumbent = bench.service().start()
    mark = str(bench.folder)
    apps = [{"naming": str(incumbent.port), "mib": 19022}, {"naming": mark, "mib": 21852}]
    install_gpus(bench, [{"total": 32607, "used": 500}], apps if driver_shows_pids else [])
    run = bench.run(exclusive(incumbent, child("--state", mark)))
    assert words in run.message("memory_measure")
    assert (run.metric("memory.peak_mib", "incumbent"), run.metric("memory.peak_mib")) == peaks


class TestWarmIncumbent:
    """Its one request before the run has left it 60 MiB larger."""

    def run(self, bench, ballast, alone):
        flags = ["--fault", "keeps-a-cache"]
        incumbent = bench.service(*flags, "--ballast-mib", 40).start()
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{incumbent.port}/v1/chat/completions",
            json.dumps({"messages": [{"role": "user", "content": "Fill the cache"}]}).encode(),
        ).read()
        campaign = exclusive(incumbent, child(*flags, "--ballast-mib", ballast))
        campaign["candidate"]["exclusive"] = alone
        gate = {"metric": "memory.peak_mib", "relative_to": "incumbent", "at_most": 0.8}
        run = bench.run(campaign | {"gate": [gate]})
        assert run.decision["gates"][0]["ratio"] < 0.8
        assert bench.gate(run.bundle).out == run.out
        return run

    @pytest.mark.parametrize("alone", [False, True])
    def test_its_fresh_twin_saves_nothing(self, bench, alone):
        run = self.run(bench, ballast=40, alone=alone)
        assert run.reasons == [("gate_inconclusive", "unattributed")]
        assert "had served before the run" in run.message("gate_inconclusive")

    def test_a_real_saving_shows_against_its_restart(self, bench):
        assert self.run(bench, ballast=0, alone=True).reasons == []


class TestPageCache:
    """Scenario 14."""

    @pytest.fixture
    def cached(self, bench):
        """Caches two files of 16 MiB, and gives a way to ask whether each still is."""
        for name in ("own.dat", "other.dat"):
            bench.write(name, bytes(16 << 20))

        def is_cached(name):
            with (bench.folder / name).open("rb") as file:
                try:
                    return os.preadv(file.fileno(), [bytearray(1)], 8 << 20, os.RWF_NOWAIT) == 1
                except BlockingIOError:
                    return False
                except OSError:
                    pytest.skip("this file system does not show its page cache")

        assert is_cached("own.dat")
        return is_cached

    def run(self, bench, candidate, **keys):
        profile = candidate | {"files": ["own.dat"], "reclaim_delay": "0.3s"} | keys
        return bench.run({"candidate": profile, "step": [QUICK]})

    def test_only_the_profiles_own_files_are_reclaimed_and_then_it_is_checked(self, bench, cached):
        run = self.run(bench, child(), reclaim_page_cache=True)
        assert run.code == 0, run
        assert (cached("own.dat"), cached("other.dat")) == (False, True)
        assert (bench.folder / "own.dat").read_bytes() == bytes(16 << 20)
        note = run.message("page_cache_reclaimed")
        assert "went from 16 to 0 MiB" in note
        assert "was healthy afterwards" in note
        assert "delet" not in (run.out + run.err).lower()
        times = {record["type"]: record["at_ms"] for record in reversed(journal(run.bundle))}
        assert times["state"] + 300 <= times["page_cache"] <= times["actions"]

    def test_nothing_is_reclaimed_unasked(self, bench, cached):
        assert self.run(bench, child()).code == 0
        assert cached("own.dat")

    def test_nothing_is_reclaimed_unless_the_server_is_known_to_be_idle(self, bench, cached):
        run = self.run(bench, bench.service("--no-gauges").managed(), reclaim_page_cache=True)
        assert (run.code, friction(run)) == (0, [("page_cache_kept", "environment")]), run
        assert cached("own.dat")

    def test_a_server_that_does_not_survive_it_is_not_probed(self, bench, cached):
        candidate = bench.service()
        profile = candidate.managed(files=["own.dat"], reclaim_page_cache=True, reclaim_delay="2s")
        process, bundle = bench.begin({"candidate": profile, "step": [QUICK]})
        wait_for_record(bundle, type="identity", moment="before")
        wait_for(lambda: not cached("own.dat"))
        candidate.stop()
        assert friction(bench.finish(process)) == [("unwell_after_reclaim", "harness")]
        assert candidate.requests() == []
