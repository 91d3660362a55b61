"""Holds files and outputs to the schemas that docs/reference/schemas.md assigns to them."""

import functools
import json
import re

from harness import ROOT
from jsonschema import Draft7Validator
from verifier import lines_of, payload_of

# By the name of a file. Those with no schema are not JSON, or are the user's or another tool's.
SCHEMAS = {
    r"private/campaign\.toml": None,
    r"plan\.json": "plan",
    r"journal\.jsonl": "journal",
    r"decision\.json": "decision",
    r"verification\.json": "verification",
    r"ledger\.json": "ledger",
    r"(plan|seals/\d+|attestations/[\w-]+)\.dsse\.json": "envelope",
    r"identities/.*\.json": "identity",
    r"(private/(text/)?)?observations/.*\.jsonl(\.zst)?": "observation",
    r"grades/verdict\.json": "verdict",
    r"grades/.*\.jsonl(\.zst)?": "grade",
    r"(private/text/)?details/.*\.jsonl(\.zst)?": "detail",
    r"receipts/.*\.json": "receipt",
    r"memory/.*\.json": "memory",
    r"snapshots/.*\.json": "snapshot",
    r"private/run\.json": "private-run",
    r"private/addresses/.*\.json": "private-address",
    r"private/identities/.*\.json": "private-identity",
    r"private/imported\.json": "private-imported",
    r"(private/text/)?inputs/\w+": None,
    r"key\.pub|reproducers/.*\.npy|private/(.*\.log|harness/.*|imported/\w+)": None,
}


@functools.cache
def schema(name):
    return json.loads((ROOT / f"schemas/{name}.schema.json").read_text())


def check(name, value):
    Draft7Validator(schema(name)).validate(value)


def schema_of(file):
    plain = re.sub(r"reopened/\d+/", "", file)
    [name] = [name for pattern, name in SCHEMAS.items() if re.fullmatch(pattern, plain)]
    return name


def documents_in(files):
    """Each JSON value in a bundle's files, with the name of its schema."""
    for file, data in files.items():
        if name := schema_of(file):
            for text in lines_of(file, data) if ".jsonl" in file else [data]:
                yield name, json.loads(text)
        if name == "envelope":
            yield "statement", json.loads(payload_of(data))
