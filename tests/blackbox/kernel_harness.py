"""Kernels for qualify to judge."""

import functools
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT

_BUILT = tempfile.TemporaryDirectory(prefix="qualify-test-kernels-")

# Small, and with nothing to shrink, so that a test pays only for what it asks for.
QUICK = {
    "kind": "top_p",
    "stock": "exact",
    "seeds": [7],
    "shapes": [[4096, 4]],
    "forced": False,
    "family_vocabulary": 4096,
    "reproducers": 0,
}

NUMPY_KERNEL = """
import sys
import numpy as np

logits, p = np.load(sys.argv[-3]), np.load(sys.argv[-2])
order = np.argsort(-logits, axis=1, kind="stable")
ordered = np.take_along_axis(logits, order, 1).astype(np.float64)
weights = np.exp(ordered - ordered[:, :1])
before = np.cumsum(weights, 1) - weights
ordered[before >= p[:, None] * weights.sum(1, keepdims=True)] = -np.inf
np.put_along_axis(logits, order, ordered, 1)
np.save(sys.argv[-1], logits)
"""


@functools.cache
def library(source=ROOT / "tests/blackbox/kernels/defective.c", *flags):
    built = Path(_BUILT.name) / f"{source.stem}.so"
    include = f"-I{ROOT / 'kernels/include'}"
    command = ["cc", "-O3", "-shared", "-fPIC", include, source, *flags, "-lm", "-o", built]
    subprocess.run(command, check=True)
    return built


def defective(defect):
    return {"library": str(library()), "env": {"DEFECT": defect}}


def numpy_kernel(bench, epilogue=""):
    bench.write("kernel.py", NUMPY_KERNEL + epilogue)
    return [sys.executable, "kernel.py"]


def causes(bench, run):
    return {one["cause"] for one in bench.show(run.bundle) if not one["passed"]}
