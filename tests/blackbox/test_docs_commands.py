"""Each page's commands run in order, in a folder with what the page takes its reader to have."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BINARY, PREFLIGHT, ROOT, SERVICE, Bench, child
from host_harness import install
from kernel_harness import QUICK
from manual import PAGES, examples
from reruns import flaky_campaign, plan_of, run_with
from tool_results import anvil_capacity, anvil_rows
from try_harness import FLAGGED

RUN = re.compile(r"(build/)?qualify |check-jsonschema |cp ")
# Of these, the test shows only that the project's files which they name exist.
NOT_RUN = {
    r"(QUALIFY_CUDA=OFF )?scripts/": "they build, install, or run these tests",
    r"pip install qualify-": "test_install.py installs a wheel",
    r"(python3 |build/)bench/": "benchmarks take minutes",
    r"python3 tests/server/serve.py|QUALIFY_UPDATE_DOCS=1 pytest": "test_faults.py does the same",
}
# Only the sizes change, since a process for each of the full cases would take a minute.
SMALLER = {"--families all": "--families ties --family-vocabulary 256 --shapes 256x2 --seeds 7"}
CAMPAIGN = {"candidate": child(), "step": [PREFLIGHT, {"kind": "replay", "count": 2}]}

MY_TOP_P = """
#include <math.h>
static int my_top_p(const float* in, float* out, const float* p, int rows, int size, int stride) {
  for (long row = 0; row < rows; ++row, in += stride, out += stride)
    for (long token = 0; token < size; ++token) {
      double before = 0, total = 0;
      for (long other = 0; other < size; ++other) {
        const double weight = exp((double)in[other] - in[token]);
        total += weight;
        if (in[other] > in[token] || (in[other] == in[token] && other < token)) before += weight;
      }
      out[token] = before < p[row] * total ? in[token] : -INFINITY;
    }
  return 0;
}
"""


def commands_of(page):
    """A block that is a script of the reader's own begins with #!, and is only parsed."""
    lines = []
    for text in examples(page, "sh"):
        subprocess.run(["bash", "-n"], input=text, text=True, check=True)
        if not text.startswith("#!"):
            lines += text.replace("\\\n", " ").splitlines()
    lines += [text[2:].splitlines()[0] for text in examples(page, "") if text.startswith("$ ")]
    return [line for line in lines if line.strip() and not line.startswith("#")]


def as_toml(campaign):
    def value(one):
        if isinstance(one, dict):
            return "{" + ", ".join(f"{key} = {value(inner)}" for key, inner in one.items()) + "}"
        return f"[{', '.join(map(value, one))}]" if isinstance(one, list) else json.dumps(one)

    return "".join(f"{key} = {value(one)}\n" for key, one in campaign.items())


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    """A folder with keys, a campaign and its runs, under the names that the pages use."""
    bench = Bench(tmp_path_factory.mktemp("operator"))
    bench.write("campaign.toml", as_toml(CAMPAIGN | {"name": "nightly"}))
    for key in ["ci.pem", "bo.pem", "cy.pem"]:
        assert bench.qualify("keygen", key).code == 0
    for name in ["ci.pub", "operator.pub"]:
        shutil.copy(bench.folder / "ci.pem.pub", bench.folder / name)
    for name in ["runs/on-h100", "runs/on-a100"]:
        run = bench.qualify("run", "campaign.toml", "--key", "ci.pem", "--out", name)
        assert run.code == 0, run
    for name in ["runs/NAME", "BUNDLE"]:
        shutil.copytree(bench.folder / "runs/on-h100", bench.folder / name)
    shutil.copytree(ROOT / "schemas", bench.folder / "schemas")
    (bench.folder / "docs/reference").mkdir(parents=True)
    return bench.folder


def new_user(bench, _):
    """Has a server under systemd and another beside it, a log, and nothing of qualify's."""
    for name in ["campaign.toml", "ci.pem", "ci.pem.pub"]:
        (bench.folder / name).unlink()
    bench.write("log.jsonl", json.dumps({"prompt": "Hello", "max_tokens": 2}))
    old, new = (bench.service("--max-model-len", 1024, program=FLAGGED).start() for _ in range(2))
    install(bench, "systemctl", f'exec {shlex.join(SERVICE)} "$1" {old.folder}')
    return {"8000": str(old.port), "8001": str(new.port)}


def a_night_on_two_services(bench, page):
    old = bench.service().start()
    new = bench.service("--token-ms", 1, port=old.port)
    unit = f'$([ "$2" = llm ] && echo {old.folder} || echo {new.folder})'
    install(bench, "systemctl", f'exec {shlex.join(SERVICE)} "$1" "{unit}"')
    services = examples(page, "toml")[0].replace("8000", str(old.port))
    bench.write("campaign.toml", as_toml({"step": [PREFLIGHT]}) + services)
    assert bench.qualify("run", "campaign.toml", "--key", "ci.pem", "--out", "bundle").code == 0
    return {"8000": str(old.port)}


def results_to_import(bench, page):
    bench.write("new.json", anvil_capacity(anvil_rows(8, 10)))
    bench.write("old.json", anvil_capacity(anvil_rows(8, 20)))
    bench.write("policy.toml", *examples(page, "toml"))


def runs_to_resume(bench, _):
    """They end early, because the incumbent is not yet serving."""
    incumbent = bench.service()
    for file, name in [("other.toml", "nightly-20261225-020000-3fa2"), ("nightly.toml", "latest")]:
        bench.write(file, as_toml(CAMPAIGN | {"name": name, "incumbent": incumbent.attached()}))
        assert bench.qualify("run", file, "--out", f"runs/{name}").code == 1
    incumbent.start()


def kernels(bench, page):
    bench.write("kernel.py", examples(page, "python")[0])
    source = bench.write("kernel.c", MY_TOP_P + "".join(examples(page, "c")))
    flags = ["-shared", "-fPIC", f"-I{ROOT}/kernels/include", "-lm", "-o", "kernel.so"]
    subprocess.run(["cc", source, *flags], cwd=bench.folder, check=True)
    fails = {"patch": "split_stock", "ordinary": False, "families": "huge_logit", "reproducers": 1}
    failed = bench.run({"step": [QUICK | fails | {"family_vocabulary": 256}]})
    return {"BUNDLE": str(failed.bundle)}


def a_run_after_a_failure(bench, _):
    failed, blocked = (
        run_with(bench, flaky_campaign(bench), faults, "--key", "ci.pem")
        for faults in ("near-miss", "")
    )
    return {"BUNDLE": str(blocked.bundle), "aca82669": plan_of(failed)["nonce"][:8]}


# Each may return words to replace in the commands.
PREPARATIONS = {
    "README.md": new_user,
    "2-first-decision.md": new_user,
    "3-your-traffic.md": new_user,
    "4-one-gpu-nightly.md": new_user,
    "5-review-and-deploy.md": a_night_on_two_services,
    "import.md": results_to_import,
    "lineage.md": a_run_after_a_failure,
    "resume.md": runs_to_resume,
    "own-kernel.md": kernels,
}


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(map(RUN.match, commands_of(page)))],
    ids=lambda page: page.name,
)
def test_the_commands_of_a_page_succeed(bench, operator, page):
    shutil.copytree(operator, bench.folder, dirs_exist_ok=True)
    install(bench, "qualify", f'exec {BINARY} "$@"')
    (bench.folder / "build").symlink_to("bin")
    bench.env["PATH"] = f"{Path(sys.executable).parent}:{bench.env['PATH']}"
    prepare = PREPARATIONS.get(page.name, lambda *_: None)
    replacements = SMALLER | (prepare(bench, page) or {})

    was_noisy = False
    for line in filter(RUN.match, commands_of(page)):
        for old, new in replacements.items():
            line = line.replace(old, new)
        done = subprocess.run(
            ["bash", "-c", line], cwd=bench.folder, env=bench.env, capture_output=True, text=True
        )
        # A server that is timed against itself on a busy machine may be too noisy to judge.
        was_noisy = was_noisy or bool(re.search(r"Cause +speed: ", done.stdout))
        expected = {1} if line.endswith("exits 1") else {0, int(was_noisy)}
        assert done.returncode in expected, f"{line}\n{done.stderr}\n{done.stdout}"
        if line.endswith("# approved by a trusted key"):
            assert "and approved by a trusted key" in done.stdout


def test_every_other_command_has_a_reason_not_to_run_and_names_real_files():
    for page in PAGES:
        for line in commands_of(page):
            assert RUN.match(line) or any(re.match(start, line) for start in NOT_RUN), line
            for name in re.findall(r"\b(?:scripts|bench|tests|adapters)/[\w./-]+", line):
                assert list(ROOT.glob(f"{name}*")), line


def test_a_command_within_a_sentence_has_real_flags(bench):
    helps = {}
    names = re.findall(r"^  ([a-z][a-z-]+)  ", bench.qualify("--help").out, re.MULTILINE)
    spans = rf"`(?:qualify ([a-z][\w-]*)|({'|'.join(names)})(?= --))([^`]*)`"
    for page in PAGES:
        for whole, short, rest in re.findall(spans, page.read_text()):
            name = whole or short
            assert name in names, f"{page.name}: {name}"
            if name not in helps:
                helps[name] = re.findall(r"--[a-z-]+", bench.qualify(name, "--help").out)
            unknown = set(re.findall(r"--[a-z-]+", rest)) - set(helps[name])
            assert not unknown, f"{page.name}: {name}{rest}"
    assert "run" in helps
