"""`--try`: the candidate is the running incumbent, changed."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest
from harness import ROOT, free_port, wait_for
from host_harness import RESTORED, changes, install_gpus, processes_naming
from try_harness import FLAGGED, HARM, process_of, run_briefly, tried

KEY = "hunter2-hunter2"


def refusal(bench, incumbent, *arguments):
    run = bench.qualify("run", "--url", incumbent.attached()["url"], *arguments)
    assert run.code == 2, run
    assert not (bench.folder / "runs").exists()
    return run.err


def started(bench, command, port, **options):
    """A server that nothing but its own process describes."""
    service = bench.service(port=port)
    process = subprocess.Popen(command, **options)
    service.stop = lambda: (process.kill(), process.wait())
    wait_for(service.answers)
    return service


def test_one_command_refuses_a_harmful_flag_and_leaves_the_incumbent_alone(bench):
    incumbent = bench.service("--max-model-len", 512).start()
    url = incumbent.attached()["url"]
    run = bench.qualify("run", "--url", url, "--try", HARM, "--out", "bundle")
    assert run.code == 1, run
    assert "the prompt is rendered otherwise" in run.out
    assert "qualify bisect" not in run.out + run.err
    assert changes(bench.folder / "bundle") == ["start candidate", "stop candidate"]
    assert processes_naming(incumbent.folder) == processes_naming(incumbent.port)


def test_the_candidate_has_the_incumbents_folder_variables_limits_and_keys(bench):
    home, port = bench.write("elsewhere/weights.bin", "weights").parent, free_port()
    flags = ["--port", str(port), "--model", "weights.bin", "--api-key", KEY]
    variables = {"OMP_NUM_THREADS": "3", "HF_TOKEN": KEY, "LOSE_SYSTEM": "1", "GGML_OLD": "1"}
    incumbent = started(
        bench, ["nice", *FLAGGED, *flags], port, cwd=home, env=os.environ | variables
    )
    bench.env |= {"KEY": KEY, "GGML_OURS": "1"}
    change = f"GGML_NEW=2 A_TOKEN={KEY} HF_TOKEN=another --token-ms 1"
    campaign = tried(bench, incumbent, change, "--without", "GGML_OLD", "--api-key-env", "KEY")
    assert campaign["candidate"]["env"] == {"GGML_NEW": "2", "A_TOKEN": "***", "HF_TOKEN": "***"}
    assert "needs the key A_TOKEN" in run_briefly(bench, campaign).err

    bench.env["A_TOKEN"] = KEY
    campaign["candidate"]["command"][:0] = ["sh", "-c", 'echo "$@" $HF_TOKEN; exec "$@"', "sh"]
    run = run_briefly(bench, campaign)
    assert run.code == 0, run
    assert process_of(run)["folder"] == str(home)
    seen = {k: v for k, v in process_of(run)["environment"].items() if k.startswith(("OMP", "GG"))}
    assert seen == {"OMP_NUM_THREADS": "3", "GGML_NEW": "2"}
    written = [one for one in bench.folder.rglob("*") if one.is_file()]
    assert [one for one in written if KEY.encode() in one.read_bytes()] == []


@pytest.mark.parametrize(
    ("own", "change", "more", "expected"),
    [
        ("--max-model-len 512", "--max_model_len=256", [], "--max_model_len=256"),
        ("--max-model-len 512 --a", "--b", ["--without", "--max-model-len"], "--a --b"),
        ("--max-model-len PORT", "--a", [], "--max-model-len PORT --a"),
        ("--adapter x --adapter y", "--adapter 'z; z'", [], "--adapter 'z; z'"),
        ("--a", "--default top_k=1 --b", [], "--a --default top_k=1 --b"),
        ("--page /x http://other:PORT", "--a", [], "--page /x http://other:PORT --a"),
        ("--a", "--no-host --lora-scaled x 2", [], "--a --no-host --lora-scaled x 2"),
        ("--a", "--model new.bin", [], "--a --model HERE/new.bin"),
    ],
)
def test_a_flag_is_added_replaced_or_removed(bench, own, change, more, expected):
    port = free_port()
    bench.write("new.bin", "weights")
    own, expected = (one.replace("PORT", str(port)) for one in (own, expected))
    incumbent = bench.service(*shlex.split(own), port=port, program=FLAGGED).start()
    command = tried(bench, incumbent, change, *more)["candidate"]["command"]
    expected = shlex.split(expected.replace("HERE", str(bench.folder)))
    assert command == [*FLAGGED, "--port", "{port}", *expected]


def test_another_program_or_interpreter_takes_the_place_of_its_like(bench):
    incumbent = bench.service("--a", program=FLAGGED).start()
    (bench.folder / "python3").symlink_to(sys.executable)
    command = tried(bench, incumbent, "./python3")["candidate"]["command"]
    assert command[:3] == [str(bench.folder / "python3"), *FLAGGED[1:]]
    command = tried(bench, incumbent, "true --b")["candidate"]["command"]
    assert command == [shutil.which("true"), "--port", "{port}", "--a", "--b"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--try", "--max-model-len=512"], "changes nothing"),
        (["--try", "--port 1"], "leave --port out"),
        (["--try", f"--api-key {KEY}"], "a key would be written"),
        (["--try", "--samplers a;b"], "put quotes around"),
        (["--try", "--a $(touch ran)"], "split into words"),
        (["--try", "no-such-program"], "no program that can be found"),
        (["--try", "--seed 1 stray"], "follows no flag"),
        (["--without", "--max-model-length"], 'did you mean "--max-model-len"'),
        (["--try", "--a", "--stop", f"halt --token {KEY}", "--start", "true"], "has a key"),
        (["--try", "--a", "--stop", "true"], "go together"),
        (["--try", "--a", "--candidate-url", "http://127.0.0.1:1"], "take the place of"),
    ],
)
def test_a_slip_is_refused_before_anything_starts(bench, arguments, words):
    said = refusal(bench, bench.service("--max-model-len", 512).start(), *arguments)
    assert words in said
    assert KEY not in said
    assert not (bench.folder / "ran").exists()


def test_a_copy_that_does_not_fit_is_not_started_unless_the_trial_is_exclusive(bench):
    incumbent = bench.service("--max-model-len", 512).start()
    app = {"naming": str(incumbent.folder), "mib": 20480}
    install_gpus(bench, [{"total": 32768}, {"total": 32768}], [app])
    said = refusal(bench, incumbent, "--try", "CUDA_VISIBLE_DEVICES=0 --token-ms 1")
    assert "needs about 20.0 GiB on the GPU, and 12.0 GiB is free" in said
    assert "--stop COMMAND --start COMMAND" in said
    campaign = tried(bench, incumbent, "CUDA_VISIBLE_DEVICES=0 --token-ms 1")
    assert "exclusive = true" in run_briefly(bench, campaign).err
    assert run_briefly(bench, tried(bench, incumbent, "CUDA_VISIBLE_DEVICES=1")).code == 0
    assert incumbent.history() == []

    commands = [
        word
        for verb in ("stop", "start")
        for word in (f"--{verb}", shlex.join(incumbent.command(verb)))
    ]
    run = run_briefly(bench, tried(bench, incumbent, "CUDA_VISIBLE_DEVICES=0", *commands))
    assert (run.code, run.decision["restoration"]) == (0, RESTORED), run
    assert incumbent.history() == ["stop", "start"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can start another user's server")
def test_root_runs_the_copy_as_the_incumbents_user(bench):
    place = shutil.copytree(ROOT / "tests/server", f"/tmp/qualify-test-{free_port()}")
    port = free_port()
    line = ["/usr/bin/python3", "-S", f"{place}/serve.py", "--port", str(port)]
    try:
        incumbent = started(bench, line, port, cwd="/", user=65534, group=65534, extra_groups=[])
        campaign = tried(bench, incumbent, "--token-ms 1")
        who = 'id -u; id -G; cat /proc/self/oom_score_adj; exec "$@"'
        campaign["candidate"]["command"][:0] = ["sh", "-c", who, "sh"]
        run = run_briefly(bench, campaign)
    finally:
        shutil.rmtree(place)
    assert run.code == 0, run
    assert (run.bundle / "private/logs/candidate.log").read_text() == "65534\n65534\n1000\n"


def test_inherit_needs_a_command_and_a_running_incumbent(bench):
    candidate = {"command": ["true", "{port}"], "inherit": True}
    assert "no running incumbent" in run_briefly(bench, {"candidate": candidate}).err
    down = {"incumbent": {"url": f"http://127.0.0.1:{free_port()}"}, "candidate": candidate}
    assert run_briefly(bench, down).reasons[0] == ("run_incomplete", "environment")
