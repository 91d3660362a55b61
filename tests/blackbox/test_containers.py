"""Servers in containers. No engine runs in these tests: `docker`, `podman` and `kubectl` are
stand-ins that print the fields which those tools document."""

import datetime
import hashlib
import json
import os
import re
import shlex
import socket

import pytest
from harness import child
from host_harness import QUICK, RESTORED, after, exclusive, install

OLD_IMAGE, NEW_IMAGE = "a" * 64, "b" * 64
ARGUMENTS = ["--model", "/models/model.gguf", "--max-model-len", "8192", "--api-key", "sk-private"]


def now():
    return datetime.datetime.now(datetime.UTC)


def inspection(bench, port, image=OLD_IMAGE, engine="docker", **changes):
    """One entry of `docker container inspect`. Podman has no "sha256:", and gives local time."""
    zone = datetime.timezone(datetime.timedelta(hours=-4))
    started = f"{now():%FT%T.%f}123Z" if engine == "docker" else now().astimezone(zone).isoformat()
    return {
        "Id": os.urandom(32).hex(),
        "Path": "vllm",
        "Args": ARGUMENTS,
        "State": {"Running": True, "Restarting": False, "StartedAt": started},
        "Image": f"sha256:{image}" if engine == "docker" else image,
        "Mounts": [
            {"Type": "bind", "Source": str(bench.folder / "weights"), "Destination": "/models"}
        ],
        "Config": {"Env": ["OMP_NUM_THREADS=4", "HF_TOKEN=hf_private"], "WorkingDir": ""},
        "NetworkSettings": {
            "Ports": {"8000/tcp": [{"HostIp": "0.0.0.0", "HostPort": str(port)}], "9/tcp": None}
        },
    } | changes


def pod(image=OLD_IMAGE, volume=None, node="192.0.2.1", sidecar=False):
    server = {
        "name": "llm",
        "args": ["--model", "$(MODEL)", "--max-model-len", "8192"],
        "env": [
            {"name": "FOLDER", "value": "/models"},
            {"name": "MODEL", "value": "$(FOLDER)/model.gguf"},
        ],
        "volumeMounts": [{"name": "weights", "mountPath": "/models/"}],
    }
    status = {
        "name": "llm",
        "containerID": f"containerd://{os.urandom(32).hex()}",
        "imageID": f"registry.example/llm@sha256:{image}",
        "state": {"running": {"startedAt": f"{now():%FT%TZ}"}},
    }
    claim = {"persistentVolumeClaim": {"claimName": "weights"}}
    return {
        "spec": {
            "nodeName": node,
            "containers": [{"name": "proxy"}, server] if sidecar else [server],
            "volumes": [{"name": "weights"} | (volume or claim)],
        },
        "status": {"containerStatuses": [status]},
    }


@pytest.fixture
def server(bench):
    bench.write("weights/model.gguf", "weights")
    return bench.service().start()


def install_engine(bench, engine="docker"):
    inspect = 'cat "$3.json" || { echo []; exit 1; }'
    script = f'case $1 in info) ;; logs) cat "$4.log";; *) {inspect};; esac'
    install(bench, engine, f"PATH={shlex.quote(os.defpath)}; {script}")


def identity_of(run, profile="candidate"):
    return json.loads((run.bundle / f"identities/{profile}/before.json").read_text())


def run_alone(bench, server, **keys):
    return bench.run({"candidate": server.attached(**keys), "step": [QUICK]})


def test_python_source_that_is_mounted_over_the_image_counts(bench, server):
    install_engine(bench)
    patch = bench.write("patch/sampler.py", "TOP_P = 1")
    container = inspection(bench, server.port)
    inside = "/usr/local/lib/python3.12/dist-packages/vllm/v1/sample/sampler.py"
    container["Mounts"].append({"Type": "bind", "Source": str(patch), "Destination": inside})
    bench.write("llm.json", json.dumps([container]))
    assert list(identity_of(run_alone(bench, server, container="llm"))["packages"]) == ["vllm"]

    patch.write_text("TOP_P = 2")
    edited = run_alone(bench, server, container="llm")
    assert "the Python source of vllm changed" in edited.message("identity_unbound")


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_a_container_is_bound_by_its_image_arguments_and_mounted_weights(bench, server, engine):
    install_engine(bench, engine)
    bench.write("llm.json", json.dumps([inspection(bench, server.port, engine=engine)]))
    bench.env["PATH"] = str(bench.folder / "bin")  # so that no real engine is found
    run = run_alone(bench, server, container="llm")
    assert run.code == 0, run
    identity = identity_of(run)
    assert identity["executables"] == [{"sha256": OLD_IMAGE, "bytes": 0}]
    assert identity["weights"] == [{"sha256": hashlib.sha256(b"weights").hexdigest(), "bytes": 7}]
    assert identity["settings"]["--max-model-len"] == "8192"
    assert identity["settings"]["$OMP_NUM_THREADS"] == "4"
    for path in run.bundle.rglob("*"):
        assert path.is_dir() or not re.search(b"sk-private|hf_private", path.read_bytes()), path

    bench.write("weights/model.gguf", "newer weights")
    assert "after the server started" in run_alone(bench, server, container="llm").message(
        "identity_unbound"
    )


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"State": {"Running": False, "StartedAt": "0001-01-01T00:00:00Z"}}, "is not running"),
        ({"NetworkSettings": {"Ports": {"80/tcp": [{"HostPort": "1"}]}}}, "publishes other ports"),
        (
            {"Mounts": [{"Source": "/no/such/volume", "Destination": "/models"}]},
            "say where with mounts",
        ),
        ({"Path": 7}, "not the JSON of a container"),
    ],
)
def test_a_container_that_cannot_be_what_answers_is_unbound(bench, server, changes, words):
    install_engine(bench)
    bench.write("llm.json", json.dumps([inspection(bench, server.port, **changes)]))
    assert words in run_alone(bench, server, container="llm").message("identity_unbound")


def test_no_policy_accepts_a_container_that_its_engine_does_not_know(bench, server):
    install_engine(bench)
    campaign = {"candidate": server.attached(container="llm"), "step": [QUICK]}
    run = bench.run(campaign | {"policy": {"identity": "declared"}})
    assert "something else answers" in run.message("identity_unbound")


def test_a_mounted_script_counts_behind_the_init_that_podman_adds(bench, server):
    install_engine(bench)
    bench.write("weights/serve.py", "pass")
    wrapped = {"Path": "/run/podman-init", "Args": ["--", "python3", "/models/serve.py"]}
    bench.write("llm.json", json.dumps([inspection(bench, server.port, **wrapped)]))
    executables = identity_of(run_alone(bench, server, container="llm"))["executables"]
    assert {"sha256": hashlib.sha256(b"pass").hexdigest(), "bytes": 4} in executables


def test_weights_inside_the_image_count_with_it(bench, server):
    install_engine(bench)
    bench.write("llm.json", json.dumps([inspection(bench, server.port, Mounts=None)]))
    run = run_alone(bench, server, container="llm")
    assert (run.code, identity_of(run)["weights"]) == (0, []), run


class TestOnePort:
    """Both profiles are one Compose service, and a file says which image it runs."""

    def campaign(self, bench, server, select_incumbent):
        install_engine(bench)
        for name, image in [("llm", OLD_IMAGE), ("old", OLD_IMAGE), ("new", NEW_IMAGE)]:
            bench.write(f"{name}.json", json.dumps([inspection(bench, server.port, image)]))
        bench.write("admitted", "")
        profile = server.managed(container="llm")
        router = {"close": ["rm", "admitted"], "open": ["touch", "admitted"]}
        candidate = profile | {"start": after("cp new.json llm.json", profile["start"])}
        incumbent = profile | router | {"start": after(select_incumbent, profile["start"])}
        return exclusive(server, candidate) | {"incumbent": incumbent}

    def test_the_old_image_comes_back(self, bench, server):
        run = bench.run(self.campaign(bench, server, "cp old.json llm.json"))
        assert (run.code, run.decision["restoration"]) == (0, RESTORED), run
        assert run.decision["comparisons"][0]["kind"] == "isolated"

    def test_a_careless_restart_that_brings_back_the_candidate_gets_no_users(self, bench, server):
        run = bench.run(self.campaign(bench, server, "true"))
        assert run.code == 4, run
        assert "the executables differ" in run.message("restoration_incomplete")
        assert "Another server answers in its place" in run.err
        assert bench.qualify("restore", run.bundle).code == 4
        assert not (bench.folder / "admitted").exists()
        (bench.folder / "old.json").replace(bench.folder / "llm.json")
        assert bench.qualify("restore", run.bundle).code == 0
        assert (bench.folder / "admitted").exists()


def test_a_container_that_exits_is_not_waited_for_and_its_log_says_why(bench):
    install_engine(bench)
    exited = {"Running": False, "StartedAt": f"{now() + datetime.timedelta(hours=1):%FT%TZ}"}
    bench.write("llm.json", json.dumps([inspection(bench, 1, State=exited)]))
    bench.write("llm.log", "vllm: error: unrecognized arguments: --fast\n")
    candidate = bench.service().attached(container="llm", start=["true"], stop=["true"])
    run = bench.run({"candidate": candidate, "step": [QUICK]})
    assert "its container has exited" in run.message("run_incomplete")
    assert "(bad_flag)" in run.message("run_incomplete")


class TestKubernetes:
    def run(self, bench, server, pods, **keys):
        bench.write("pods.json", {"kind": "List", "items": pods})
        return run_alone(bench, server, identity_command=["cat", "pods.json"], **keys)

    def test_a_claim_is_read_where_the_campaign_says_that_this_host_sees_it(self, bench, server):
        assert "say where with mounts" in self.run(bench, server, [pod()]).message(
            "identity_unbound"
        )
        run = self.run(bench, server, [pod(), pod()], mounts={"/models/": "weights"})
        assert run.code == 0, run
        assert identity_of(run)["weights"][0]["bytes"] == 7
        assert identity_of(run)["machine"]["cpu"] == "", "this machine's facts are not the node's"

    def test_a_host_path_is_read_only_on_its_own_node(self, bench, server):
        volume = {"hostPath": {"path": str(bench.folder / "weights")}}
        assert self.run(bench, server, [pod(volume=volume, node=socket.gethostname())]).code == 0
        assert self.run(bench, server, [pod(volume=volume)]).code == 1
        below = pod(volume=volume, node=socket.gethostname())
        below["spec"]["containers"][0]["volumeMounts"][0]["subPathExpr"] = "$(VERSION)"
        assert "say where with mounts" in self.run(bench, server, [below]).out

    def test_a_rollout_that_is_half_done_binds_to_neither_image(self, bench, server):
        run = self.run(bench, server, [pod(), pod(NEW_IMAGE)], mounts={"/models": "weights"})
        assert "unlike containers" in run.message("identity_unbound")

    def test_one_of_several_containers_must_be_named(self, bench, server):
        keys = {"pods": [pod(sidecar=True)], "mounts": {"/models": "weights"}}
        assert "name one with container" in self.run(bench, server, **keys).message(
            "identity_unbound"
        )
        assert self.run(bench, server, container="llm", **keys).code == 0


def test_a_container_cannot_be_a_child(bench):
    checked = bench.qualify(
        "check", bench.write("c.json", {"candidate": child(container="x"), "step": [QUICK]})
    )
    assert (checked.code, "leave its container running" in checked.err) == (2, True)
