"""Stands in for nvidia-smi: `nvidia_smi.py STATE --query-gpu=... --format=csv,noheader,nounits`.

STATE is JSON. `gpus` lists each one's name, total, used and mode. `apps` lists who uses them: each
process that has the argument `naming` holds `mib` on GPU number `gpu`.
"""

import json
import sys
from pathlib import Path
from typing import Any


def pids_naming(argument: str) -> list[str]:
    found = []
    for arguments in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if argument.encode() in arguments.read_bytes().split(b"\0"):
                found.append(arguments.parent.name)
        except OSError:
            continue
    return found


def tables(state: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    apps = [
        {"pid": pid, "gpu_uuid": f"GPU-{app.get('gpu', 0):08}", "used_memory": app["mib"]}
        for app in state.get("apps", [])
        for pid in pids_naming(app["naming"])
    ]
    gpus = []
    for index, gpu in enumerate(state["gpus"]):
        uuid = f"GPU-{index:08}"
        held = sum(app["used_memory"] for app in apps if app["gpu_uuid"] == uuid)
        used = gpu.get("used", 0) + held
        gpus.append(
            {
                "uuid": uuid,
                "name": gpu.get("name", "NVIDIA GeForce RTX 5090"),
                "driver_version": "580.65.06",
                "compute_mode": gpu.get("mode", "Default"),
                "memory.total": gpu["total"],
                "memory.used": used,
                "memory.free": gpu["total"] - used,
            }
        )
    return {"--query-gpu": gpus, "--query-compute-apps": apps}


if __name__ == "__main__":
    query, fields = sys.argv[2].split("=")
    for row in tables(json.loads(Path(sys.argv[1]).read_text()))[query]:
        print(", ".join(str(row[field]) for field in fields.split(",")))
