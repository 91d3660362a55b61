"""Runs the shell steps of the example jobs, each night in a new workspace and a new home. The
stand-in runners do what the real ones are documented to do with the other keys."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import xml.etree.ElementTree as ET
from importlib import resources
from pathlib import Path

import jsonschema
import pytest
import yaml
from harness import BINARY, ROOT, wait_for
from host_harness import processes_naming
from manual import examples
from reruns import flaky_campaign

EXAMPLES = ROOT / "examples/ci"


def example(name):
    return yaml.safe_load((EXAMPLES / name).read_text())


def require_fit(workflow, schema):
    vendored = resources.files("check_jsonschema") / "builtin_schemas/vendor" / f"{schema}.json"
    # YAML 1.1 reads the key `on` as true.
    document = {"on" if key is True else key: value for key, value in workflow.items()}
    jsonschema.validate(document, json.loads(vendored.read_text()))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, ROOT / "scripts/wheel_backend.py", BINARY, folder], check=True)
    return next(folder.iterdir())


class Night:
    """One job. `interrupt` is given the shell that runs the campaign."""

    def __init__(self, bench, secret="ci", interrupt=None):
        bench.runs += 1
        self.bench, self.interrupt = bench, interrupt
        self.secret = bench.folder / secret if secret else None
        self.folder = bench.folder / "workspace"
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "temp").mkdir(parents=True)
        for name in ("campaign.json", "rows.jsonl", "qualify.pub"):
            shutil.copy(bench.folder / name, self.folder)
        self.env = bench.env | {
            "HOME": str(bench.folder / f"home{bench.runs}"),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PIP_NO_INDEX": "1",
        }
        self.log = ""

    def shell(self, script, **variables):
        process = subprocess.Popen(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.env | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        if self.interrupt and "qualify run" in script:
            self.interrupt(process)
        self.log += process.communicate(timeout=300)[0]
        return process.returncode == 0

    def fetch(self, path):
        if (self.bench.folder / "cache").exists():
            shutil.copytree(self.bench.folder / "cache", self.folder / path)

    def save(self, path):
        if (self.folder / path).exists():
            shutil.copytree(self.folder / path, self.bench.folder / "cache", dirs_exist_ok=True)

    def summary(self):
        return (self.folder / "summary.md").read_text()

    def junit(self):
        suite = ET.parse(self.folder / "junit.xml").getroot()[0]
        return int(suite.get("failures")), int(suite.get("errors"))


def github(night):
    temp = night.folder / "temp"
    night.env |= {
        "RUNNER_TEMP": str(temp),
        "GITHUB_STEP_SUMMARY": "summary.md",
        "GITHUB_PATH": "path",
    }
    action = example("../../action.yml")
    given = example("github-actions.yml")["jobs"]["qualify"]["steps"][-1]["with"]
    assert given.keys() <= action["inputs"].keys()
    inputs = {name: one.get("default") for name, one in action["inputs"].items()} | {
        "campaign": "campaign.json",
        "package": str(night.bench.wheel),
        "key": night.secret.read_text().strip() if night.secret else "",
    }
    passed = True
    for step in action["runs"]["steps"]:
        if not passed and not step.get("if", "").startswith("always()"):
            continue
        if "run" in step:
            named = {k: re.findall(r"inputs\.(\S+)", v)[0] for k, v in step.get("env", {}).items()}
            passed = night.shell(step["run"], **{k: inputs[v] for k, v in named.items()}) and passed
            night.env["PATH"] = f"{(night.folder / 'path').read_text().strip()}:{night.env['PATH']}"
        elif "cache/" in step["uses"]:
            (night.save if "/save" in step["uses"] else night.fetch)(step["with"]["path"])
    assert [one.name for one in temp.iterdir()] == ["qualify"]
    return passed


def gitlab(night):
    job = example("gitlab-ci.yml")["qualify"]
    night.env |= {"QUALIFY_KEY": str(night.secret)} if night.secret else {}
    night.env |= {"CAMPAIGN": "campaign.json", "PACKAGE": str(night.bench.wheel)}
    [store] = job["cache"]["paths"]
    night.fetch(store)
    passed = night.shell("\n".join(job["script"]))
    assert night.shell("\n".join(job["after_script"])), night.log
    if passed or job["cache"].get("when") == "always":
        night.save(store)
    return passed


@pytest.fixture(params=[github, gitlab])
def job(request, bench, wheel):
    bench.wheel = wheel
    for name in ("ci", "other"):
        bench.qualify("keygen", name)
    shutil.copy(bench.folder / "ci.pub", bench.folder / "qualify.pub")
    bench.write("campaign.json", flaky_campaign(bench, 4))
    return request.param


@pytest.mark.parametrize(
    ("name", "schema"),
    [
        ("github-actions.yml", "github-workflows"),
        ("../../action.yml", "github-actions"),
        ("gitlab-ci.yml", "gitlab-ci"),
    ],
)
def test_each_example_fits_its_services_schema(name, schema):
    require_fit(example(name), schema)


def test_the_guides_workflow_is_valid_and_gives_the_action_what_the_example_does():
    (text,) = examples(ROOT / "docs/guide/4-one-gpu-nightly.md", "yaml")
    require_fit(yaml.safe_load(text), "github-workflows")
    ours, theirs = (
        one["jobs"]["qualify"]["steps"][-1]
        for one in (yaml.safe_load(text), example("github-actions.yml"))
    )
    assert (ours["uses"], ours["with"]) == (theirs["uses"], theirs["with"])


def test_a_failed_night_is_still_known_when_the_job_is_retried(bench, job):
    first = Night(bench)
    assert job(first), first.log
    assert first.junit() == (0, 0)
    assert "there was no run store" in first.summary()
    assert ", trusted" in first.summary()

    bench.write("state/faults", "near-miss")
    assert not job(Night(bench))

    bench.write("state/faults", "")
    retry = Night(bench)
    assert not job(retry)
    assert retry.junit() == (1, 0)
    assert "earlier_failure" in retry.summary()
    assert ".F." in retry.summary()


@pytest.mark.parametrize("secret", [None, "other"])
def test_nothing_runs_without_the_right_key(bench, job, secret):
    night = Night(bench, secret)
    assert not job(night)
    assert "QUALIFY_KEY" in night.log
    assert not (night.folder / "bundle").exists()
    assert "No history" in night.summary()


def test_the_incumbent_comes_back_after_the_job_is_killed_with_its_guardian(bench, job):
    incumbent = bench.service().start()
    campaign = flaky_campaign(bench, 4, incumbent=incumbent.managed())
    campaign["candidate"]["exclusive"] = True
    bench.write("campaign.json", campaign)
    bench.write("state/faults", "hangs-from-the-third-request")

    def kill(shell):
        requests = bench.folder / "state/requests"
        wait_for(lambda: requests.exists() and requests.read_text().count("\n") >= 3)
        [guardian] = processes_naming(bench.folder / "workspace/bundle")
        os.kill(guardian, signal.SIGKILL)
        os.killpg(shell.pid, signal.SIGKILL)
        assert not incumbent.answers()

    night = Night(bench, interrupt=kill)
    assert not job(night)
    assert incumbent.answers(), night.log
    failures, errors = night.junit()
    assert (failures, errors > 0) == (0, True)
    [saved] = (bench.folder / "cache/.index.jsonl").read_text().splitlines()
    assert json.loads(saved)["run"]["verdict"] == "do_not_promote"
