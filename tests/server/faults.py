"""The test server's switches. Each fault damages one stage of an otherwise healthy reply."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from generation import Generation
from solver import Json, Thought, text_of


@dataclass
class Turn:
    """One request on its way through the server."""

    request: Json
    number: int  # counts the server's chat requests, from 1
    thought: Thought = field(default_factory=Thought)
    generation: Generation = field(default_factory=lambda: Generation([], None, {}))
    refusal: tuple[int, str] | None = None  # status and message
    terminator: bool = True

    @property
    def prompt(self) -> str:
        return text_of(self.request["messages"][-1])

    @property
    def streamed(self) -> bool:
        return bool(self.request.get("stream"))


Fault = Callable[[Turn], None]
# By stage: "thought" comes before stop strings and the token limit apply, and "generation" after.
FAULTS: dict[str, tuple[str, Fault]] = {}
# Healthy behaviour that is added in the same way, and is always on.
FEATURES: list[tuple[str, Fault]] = []


def fault(stage: str) -> Callable[[Fault], Fault]:
    def register(damage: Fault) -> Fault:
        FAULTS[damage.__name__.replace("_", "-")] = (stage, damage)
        return damage

    return register


@fault("thought")
def echo(turn: Turn) -> None:
    turn.thought = Thought(turn.prompt)


@fault("thought")
def empty_answer(turn: Turn) -> None:
    turn.thought = Thought()


@fault("thought")
def near_miss(turn: Turn) -> None:
    content = turn.thought.content
    if content.startswith("{"):
        turn.thought.content = content[:-1] + ', "extra": 1}'
    else:
        turn.thought.content = content[:1] + content


@fault("thought")
def prose_before_json(turn: Turn) -> None:
    if turn.thought.content.startswith("{"):
        turn.thought.content = "Here is the JSON: " + turn.thought.content


@fault("thought")
def long_answers_fall_short(turn: Turn) -> None:
    turn.thought.content = " ".join(turn.thought.content.split(" ")[:91])


@fault("thought")
def error_names_a_path(turn: Turn) -> None:
    turn.refusal = (500, "cannot read /home/alice/models/secret-project.gguf")


@fault("thought")
def crash_on_third_request(turn: Turn) -> None:
    if turn.number == 3:
        os.abort()


@fault("generation")
def stream_ends_early(turn: Turn) -> None:
    if turn.streamed and turn.number % 5 == 0:
        turn.generation.deltas = turn.generation.deltas[:2]
        turn.generation.finish_reason = None
        turn.terminator = False
