"""Faults of streams, stop strings, usage and structured output."""

import re

from faults import Turn, fault
from generation import generate


def wants_json(turn: Turn) -> bool:
    return "response_format" in turn.request


@fault("generation")
def error_in_unknown_field(turn: Turn) -> None:
    if turn.streamed and turn.number % 4 == 0:
        turn.generation.deltas = []
        turn.generation.finish_reason = None
        turn.last_line = 'error: {"code": 500, "message": "the slot failed"}'


@fault("request")
def first_request_refused(turn: Turn) -> None:
    if turn.number == 1:
        turn.refusal = (503, "overloaded")


@fault("thought")
def stream_drops_words(turn: Turn) -> None:
    if turn.streamed and not wants_json(turn):
        turn.thought.content = re.sub(r'\w+ (?=")', "", turn.thought.content, count=1)


@fault("thought")
def stop_prefix_repeated(turn: Turn) -> None:
    for stop in turn.request.get("stop", []) if turn.streamed else []:
        near_miss = re.escape(stop[:-1]) + f"(?!{re.escape(stop[-1])})"
        turn.thought.content = re.sub(near_miss, r"\g<0> \g<0>", turn.thought.content)


@fault("generation")
def text_after_stop(turn: Turn) -> None:
    """The limit is checked first, so a stop in the last few tokens before it goes unnoticed."""
    unstopped = generate(turn.request | {"stop": []}, turn.thought)
    overshoot = len(unstopped.deltas) - len(turn.generation.deltas)
    if unstopped.finish_reason == "length" and 0 < overshoot <= 4:
        turn.generation = unstopped


@fault("generation")
def usage_omits_prompt(turn: Turn) -> None:
    if turn.api == "responses":
        usage = turn.generation.usage
        usage |= {"prompt_tokens": 0, "total_tokens": usage["completion_tokens"]}


@fault("thought")
def schema_ignored(turn: Turn) -> None:
    if "json_schema" in turn.request.get("response_format", {}):
        turn.solve(turn.request | {"response_format": {}})


@fault("thought")
def think_tag_in_json(turn: Turn) -> None:
    if wants_json(turn):
        turn.thought.content = turn.thought.content.replace(': "', ': "</think>', 1)


@fault("request")
def no_responses_api(turn: Turn) -> None:
    if turn.api == "responses":
        turn.refusal = (404, "not found")
