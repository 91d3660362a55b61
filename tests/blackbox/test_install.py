"""The packages hold a tool that works away from the checkout, for an ordinary user."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import BINARY, ROOT
from manual import broken_links

NOBODY = 65534


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def open_folder():
    """Unlike pytest's own, another user can enter it."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        yield Path(name)


def test_the_packages_run_an_example_campaign(open_folder):
    if not (BINARY.parent / "CPackConfig.cmake").exists():
        pytest.skip("the binary is not in its build folder")
    output_of(ROOT / "scripts/package", open_folder, BINARY.parent)
    assert output_of("sha256sum", "--check", "SHA256SUMS", cwd=open_folder).count("OK") == 3
    deb, tarball, wheel = (next(open_folder.glob(f"*.{end}")) for end in ("deb", "tar.gz", "whl"))
    assert "libc6" in output_of("dpkg-deb", "--field", deb, "Depends")
    output_of("dpkg-deb", "--extract", deb, open_folder / "deb")
    shutil.unpack_archive(tarball, open_folder / "tar")
    prefix, (twin,) = open_folder / "deb/usr", (open_folder / "tar").iterdir()
    files = {str(path.relative_to(prefix)) for path in prefix.rglob("*")}
    assert files == {str(path.relative_to(twin)) for path in twin.rglob("*")}
    assert files >= {
        "include/qualify/top_p_abi.h",
        "share/bash-completion/completions/qualify",
        "share/doc/qualify/docs/guide/1-ideas.md",
        "share/doc/qualify/licenses/libzstd",
        "share/man/man1/qualify.1",
        "share/qualify/schemas/campaign.schema.json",
    }

    has_cuda = b"cudaMalloc" in BINARY.read_bytes()
    assert ("share/doc/qualify/licenses/cuda-runtime" in files) == has_cuda

    assert broken_links(prefix / "share/doc/qualify") == []

    as_user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
    place = {"cwd": open_folder, "env": {"HOME": str(open_folder / "home")}} | as_user
    example = prefix / "share/qualify/campaigns/top-p-exact.toml"
    assert "is valid" in output_of(prefix / "bin/qualify", "check", example, **place)
    (open_folder / "small.toml").write_text('[[step]]\nkind = "top_p"\nshapes = [[4096, 4]]\n')
    output_of(prefix / "bin/qualify", "run", "small.toml", "--out", "run", **place)
    assert "Decision: promote" in output_of(twin / "bin/qualify", "gate", "run", **place)

    # It is portable only if it says so.
    is_portable = "libcurl" not in output_of("ldd", BINARY)
    assert ("manylinux_2_28" in wheel.name) == is_portable
    installed = open_folder / "site"
    output_of(sys.executable, "-m", "pip", "install", "--no-index", "--target", installed, wheel)
    assert list(installed.glob("qualify-*.dist-info/licenses/libssl"))
    assert "Decision: promote" in output_of(installed / "bin/qualify", "gate", "run", **place)


@pytest.mark.parametrize(
    ("libraries", "licence"),
    [
        ("targets/x86_64-linux/lib", "EULA.txt"),
        ("lib", "dist-info/nvidia_cuda_runtime-13.0.96.dist-info/licenses/License.txt"),
    ],
)
def test_the_licence_of_cuda_is_found_from_the_library_that_is_linked(tmp_path, libraries, licence):
    toolkit = tmp_path / "cuda"
    for name in (f"{libraries}/libcudart_static.a", licence):
        (toolkit / name).parent.mkdir(parents=True, exist_ok=True)
        (toolkit / name).touch()
    (toolkit / "lib64").symlink_to(libraries)
    command = [ROOT / "scripts/lib/cuda-license", toolkit / "lib64/libcudart_static.a"]
    assert output_of(*command) == f"{toolkit / licence}\n"

    (toolkit / licence).unlink()
    refusal = subprocess.run(command, capture_output=True, text=True, check=False)
    assert refusal.returncode == 1
    assert "QUALIFY_CUDA=OFF" in refusal.stderr


def commands(bench):
    return re.findall(r"^  ([a-z][a-z-]+)  ", bench.qualify("--help").out, re.MULTILINE)


def test_the_man_page_has_every_command_and_flag_and_formats_cleanly(bench):
    groff = ["groff", "-man", "-Tascii", "-ww", "-P-cbou", "-rHY=0"]
    page = subprocess.run(
        groff, input=bench.qualify("manual").out, capture_output=True, text=True, check=True
    )
    assert page.stderr == ""
    assert "run" in commands(bench)
    for command in commands(bench):
        assert f"qualify {command}" in page.stdout
        for flag in re.findall(
            r"^  (--[a-z-]+)", bench.qualify(command, "--help").out, re.MULTILINE
        ):
            assert flag in page.stdout


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("qualify ga", ["gate"]),
        ("qualify run --res", ["--resume"]),
        ("qualify gate BUNDLE --format j", ["json", "junit"]),
        ("qualify run camp", []),
    ],
)
def test_bash_completes_commands_flags_and_choices(bench, line, offered):
    words = line.split()
    script = bench.qualify("manual", "--format", "bash").out
    script += f"COMP_WORDS=({line}); COMP_CWORD={len(words) - 1}\n"
    script += f'_qualify qualify {words[-1]} {words[-2]}; echo "${{COMPREPLY[@]}}"'
    assert output_of("bash", "-c", script).split() == offered
