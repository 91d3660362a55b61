"""Kernels that come as a shared library or as a command."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from harness import ROOT, wait_for
from kernel_harness import QUICK, causes, defective, library, numpy_kernel

LLAMA_CPP = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "qualify/llama.cpp"


@pytest.mark.parametrize("form", ["library", "words", "list", "table", "program"])
def test_the_shorthand_takes_each_form_and_shows_times_beside_errors(bench, form):
    command = numpy_kernel(bench)
    bench.write("program", f'#!/bin/sh\nexec {" ".join(command)} "$@"\n').chmod(0o755)
    shutil.copy(library(), bench.folder / "mine.so")
    patch = {
        "library": "mine.so",
        "words": " ".join(command),
        "list": json.dumps(command),
        "table": json.dumps({"library": "mine.so", "files": ["kernel.py"]}),
        "program": "program",
    }[form]
    flags = ["--shapes", "999x3", "--seeds", "1"]
    run = bench.qualify("top-p", "--stock", "split_stock", "--patch", patch, *flags)
    assert run.code == 0, run
    for metric in ["stock_ms", "patch_ms", "stock_max_mass_error", "patch_exact_rows"]:
        assert metric in run.out


@pytest.mark.parametrize(
    ("defect", "cause", "words"),
    [
        ("changes_its_input", "input_changed", "patch changed its input"),
        ("returns_an_error", "kernel_failed", "patch returned an error"),
        ("has_a_later_abi", "kernel_failed", "version 1 of the ABI"),
    ],
)
def test_what_a_library_does_wrong_is_a_finding(bench, defect, cause, words):
    run = bench.run({"step": [QUICK | {"patch": defective(defect)}]})
    assert run.reasons == [("gate_failed", "candidate")]
    assert causes(bench, run) == {cause}
    assert words in run.message("gate_failed")


@pytest.mark.parametrize(
    ("epilogue", "cause", "words"),
    [
        ("np.save(sys.argv[-3], logits)", "input_changed", "changed its input"),
        ("np.save(sys.argv[-1], logits.T)", "malformed_output", "is 4096 x 4, not 4 x 4096"),
        ("import os; os.remove(sys.argv[-1])", "malformed_output", "wrote no output"),
        ("import os; open(os.environ['QUALIFY_REPORT'], 'w')", "malformed_output", "report"),
        ("raise ValueError(__file__)", "kernel_failed", "exited with status 1"),
    ],
)
def test_what_a_command_does_wrong_is_a_finding_that_names_no_path(bench, epilogue, cause, words):
    run = bench.run({"step": [QUICK | {"patch": numpy_kernel(bench, epilogue)}]})
    assert causes(bench, run) == {cause}
    assert words in run.message("gate_failed")
    assert "kernel.py" in (run.bundle / "private/kernels/top_p/patch.log").read_text()
    shutil.rmtree(run.bundle / "private")
    assert bench.gate(run.bundle).reasons == run.reasons
    stored = b"".join(path.read_bytes() for path in run.bundle.rglob("*") if path.is_file())
    assert b"kernel.py" not in stored
    assert str(bench.folder).encode() not in stored


def test_a_stock_kernel_that_fails_on_ordinary_rows_blocks(bench):
    run = bench.run({"step": [QUICK | {"stock": defective("returns_an_error")}]})
    assert run.reasons == [("gate_failed", "preexisting")]


def test_a_kernel_that_always_hangs_is_given_up_on(bench):
    step = QUICK | {"patch": defective("hangs"), "timeout": 0.2, "seeds": [1, 2, 3, 4, 5]}
    run = bench.run({"step": [step]})
    assert run.code == 1
    assert causes(bench, run) == {"kernel_timeout"}
    assert {one["seed"] for one in bench.show(run.bundle)} == {1, 2, 3}


def test_a_signal_ends_a_running_kernel_and_leaves_no_files(bench):
    scratch = bench.folder / "scratch"
    scratch.mkdir()
    bench.env["TMPDIR"] = str(scratch)
    patch = ["sh", "-c", "echo $$ > pid.part; mv pid.part pid; exec sleep 600"]
    process, bundle = bench.begin({"step": [QUICK | {"patch": patch}]})
    wait_for((bench.folder / "pid").exists)
    process.send_signal(signal.SIGINT)
    assert bench.finish(process, bundle).code == 128 + signal.SIGINT
    assert not Path("/proc", (bench.folder / "pid").read_text().strip()).exists()
    assert list(scratch.iterdir()) == []


def test_warnings_are_counted_and_what_a_command_does_not_report_is_said(bench):
    patch = numpy_kernel(bench, "import warnings; warnings.warn('slow')")
    step = QUICK | {"stock": defective("warns"), "patch": patch}
    run = bench.run({"step": [step | {"ordinary": False, "families": "padded_stride"}]})
    assert run.code == 0, run
    assert (run.metric("top_p.stock_warnings"), run.metric("top_p.patch_warnings")) == (16, 2)
    assert "patch_ms is that of its whole process" in run.message("step_note")
    assert "padded rows are untested" in run.message("step_note")


def test_the_identity_follows_the_files_and_the_build_facts(bench):
    def identity(defect, notes):
        bench.write("notes", notes)
        run = bench.run({"step": [QUICK | {"patch": defective(defect) | {"files": ["notes"]}}]})
        return bench.show(run.bundle)[0]["patch_identity"]

    first = identity("none", "a")
    assert identity("none", "a") == first
    assert len({first, identity("none", "b"), identity("warns", "a")}) == 3


@pytest.mark.parametrize(
    ("epilogue", "cause"),
    [
        ("open('kernel.py', 'a').write('#')", "kernel_failed"),
        (
            'import os; print(\'{"build": "%d"}\' % os.getpid(), '
            "file=open(os.environ['QUALIFY_REPORT'], 'w'))",
            "identity_changed",
        ),
    ],
)
def test_a_kernel_that_changes_during_the_step_fails_it(bench, epilogue, cause):
    run = bench.run({"step": [QUICK | {"patch": numpy_kernel(bench, epilogue), "seeds": [1, 2]}]})
    assert run.code == 1
    assert cause in causes(bench, run)


@pytest.mark.parametrize(
    ("patch", "words"),
    [
        ("exat", 'did you mean "exact"?'),
        ("absent.so", 'cannot find the file "absent.so"'),
        ("campaign.json", "is not a shared library"),
        (["no-such-program"], 'cannot find a program "no-such-program"'),
        ([sys.executable, "absent.py"], 'cannot find the file "absent.py"'),
        ({"files": []}, "either a library or a command"),
        ({"command": ["true"], "files": ["absent.cu"]}, 'cannot find the file "absent.cu"'),
        (3, "not 3"),
    ],
)
def test_check_finds_a_kernel_that_could_not_start(bench, patch, words):
    run = bench.qualify("check", bench.write("campaign.json", {"step": [QUICK | {"patch": patch}]}))
    assert run.code == 2
    assert words in run.err


@pytest.mark.skipif(not (LLAMA_CPP / "include/llama.h").exists(), reason="run scripts/fetch-server")
def test_llama_cpps_sampler_is_near_the_reference_in_mass(bench):
    lib = LLAMA_CPP / "lib"
    flags = [f"-I{LLAMA_CPP / 'include'}", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lllama"]
    patch = str(library(ROOT / "adapters/llama_cpp.c", *flags))
    run = bench.run({"step": [QUICK | {"patch": patch, "policy": "mass", "mass_tolerance": 1e-3}]})
    assert run.code == 0, run
    assert "libllama.so" in (run.bundle / "private/kernels/top_p/patch.log").read_text()


@pytest.mark.parametrize("form", ["library", "command"])
def test_a_gpu_that_is_absent_or_full_is_the_environments_fault(bench, form):
    bench.env["CUDA_VISIBLE_DEVICES"] = ""
    full = numpy_kernel(bench, "raise RuntimeError('CUDA out of memory. Tried to allocate 2 MiB')")
    patch = defective("wants_a_gpu") if form == "library" else full
    run = bench.run({"step": [QUICK | {"patch": patch, "seeds": [1, 2], "reproducers": 1}]})
    assert {blame for _, blame in run.reasons} == {"environment"}, run
    assert causes(bench, run) == {"gpu_unavailable"}
    assert not (run.bundle / "reproducers").exists()
