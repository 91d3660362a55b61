"""The campaigns that people run, on vLLM and on SGLang."""

import json
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

from captures import capture
from harness import journal, wait_for, wait_for_record
from host_harness import RESTORED, processes_naming
from log_harness import asking, lines
from served import MODEL, SERVE_ENGINE, installed, patched

HARMLESS = {"vllm": ["--max-num-seqs", 32], "sglang": ["--max-running-requests", 32]}
# A file, its line, what takes the line's place, and the check that should name the cause.
PATCHES = {
    "vllm": (
        "v1/sample/sampler.py",
        "return logits.div_(temp.unsqueeze(dim=1))",
        "return logits",
        "asked for temperature 0.4, the server samples at",
    ),
    "sglang": (
        "srt/layers/sampler.py",
        "probs_sort[probs_sum > top_ps.view(-1, 1)] = 0.0",
        "pass",
        "asked for top_p 0.6",
    ),
}
NO_SYSTEM_MESSAGE = (
    "{% for one in messages if one.role != 'system' %}<|im_start|>{{ one.role }}\n"
    "{{ one.content }}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
)
SHORT = {"kind": "preflight", "checks": "smoke"}


def run_default(bench, incumbent, candidate):
    urls = ["--url", incumbent.root, "--candidate-url", candidate.root]
    run = bench.qualify("run", *urls, "--budget", "40m", "--out", "bundle", "--format", "json")
    assert bench.gate("bundle").out == run.out
    return run


def first_cause(run):
    assert run.reasons[0] == ("gate_failed", "candidate"), run
    return run.decision["reasons"][0]["message"].splitlines()[0]


def as_child(engine, *flags):
    command = [SERVE_ENGINE, engine.name, "{port}", *map(str, flags)]
    return {"command": command, "env": engine.variables, "token_budget": 8}


def exclusive(incumbent, step):
    return {
        "incumbent": incumbent.managed() | {"token_budget": 8},
        "candidate": as_child(incumbent, *HARMLESS[incumbent.name]) | {"exclusive": True},
        "step": [step],
        "restoration": {"checks": "smoke", "drain_timeout": 300},
    }


def test_its_replies_are_captured_for_ci(incumbent):
    capture(incumbent)


def test_it_is_bound_and_keeps_its_own_limits(bench, incumbent):
    steps = [{"kind": "admission"}, {"kind": "sampler", "checks": ["cool", "warm"], "tokens": 192}]
    run = bench.run({"candidate": incumbent.attached(), "step": steps})
    assert run.code == 0, run
    assert 0.7 < run.metric("sampler.warm_temperature") < 1.1
    assert run.metric("memory.kv_tokens") >= 16_384
    identity = json.loads((run.bundle / "identities/candidate/before.json").read_text())
    assert max(one["bytes"] for one in identity["weights"]) > 250e6
    assert identity["server"]["dialect"] == incumbent.name


def test_a_harmless_change_is_promoted_by_default_and_on_traffic(bench, serve, incumbent):
    candidate = serve(incumbent.name, *HARMLESS[incumbent.name])
    run = run_default(bench, incumbent, candidate)
    assert run.code == 0, run
    assert run.decision["comparisons"][0]["kind"] == "isolated"

    rows = [
        asking(f"Describe a {topic}.", temperature=0.8, max_tokens=12, stream=stream)
        for topic in [
            "ship",
            "garden",
            "storm",
            "letter",
            "bridge",
            "winter",
            "market",
            "clock",
            "fox",
            "well",
        ]
        for stream in (False, True)
    ]
    step = {"kind": "traffic", "file": str(bench.write("log.jsonl", lines(rows)))}
    profiles = {"incumbent": incumbent.attached(), "candidate": candidate.attached()}
    run = bench.run(profiles | {"step": [step]})
    assert (run.code, run.metric("traffic.requests")) == (0, 20), run


def test_another_chat_template_is_tried_and_refused(bench, incumbent):
    bench.write("template.jinja", NO_SYSTEM_MESSAGE)
    change = ["--try", "--chat-template template.jinja"]
    run = bench.qualify("run", "--url", incumbent.root, *change, "--format", "json")
    assert run.decision["comparisons"][0]["kind"] == "isolated", run
    assert "the prompt is rendered otherwise" in first_cause(run)
    assert "Changed: --chat-template" in first_cause(run)


def test_another_generation_default_is_refused(bench, serve, incumbent):
    (snapshot,) = installed(incumbent.name).parent.glob("hub/*SmolLM2-135M*/snapshots/*")
    model = shutil.copytree(snapshot, bench.folder / "model")
    cooler = json.dumps({"temperature": 0.5})
    if incumbent.name == "vllm":
        flags, changed = ["--override-generation-config", cooler], "--override-generation-config"
    else:
        (model / "generation_config.json").write_text(cooler)
        flags, changed = ["--model-path", model, "--served-model-name", MODEL], "the weights differ"
    run = run_default(bench, incumbent, serve(incumbent.name, *flags))
    assert "with no sampling field in the request" in first_cause(run)
    assert f"Changed: {changed}" in first_cause(run)


def test_one_line_of_the_sampler_is_refused(bench, serve, incumbent):
    *patch, words = PATCHES[incumbent.name]
    path = patched(incumbent.name, bench.folder / "patch", *patch)
    run = run_default(bench, incumbent, serve(incumbent.name, PYTHONPATH=path))
    assert words in first_cause(run)
    assert f"the Python packages differ ({incumbent.name} " in first_cause(run)


def test_an_exclusive_trial_waits_for_a_user_and_restores(bench, incumbent):
    story = asking("Count to 500.", max_tokens=500, ignore_eos=True)
    with ThreadPoolExecutor() as pool:
        user = pool.submit(incumbent.fetch, "/v1/chat/completions", story | {"model": ""})
        page = "/metrics" if incumbent.name == "vllm" else "/v1/loads"
        is_busy = re.compile(r'num_requests_running{.*} 1|"num_running_reqs":1').search
        wait_for(lambda: is_busy(incumbent.fetch(page)[1]))
        run = bench.run(exclusive(incumbent, SHORT))
    assert (run.code, run.decision["restoration"]) == (0, RESTORED), run
    states = [one for one in journal(run.bundle) if one["type"] == "state"]
    # A busy SGLang counts the health check too, until it next publishes its load.
    assert states[0]["requests_in_progress"] in ((1, 2) if incumbent.name == "sglang" else (1,))
    assert json.loads(user.result()[1])["usage"]["completion_tokens"] == 500


def test_the_incumbent_comes_back_after_a_kill(bench, incumbent):
    process, bundle = bench.begin(
        exclusive(incumbent, {"kind": "capacity", "profiles": "candidate"})
    )
    wait_for_record(bundle, 600, type="identity", profile="candidate", moment="before")
    process.send_signal(signal.SIGKILL)
    bench.finish(process)
    wait_for(lambda: not processes_naming(bundle), 600)
    assert incumbent.answers()
    assert bench.gate(bundle).decision["restoration"] == RESTORED
    assert processes_naming("32") == [], "the candidate is left"
