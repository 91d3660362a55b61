"""Which chat requests the server takes."""

import math

from solver import Json

ROLES = ("system", "developer", "user", "assistant", "tool", "function")
PART_TYPES = ("text", "refusal", "image_url", "video_url")
# The least and the most. A field whose least is an integer takes only integers.
RANGES: dict[str, tuple[float, float]] = {
    "temperature": (0.0, math.inf),
    "top_p": (0.0, 1),
    "top_k": (-1, math.inf),
    "min_p": (0.0, 1),
    "seed": (-(2**63), 2**64),
    "presence_penalty": (-2.0, 2),
    "frequency_penalty": (-2.0, 2),
    "repetition_penalty": (1e-6, math.inf),
    "min_tokens": (0, math.inf),
    "max_tokens": (1, math.inf),
    "max_completion_tokens": (1, math.inf),
    "n": (1, 128),
    "top_logprobs": (0, 20),
}
TYPES = {
    **dict.fromkeys(["messages", "tools", "functions", "stop"], list),
    **dict.fromkeys(["logit_bias", "response_format", "stream_options"], dict),
    "chat_template_kwargs": dict,
    "model": str,
}
# What reading a request of the wrong shape raises.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError)


class Refused(Exception):
    """Its arguments are a status and a message."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Refused(400, message)


def without_nulls(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def tidied(request: Json) -> Json:
    """With one spelling of each thing: no nulls, and `stop` as a list."""
    request = without_nulls(request)
    request["messages"] = [{"content": ""} | without_nulls(one) for one in request["messages"]]
    if isinstance(request.get("stop"), str):
        request["stop"] = [request["stop"]]
    return request


def check_message(message: Json) -> None:
    require(message.get("role") in ROLES, f"unknown role: {message.get('role')}")
    require("audio" not in message, "audio is not supported")
    for part in [] if isinstance(message["content"], str) else message["content"]:
        require(part["type"] in PART_TYPES, f"{part['type']} parts are not supported")
    for call in message.get("tool_calls", []):
        require("function" in call, "only calls of functions are supported")


def check_tools(request: Json) -> None:
    tools = request.get("tools", [])
    require(all("function" in one for one in tools), "only function tools are supported")
    names = [one["function"]["name"] for one in tools]
    choice = request.get("tool_choice", "auto")
    if isinstance(choice, str):
        require(choice in ("none", "auto", "required"), f"unknown tool_choice: {choice}")
        require(tools or choice != "required", "tool_choice needs tools")
        return
    chosen = choice["allowed_tools"]["tools"] if "allowed_tools" in choice else [choice]
    known = [one.get("function", {}).get("name") in names for one in chosen]
    require(known and all(known), "tool_choice names no function in tools")


def check(request: Json, least_tokens: int = 1) -> None:
    for name, kind in TYPES.items():
        require(isinstance(request.get(name, kind()), kind), f"{name} has the wrong type")
    for name, (least, most) in (RANGES | {"max_tokens": (least_tokens, math.inf)}).items():
        value = request.get(name, least)
        require(type(value) in (int, type(least)), f"{name} has the wrong type")
        require(least <= value <= most, f"{name} must be from {least} to {most}")
    require(request["messages"], "messages must not be empty")
    for message in request["messages"]:
        check_message(message)
    check_tools(request)
    salt = request.get("cache_salt") or ""
    require(len(salt) <= 128 and not set(salt) & set("@/\\\0"), "cache_salt is invalid")
    stops = request.get("stop", [])
    require(all(one and isinstance(one, str) for one in stops), "stop must hold non-empty strings")
    for token_id, bias in request.get("logit_bias", {}).items():
        require(int(token_id) >= 0 and math.isfinite(bias), "logit_bias is invalid")
    require("audio" not in request.get("modalities", []), "audio is not supported")
