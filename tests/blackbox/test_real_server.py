"""Campaigns against llama-server on SmolLM2-135M-Instruct. scripts/test fetches both."""

import hashlib
import json
import os
from pathlib import Path

import pytest
from harness import SMALL_TOP_P

SERVER = os.environ.get("QUALIFY_LLAMA_SERVER")
MODELS = Path(os.environ.get("QUALIFY_MODELS", ""))

pytestmark = [
    pytest.mark.real_server,
    pytest.mark.skipif(not SERVER, reason="llama-server or its model could not be had"),
]


def test_q8_is_tried_in_place_of_f16_and_f16_comes_back(bench):
    f16, q8 = MODELS / "model-F16.gguf", MODELS / "model-Q8_0.gguf"
    incumbent = bench.service("-c", 1024, program=[SERVER, "-m", f16]).start()
    run = bench.run(
        {
            "incumbent": incumbent.managed(files=[str(f16)], token_budget=48),
            "candidate": {
                "command": [SERVER, "-m", str(q8), "--port", "{port}", "-c", "1024"],
                "files": [str(q8)],
                "token_budget": 48,
                "exclusive": True,
            },
            "step": [
                SMALL_TOP_P,
                {"kind": "preflight", "checks": ["smoke", "json", "json_schema", "stop"]},
                {"kind": "capacity", "requests": 3, "prompt_tokens": 4, "max_tokens": 8},
            ],
            "gate": [{"metric": "memory.peak_mib", "relative_to": "incumbent", "at_most": 1.0}],
        }
    )
    assert run.code == 0, run
    assert run.metric("preflight.pass_rate") == 1
    assert run.metric("capacity.output_tokens.p50") == 8
    assert run.decision["restoration"] == {"operational": "passed", "functional": "passed"}
    assert run.decision["comparisons"][0]["kind"] == "isolated"
    assert incumbent.answers()

    identity = json.loads((run.bundle / "identities/candidate/before.json").read_text())
    assert identity["weights"][0]["sha256"] == hashlib.sha256(q8.read_bytes()).hexdigest()
    assert identity["server"]["dialect"] == "llama-server"
    assert identity["server"]["context_tokens"] == 1024
    assert bench.gate(run.bundle).out == run.out
    for path in run.bundle.rglob("*.json*"):
        assert "private" in path.parts or str(MODELS) not in path.read_text(), path


@pytest.mark.parametrize(
    ("flags", "step", "cause"),
    [
        (
            ["--chat-template", "chatml"],
            {"kind": "rendering", "checks": "user"},
            "is 10, against 31",
        ),
        (["--samplers", "top_k;top_p"], {"kind": "sampler", "checks": "cool"}, "temperature 0.4"),
        (["-n", "48"], {"kind": "parameters", "checks": "no_limit", "ask_again": 1}, "after 48"),
        ([], {"kind": "sampler", "checks": ["top_p", "top_k", "min_p"], "tokens": 32}, ""),
    ],
    ids=["template", "samplers", "limit", "none"],
)
def test_a_real_flag_is_refused_for_its_cause(bench, flags, step, cause):
    command = [SERVER, "-m", str(MODELS / "model-Q8_0.gguf"), "--port", "{port}", "-c", "512"]
    profiles = {"incumbent": {"command": command}, "candidate": {"command": command + flags}}
    run = bench.run(profiles | {"step": [step]})
    assert run.reasons == [("gate_failed", "candidate")] * bool(flags), run
    assert cause in run.message("gate_failed")
    assert run.message("step_note") == ""
