"""What a large Python environment adds to a run, which looks at its server three times.

Usage: python3 bench/python_identity.py [PACKAGES]    Each has 300 files.
"""

import json
import os
import sys
import venv
from pathlib import Path

from measuring import QUALIFY, best_of, measure, scratch_folder, verdict

SERVER = Path(__file__).resolve().parents[1] / "tests/server/serve.py"
FILES_EACH = 300
LOOKS = 3
GOAL_S = 2


def install(site: Path, name: str) -> None:
    files = [f"{name}/part{number // 12}/module{number}.py" for number in range(FILES_EACH)]
    for file in files:
        (site / file).parent.mkdir(parents=True, exist_ok=True)
        (site / file).write_text(f"# {file}\n" * 300)
    (site / f"{name}-1.0.dist-info").mkdir()
    (site / f"{name}-1.0.dist-info/RECORD").write_text("".join(f"{file},,\n" for file in files))


def run_seconds(folder: Path, *options: str) -> tuple[float, float]:
    """Of the first run, and of the best of three more."""
    command = [str(folder / "venv/bin/python"), *options, str(SERVER), "--port", "{port}"]
    campaign = {
        "candidate": {"command": command},
        "step": [{"kind": "preflight", "checks": "smoke"}],
    }
    (folder / "campaign.json").write_text(json.dumps(campaign))
    costs = [measure([QUALIFY, "run", "campaign.json"], cwd=folder) for _ in range(4)]
    return costs[0].wall_s, best_of(costs[1:]).wall_s


def main() -> None:
    packages = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    with scratch_folder() as folder:
        for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"):
            os.environ[name] = str(folder / name)
        venv.create(folder / "venv", symlinks=True)
        site = next((folder / "venv/lib").glob("python*/site-packages"))
        for number in range(packages):
            install(site, f"package{number}")
        _, without = run_seconds(folder, "-S")
        cold, warm = run_seconds(folder)
    look = (warm - without) / LOOKS
    print(f"{packages * FILES_EACH} files: reading them first takes {cold - warm:.2f} s")
    print(f"a warm look takes {look:.2f} s; goal {GOAL_S} s: {verdict(look < GOAL_S)}")


if __name__ == "__main__":
    main()
