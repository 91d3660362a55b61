"""A comparison says what it isolates, and how far it reaches."""

import shutil
from pathlib import Path

from harness import SERVE, child
from host_harness import install_gpus

SPEED = {"id": "speed", "kind": "capacity", "requests": 6, "max_tokens": 12, "warm_up": 1}
NO_LARGER = {"metric": "memory.peak_mib", "relative_to": "incumbent", "at_most": 1}
PLAIN = ["--token-ms", 14, "--max-model-len", 32768]
SPECULATIVE = [*PLAIN, "--num-speculative-tokens", 2]


def kinds(run):
    return {one["profile"]: one["kind"] for one in run.decision["comparisons"]}


def test_scenario_3_a_faster_candidate_that_is_larger_and_unbound_gets_both_reasons(bench):
    incumbent = bench.service("--token-ms", 9.3).start()
    shutil.copytree(Path(SERVE[-1]).parent, bench.folder / "proxy")
    proxy = shutil.copy(SERVE[-1], bench.folder / "proxy/litellm")
    behind_a_proxy = bench.service(*SPECULATIVE, program=[*SERVE[:-1], proxy])
    apps = [{"naming": str(incumbent.folder), "mib": 19022}, {"naming": str(proxy), "mib": 21852}]
    install_gpus(bench, [{"total": 32607}], apps)
    run = bench.run(
        {
            "incumbent": incumbent.managed(),
            "candidate": behind_a_proxy.managed(exclusive=True),
            "step": [SPEED],
            "gate": [NO_LARGER],
        }
    )
    assert run.code == 1
    assert [code for code, _ in run.reasons] == ["identity_unbound", "gate_failed"]
    assert "is 21852 against 19022 on the incumbent" in run.message("gate_failed")
    assert "+14.88%" in run.message("gate_failed")
    assert run.metric("speed.decode_tok_s.p50") > 0
    assert kinds(run) == {"incumbent": "complete-profile"}
    measure = run.message("memory_measure")
    assert "the whole of every GPU" in measure
    assert "peak_mib is the highest reading" in measure


def test_scenarios_3_and_4_a_control_isolates_the_gain_only_at_the_length_compared(bench):
    run = bench.run(
        {
            "incumbent": child("--token-ms", 9.3),
            "control": {"plain": child(*PLAIN)},
            "candidate": child(*SPECULATIVE),
            "step": [
                SPEED | {"prompt_tokens": 8000, "profiles": ["plain", "candidate"]},
                {"kind": "context", "lengths": 32768, "positions": 50, "repeats": 1}
                | {"profiles": "candidate"},
            ],
            "require": {"context_tokens": 32000},
        }
    )
    assert run.code == 0, run
    assert kinds(run) == {"incumbent": "complete-profile", "plain": "isolated"}
    assert run.decision["comparisons"][1]["differences"] == [
        "--num-speculative-tokens is 2, not unset"
    ]
    established = int(run.metric("context.established_tokens"))
    assert established >= 32000
    assert f"gain_at_{established}_tokens" in run.decision["untested"]
    assert "compared with control plain" in run.message("gain_untested")
