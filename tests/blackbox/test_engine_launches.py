"""However vLLM, SGLang or TensorRT-LLM is launched, its weights are found or it is unbound."""

import hashlib
import json
import os
import pty
import re
import sys

import pytest
from harness import ROOT, SERVE, child
from host_harness import QUICK
from settings_harness import check_settings, engine_command
from test_containers import identity_of, inspection, install_engine, now, pod, run_alone

CAPTURED = ROOT / "tests/engines/captured"
MAIN, DRAFT = (hashlib.sha256(name).hexdigest() for name in (b"main", b"draft"))
COMMIT = "c" * 40


@pytest.fixture
def models(bench):
    for folder in ["weights/main", f"weights/hub/models--org--main/snapshots/{COMMIT}"]:
        bench.write(f"{folder}/model.safetensors", "main")
    for folder in ["weights/draft", "eagle", "weights/hub/models--org--draft/snapshots/d"]:
        bench.write(f"{folder}/model.safetensors", "draft")
    bench.write("weights/hub/models--org--main/refs/main", COMMIT)
    bench.write("weights/hub/models--org--draft/refs/main", "d")


def weights_of(run):
    assert run.code == 0, run
    return {one["sha256"] for one in identity_of(run)["weights"]}


def shell(line):
    return {"command": ["sh", "-c", line]}


def launch(bench, name, *arguments, **variables):
    env = {"HF_HOME": "weights"} | variables
    candidate = {"command": engine_command(bench, name, *arguments), "env": env}
    return bench.run({"candidate": candidate, "step": [QUICK]})


@pytest.mark.parametrize("name", ["vllm", "sglang"])
def test_every_setting_of_an_engines_parser_is_read_rightly(bench, name):
    check_settings(bench, name, (CAPTURED / name / "settings").read_text())


@pytest.mark.usefixtures("models")
class TestOnTheHost:
    @pytest.mark.parametrize(
        "flags",
        [
            ["-sc", '{"method": "eagle", "model": "org/draft"}'],
            ["--speculative-config", '{\n "model": "eagle"\n}'],
            ["--spec-model", "weights/draft"],
            ["--speculative-config.model", "org/draft", "--revision", COMMIT],
            ["-sc.model=eagle"],
            ["--speculative-draft-model", "weights/draft"],
        ],
    )
    def test_a_draft_is_hashed(self, bench, flags):
        assert weights_of(launch(bench, "vllm", "serve", "org/main", *flags)) == {MAIN, DRAFT}

    @pytest.mark.parametrize("newline", ["\n", "\r\n"])
    def test_a_config_file_stands_for_its_flags(self, bench, newline):
        text = (
            "\ufeff# ours\nmodel: 'org/main'\nmax_model_len: 4096\nenforce-eager: true\nport: 1\n"
            "dtype: half\napi-key: hunter2\nspeculative-config:\n  model: eagle\n"
            "kv-transfer-config: {extra: {password: hunter2}}\n"
        )
        bench.write("x.yaml", text.replace("\n", newline))
        run = launch(bench, "vllm", "serve", "--config", "x.yaml", "--dtype=a", "--dtype=float32")
        assert weights_of(run) == {MAIN, DRAFT}
        settings = identity_of(run)["settings"]
        expected = {"--max-model-len": "4096", "--enforce-eager": "", "--dtype": "float32"}
        assert expected.items() <= settings.items()
        assert not any(b"hunter2" in one.read_bytes() for one in run.bundle.rglob("*.json"))

    @pytest.mark.parametrize(
        "arguments",
        [
            ["serve"],
            ["serve", "org/absent"],
            ["serve", "s3://bucket/main"],
            ["serve", "org/main", "-sc", '{"model": "org/absent"}'],
            ["serve", "--config", "bomb.yaml"],
        ],
    )
    def test_weights_that_are_not_found_leave_it_unbound(self, bench, arguments):
        rows = [f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]" for n in range(1, 30)]
        bench.write("bomb.yaml", "\n".join(["a0: &a0 x", *rows]))
        assert launch(bench, "vllm", *arguments).reasons == [("identity_unbound", "environment")]

    def test_a_script_that_answers_as_an_engine_must_show_its_model_too(self, bench):
        run = launch(bench, "api_server.py", "--model", "s3://bucket/main")
        assert "is not to be found" in run.message("identity_unbound")

    def test_a_front_end_that_holds_the_port_is_part_of_its_parent(self, bench):
        front_end = [*SERVE, "--owned-by", "vllm-frontend-rs", "--port"]
        engine = [sys.executable, "-c", "import time; held = b'x' * 2**27; time.sleep(600)"]
        script = f"""import subprocess, sys
subprocess.Popen({engine!r})
subprocess.run([*{front_end!r}, sys.argv[-1]])"""
        program = bench.write("vllm", script)
        command = [sys.executable, "-S", str(program), "serve", "weights/main", "--port", "{port}"]
        run = bench.run({"candidate": {"command": command}, "step": [QUICK]})
        assert weights_of(run) == {MAIN}
        assert identity_of(run)["server"]["dialect"] == "vllm"
        assert run.metric("memory.peak_mib") > 128


@pytest.mark.usefixtures("models")
class TestInAContainer:
    def run(self, bench, mounts=True, env=(), **keys):
        one = pod()
        variables = {"HF_HOME": "/models", "NAME": "org/main"} | dict(env)
        one["spec"]["containers"][0] |= {"args": []} | keys
        one["spec"]["containers"][0]["env"] = [
            {"name": k, "value": v} for k, v in variables.items()
        ]
        bench.write("pod.json", one)
        where = {"mounts": {"/models": "weights"}} if mounts else {}
        server = bench.service().start()
        return run_alone(bench, server, identity_command=["cat", "pod.json"], **where)

    @pytest.mark.parametrize(
        "line",
        [
            "vllm serve org/main --max-model-len 99",
            'set -e # vllm serve org/draft\nexec vllm serve "$NAME" \\\n  --max-model-len=99 2>&1',
            "export F='--max-model-len 99' && cd /models && vllm serve ${M:-main} $F >log &\nwait",
            "x; A=1 python3 -u -m sglang.launch_server --model org/main --max-model-len 99",
            "/opt/entry.sh trtllm-serve /models/main --max-model-len 99 | tee log",
            "bash -lc 'vllm serve org/main --max-model-len 99'",
            "/models/start.sh main --max-model-len 99",
            "python3 -m vllm.collect_env; vllm serve org/main --max-model-len 99",
            "cat <<EOF > /usage\nvllm serve MODEL\nEOF\nvllm serve org/main --max-model-len 99",
            "python -m sglang.compile_deep_gemm --model org/draft && sglang serve org/main"
            " --max-model-len 99",
        ],
    )
    def test_the_server_is_found_behind_a_shell(self, bench, line):
        bench.write("weights/start.sh", '#!/bin/sh\nset -e\ncd /models\nexec trtllm-serve "$@"\n')
        run = self.run(bench, command=["/bin/sh", "-c"], args=[line])
        assert weights_of(run) == {MAIN}
        assert identity_of(run)["settings"]["--max-model-len"] == "99"

    @pytest.mark.parametrize(
        ("first", "counts"),
        [
            ("pip install {}", True),
            ("optimum-cli export {}", True),
            ("echo {} > /app/patch.py", True),
            ("echo {} | tee /app/patch.py", True),
            ("echo {} >&2", False),
            ("echo {} 2> log > /dev/stderr", False),
        ],
    )
    def test_what_a_shell_does_first_counts(self, bench, first, counts):
        runs = [self.run(bench, **shell(f"{first.format(x)}; vllm serve org/main")) for x in "ab"]
        assert (identity_of(runs[0])["digest"] != identity_of(runs[1])["digest"]) == counts

    def test_no_key_in_a_shells_line_is_kept(self, bench):
        line = "A_KEY=hunter2 aws s3 ls; login hunter2; doppler --token $T -- vllm serve org/main"
        run = self.run(bench, env={"T": "hunter2"}, **shell(line))
        assert weights_of(run) == {MAIN}
        assert not any(b"hunter2" in one.read_bytes() for one in run.bundle.rglob("*.json"))

    @pytest.mark.parametrize("model", ["org/main", "/models/main"])
    def test_the_model_may_be_the_first_of_args(self, bench, model):
        assert weights_of(self.run(bench, args=[model, "--dtype", "half"])) == {MAIN}

    @pytest.mark.parametrize(
        ("keys", "words"),
        [
            ({"args": ["org/main"], "mounts": False}, "say where with mounts"),
            ({"args": ["org/main"], "env": {"HF_HOME": "/cache"}}, "give a commit as --revision"),
            ({"command": ["sh", "-c", "vllm serve $(cat /name)"]}, "is not to be found"),
            ({"command": ["/in/the/image.sh"]}, "does not show which model"),
            (shell("vllm serve /models/$UNSET"), "is not to be found"),
            (shell("vllm serve ${M:-org/main}") | {"envFrom": [{}]}, "is not to be found"),
            (shell('[ -z "$M" ] && M=org/main; vllm serve $M'), "is not to be found"),
            (shell('cd "$(dirname "$0")"; vllm serve ./main'), "is not to be found"),
            (shell("vllm serve ~/main"), "is not to be found"),
            (shell("if x; then vllm serve org/main; else vllm serve a/b; fi"), "several servers"),
            (shell("hf download org/main --local-dir /m && vllm serve /m"), "may have downloaded"),
            ({"args": ["--model", "s3://a/b", "--revision", COMMIT]}, "is not to be found"),
            ({"args": ["/models"]}, "holds no weights"),
            ({"args": ["org/main", "--config", "/models/absent.yaml"]}, "configuration file"),
        ],
    )
    def test_weights_that_cannot_be_read_leave_it_unbound(self, bench, keys, words):
        assert words in self.run(bench, **keys).message("identity_unbound")

    def test_a_commit_vouches_for_a_hub_name(self, bench):
        assert self.run(bench, args=["org/main", "--revision", COMMIT], mounts=False).code == 0

    def test_the_stand_in_for_podman_has_the_fields_of_the_real_one(self, bench):
        install_engine(bench)
        server = bench.service().start()
        (real,) = json.loads((CAPTURED / "podman/inspect").read_text())
        stand_in = inspection(bench, server.port, engine="podman")
        for field in ["State", "Config"]:
            assert stand_in[field].keys() <= real[field].keys()
        bench.write("weights/model-Q8_0.gguf", "main")
        real["Mounts"][1]["Source"] = str(bench.folder / "weights")
        real["State"]["StartedAt"] = f"{now():%FT%TZ}"
        bench.write("llm.json", json.dumps([real]))
        assert weights_of(run_alone(bench, server, container="llm")) == {MAIN}


def test_a_terminal_alone_is_shown_what_the_decision_withholds(bench):
    variables = {"VLLM_DISABLE_COMPILE_CACHE": "1", "VLLM_X": "\x1b[2J", "VLLM_API_KEY": "hunter2"}
    run = bench.run({"incumbent": child(), "candidate": child(env=variables), "step": [QUICK]})
    piped = bench.qualify("gate", run.bundle).out
    assert "2 private settings differ" in piped
    assert "COMPILE_CACHE" not in piped

    ours, theirs = pty.openpty()
    bench.finish(bench.spawn("gate", run.bundle, stdout=theirs))
    shown = re.sub(r"\s+", " ", os.read(ours, 1 << 16).decode())
    assert "Changed $VLLM_DISABLE_COMPILE_CACHE is 1; $VLLM_X is" in shown
    assert "\x1b[2J" not in shown
    assert "hunter2" not in shown


def test_two_engines_are_compared_by_what_their_settings_mean(bench, models):
    def profile(name, *flags):
        script = engine_command(bench, name, "serve", "weights/main", *flags)
        text = (bench.folder / "engines" / name).read_text()
        bench.write(
            f"engines/{name}", text.replace('["--port",', f'["--owned-by", "{name}", "--port",')
        )
        return {"command": script}

    old = profile("vllm", "--max-model-len", 8192, "--max-num-seqs", 8, "--enable-lora")
    new = profile("sglang", "--context-length", 8192, "--max-running-requests", 16, "--a", "--b")
    run = bench.run({"incumbent": old, "candidate": new, "step": [QUICK]})
    assert run.decision["comparisons"][0]["differences"] == [
        "the server is sglang, not vllm 0.0.1",
        "--max-running-requests is 16, not 8",
        "3 settings that only one of the engines has",
    ]


def test_a_module_that_starts_in_the_root_folder_has_none_of_the_systems_files(bench):
    engine_command(bench, "launcher.py")
    command = ["sh", "-c", 'cd /; exec "$0" -S -m launcher --port "$1"', sys.executable, "{port}"]
    candidate = {"command": command, "env": {"PYTHONPATH": str(bench.folder / "engines")}}
    run = bench.run({"candidate": candidate, "step": [QUICK]})
    assert run.code == 0, run
    assert "launcher" in identity_of(run)["packages"]
    assert "sys" not in identity_of(run)["packages"]
