"""Answers to the generated packets of `replay`, and a fault for each class of drift."""

import json
import re
from collections.abc import Callable

from faults import Turn, fault
from solver import Json, answers


@answers(r"reject if there are more than (\d+) (.+?)\. Otherwise hold .*? (\d+) (.+?)\. ")
def route(match: re.Match[str], _: Json) -> str:
    lines = re.findall(r"(F\d): The number of (.+) is (\d+)\.", match.string)
    facts = {name: (label, int(value)) for label, name, value in lines}
    cited = []
    for label, limit, name in (("reject", match[1], match[2]), ("hold", match[3], match[4])):
        cited.append(facts[name][0])
        if facts[name][1] > int(limit):
            return json.dumps({"route": label, "facts": cited})
    return json.dumps({"route": "proceed", "facts": cited})


def change_holds(turn: Turn, rewrite: Callable[[Json], str]) -> None:
    """Only the answers that hold are changed: a third of a generated set."""
    if turn.thought.content.startswith('{"route": "hold"'):
        turn.thought.content = rewrite(json.loads(turn.thought.content))


@fault("thought")
def holds_are_respaced(turn: Turn) -> None:
    change_holds(turn, lambda answer: json.dumps(answer, indent=1, sort_keys=True))


@fault("thought")
def holds_cite_in_reverse(turn: Turn) -> None:
    change_holds(turn, lambda answer: json.dumps(answer | {"facts": answer["facts"][::-1]}))


@fault("thought")
def holds_drop_a_fact(turn: Turn) -> None:
    change_holds(turn, lambda answer: json.dumps(answer | {"facts": answer["facts"][:1]}))


@fault("thought")
def holds_reject(turn: Turn) -> None:
    change_holds(turn, lambda answer: json.dumps(answer | {"route": "reject"}))


@fault("thought")
def holds_proceed(turn: Turn) -> None:
    change_holds(turn, lambda answer: json.dumps(answer | {"route": "proceed"}))


@fault("thought")
def holds_break_the_schema(turn: Turn) -> None:
    change_holds(turn, lambda answer: json.dumps(answer | {"note": 1}))


@fault("thought")
def holds_are_refused(turn: Turn) -> None:
    if turn.thought.content.startswith('{"route": "hold"'):
        turn.refusal = (500, "out of memory")
