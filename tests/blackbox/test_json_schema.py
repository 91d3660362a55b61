"""The grader agrees with Python's jsonschema on random 2020-12 schemas."""

import json
import random

from harness import child
from jsonschema import Draft202012Validator

NAMES = ["a", "b", "cc"]


def value(chance, depth=2):
    size = range(chance.randrange(4))
    if depth and chance.random() < 0.35:
        return [value(chance, depth - 1) for _ in size]
    if depth and chance.random() < 0.55:
        return {chance.choice(NAMES): value(chance, depth - 1) for _ in size}
    return chance.choice([None, True, 0, 1, 2.0, 2.5, "", "a", "éb"])


def schema(chance, depth=2):
    def inner():
        return schema(chance, depth - 1) if depth else chance.random() < 0.6

    def several():
        return [inner() for _ in range(chance.randrange(1, 3))]

    makers = {
        "type": lambda: chance.sample(
            ["null", "integer", "number", "string", "array", "object"], 3
        ),
        "enum": lambda: [value(chance, 1) for _ in range(4)],
        "required": lambda: chance.sample(NAMES, 1),
        "dependentRequired": lambda: {"a": ["b"]},
        "uniqueItems": lambda: True,
        "pattern": lambda: chance.choice(["^a", "b$", "^(?!a)."]),
        "$ref": lambda: "#/$defs/short",
        "patternProperties": lambda: {"^c": inner()},
    }
    counts = "minimum exclusiveMinimum exclusiveMaximum multipleOf minLength maxItems minContains"
    makers |= {
        key: lambda: chance.randrange(1, 3) for key in f"{counts} maxContains maxProperties".split()
    }
    single = "not if then else items contains additionalProperties propertyNames"
    makers |= dict.fromkeys(f"{single} unevaluatedItems unevaluatedProperties".split(), inner)
    makers |= dict.fromkeys(["allOf", "anyOf", "oneOf", "prefixItems"], several)
    makers |= {
        key: lambda: {chance.choice(NAMES): inner()} for key in ["properties", "dependentSchemas"]
    }
    return {key: makers[key]() for key in chance.sample(sorted(makers), 2 + depth)}


def test_it_agrees_with_another_validator(bench):
    chance = random.Random(1)
    shared = {
        "$defs": {"short": {"properties": {"a": True}, "prefixItems": [True], "maxLength": 1}}
    }
    pairs = [(schema(chance) | shared | {"minItems": 0}, value(chance)) for _ in range(1200)]
    rows = [
        json.dumps({"prompt": f"Copy, and write nothing else: {json.dumps(one)}", "expect": rules})
        for rules, one in pairs
    ]
    bench.write("cases.jsonl", "\n".join(rows))
    step = {"kind": "cases", "file": "cases.jsonl", "grader": "json_schema"}
    run = bench.run({"candidate": child(), "step": [step]})
    assert run.out, run
    ours = [one["passed"] for one in bench.show(run.bundle)]
    theirs = [Draft202012Validator(rules).is_valid(one) for rules, one in pairs]
    assert 300 < sum(theirs) < 900
    assert [
        pair for pair, one, other in zip(pairs, ours, theirs, strict=True) if one != other
    ] == []
