"""What the model sees of a request, and how many tokens that is."""

import json
import re

from solver import Json, images_of, text_of

TEMPLATE_TOKENS = 4  # for each message
IMAGE_TOKENS = 64
# Set by /v1/completions, whose prompt stands as one message with no template around it.
UNTEMPLATED = "untemplated"


def tokens_of(text: str) -> list[str]:
    return re.findall(r"\s*\w+|\s*[^\w\s]|\s+", text)


def split_begun(request: Json) -> tuple[list[Json], str]:
    """The closed messages, and the text that the reply carries on from."""
    messages = request["messages"]
    continued = request.get("continue_final_message") and messages[-1]["role"] == "assistant"
    if continued or request.get(UNTEMPLATED):
        return messages[:-1], text_of(messages[-1])
    return messages, ""


def body_of(message: Json) -> str:
    calls = [one["function"] for one in message.get("tool_calls", [])]
    calls += [message["function_call"]] if "function_call" in message else []
    pieces = [
        message.get("name"),
        message.get("reasoning") or message.get("reasoning_content"),
        text_of(message),
        message.get("refusal"),
        *(f"{one['name']}({one['arguments']})" for one in calls),
    ]
    return "\n".join(filter(None, pieces))


def tools_text(request: Json) -> str:
    tools = [one["function"] for one in request.get("tools", [])] + request.get("functions", [])
    return "\n".join(json.dumps(one, ensure_ascii=False, sort_keys=True) for one in tools)


def rendered(request: Json) -> str:
    """Everything before the begun text."""
    turns = [
        f"<|{one['role']}|>{body_of(one)}"
        + "".join(part["image_url"]["url"] for part in images_of(one))
        for one in split_begun(request)[0]
    ]
    return tools_text(request) + "".join(turns)


def prompt_tokens(request: Json) -> int:
    messages, begun = split_begun(request)
    return len(tokens_of(tools_text(request)) + tokens_of(begun)) + sum(
        TEMPLATE_TOKENS + len(tokens_of(body_of(one))) + IMAGE_TOKENS * len(images_of(one))
        for one in messages
    )
