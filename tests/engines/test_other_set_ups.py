"""What needs no incumbent of its own engine: other models, failed starts, other servers."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from captures import keep, settings_of
from harness import fetched, free_port, wait_for
from host_harness import RESTORED, install
from served import MODEL, SERVE_ENGINE, Engine, installed
from settings_harness import check_settings

EARLY_STEPS = ["surface", "rendering", "parameters", "endpoints", "features"]


@pytest.mark.parametrize("name", ["vllm", "sglang"])
def test_every_setting_of_its_parser_is_read_rightly(bench, name):
    keep(name, "settings", table := settings_of(name))
    check_settings(bench, name, table)


@pytest.mark.parametrize(
    ("name", "flags", "cause"),
    [
        ("vllm", ["--model", "/no/such/model"], "model_unreadable"),
        ("sglang", ["--model-path", "/no/such/model"], "model_unreadable"),
        ("vllm", ["--max-model-len", "99999"], "bad_flag"),
        ("sglang", ["--context-length", "99999"], "bad_flag"),
    ],
)
def test_a_failed_start_has_its_cause(bench, name, flags, cause):
    engine = Engine(bench.folder / "engine", name)
    command = [SERVE_ENGINE, name, "{port}", *flags]
    variables = engine.variables
    if flags[0] == "--model":  # vLLM takes it only as its first argument
        command = [str(installed(name) / "bin/vllm"), "serve", flags[1], "--port", "{port}"]
        command += ["--host", "127.0.0.1"]
    candidate = {"command": command, "env": variables}
    run = bench.run({"candidate": candidate, "step": [{"kind": "preflight"}]})
    (log,) = run.bundle.glob("private/**/candidate*.log")
    errors = re.findall(r"(?m)^.*(?:Error|error)\b.*\n", log.read_text())
    keep(name, f"{cause}.log", "".join(errors[-3:]))
    assert f"({cause})" in run.message("run_incomplete"), run


def test_sglang_is_held_to_vllm(bench, serve):
    old, new = serve("vllm"), serve("sglang")
    urls = ["--url", old.root, "--candidate-url", new.root]
    accepted = [word for step in EARLY_STEPS for word in ("--accept", step)]
    run = bench.qualify("run", *urls, *accepted, "--budget", "40m", "--format", "json")
    assert {one["step"] for one in run.decision["reasons"]} <= {"speed", "memory"}, run
    assert "is 16384 against 23296" in run.message("gate_failed")
    assert run.metric("fidelity.divergence") < 1e-3
    assert "rendering.developer" in run.message("difference_accepted")
    assert "rendering.unicode" not in run.message("difference_accepted")
    engines, *others = run.decision["comparisons"][0]["differences"]
    assert re.fullmatch(r"the server is sglang \S+, not vllm \S+", engines)
    assert not re.search("withheld|module|context-length|max-model-len", str(others))


def test_the_vision_probes_reach_smolvlm(bench, serve):
    model = "HuggingFaceTB/SmolVLM-256M-Instruct"
    tiles = json.dumps({"do_image_splitting": False})
    engine = serve("vllm", "--mm-processor-kwargs", tiles, ENGINE_MODEL=model)
    candidate = engine.attached() | {"token_budget": 24}
    run = bench.run({"candidate": candidate, "step": [{"kind": "vision"}]})
    attempts = bench.show(run.bundle)
    assert any(one["passed"] for one in attempts), run
    assert "http_status" not in {one.get("cause") for one in attempts}, run


def test_a_tool_call_can_be_forced(bench, serve):
    """The call is made, but nothing holds so small a model to arguments that are an object."""
    candidate = serve("sglang").attached() | {"token_budget": 96}
    step = {"kind": "tools", "checks": ["named", "required"]}
    attempts = bench.show(bench.run({"candidate": candidate, "step": [step]}).bundle)
    assert len(attempts) == 4
    assert {one.get("cause") for one in attempts} <= {None, "tool_arguments_invalid"}


def test_transformers_serve_has_a_speed_and_a_note(bench):
    prefix = installed("sglang")
    address = ["--host", "127.0.0.1", "--port", "{port}"]
    profile = {
        "command": [str(prefix / "bin/transformers"), "serve", MODEL, *address, "--device", "cpu"],
        "env": {"HF_HUB_CACHE": str(prefix.parent / "hub"), "HF_HUB_OFFLINE": "1"},
        "model": MODEL,
    }
    step = {"kind": "capacity", "requests": 3, "prompt_tokens": 8, "max_tokens": 8}
    run = bench.run({"incumbent": profile, "candidate": profile, "step": [step]})
    assert run.code == 0, run
    assert run.metric("capacity.decode_tok_s.p50") > 0
    assert "without [DONE]; so does the incumbent" in run.message("quirk")


class Podman:
    """With a store of its own, and an image that has only a shell and the C library."""

    def __init__(self, bench):
        folder = bench.folder / "podman"
        # crun cannot work where cgroups of both versions are mounted.
        self.program = [shutil.which("podman"), "--root", f"{folder}/root", "--runtime", "runc"]
        install(bench, "docker", f'exec {" ".join(self.program)} "$@"')
        linked = re.findall(r"/\S+", subprocess.check_output(["ldd", "/bin/sh"], text=True))
        libc = next(Path(one).parent for one in linked if "libc.so" in one)
        others = [
            libc / one for one in ["libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"]
        ]
        files = ["/bin/sh", *linked, *others, libc / "libresolv.so.2"]
        archive = subprocess.run(["tar", "-ch", *files], capture_output=True, check=True).stdout
        subprocess.run([*self.program, "import", "-", "localhost/shell"], input=archive, check=True)

    def profile(self, name, flags):
        port, server = free_port(), Path(fetched("fetch-server"))
        line = f"cd /models; exec /llama/bin/llama-server -m model-Q8_0.gguf --port {port} {flags}"
        mounts = [
            "-v",
            f"{server.parents[1]}:/llama:ro",
            "-v",
            f"{fetched('fetch-model')}:/models:ro",
        ]
        limits = ["--ulimit", "nofile=1024:1024", "--ulimit", "nproc=4096:4096"]
        run = ["run", "-d", "--replace", "--name", name, "--network", "host", *limits, *mounts]
        return {
            "url": f"http://127.0.0.1:{port}",
            "container": name,
            "token_budget": 8,
            "start": [*self.program, *run, "localhost/shell", "/bin/sh", "-c", line],
            "stop": [*self.program, "stop", "--ignore", name],
        }

    def stop(self):
        subprocess.run([*self.program, "rm", "--all", "--force"], check=True)


@pytest.mark.skipif(
    not (shutil.which("podman") and shutil.which("runc") and os.geteuid() == 0),
    reason="it needs podman, runc and root",
)
def test_a_container_of_podman_is_bound_replaced_and_brought_back(bench):
    bench.services.append(podman := Podman(bench))
    incumbent, candidate = podman.profile("old", "-c 512"), podman.profile("new", "-c 1024")
    subprocess.run(incumbent["start"], check=True)
    health = ["curl", "-sf", "--noproxy", "*", f"{incumbent['url']}/health"]
    wait_for(lambda: subprocess.run(health).returncode == 0)
    described = subprocess.check_output([*podman.program, "container", "inspect", "old"], text=True)
    fields = {
        key: json.loads(described)[0][key]
        for key in ["Id", "Path", "Args", "State", "Image", "Mounts"]
    }
    fields["Config"] = {
        key: json.loads(described)[0]["Config"][key] for key in ["Env", "WorkingDir"]
    }
    keep("podman", "inspect", json.dumps([fields], indent=1))

    profiles = {"incumbent": incumbent, "candidate": candidate | {"exclusive": True}}
    step = {"kind": "preflight", "checks": "smoke"}
    run = bench.run(profiles | {"step": [step], "restoration": {"checks": "smoke"}})
    assert (run.code, run.decision["restoration"]) == (0, RESTORED), run
    assert run.decision["comparisons"][0]["differences"] == ["--ctx-size is 1024, not 512"]
    assert run.metric("memory.peak_mib") > 100
    identity = json.loads((run.bundle / "identities/candidate/before.json").read_text())
    assert identity["weights"][0]["bytes"] > 100e6
