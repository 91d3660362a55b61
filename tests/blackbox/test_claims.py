"""[require]: no claim is wider than its evidence."""

import hashlib
import json
import struct
import sys
from pathlib import Path

import pytest
from harness import PREFLIGHT, child

UNSUPPORTED = [("claim_unsupported", "unattributed")]


def gguf(file_type=7, shards=1, salt=0):
    """One Q8_0 tensor of 64 values, which is two blocks of 34 bytes."""

    def text(value):
        return struct.pack("<Q", len(value)) + value.encode()

    head = b"GGUF" + struct.pack("<IQQ", 3, 1, 3)
    head += text("tokens") + struct.pack("<IIQ", 9, 8, 2) + text("a") + text("b")
    head += text("general.file_type") + struct.pack("<II", 4, file_type)
    head += text("split.count") + struct.pack("<IH", 2, shards)
    head += text("weight") + struct.pack("<IQIQ", 1, 64, 8, 0)
    return head + bytes(-len(head) % 32) + bytes([salt]) * 68


def safetensors():
    header = json.dumps({"w": {"dtype": "BF16", "shape": [4], "data_offsets": [0, 8]}}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(8)


@pytest.mark.parametrize(
    ("files", "required", "complaint"),
    [
        ({"m.gguf": gguf()}, "Q8_0", None),
        ({"m.gguf": gguf()}, "F16", "has gguf, q8_0"),
        ({"m.gguf": gguf()[:-1]}, "gguf", "cut short"),
        ({"m.gguf": gguf(shards=2)}, "gguf", "a shard is missing"),
        ({f"m-0000{n}-of-00002.gguf": gguf(shards=2, salt=n) for n in (1, 2)}, "Q8_0", None),
        ({"m.safetensors": safetensors()}, "bf16", None),
        ({"m.safetensors": safetensors()[:-1]}, "bf16", "cut short"),
        (
            {
                "m.safetensors": safetensors(),
                "config.json": {"quantization_config": {"quant_method": "awq"}},
            },
            "AWQ",
            None,
        ),
        (
            {
                "m.safetensors": safetensors(),
                "config.json": '{"limit": [0, Infinity], "quantization_config": {"format": "fp8"}}',
            },
            "fp8",
            None,
        ),
        ({"best-of-3.gguf": gguf()}, "Q8_0", None),
        ({"m.gguf": b"named so, and no more"}, "gguf", "whose format can be read"),
    ],
)
def test_weights_are_judged_by_their_own_metadata(bench, files, required, complaint):
    paths = [bench.write(name, content) for name, content in files.items()]
    run = bench.run(
        {
            "candidate": child("--model", paths[0]),
            "step": [PREFLIGHT],
            "require": {"weights": required},
        }
    )
    assert run.reasons == (UNSUPPORTED if complaint else [])
    assert (complaint or "") in run.message("claim_unsupported")


def test_a_projector_does_not_lend_its_format_to_the_model_beside_it(bench):
    model = bench.write("Chain-of-Thought/m.gguf", gguf() + bytes(32))
    projector = bench.write("Chain-of-Thought/p.gguf", gguf(file_type=1))
    candidate = child("--model", model, env={"LLAMA_ARG_MMPROJ": str(projector)})
    run = bench.run({"candidate": candidate, "step": [PREFLIGHT], "require": {"weights": "F16"}})
    assert run.reasons == UNSUPPORTED


def test_a_pinned_runtime_must_be_the_one_that_answered(bench):
    python = hashlib.sha256(Path(sys.executable).read_bytes()).hexdigest()
    campaign = {"candidate": child(), "step": [PREFLIGHT]}
    assert bench.run(campaign | {"require": {"runtime_sha256": python}}).code == 0


def test_a_routed_claim_needs_probes_through_the_router(bench):
    router = bench.service().start()
    candidate = child(router_url=router.attached()["url"], router_model="canary")
    campaign = {"candidate": candidate, "require": {"routed": True}}
    assert bench.run(campaign | {"step": [PREFLIGHT]}).reasons == UNSUPPORTED
    assert router.requests() == []

    run = bench.run(campaign | {"step": [PREFLIGHT | {"routed": True}]})
    assert run.code == 0, run
    assert "routed" not in run.decision["untested"]
    assert [request["model"] for request in router.requests()] == ["canary"] * 4


def test_scenario_8_context_and_vision_that_pass_apart_are_not_their_combination(bench):
    context = {"kind": "context", "lengths": [2048], "repeats": 1}
    required = {"context_tokens": 2000, "vision": True}
    campaign = {"candidate": child(), "step": [context, {"kind": "vision"}], "require": required}
    apart = bench.run(campaign)
    assert apart.code == 0, apart
    assert "vision_in_context" in apart.decision["untested"]

    campaign["require"] = required | {"combined": True}
    assert bench.run(campaign | {"step": [context | {"image": True}]}).code == 0
