"""The test server's switches. Each fault damages one stage of an otherwise healthy reply."""

import argparse
import json
import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from chat_template import UNTEMPLATED, split_begun
from generation import Generation
from sampler import Sampler
from solver import Json, Thought, solve, text_of


@dataclass
class Turn:
    """One request on its way through the server."""

    request: Json
    number: int  # counts the server's chat requests, from 1
    options: argparse.Namespace  # the server's
    api: str = "chat"  # or "responses", "completions", "messages" or "embeddings"
    model_name: str = ""
    adapter: str = ""
    created: int = field(default_factory=lambda: int(time.time()))
    sampler: Sampler = field(init=False)  # from the stage "model" on
    index: int = 0  # among the request's choices
    further_choices: list["Turn"] = field(default_factory=list)  # copies, for an `n` above 1
    vectors: list[list[float]] = field(default_factory=list)
    reasoning_field: str = "reasoning"
    decoded: bool = False  # it has left the batch, though its reply may still be on its way
    thought: Thought = field(default_factory=Thought)
    generation: Generation = field(default_factory=lambda: Generation([], None, {}))
    refusal: tuple[int, str] | None = None  # status and message
    terminator: bool = True
    context_limit: int = 0
    prompt_size: int = 0  # in tokens
    cached: int = 0  # of those
    running: dict[int, "Turn"] = field(default_factory=dict)  # all the server's, by number
    last_line: str = ""  # sent as it is after a stream's deltas
    outlives_client: bool = False
    token_ms: float = 0  # at first, the server's
    buffered: bool = False  # its stream is sent only once all of it is generated
    before_each_token: Callable[[], None] = lambda: None
    lock: AbstractContextManager[object] = field(default_factory=nullcontext)  # held to generate
    hijack: Callable[[BaseHTTPRequestHandler], None] | None = None  # answers in the server's place

    @property
    def others(self) -> list["Turn"]:
        return [one for one in list(self.running.values()) if one.number != self.number]

    @property
    def choices(self) -> list["Turn"]:
        return [self, *self.further_choices]

    @property
    def room(self) -> int:
        """For the reply, in tokens."""
        return max(1, self.context_limit - self.prompt_size)

    @property
    def thinking(self) -> bool | None:
        """As the request asked for it."""
        switch: bool | None = self.request.get("chat_template_kwargs", {}).get("enable_thinking")
        return switch

    @property
    def prompt(self) -> str:
        return text_of(self.request["messages"][-1])

    @property
    def streamed(self) -> bool:
        return bool(self.request.get("stream"))

    def solve(self, request: Json, thinks: bool = False) -> None:
        begun = "" if request.get(UNTEMPLATED) else split_begun(request)[1]
        self.thought = solve(request, thinks, begun)
        if self.thought.source == "toy model":
            self.sample({})

    def sample(self, forced_ranks: dict[int, int]) -> None:
        self.thought.content, self.thought.unfinished = self.sampler.write(self.index, forced_ranks)


Fault = Callable[[Turn], None]
# By stage, in order:
#   "parsing"     before defaults apply and the prompt's tokens are counted
#   "request"     before the context limit is checked
#   "prefill"     where the prefix cache is looked up
#   "model"       before the sampler runs
#   "thought"     for each choice, before stop strings and the token limit apply
#   "generation"  for each choice, after they do
# A request for embeddings has only the stage "embedding", once its vectors are made.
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
    turn.thought = Thought(turn.prompt, turn.thought.reasoning)


@fault("thought")
def empty_answer(turn: Turn) -> None:
    turn.thought = Thought()


def nearly(arguments: Json) -> Json:
    """The last argument is one off, or has one more space."""
    name, value = next(reversed(arguments.items()), ("extra", None))
    wrong = value + " " if isinstance(value, str) else value + 1 if type(value) is int else [value]
    return arguments | {name: wrong}


@fault("thought")
def near_miss(turn: Turn) -> None:
    content = turn.thought.content.lstrip()
    if content.startswith("{"):
        turn.thought.content = content[:-1] + ', "extra": 1}'
    else:
        turn.thought.content = content[:1] + content
    turn.thought.calls = [
        (name, json.dumps(nearly(json.loads(arguments))))
        # A wrong read only gets an error. It is the wrong write that a grader must see.
        if name not in ("get_count", "unlock_box")
        else (name, arguments)
        for name, arguments in turn.thought.calls
    ]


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
