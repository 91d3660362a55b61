"""The search for the highest rate, on a paced server with slots, beside GuideLLM's sweep.

GuideLLM runs if it is on PATH (`pip install guidellm`).
"""

import heapq
import json
import random
import shutil

from measuring import measure, paced_server, run_command, scratch_folder, verdict

SLOTS, FIRST_TOKEN_MS, GAP_MS, TOKENS = 32, 25, 5, 16
LIMIT_MS = 75  # on the first token
SERVICE_MS = FIRST_TOKEN_MS + (TOKENS - 1) * GAP_MS
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"


def keeps_the_limit(rate: float, requests: int = 300_000) -> bool:
    """In a simulation of the same queue, over far longer than a search takes."""
    arrivals = random.Random(1)
    free_at = [0.0] * SLOTS
    now, late = 0.0, 0
    for _ in range(requests):
        now += arrivals.expovariate(rate / 1000)
        start = max(now, free_at[0])
        heapq.heapreplace(free_at, start + SERVICE_MS)
        late += start - now + FIRST_TOKEN_MS > LIMIT_MS
    return late <= requests / 10


def true_rate() -> float:
    low, high = 1.0, 1000 * SLOTS / SERVICE_MS
    while high / low > 1.002:
        middle = (low * high) ** 0.5
        low, high = (middle, high) if keeps_the_limit(middle) else (low, middle)
    return low


def sweep(url: str) -> list[str]:
    """Its default ten rates, each for as long as the search's longest trial."""
    return (
        f"guidellm run --backend kind=openai_http,target={url},model=paced --profile kind=sweep "
        f"--constraint kind=max_duration,seconds={50 * SERVICE_MS / 1000:g} "
        f"--data kind=synthetic_text,prompt_tokens=8,output_tokens={TOKENS} "
        f"--tokenizer kind=hf_auto,model={TOKENIZER} --output kind=json --disable-console"
    ).split()


def main() -> None:
    truth = true_rate()
    step = {"kind": "capacity", "search": True, "goodput": {"ttft_ms": LIMIT_MS}}
    step |= {"max_tokens": TOKENS, "prompt_tokens": 8}
    with paced_server(FIRST_TOKEN_MS, GAP_MS, SLOTS) as url, scratch_folder() as folder:
        cost = measure(run_command(folder / "run", {"url": url}, step))
        found = json.loads(cost.output)["metrics"]["candidate"]["capacity.max_rate_req_s"]
        print(f"found {found} a second in {cost.wall_s:.0f} s; the truth is {truth:.1f}")
        print(f"  within 5%: {verdict(abs(found / truth - 1) <= 0.05)}")
        if not shutil.which("guidellm"):
            print("  GuideLLM is not on PATH")
            return
        peer = measure(sweep(url), cwd=folder)
        print(f"  GuideLLM's sweep takes {peer.wall_s:.0f} s: {verdict(cost.wall_s < peer.wall_s)}")


if __name__ == "__main__":
    main()
