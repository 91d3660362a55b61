"""OpenAI's legacy completions, as a translation to and from chat."""

import itertools
from collections.abc import Iterator

from chat_api import envelope, usage_events, usage_of
from chat_template import UNTEMPLATED, tokens_of
from faults import Turn
from sampler import scored
from solver import Json
from validation import require, without_nulls

KIND = "text_completion"


def as_chat_request(request: Json) -> Json:
    request = {"max_tokens": 16} | request  # an explicit null lifts the limit
    prompt = request.pop("prompt")
    prompt = prompt[0] if isinstance(prompt, list) and len(prompt) == 1 else prompt
    require(prompt and isinstance(prompt, str), "prompt must be one string, and not empty")
    listed = request.get("logprobs")
    return without_nulls(request) | {
        "messages": [{"role": "user", "content": prompt}],
        UNTEMPLATED: True,
        "logprobs": listed is not None,
        "top_logprobs": listed,
        "chat_template_kwargs": {"enable_thinking": False},
    }


def echoed_logprobs(turn: Turn) -> list[Json]:
    model, listed = turn.sampler.model, turn.request["top_logprobs"]
    entries = scored(model, model.opening, tokens_of(turn.prompt), listed)
    entries[0] |= {"logprob": None, "top_logprobs": None}  # nothing comes before it
    return entries


def legacy_logprobs(entries: list[Json], offset: int) -> Json:
    tokens = [one["token"] for one in entries]
    return {
        "tokens": tokens,
        "token_logprobs": [one["logprob"] for one in entries],
        # Unlike chat's, these always hold the chosen token.
        "top_logprobs": [
            None
            if one["top_logprobs"] is None
            else {other["token"]: other["logprob"] for other in [*one["top_logprobs"], one]}
            for one in entries
        ],
        "text_offset": list(itertools.accumulate(map(len, tokens), initial=offset))[:-1],
    }


def pieces_of(turn: Turn) -> Iterator[tuple[str, list[Json]]]:
    """The text and logprobs of the echo, and then of each token."""
    if turn.request.get("echo"):
        yield turn.prompt, echoed_logprobs(turn) if turn.request["logprobs"] else []
    for at, delta in enumerate(turn.generation.deltas):
        yield delta.get("content", ""), (turn.generation.logprobs or [])[at : at + 1]


def choice_of(
    turn: Turn, text: str, entries: list[Json], offset: int = 0, finish: str | None = None
) -> Json:
    logprobs = legacy_logprobs(entries, offset) if entries else None
    return {"index": turn.index, "text": text, "logprobs": logprobs, "finish_reason": finish}


def whole(turn: Turn) -> Json:
    choices = []
    for one in turn.choices:
        pieces = list(pieces_of(one))
        text = "".join(piece for piece, _ in pieces)
        entries = [entry for _, some in pieces for entry in some]
        choices.append(choice_of(one, text, entries, finish=one.generation.finish_reason))
    return envelope(turn, KIND, choices) | {"usage": usage_of(turn)}


def events(turn: Turn) -> Iterator[tuple[Json, int]]:
    for one in turn.choices:
        offset = 0
        for text, entries in pieces_of(one):
            yield envelope(turn, KIND, [choice_of(one, text, entries, offset)]), 1
            offset += len(text)
        if finish := one.generation.finish_reason:
            yield envelope(turn, KIND, [choice_of(one, "", [], finish=finish)]), 0
    yield from ((event, 0) for event in usage_events(turn, KIND))
