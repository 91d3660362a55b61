"""Prints a row of the table of real kernels in README.md for each kernel named.

    python3 bench/kernel_exactness.py BINARY KERNEL...

A kernel is anything that `qualify top-p --patch` takes.
"""

import json
import subprocess
import sys
import tempfile
from typing import Any


def attempts_of(binary: str, kernel: str) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch:
        places = ["--store", scratch, "--out", f"{scratch}/run", "--key", f"{scratch}/key.pem"]
        cases = ["--families", "all", "--policy", "mass", "--reproducers", "0"]
        command = [binary, "top-p", "--stock", "exact", "--patch", kernel, *cases, *places]
        if subprocess.run(command, stdout=subprocess.DEVNULL).returncode > 1:
            sys.exit(f"could not judge {kernel}")
        shown = subprocess.check_output([binary, "show", f"{scratch}/run", "--format", "json"])
    return [one for one in map(json.loads, shown.splitlines()) if one["counted"]]


def exact_rows(rows: list[dict[str, Any]]) -> str:
    return f"{sum(row.get('patch_difference') == 0 for row in rows)} of {len(rows)}"


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for kernel in sys.argv[2:]:
        attempts = attempts_of(sys.argv[1], kernel)
        forced = [one for one in attempts if "forced_logit" in one]
        ordinary = [one for one in attempts if "seed" in one and "row" in one]
        families = [one for one in attempts if "family" in one]
        failed = dict.fromkeys(one["family"] for one in families if not one["passed"])
        cells = [
            kernel,
            exact_rows(ordinary),
            str(max(one.get("patch_difference", 0) for one in ordinary)),
            f"{max(one.get('patch_mass_error', 0) for one in ordinary):.2g}",
            f"{sum(one['passed'] for one in forced)} of {len(forced)}",
            exact_rows(families),
            ", ".join(f"`{family}`" for family in failed) or "none",
        ]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
