"""Every file of a bundle, and every JSON output, fits its schema."""

import json
import signal
import socket

import pytest
from harness import PREFLIGHT, ROOT, SHARED, Bench, child, wait_for_record
from host_harness import exclusive, install_gpus
from jsonschema import Draft7Validator, ValidationError
from kernel_harness import QUICK, numpy_kernel
from schema_harness import SCHEMAS, check, documents_in, schema
from verifier import read_files, verify

# The tests of each command hold these to real output.
CHECKED_ELSEWHERE = {
    "campaign",
    "import",
    "imported-table",
    "comparison",
    "bisection",
    "verification",
}


def resumed_run(bench):
    """Is killed and resumed, with a step for each kind of action and a key for each record."""
    install_gpus(bench, [{"total": 32607}])
    bench.write("weights.dat", "weights")
    bench.write("junit.xml", '<testsuite><testcase name="one"/></testsuite>')
    incumbent = bench.service().start()
    reclaim = {"files": ["weights.dat"], "reclaim_page_cache": True, "reclaim_delay": 0.01}
    campaign = exclusive(incumbent, child("--token-ms", 3, **reclaim)) | {
        "step": [
            QUICK | {"patch": numpy_kernel(bench)},
            {"id": "speed", "kind": "capacity", "requests": 30, "max_tokens": 16},
            {"kind": "soak", "duration": 1, "max_tokens": 4},
            {"kind": "command", "command": ["cp", "junit.xml", "{out}"]},
        ],
        "gate": [{"metric": "speed.e2e_ms.p50", "relative_to": "incumbent", "at_most": 1e3}],
        "topology": {"box": {"host": socket.gethostname(), "roles": ["evaluation", "serving"]}},
        "policy": {"reruns": {"passes": 1, "of_last": 2}},
    }
    process, bundle = bench.begin(campaign)
    wait_for_record(bundle, type="actions", step="speed", profile="candidate")
    process.send_signal(signal.SIGKILL)
    bench.finish(process)
    assert bench.qualify("restore", "--guard", bundle).code == 0
    resumed = bench.qualify("run", "--resume", bundle)
    assert resumed.code in (0, 1), resumed
    assert bench.qualify("review", bundle, "--name", "Bo", "--disposition", "accept").code == 0
    return bundle


def budgeted_runs(bench):
    """One that asks both sides again and launches anew, and one that ends at a failure."""
    paced = ("--token-ms", 5)
    near_the_limit = {"relative_to": "incumbent", "at_most": 1.75, "margin": 0.5}
    campaign = {
        "budget": "60s",
        "incumbent": child(*paced),
        "candidate": child(*paced),
        "step": [{"kind": "surface"}, {"kind": "speed", "max_tokens": 8}],
        "gate": [{"metric": "speed.token_ms"} | near_the_limit],
    }
    smaller = campaign | {"candidate": child("--max-model-len", 512)}
    return [bench.run(one).bundle for one in (campaign, smaller)]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("operator"))
    try:
        resumed = resumed_run(bench)
    finally:
        bench.services[0].stop()
    variants = [
        {"name": "dies", "args": ["--die-saying", "oops"]},
        {"name": "errs", "args": ["--fault", "error-names-a-path"]},
    ]
    failed = bench.run({"candidate": child(), "variant": variants, "step": [PREFLIGHT]}).bundle
    assert bench.qualify("publish", resumed, "--out", "public").code == 0
    bundles = [resumed, failed, bench.folder / "public"]
    bench.bundles = bundles
    bench.documents = [
        one for bundle in bundles + budgeted_runs(bench) for one in documents_in(read_files(bundle))
    ]
    for bundle in bundles[:2]:
        bench.documents += [("attempt", attempt) for attempt in bench.show(bundle)]
        bench.documents += [
            ("decision", bench.gate(bundle, "--trust", bundle / "key.pub").decision)
        ]
    for command in (["history"], ["history", "nowhere"], ["check", "campaign.json"]):
        bench.documents += [(command[0], bench.qualify(*command, "--format", "json").decision)]
    index = (bench.folder / "runs/.index.jsonl").read_text().splitlines()
    bench.documents += [("store-index", json.loads(line)) for line in index]
    return bench


def names_of_schemas():
    return {path.name.removesuffix(".schema.json") for path in (ROOT / "schemas").iterdir()}


def test_each_schema_is_draft_7_and_is_in_the_manual():
    manual = (ROOT / "docs/reference/schemas.md").read_text()
    for name in names_of_schemas():
        Draft7Validator.check_schema(schema(name))
        assert f"(../../schemas/{name}.schema.json)" in manual
    assert set(SCHEMAS.values()) - {None} <= names_of_schemas()


def test_real_output_fits_and_reaches_every_schema_record_and_action(made):
    for name, value in made.documents:
        check(name, value)
    unmet = names_of_schemas() - {name for name, _ in made.documents}
    assert unmet - CHECKED_ELSEWHERE == {"private-imported"}
    records = {value["type"] for name, value in made.documents if name == "journal"}
    assert len(records | {"switched"}) == len(schema("journal")["oneOf"]), records
    actions = {value["request"]["type"] for name, value in made.documents if name == "observation"}
    assert len(actions) == len(schema("observation")["oneOf"]), actions


@pytest.mark.skipif(not SHARED.exists(), reason="../shared is absent")
def test_an_imported_bundle_fits(bench):
    file = next((SHARED / "fixtures/guidellm").rglob("*.json"))
    assert bench.qualify("import", file, "--out", "imported").code == 0
    files = read_files(bench.folder / "imported")
    assert "private/imported.json" in files
    for name, value in documents_in(files):
        check(name, value)
    verify(bench.folder / "imported", files["key.pub"])


def test_no_schema_takes_a_wrong_type_or_an_empty_object(made):
    for name, value in dict(made.documents).items():
        whole = value[0] if isinstance(value, list) else value
        wrong = [whole | {key: [[[]]]} for key in whole if key in str(schema(name))]
        for damaged in [{}, *wrong] if name != "attempt" else [{}, whole | {"passed": "yes"}]:
            with pytest.raises(ValidationError):
                check(name, [damaged] if isinstance(value, list) else damaged)


def test_the_second_verifier_takes_resumed_failed_and_published_bundles(made):
    key = (made.folder / "home/.config/qualify/key.pem.pub").read_bytes()
    resumed, failed, public = (verify(bundle, key) for bundle in made.bundles)
    assert resumed == public
    assert resumed[0]["speed", "candidate"] > 30
    assert set(failed[0]) == {("preflight", "errs")}
