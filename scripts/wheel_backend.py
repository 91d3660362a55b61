"""Puts the binary into a wheel, which installs it as a script.

    wheel_backend.py BINARY OUT [LICENCE...]

It is also the build backend by which pip builds a clone, with this system's own libraries.
"""

import base64
import hashlib
import platform
import re
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GLIBC = re.compile(r"ld-linux.*|lib(c|m|dl|rt|pthread)\.so\..*")
METADATA = """Metadata-Version: 2.1
Name: qualify
Version: {version}
Summary: Decides whether a candidate LLM server may replace the incumbent
License: MIT
Description-Content-Type: text/markdown

"""


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def platform_tag(binary: Path) -> str:
    linking = output_of("readelf", "--dynamic", "--version-info", "--wide", binary)
    is_portable = all(map(GLIBC.fullmatch, re.findall(r"\(NEEDED\).*\[(.*)\]", linking))) and all(
        int(minor) <= 28 for minor in re.findall(r"GLIBC_2\.(\d+)", linking)
    )
    return f"{'manylinux_2_28' if is_portable else 'linux'}_{platform.machine()}"


def record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def write_wheel(binary: Path, folder: Path, licences: list[Path]) -> str:
    version = output_of(binary.resolve(), "--version").split()[1]
    stem, tag = f"qualify-{version}", f"py3-none-{platform_tag(binary)}"
    about = f"{stem}.dist-info"
    wheel = f"Wheel-Version: 1.0\nGenerator: qualify\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files = {
        f"{stem}.data/scripts/qualify": binary.read_bytes(),
        **{
            f"{about}/licenses/{one.name}": one.read_bytes()
            for one in [ROOT / "LICENSE", *licences]
        },
        f"{about}/METADATA": METADATA.format(version=version).encode()
        + (ROOT / "README.md").read_bytes(),
        f"{about}/WHEEL": wheel.encode(),
    }
    record = "".join(record_line(name, data) for name, data in files.items())
    files[f"{about}/RECORD"] = f"{record}{about}/RECORD,,\n".encode()
    with zipfile.ZipFile(folder / f"{stem}-{tag}.whl", "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if "/scripts/" in name else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return f"{stem}-{tag}.whl"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    subprocess.run([ROOT / "scripts/build"], check=True)
    return write_wheel(ROOT / "build/qualify", Path(wheel_directory), [])


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    version = re.findall(r"qualify VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
    archive = Path(sdist_directory).resolve() / f"qualify-{version}.tar.gz"
    about = f"--add-virtual-file=qualify-{version}/PKG-INFO:{METADATA.format(version=version)}"
    output_of(
        "git", "-C", ROOT, "archive", f"--prefix=qualify-{version}/", about, "-o", archive, "@"
    )
    return archive.name


if __name__ == "__main__":
    write_wheel(Path(sys.argv[1]), Path(sys.argv[2]), list(map(Path, sys.argv[3:])))
