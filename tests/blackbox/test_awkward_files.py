"""Pipes for files, too few descriptors, a deleted bundle and a disk that stays full."""

import json
import os
import resource
import shlex
import shutil
import subprocess

import pytest
from harness import BINARY, child, wait_for_record
from host_harness import QUICK, RESTORED, SLOW, exclusive

PLAIN = {"candidate": child(), "step": [QUICK]}


@pytest.mark.parametrize("name", ["pipe", "/dev/zero"])
def test_a_pipe_or_a_device_is_refused_as_any_input(bench, name):
    os.mkfifo(bench.folder / "pipe")
    bench.write("picture.jsonl", json.dumps({"prompt": "a", "expect": "b", "image": "a.png"}))
    (bench.folder / "a.png").symlink_to(name)
    kernel = {"kind": "top_p", "seeds": [7], "shapes": [[64, 1]]}
    campaigns = [
        PLAIN | {"step": [{"kind": "cases", "file": name}]},
        PLAIN | {"step": [{"kind": "cases", "file": "picture.jsonl"}]},
        PLAIN | {"candidate": child(files=[name])},
        PLAIN | {"candidate": child(ca_file=name)},
        {"step": [kernel | {"patch": {"library": name}}]},
    ]
    plain = bench.write("plain.json", PLAIN)
    for arguments in [
        *(["check", bench.write(f"{at}.json", one)] for at, one in enumerate(campaigns)),
        ["check", name],
        ["run", plain, "--key", name],
        ["gate", name],
        ["import", name],
    ]:
        process = bench.spawn(*arguments)
        try:
            assert process.wait(timeout=20) == 2, arguments
        finally:
            process.kill()


def test_a_campaign_may_still_come_from_a_shell_s_pipe(bench):
    process = bench.spawn("check", "/dev/stdin", stdin=subprocess.PIPE)
    process.communicate(json.dumps(PLAIN))
    assert process.returncode == 0


@pytest.mark.parametrize(("line", "code"), [("```", 2), ("|---|---|", 2), ('"```"', 0)])
def test_markdown_is_no_row_of_a_csv_file(bench, line, code):
    bench.write("prompts.csv", f"```csv\nprompt\nHello\n{line}\n")
    campaign = PLAIN | {"step": [{"kind": "capacity", "file": "prompts.csv"}]}
    checked = bench.qualify("check", bench.write("campaign.json", campaign))
    assert (checked.code, "prompts.csv:4:" in checked.err) == (code, code == 2), checked


@pytest.mark.parametrize(("soft_only", "code"), [(False, 2), (True, 0)])
def test_too_few_open_files_are_refused_first_unless_they_can_be_had(bench, soft_only, code):
    server = bench.service("--token-ms", 2).start()
    step = {"kind": "capacity", "concurrency": 60, "requests": 60, "max_tokens": 16}
    limit = (40, resource.getrlimit(resource.RLIMIT_NOFILE)[1] if soft_only else 40)
    started = bench.begin(
        {"candidate": server.attached(), "step": [step]},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limit),
    )
    run = bench.finish(*started)
    assert (run.code, "open files" in run.err) == (code, code == 2), run
    assert run.bundle.exists() == bool(server.requests()) == soft_only


def test_a_bundle_that_is_deleted_ends_the_run_in_plain_words(bench):
    incumbent = bench.service().start()
    process, bundle = bench.begin(exclusive(incumbent, child("--token-ms", 5), SLOW))
    wait_for_record(bundle, type="actions", step="slow")
    while (bundle / "plan.json").exists():
        shutil.rmtree(bundle, ignore_errors=True)
    run = bench.finish(process)
    assert (run.code, incumbent.answers()) == (1, True), run
    assert "was deleted or moved while it ran" in run.err
    assert "optional" not in run.err
    assert not any(bench.folder.glob("home/.local/state/qualify/pending/*"))


@pytest.mark.parametrize("state", ["home/state", "disk/state"])
def test_after_a_disk_that_stayed_full_restore_seals_the_bundle(bench, state):
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode != 0:
        pytest.skip("no small disk can be mounted here")
    incumbent = bench.service()  # started inside the namespace, where qualify can see it
    step = SLOW | {"requests": 300, "max_tokens": 16}
    campaign = exclusive(incumbent, child("--token-ms", 5), step)
    # The other writer has taken the reserve by the time that the candidate has gone.
    fill = "cat /dev/zero >>disk/other 2>/dev/null"
    campaign["incumbent"]["start"] = [
        "sh",
        "-c",
        f'{fill}; "$@"',
        "sh",
        *incumbent.command("start"),
    ]
    bench.write("campaign.json", campaign)
    qualify = shlex.quote(str(BINARY))
    script = f"""
        mkdir disk; mount -t tmpfs -o size=24m small disk
        {shlex.join(incumbent.command("start"))} >/dev/null
        until curl -sf --noproxy '*' 127.0.0.1:{incumbent.port}/health; do sleep .02; done
        {qualify} run campaign.json --out disk/bundle 2>run.err &
        until grep -qs '"step":"slow"' disk/bundle/journal.jsonl; do sleep .02; done
        {fill}; wait $!; echo $?
        {qualify} restore disk/bundle 2>full.err; echo $?
        rm disk/other
        {qualify} restore disk/bundle 2>room.err; echo $?
        cp -r disk/bundle bundle; ls $XDG_STATE_HOME/qualify/pending"""
    codes = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script],
        cwd=bench.folder,
        env=bench.env | {"XDG_STATE_HOME": str(bench.folder / state)},
        stdout=subprocess.PIPE,
        text=True,
        check=False,
        timeout=120,
    ).stdout.split()
    said = "".join(path.read_text() for path in bench.folder.glob("*.err"))
    assert codes == ["1", "0", "0"], said
    assert "this seals it" in said
    assert "DOWN" not in said
    assert incumbent.history() == ["start", "stop", "start"]
    assert (bench.folder / "bundle/seals").is_dir()
    assert bench.gate("bundle").decision["restoration"] == RESTORED
