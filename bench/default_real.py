"""The default campaign on llama-server, with one change to the candidate's flags at a time."""

import argparse
import os
import shlex
import subprocess
from pathlib import Path

from default_runs import ROOT, run_default, serving
from measuring import QUALIFY

# Each with the step that should name the cause.
HARMFUL = {
    "-ctk q4_0 -ctv q4_0 -fa on": "fidelity",
    "--rope-freq-base 50000": "fidelity",
    "--chat-template chatml": "rendering",
    "--samplers 'top_k;top_p;min_p'": "sampler",
    "--repeat-penalty 1.1": "sampler",
    "-n 48": "parameters",
    "--no-cache-prompt": "features",
}
HARMLESS = ["", "-m {models}/model-F16.gguf", "-ctk q8_0 -ctv q8_0 -fa on"]


def fetched(variable: str, script: str) -> str:
    given = os.environ.get(variable)
    return given or subprocess.check_output([ROOT / "scripts" / script], text=True).strip()


def llama_server(threads: str) -> list[str]:
    weights = fetched("QUALIFY_MODELS", "fetch-model") + "/model-Q8_0.gguf"
    program = fetched("QUALIFY_LLAMA_SERVER", "fetch-server")
    return [program, "-m", weights, "-c", "2048", "-np", "1", "-t", threads]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flags", action="append", help="try these, in place of the known ones")
    parser.add_argument("--harmless", action="store_true", help="try the harmless changes")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--threads", default="2")
    parser.add_argument("--baseline", type=Path, help="compare with this; it is recorded if absent")
    options = parser.parse_args()
    models = fetched("QUALIFY_MODELS", "fetch-model")
    incumbent = llama_server(options.threads)
    baseline = options.baseline and options.baseline.resolve()
    if baseline and not baseline.exists():
        with serving(incumbent) as url:
            subprocess.run([QUALIFY, "record", "--url", url, "--out", baseline], check=True)
    for _ in range(options.runs):
        for flags in options.flags or (HARMLESS if options.harmless else HARMFUL):
            candidate = incumbent + shlex.split(flags.format(models=models))
            result = run_default(baseline or incumbent, candidate)
            tokens = max(sum(steps.values()) for steps in result.tokens.values())
            steps = [reason["step"] for reason in result.reasons]
            wrong = flags in HARMFUL and steps[:1] != [HARMFUL[flags]]
            print(
                f"{flags or 'no change'}: {result.seconds:.0f} s, {tokens} tokens a side, {steps}"
                f"{' MISSED' if wrong else ''}\n  {result.cause}",
                flush=True,
            )


if __name__ == "__main__":
    main()
