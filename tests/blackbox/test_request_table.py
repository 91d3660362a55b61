"""The manual has a row for all that OpenAI's package can send, and each row is true."""

import json
import shlex
import typing

import pytest
from harness import ROOT, Bench
from manual import table_rows
from openai.types import chat
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

PAGE = ROOT / "docs/reference/requests.md"
FIELDS = table_rows(PAGE, "Field")
SHAPES = table_rows(PAGE, "Shape")


def dictionaries_in(annotation):
    if hasattr(annotation, "__required_keys__"):
        return [annotation]
    return [one for inner in typing.get_args(annotation) for one in dictionaries_in(inner)]


def tag_of(dictionary, key):
    annotation = typing.get_type_hints(dictionary)[key]
    while not isinstance(annotation, str):
        (annotation,) = typing.get_args(annotation)
    return annotation


def shapes_in_the_package():
    """As "ROLE.MEMBER", and "ROLE.MEMBER[TYPE]" for the items of a list."""
    for message in dictionaries_in(chat.ChatCompletionMessageParam):
        role = tag_of(message, "role")
        for member, annotation in typing.get_type_hints(message).items():
            if member in {"content", "tool_calls"}:
                items = dictionaries_in(annotation)
                yield from (f"{role}.{member}[{tag_of(item, 'type')}]" for item in items)
            if member not in {"role", "tool_calls"}:
                yield f"{role}.{member}"


def shapes_in(request):
    for message in request["messages"]:
        for member, value in message.items():
            name = f"{message['role']}.{member}"
            yield from (
                [f"{name}[{one['type']}]" for one in value] if type(value) is list else [name]
            )


def names_in(rows):
    return {name for row in rows for name in row[0].split(", ")}


def test_every_field_has_a_row():
    fields = set(typing.get_type_hints(CompletionCreateParamsStreaming))
    assert len(fields) > 30
    assert fields <= names_in(FIELDS)


def test_every_shape_of_message_has_a_row():
    shapes = set(shapes_in_the_package())
    assert "user.content[image_url]" in shapes
    assert shapes <= names_in(SHAPES)


@pytest.fixture(scope="module")
def sent(tmp_path_factory):
    """By check, the requests that the incumbent got."""
    bench = Bench(tmp_path_factory.mktemp("requests"))
    old, new = (bench.service("--adapter", "tuned").start() for _ in range(2))
    profiles = {"incumbent": old, "candidate": new}
    campaign = {name: one.attached(model="test-model") for name, one in profiles.items()}
    kinds = ["surface", "rendering", "sampler", "parameters"]
    run = bench.run(campaign | {"step": [{"kind": kind} for kind in kinds]})
    old.stop()
    new.stop()
    requests = {}
    for line in bench.qualify("show", run.bundle, "--curl").out.splitlines():
        if line.startswith("#"):
            _, step, _, case = line.split()
            check = requests.setdefault(f"{step}.{case.split('#')[0]}", [])
        elif "/chat/completions" in line:
            check.append(json.loads(shlex.split(line)[-1]))
    return requests


@pytest.mark.parametrize(
    ("rows", "parts_of"), [(FIELDS, list), (SHAPES, shapes_in)], ids=["fields", "shapes"]
)
def test_each_check_sends_what_its_row_says(sent, rows, parts_of):
    for names, checks, how in rows:
        assert how, names
        if checks:
            requests = [one for check in checks.split(", ") for one in sent[check]]
            assert set(names.split(", ")) <= {part for one in requests for part in parts_of(one)}
