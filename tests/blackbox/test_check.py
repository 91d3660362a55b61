"""A faulty campaign exits 2 with its file, line and a way to mend it, and starts nothing."""

import json
import tomllib

import jsonschema
import pytest
from harness import ROOT

VALID = """\
name = "example"

[incumbent]
url = "http://127.0.0.1:1/v1"

[candidate]
command = ["touch", "started", "{port}"]
files = ["weights.gguf"]

[[step]]
id = "speed"
kind = "capacity"
requests = 100

[[gate]]
metric = "speed.decode_tok_s.p50"
relative_to = "incumbent"
at_least = 0.95
"""


@pytest.fixture(autouse=True)
def weights(bench):
    bench.write("weights.gguf", "weights")


@pytest.mark.parametrize(
    ("right", "wrong", "place", "advice"),
    [
        ("requests", "reqests", "13:1", 'did you mean "requests"?'),
        ("[incumbent]", "[incumbant]", "3:2", 'did you mean "incumbent"?'),
        ("= 100", '= "100"', "13:12", "remove the quotes"),
        ("= 100", "= 0", "13:12", "from 1 to"),
        ("= 100", "= 1.5", "13:12", "whole number"),
        ('"capacity"', '"Capacity"', "12:8", 'did you mean "capacity"?'),
        ("decode_tok_s.p50", "decode_toks.p50", "16:10", '"speed.decode_tok_s.p50"?'),
        ('to = "incumbent"', 'to = "incumbant"', "17:15", 'did you mean "incumbent"?'),
        ("at_least = 0.95", "", "15:1", "add at_least or at_most"),
        ('["weights.gguf"]', '["weight.gguf"]', "8:10", 'did you mean "weights.gguf"?'),
        ('["touch", "started", "{port}"]', '"touch started"', "7:11", "in brackets"),
        ('"touch", "started"', '"touch started"', "7:12", "no shell is involved"),
        (', "{port}"', "", "7:11", "put {port} in an argument"),
        ("files =", "exclusive = true\nfiles =", "8:1", "add stop and start"),
        ("files =", 'api_key_env = "NOT_SET"\nfiles =', "8:1", "export it"),
        ("files =", 'ready_timeout = "soon"\nfiles =', "8:17", '"10m"'),
        ("http://127.0.0.1:1/v1", "ftp://x", "4:7", "write it like"),
        ("[[step]]", "[step]", "10:1", "double brackets"),
        ('"speed"', '"a/b"', "11:6", "letters, digits"),
        ("= 100", "= 100\nwords = 8\nmax_tokens = 8", "14:9", "keep one"),
        ("= 100", "= ", "13:12", "not valid TOML"),
    ],
)
def test_a_fault_is_shown_at_its_place(bench, right, wrong, place, advice):
    bench.write("c.toml", VALID.replace(right, wrong))
    for command in ("check", "run"):
        result = bench.qualify(command, "c.toml")
        assert result.code == 2, result
        assert f"c.toml:{place}:" in result.err
        assert "^" in result.err
        assert advice in result.err
    assert sorted(path.name for path in bench.folder.iterdir()) == ["c.toml", "weights.gguf"]


def test_json_faults_have_lines_too(bench):
    text = '{\n "step": [\n  {"kind": "top_p", "p": 0.5,\n   "sedes": [1]}\n ]\n}'
    bench.write("c.json", text)
    assert 'c.json:4:4: unknown key "sedes"' in bench.qualify("check", "c.json").err
    bench.write("c.json", text.replace("sedes", "p"))
    assert 'c.json:4:4: the key "p" appears twice' in bench.qualify("check", "c.json").err
    bench.write("c.json", text.replace("[1]", "[1,]"))
    assert "c.json:4:16:" in bench.qualify("check", "c.json").err


@pytest.mark.parametrize(
    "saved",
    [
        VALID.encode("utf-8-sig"),
        VALID.replace("\n", "\r\n"),
        VALID.replace("\n", "\r"),
        VALID.rstrip(),
        VALID.replace("100", "100.0"),
        VALID.replace("[candidate]", '[candidate]\nready_timeout = "15 min"'),
        json.dumps(tomllib.loads(VALID)),
        json.dumps(tomllib.loads(VALID)).encode("utf-8-sig"),
    ],
    ids=["bom", "crlf", "cr", "no-newline", "float", "stated-default", "json", "json-bom"],
)
def test_every_spelling_is_the_same_campaign(bench, saved):
    clean = bench.qualify("check", bench.write("a.toml", VALID), "--format", "json")
    assert clean.code == 0, clean
    assert bench.qualify("check", bench.write("b", saved), "--format", "json").out == clean.out


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (VALID.encode("utf-16"), "save it as UTF-8"),
        (VALID.replace("example", "café").encode("cp1252"), "save the file as UTF-8"),
        ("\r\n", "c.toml is empty"),
        ("# to do", '"step" is missing'),
        (f"```toml\n{VALID}```", "remove Markdown's fences"),
        (VALID.replace('"example"', "\u201cexample\u201d"), "curly quotes"),
        (VALID.replace("name =", "name\u00a0="), "no-break space"),
        (VALID.replace("weights.gguf", r"models\weights.gguf"), "each backslash twice"),
        ('// nightly\n{"step": []}', "JSON has no comments"),
        ('{"step": [],\n}', "remove the comma"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_an_unreadable_file_names_its_cause(bench, content, cause):
    result = bench.qualify("check", bench.write("c.toml", content))
    assert result.code == 2
    assert cause in result.err


def test_a_missing_shard_is_named(bench):
    bench.write("m-00001-of-00002.gguf", "x")
    bench.write("c.toml", VALID.replace("weights.gguf", "m-00001-of-00002.gguf"))
    assert "m-00002-of-00002.gguf" in bench.qualify("check", "c.toml").err


def test_check_says_what_a_campaign_costs_and_proves(bench):
    plan = bench.qualify("check", bench.write("c.toml", VALID), "--format", "json").decision
    assert plan["most_requests"] == 2 * 102 + 2 * 4
    assert plan["steps"][0]["proves_pass_rate_at_least"] == pytest.approx(
        0.05 ** (1 / 100), abs=1e-6
    )
    assert plan["warnings"] == []


def test_check_warns_of_a_gate_that_too_few_requests_cannot_pass(bench):
    result = bench.qualify("check", bench.write("c.toml", VALID.replace("100", "3")))
    assert result.code == 0
    assert "the gate on speed.decode_tok_s.p50 cannot pass" in result.out


@pytest.mark.parametrize(
    ("file", "form"),
    [("schemas/campaign.schema.json", "json"), ("docs/reference/keys.md", "markdown")],
)
def test_the_published_key_descriptions_are_current(bench, file, form):
    assert (ROOT / file).read_text() == bench.qualify("schema", "--format", form).out


def test_the_schema_takes_the_examples_and_refuses_a_misspelling():
    schema = json.loads((ROOT / "schemas/campaign.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    for example in [VALID, *(path.read_text() for path in ROOT.glob("campaigns/*.toml"))]:
        jsonschema.validate(tomllib.loads(example), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tomllib.loads(VALID.replace("requests", "reqests")), schema)
