"""Reads door codes out of documents and conversations; and the faults at a context's limit."""

import json
import os
import re

from chat_template import prompt_tokens, tokens_of
from faults import Turn, fault
from for_fidelity import FAR_DOWN
from for_vision import images_in
from solver import Json, Thought, answers, text_of


def door_codes(request: Json) -> dict[str, str]:
    """A later statement overrides an earlier one."""
    text = "\n".join(map(text_of, request["messages"]))
    codes = dict(re.findall(r"door code of (\w+) is (?:now )?(\d+)", text))
    for name, other in re.findall(r"\n(\w+) has the same door code as (\w+)", text):
        codes[name] = codes.get(other, "unknown")
    return codes


def in_the_form_asked(question: str, request: Json, code: str) -> str:
    wants_colour = "the colour of the square" in question
    return f"{images_in(request)[0].colour()} {code}" if wants_colour else code


@answers(r"What is the door code of (\w+)(?: now)?\? (Answer .*)")
def recalled_code(match: re.Match[str], request: Json) -> str:
    return in_the_form_asked(match[2], request, door_codes(request).get(match[1], "unknown"))


@answers(r"Which of the three door codes is the largest number\? (Answer .*)")
def largest_code(match: re.Match[str], request: Json) -> str:
    largest = max(door_codes(request).values(), key=int, default="unknown")
    return in_the_form_asked(match[1], request, largest)


def is_over_limit(turn: Turn) -> bool:
    return bool(turn.prompt_size + turn.request.get("max_tokens", 1) > turn.context_limit)


def keep_last_tokens(turn: Turn, count: int) -> None:
    turn.request["messages"] = [
        {"role": "user", "content": "".join(tokens_of(turn.prompt)[-count:])}
    ]
    turn.prompt_size = prompt_tokens(turn.request)


@fault("generation")
def error_inside_200(turn: Turn) -> None:
    if turn.streamed and turn.refusal:
        code, message = turn.refusal
        turn.last_line = "data: " + json.dumps({"error": {"message": message, "code": code}})
        turn.refusal = turn.generation.finish_reason = None
        turn.generation.deltas = []


@fault("request")
def silent_truncation(turn: Turn) -> None:
    if is_over_limit(turn):
        keep_last_tokens(turn, turn.context_limit // 2)


@fault("request")
def window_below_advertised(turn: Turn) -> None:
    if turn.prompt_size > turn.context_limit // 2:
        keep_last_tokens(turn, turn.context_limit // 2)


@fault("request")
def limit_below_advertised(turn: Turn) -> None:
    turn.context_limit -= turn.context_limit // 10


@fault("thought")
def over_limit_crash(turn: Turn) -> None:
    if is_over_limit(turn):
        os._exit(1)


@fault("thought")
def garbage_past_length(turn: Turn) -> None:
    if turn.prompt_size > turn.context_limit // 2:
        turn.thought = Thought(source="toy model")
        turn.sample(dict.fromkeys(range(turn.sampler.settings.max_tokens), FAR_DOWN))
        tokens = tokens_of(turn.thought.content)
        if len(tokens) > 12:
            turn.thought = Thought("".join(tokens[:12]), source="toy model")


@fault("request")
def old_turns_dropped(turn: Turn) -> None:
    turn.request["messages"] = turn.request["messages"][-5:]
