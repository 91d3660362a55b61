"""The Responses API, as a translation to and from chat. It carries text and reasoning."""

from collections.abc import Iterator

from generation import Generation
from solver import Json

DELTA_TYPES = {
    "content": "response.output_text.delta",
    "reasoning": "response.reasoning_text.delta",
}


def as_chat_request(request: Json) -> Json:
    renamed = {"input": "messages", "max_output_tokens": "max_tokens"}
    return {renamed.get(name, name): value for name, value in request.items()}


def response_of(generation: Generation) -> Json:
    message = generation.message()
    output = [
        {"type": item, "content": [{"type": part, "text": message[field]}]}
        for field, item, part in [
            ("reasoning", "reasoning", "reasoning_text"),
            ("content", "message", "output_text"),
        ]
        if message[field]
    ]
    usage = {
        name.replace("prompt", "input").replace("completion", "output"): value
        for name, value in generation.usage.items()
    }
    status = "incomplete" if generation.finish_reason == "length" else "completed"
    return {"object": "response", "status": status, "output": output, "usage": usage}


def response_events(generation: Generation) -> Iterator[Json]:
    yield {"type": "response.created", "response": {"status": "in_progress"}}
    for delta in generation.deltas:
        for field, text in delta.items():
            yield {"type": DELTA_TYPES[field], "delta": text}
    if generation.finish_reason:
        response = response_of(generation)
        yield {"type": f"response.{response['status']}", "response": response}
