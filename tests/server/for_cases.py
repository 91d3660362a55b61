"""Answers to the generated set of `cases`, and to rows of a test's own."""

import json
import os
import re

from faults import Turn, fault
from solver import Json, Thought, answers


@answers(r"What is (\d+) \+ (\d+)\? Answer with the number only")
def add(match: re.Match[str], _: Json) -> str:
    return str(int(match[1]) + int(match[2]))


@answers(r"Which number comes after (\d+)\?")
def next_number(match: re.Match[str], _: Json) -> str:
    return str(int(match[1]) + 1)


@answers(r"How many coins does the (\w+) box hold\?")
def coins(match: re.Match[str], _: Json) -> str:
    return str(dict(re.findall(r"The (\w+) box holds (\d+)", match.string))[match[1]])


@answers(r"^Dictated reply: (.*)")
def dictated_reply(match: re.Match[str], _: Json) -> str:
    return match[1]


@answers(r"^Dictated calls: (.*)")
def dictated_calls(match: re.Match[str], _: Json) -> Thought:
    calls = json.loads(match[1])
    return Thought(calls=[(call["name"], json.dumps(call["arguments"])) for call in calls])


@fault("thought")
def near_miss_in_call(turn: Turn) -> None:
    turn.thought.calls = [(name, text.replace('"007"', "7")) for name, text in turn.thought.calls]


@fault("thought")
def answer_loops(turn: Turn) -> None:
    turn.thought.content += " and so on" * 300


@fault("thought")
def bad_request(turn: Turn) -> None:
    if turn.prompt.startswith("Dictated"):
        turn.refusal = (400, "cannot take " + turn.prompt)


@fault("thought")
def internal_error(turn: Turn) -> None:
    if turn.prompt.startswith("Dictated"):
        turn.refusal = (500, "it broke")


@fault("thought")
def dies_quoting_the_prompt(turn: Turn) -> None:
    print("ValueError: bad prompt", turn.prompt, flush=True)
    os.abort()
