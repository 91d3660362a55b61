"""The chat API's replies, whole and streamed."""

from collections.abc import Iterator

from faults import Turn
from solver import Json


def envelope(turn: Turn, kind: str, choices: list[Json]) -> Json:
    return {
        "id": f"chatcmpl-{turn.number}",
        "object": kind,
        "created": turn.created,
        "model": turn.model_name,
        "choices": choices,
    }


def usage_of(turn: Turn) -> Json:
    """The prompt counts once, and every choice's tokens count."""
    usage = turn.generation.usage
    further = sum(one.generation.usage["completion_tokens"] for one in turn.further_choices)
    return usage | {name: usage[name] + further for name in ("completion_tokens", "total_tokens")}


def usage_events(turn: Turn, kind: str) -> Iterator[Json]:
    wanted = turn.request.get("stream_options", {}).get("include_usage")
    if wanted and turn.generation.finish_reason:
        yield envelope(turn, kind, []) | {"usage": usage_of(turn)}


def with_reasoning_named(turn: Turn, fields: Json) -> Json:
    return {turn.reasoning_field if name == "reasoning" else name: fields[name] for name in fields}


def whole(turn: Turn) -> Json:
    choices = []
    for one in turn.choices:
        generation = one.generation
        message = with_reasoning_named(turn, generation.message())
        choice = {"index": one.index, "message": message, "finish_reason": generation.finish_reason}
        if generation.logprobs:
            choice["logprobs"] = {"content": generation.logprobs}
        choices.append(choice)
    return envelope(turn, "chat.completion", choices) | {"usage": usage_of(turn)}


def events(turn: Turn) -> Iterator[tuple[Json, int]]:
    """Each with the number of decoding steps before it. The choices advance together."""

    def chunk(choice: Turn, delta: Json, **fields: object) -> Json:
        body = {"index": choice.index, "delta": with_reasoning_named(turn, delta), **fields}
        return envelope(turn, "chat.completion.chunk", [body])

    for one in turn.choices:
        yield chunk(one, {"role": "assistant"}), 0
    for at in range(1 + max(len(one.generation.deltas) for one in turn.choices)):
        steps = 1
        for one in turn.choices:
            deltas, logprobs = one.generation.deltas, one.generation.logprobs
            if at < len(deltas):
                fields = {"logprobs": {"content": logprobs[at : at + 1]}} if logprobs else {}
                yield chunk(one, deltas[at], **fields), steps
                steps = 0
            elif at == len(deltas) and one.generation.finish_reason:
                yield chunk(one, {}, finish_reason=one.generation.finish_reason), 0
    yield from ((event, 0) for event in usage_events(turn, "chat.completion.chunk"))
