"""The manual's links lead somewhere, and its campaigns and code are accepted.

test_docs_commands.py runs its commands.
"""

import ast
import json
import re
import shlex
import subprocess
import tomllib

import pytest
from harness import ROOT, SERVE, SERVICE, child
from host_harness import install
from manual import PAGES, blocks, broken_links, examples

SHIPPED = sorted(ROOT.glob("campaigns/*.toml"))
CAMPAIGNS = [
    *(pytest.param(path.read_text(), id=path.name) for path in SHIPPED),
    *(pytest.param(text, id=page.name) for page in PAGES for text in examples(page, "toml")),
]
# The others are only checked.
NOT_RUN = {
    "demo.toml": "it is scripts/demo's, and needs a real model",
    "lm-eval.toml": "it needs that harness and its data",
    "top-p-exact.toml": "these are the step's defaults, which test_kernel_step.py runs",
    "top-p-split-patch.toml": "it takes seconds, and differs from that only in the built-in patch",
}
# What a reader would have.
PROGRAMS = ["systemctl", "journalctl", "routerctl", "docker", "kubectl", "lm_eval"]
SCRIPTS = ["swe-tasks", "cloud", "demo-server", "llama-server"]
ROWS = {
    "gsm8k/test.jsonl": {"question": "What is 2 + 2?", "answer": "#### 4"},
    "packets.jsonl": {"id": "one", "prompt": "May it go ahead?", "expect": "proceed"},
    "log.jsonl": {"timestamp": 0, "prompt": "Hello"},
}


def test_the_links_hold():
    assert broken_links(ROOT) == []


def test_an_index_leads_to_every_page():
    for folder, index in [("docs/guide/", "README.md"), ("", "docs/reference/README.md")]:
        text = (ROOT / index).read_text()
        pages = ROOT.glob(f"{folder or 'docs/reference/'}[!R]*.md")
        assert [page.name for page in pages if f"({folder}{page.name})" not in text] == []


def test_the_guide_stays_short():
    pages = list(ROOT.glob("docs/guide/*.md"))
    assert len(pages) == 5
    assert sum(len(page.read_text().split()) for page in pages) < 4000


def test_no_example_is_in_a_language_that_no_test_reads():
    """A block with no language is output. The Python and C kernels are run with their page."""
    languages = {language for page in PAGES for language, _ in blocks(page)}
    assert languages <= {"", "toml", "sh", "json", "python", "c", "cpp", "yaml"}
    for page in PAGES:
        for text in examples(page, "json"):
            json.loads(text)
        for text in examples(page, "python"):
            ast.parse(text)
        assert not examples(page, "c") or page.name == "own-kernel.md"


def test_the_example_of_a_step_kind_compiles():
    (text,) = [text for page in PAGES for text in examples(page, "cpp")]
    command = ["g++", "-std=c++20", "-fsyntax-only", "-Iinclude", "-Isrc/steps", "-xc++", "-"]
    subprocess.run(command, input=text, text=True, cwd=ROOT, check=True)


def completed(text):
    """A fragment gets the least that makes it a campaign."""
    keys = tomllib.loads(text)
    if "step" not in keys:
        text += '\n[[step]]\nkind = "capacity"\n'
    if "candidate" not in keys and keys.get("step", [{}])[0].get("kind") != "top_p":
        for profile, port in [("incumbent", 8000), ("candidate", 8001)]:
            text += f'\n[{profile}]\nurl = "http://127.0.0.1:{port}/v1"\n' * (profile not in keys)
    return text


def furnish(bench, text):
    """Writes the campaign, with stand-ins for the files and programs that it names."""
    text = re.sub(r'"/(srv|etc|mnt|opt)/', r'"./\1/', text).replace('"ID"', f'"{"0" * 64}"')
    # A stand-in for a server passes over all its arguments but the port.
    server = f'while [ "$1" != --port ]; do shift; done; exec {shlex.join(SERVE)} --port "$2"'
    for name in PROGRAMS:
        install(bench, name, "")
    for name in ["llama-server", "vllm"]:
        install(bench, name, server)
    for name in [*SCRIPTS, "opt/vllm-next/bin/vllm"]:
        bench.write(name, f"#!/bin/sh\n{server}\n").chmod(0o755)
    for name in re.findall(r'"([\w./-]+\.(?:gguf|env|service))"', text):
        bench.write(name, name)
    for name, row in ROWS.items():
        bench.write(name, json.dumps(row))
    if "baseline =" in text:
        bench.write(
            "recorded.json", {"incumbent": child(), "step": [{"kind": "capacity", "requests": 1}]}
        )
        assert bench.qualify("record", "recorded.json", "--out", "production").code == 0
    (bench.folder / "mnt/nfs/models").mkdir(parents=True)
    bench.env["LLM_API_KEY"] = "a-key-for-the-test"
    return bench.write("campaign.toml", text)


@pytest.mark.parametrize("text", CAMPAIGNS)
def test_a_campaign_is_valid_and_can_pass(bench, text):
    checked = bench.qualify("check", furnish(bench, completed(text)), "--format", "json")
    assert checked.code == 0, checked
    assert checked.decision["warnings"] == []


@pytest.mark.parametrize(
    "path", [path for path in SHIPPED if path.name not in NOT_RUN], ids=lambda path: path.name
)
def test_a_shipped_campaign_gets_through_a_smoke_run(bench, path):
    text = path.read_text()
    for url in sorted(set(re.findall(r'"(https?://[^"]*)"', text))):
        service = bench.service("--max-model-len", 131072, "--served-model-name", "their-model")
        text = text.replace(url, service.start().attached()["url"])
    campaign = furnish(bench, text)
    if "systemctl" in text:
        install(bench, "systemctl", f'exec {shlex.join(SERVICE)} "$1" {service.folder}')

    run = bench.qualify("run", campaign, "--smoke", "--format", "json")
    assert run.reasons == [("not_run", "harness")], run
    assert all(step["passes"] == step["attempts"] for step in run.decision["steps"]), run
