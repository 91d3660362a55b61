"""The Responses API, as a translation to and from chat. It carries text and reasoning."""

from collections.abc import Iterator

from faults import Turn
from generation import Generation
from solver import Json

DELTA_TYPES = {
    "content": "response.output_text.delta",
    "reasoning": "response.reasoning_text.delta",
}


def as_chat_part(part: Json) -> Json:
    if part["type"] == "input_image":
        return {"type": "image_url", "image_url": {"url": part["image_url"]}}
    return part | {"type": part["type"].removeprefix("input_").removeprefix("output_")}


def as_chat_message(item: Json) -> Json:
    parts = item.get("content")
    return item | {"content": list(map(as_chat_part, parts))} if isinstance(parts, list) else item


def as_chat_request(request: Json) -> Json:
    renamed = {"input": "messages", "max_output_tokens": "max_tokens"}
    chat = {renamed.get(name, name): value for name, value in request.items()}
    items = chat["messages"]
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    if chat.get("instructions"):
        items = [{"role": "system", "content": chat["instructions"]}, *items]
    return chat | {"messages": list(map(as_chat_message, items))}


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


def id_of(turn: Turn) -> str:
    return f"resp_{turn.number}"


def whole(turn: Turn) -> Json:
    return {"id": id_of(turn)} | response_of(turn.generation)


def events(turn: Turn) -> Iterator[tuple[Json, int]]:
    yield {"type": "response.created", "response": {"status": "in_progress"}}, 1
    for delta in turn.generation.deltas:
        for field in delta.keys() & DELTA_TYPES.keys():
            yield {"type": DELTA_TYPES[field], "delta": delta[field]}, 1
    if turn.generation.finish_reason:
        response = whole(turn)
        yield {"type": f"response.{response['status']}", "response": response}, 1
