"""Makes a PyTorch function into a kernel command for `qualify top-p`.

The function takes logits of shape (rows, vocabulary) and a p for each row, and returns the masked
logits. It may work in place. Beyond exchanging the files, this pads the rows as qualify asks,
times the call alone, notices stray writes, and reports what the kernel was built from.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType

import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]

Kernel = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

# A large logit around the rows, so that a kernel that reads there gives a wrong answer.
FILLER = 1000.0


def serve(kernel: Kernel, device: str | None = None, modules: Sequence[ModuleType] = ()) -> None:
    """`modules` hold the kernel's code: their files and versions become part of its identity."""
    logits_file, p_file, output_file = sys.argv[-3:]
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    on_gpu = device != "cpu"
    given = torch.from_numpy(np.load(logits_file)).to(device)
    given_p = torch.from_numpy(np.load(p_file)).to(device)
    rows, vocabulary = given.shape
    stride = int(os.environ.get("QUALIFY_ROW_STRIDE", vocabulary))

    margin = (stride // 64 + 1) * 64
    block = torch.full((rows * stride + 2 * margin,), FILLER, device=device)
    logits = block[margin:-margin].view(rows, stride)[:, :vocabulary]
    p = given_p.clone()

    def timed_call() -> tuple[torch.Tensor, float]:
        logits.copy_(given)
        if on_gpu:
            torch.cuda.synchronize()
        began = time.perf_counter()
        output = kernel(logits, p)
        if on_gpu:
            torch.cuda.synchronize()
        return output, time.perf_counter() - began

    output, seconds = timed_call()
    np.save(output_file, output.float().cpu().numpy())
    if on_gpu:
        # The first call also compiled or loaded the kernel.
        _, seconds = timed_call()
    logits.fill_(FILLER)

    packages = [sys.modules[module.__name__.partition(".")[0]] for module in [torch, *modules]]
    build = [f"{one.__name__} {getattr(one, '__version__', '')}" for one in packages]
    if on_gpu:
        build += [f"CUDA {torch.version.cuda}", torch.cuda.get_device_name(device)]
    report = {
        "elapsed_us": seconds * 1e6,
        "on_gpu": on_gpu,
        "row_stride": stride,
        "input_changed": not torch.equal(p.view(torch.int32), given_p.view(torch.int32)),
        "wrote_outside_rows": bool((block != FILLER).any()),
        "build": ", ".join(dict.fromkeys(build)),
        "files": [__file__, *(module.__file__ for module in modules if module.__file__)],
    }
    if "QUALIFY_REPORT" in os.environ:
        Path(os.environ["QUALIFY_REPORT"]).write_text(json.dumps(report))
