"""`verify`: is what serves now what was qualified?"""

import shutil

import pytest
from harness import SERVE, child, wait_for
from schema_harness import check
from try_harness import RENDERING

FLAGS = ("--max-model-len", 512)
STEPS = [RENDERING, {"kind": "fidelity", "prompts": 4}]


@pytest.fixture
def qualified(bench):
    weights = ("--model", bench.write("weights.bin", "weights"))
    run = bench.run(
        {
            "incumbent": child(*weights, "--max-model-len", 500),
            "candidate": child(*weights, *FLAGS),
            "step": STEPS,
        }
    )
    assert run.code == 0, run
    return run.bundle


def verify(bench, bundle, url, *more):
    run = bench.qualify("verify", bundle, "--url", url, "--format", "json", *more)
    check("verification", run.decision)
    assert run.code == (0 if run.decision["verified"] else 1)
    return run.decision


def deployed(bench, *flags, faults=()):
    service = bench.service("--model", bench.folder / "weights.bin", *flags)
    service.set_faults(*faults)
    return service.start().attached()["url"]


def test_the_qualified_server_passes_on_another_port_from_any_copy(bench, qualified):
    url = deployed(bench, *FLAGS)
    assert bench.qualify("publish", qualified, "--out", "public").code == 0
    (bench.folder / "campaign.json").unlink()
    for bundle in (qualified, "public"):
        found = verify(bench, bundle, url)
        assert (found["verified"], found["identity"]) == (True, "same")
        assert found["answers_asked"] >= 8
    run = bench.qualify("verify", qualified, "--url", url)
    assert (run.out.splitlines()[0], run.err) == (
        f"Yes: what serves at {url} is what was qualified.",
        "",
    )


def test_what_differs_is_named(bench, qualified):
    def differences(*flags, **keys):
        return verify(bench, qualified, deployed(bench, *flags, **keys))["differences"]

    assert differences("--max-model-len", 600) == ["--max-model-len is 600, not 512"]
    assert differences(*FLAGS, "--kv-tokens", 9) == ["a private setting differs"]
    assert "rendered otherwise" in differences(*FLAGS, faults=["system-prompt-lost"])[0]
    bench.write("weights.bin", "others!")
    assert "the weights differ" in differences(*FLAGS)[0]
    stale = verify(bench, qualified, bench.services[0].attached()["url"])
    assert "after the server started" in stale["differences"][0]


def test_by_default_it_asks_production_and_not_the_candidate_of_the_trial(bench):
    old, new = bench.service().start(), bench.service(*FLAGS).start()
    run = bench.run({"incumbent": old.attached(), "candidate": new.attached(), "step": [RENDERING]})
    said = bench.qualify("verify", run.bundle)
    assert (run.code, said.code, old.attached()["url"] in said.out) == (0, 1, True), said


def test_a_refused_run_or_a_silent_port_is_a_no(bench, qualified):
    url = deployed(bench, *FLAGS)
    faulty = {"incumbent": child(), "candidate": child("--fault", "system-prompt-lost")}
    refused = bench.run(faulty | {"step": [RENDERING]}).bundle
    assert "does not promote" in verify(bench, refused, url)["differences"][0]
    bench.services[0].stop()
    wait_for(lambda: not bench.services[0].answers())
    assert verify(bench, qualified, url, "--wait", "0.2s")["differences"] == [
        "nothing answers there"
    ]


def test_behind_a_proxy_it_goes_by_the_answers_and_says_so(bench, qualified):
    def through_a_proxy(*flags):
        folder = bench.folder / f"proxy{len(bench.services)}"
        shutil.copytree(SERVE[-1].removesuffix("serve.py"), folder)
        shutil.copy(folder / "serve.py", folder / "litellm")
        program = [*SERVE[:-1], folder / "litellm"]
        return bench.service(*FLAGS, *flags, program=program).start().attached()["url"]

    run = bench.qualify("verify", qualified, "--url", through_a_proxy("--jitter", 0.01))
    assert run.code == 0, run
    assert "goes by its answers alone" in run.out
    found = verify(bench, qualified, through_a_proxy("--logit-noise", 2))
    assert found["identity"] == "unseen"
    assert "logprobs diverge" in found["differences"][0]


def test_a_strangers_bundle_runs_none_of_its_commands(bench):
    server = bench.service().start()
    command = ["sh", "-c", "touch ran"]
    campaign = {
        "candidate": server.attached(identity_command=command),
        "step": [{"kind": "preflight"}],
    }
    run = bench.run(campaign | {"policy": {"identity": "declared"}}, "--key", "stranger.pem")
    assert run.code == 0, run
    (bench.folder / "ran").unlink()
    assert verify(bench, run.bundle, server.attached()["url"])["identity"] == "unseen"
    assert not (bench.folder / "ran").exists()
