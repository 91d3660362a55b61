#!/usr/bin/env python3
"""Times top-p by NumPy's argsort and cumsum at 64 x 154,856, to set beside top_p_bench."""

import time

import numpy as np
import numpy.typing as npt

P = np.float32(0.95)
REPEATS = 7


def kept_count(row: npt.NDArray[np.float32]) -> int:
    # The default sort is the quickest, though it leaves the order of ties open.
    ordered = row[np.argsort(-row)].astype(np.float64)
    running = np.cumsum(np.exp(ordered - ordered[0]))
    return int(np.searchsorted(running, P * running[-1])) + 1


def main() -> None:
    logits = np.random.default_rng(1).standard_normal((64, 154_856), dtype=np.float32)
    times = []
    for _ in range(REPEATS):
        start = time.thread_time()
        kept = sum(kept_count(row) for row in logits)
        times.append(time.thread_time() - start)
    print(f"NumPy {np.__version__}: {1000 * min(times):.0f} ms, best of {REPEATS}; kept {kept}")


if __name__ == "__main__":
    main()
