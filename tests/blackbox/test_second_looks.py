"""What is unknown of the incumbent is looked at again, and is not taken for another server."""

import json
import time

import pytest
from harness import child
from host_harness import QUICK, RESTORED, after, exclusive, install
from test_containers import inspection


def routed(bench, incumbent, before_start, **keys):
    """The candidate takes the incumbent's port, so only an identity can let the users back in."""
    bench.write("admitted", "")
    candidate = bench.service("--max-model-len", 4096, port=incumbent.port).managed()
    profile = incumbent.managed(close=["rm", "admitted"], open=["touch", "admitted"], **keys)
    profile["start"] = after(before_start, profile["start"])
    return exclusive(incumbent, candidate) | {"incumbent": profile}


def assert_back(bench, run):
    assert (run.code, run.decision["restoration"]) == (0, RESTORED), run
    assert (bench.folder / "admitted").exists()


@pytest.mark.parametrize("page", ["/version", "/v1/models"])
def test_one_503_after_the_restart_changes_nothing(bench, page):
    incumbent = bench.service().start()
    run = bench.run(routed(bench, incumbent, f"echo {page} >{incumbent.folder}/unwell-once"))
    assert_back(bench, run)
    assert not (incumbent.folder / "unwell-once").exists()
    looks = [json.loads(one.read_text()) for one in run.bundle.glob("identities/incumbent/[br]*")]
    assert [look["server"]["version"] for look in looks] == ["0.0.1", "0.0.1"]


def test_one_missed_health_check_at_the_first_look_changes_nothing(bench):
    incumbent = bench.service().start()
    (incumbent.folder / "unwell-once").touch()
    assert_back(bench, bench.run(routed(bench, incumbent, "true")))


def test_one_failed_check_of_the_first_snapshot_is_tried_again(bench):
    check = {"name": "router", "command": ["sh", "-c", "! mkdir asked"]}
    run = bench.run(exclusive(bench.service().start(), snapshot={"check": [check]}))
    assert (run.code, (bench.folder / "asked").is_dir()) == (0, True), run


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--max-model-len", 8192], 4)])
def test_a_context_limit_may_change_unless_a_setting_states_it(bench, flags, code):
    incumbent = bench.service(*flags).start()
    run = bench.run(routed(bench, incumbent, f"echo 7936 >{incumbent.folder}/fitted-context"))
    assert (run.code, (bench.folder / "admitted").exists()) == (code, code == 0), run
    assert "7936" in run.message("restoration_incomplete" if code else "context_limit_refitted")


class TestContainer:
    def run(self, bench, failures):
        """After the restart, the engine fails so many times as Docker does with no daemon."""
        incumbent = bench.service().start()
        bench.write("weights/model.gguf", "weights")
        time.sleep(0.02)
        bench.write("llm.json", json.dumps([inspection(bench, incumbent.port)]))
        bench.write("failures", "0")
        fail = 'n=$(cat failures); [ "$n" = 0 ] || { echo $((n - 1)) >failures; echo []; exit 1; }'
        up = f"curl -sf --noproxy '*' 127.0.0.1:{incumbent.port}/health"
        install(bench, "docker", f"if {up}; then {fail}; fi; cat llm.json")
        campaign = routed(bench, incumbent, f"echo {failures} >failures", container="llm")
        return bench.run(campaign | {"snapshot": {"settle_timeout": "2s"}})

    def test_a_failed_inspection_is_tried_again(self, bench):
        assert_back(bench, self.run(bench, 3))

    def test_an_engine_that_stays_away_leaves_it_unknown_and_not_another(self, bench):
        run = self.run(bench, 1000)
        assert (run.code, "COULD NOT BE IDENTIFIED" in run.err) == (4, True), run
        assert "Another server" not in run.err
        assert not (bench.folder / "admitted").exists()
        bench.write("failures", "0")
        assert bench.qualify("restore", run.bundle).code == 0
        assert (bench.folder / "admitted").exists()


class TestHubModel:
    """The server links the files of its snapshot anew once it has started."""

    def run(self, bench, blob):
        repository = "hub/models--org--name"
        bench.write(f"{repository}/refs/main", "c0ffee")
        bench.write(f"{repository}/blobs/old", "weights")
        bench.write(f"{repository}/blobs/new", "other weights")
        link = bench.folder / repository / "snapshots/c0ffee/model.safetensors"
        link.parent.mkdir(parents=True)
        link.symlink_to("../../blobs/old")
        bench.write("wanted", "")
        script = bench.write(
            "engine.py",
            f"""import os, runpy, sys, time
if blob := open({str(bench.folder / "wanted")!r}).read().strip():
    time.sleep(0.1)
    os.remove({str(link)!r})
    os.symlink("../../blobs/" + blob, {str(link)!r})
sys.argv = sys.argv[1:2] + sys.argv[6:]
sys.path.insert(0, os.path.dirname(sys.argv[0]))
runpy.run_path(sys.argv[0], run_name="__main__")
""",
        )
        *python, serve = child()["command"][:3]
        hub = ["--model", "org/name", "--download-dir", bench.folder / "hub"]
        time.sleep(0.05)
        incumbent = bench.service(program=[*python, script, serve, *hub]).start()
        return bench.run(routed(bench, incumbent, f"echo {blob} >wanted"))

    def test_new_links_to_the_same_bytes_are_the_same_model(self, bench):
        assert_back(bench, self.run(bench, "old"))

    def test_new_links_to_other_bytes_are_not(self, bench):
        run = self.run(bench, "new")
        assert (run.code, "Another server answers" in run.err) == (4, True), run
        assert not (bench.folder / "admitted").exists()


def test_one_failed_inspection_at_the_first_look_leaves_nothing_unbound(bench):
    server = bench.service().start()
    bench.write("llm.json", json.dumps([inspection(bench, server.port, Mounts=None)]))
    command = ["sh", "-c", "mkdir asked && exit 1; cat llm.json"]
    run = bench.run({"candidate": server.attached(identity_command=command), "step": [QUICK]})
    assert (run.code, (bench.folder / "asked").is_dir()) == (0, True), run
