"""The top-p mask of the installed vLLM.

    vllm_top_p.py           whichever kernel vLLM's sampler picks for the batch
    vllm_top_p.py triton    its Triton kernel, whatever the batch size

Both take (logits, k, p), where a k of None turns top-k off, and may mask in place.
"""

import importlib
import importlib.util
import sys

from torch_exchange import serve

SAMPLER = "vllm.v1.sample.ops.topk_topp_sampler"
TRITON = "vllm.v1.sample.ops.topk_topp_triton"


def main() -> None:
    choice = sys.argv[1:-3]
    if choice not in ([], ["triton"]):
        sys.exit(__doc__)
    # Earlier versions have only the sort.
    names = [SAMPLER, TRITON] if choice or importlib.util.find_spec(TRITON) else [SAMPLER]
    modules = [importlib.import_module(name) for name in names]
    mask = modules[1].apply_top_k_top_p_triton if choice else modules[0].apply_top_k_top_p
    serve(lambda logits, p: mask(logits, None, p), modules=modules)


if __name__ == "__main__":
    main()
