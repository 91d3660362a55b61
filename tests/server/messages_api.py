"""Anthropic's Messages API, as a translation to and from chat."""

import json
from collections.abc import Iterator

from faults import Turn
from solver import Json
from validation import require, without_nulls

SHARED_FIELDS = ("model", "max_tokens", "temperature", "top_p", "top_k", "stream")
STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}


def as_chat_messages(message: Json) -> list[Json]:
    require(message["role"] in ("user", "assistant"), f"unknown role: {message['role']}")
    if isinstance(message["content"], str):
        return [message]
    results = []
    chat: Json = {"role": message["role"], "content": [], "tool_calls": []}
    for block in message["content"]:
        match block["type"]:
            case "tool_result":
                results.append({"role": "tool", "content": block.get("content")})
            case "tool_use":
                arguments = json.dumps(block["input"], ensure_ascii=False)
                function = {"name": block["name"], "arguments": arguments}
                chat["tool_calls"].append({"function": function})
            case "thinking":
                chat["reasoning"] = block["thinking"]
            case "image":
                source = block["source"]
                url = source.get("url") or f"data:{source['media_type']};base64,{source['data']}"
                chat["content"].append({"type": "image_url", "image_url": {"url": url}})
            case _:
                chat["content"].append(block)
    return results if results and not chat["content"] else [*results, chat]


def as_chat_tool(tool: Json) -> Json:
    function = {"name": tool["name"], "description": tool.get("description")}
    return {"function": without_nulls(function) | {"parameters": tool["input_schema"]}}


def as_chat_request(request: Json) -> Json:
    request = without_nulls(request)
    require("max_tokens" in request, "max_tokens is required")
    require(request["messages"], "messages must not be empty")
    system = [{"role": "system", "content": request["system"]}] if request.get("system") else []
    chat = {name: request[name] for name in SHARED_FIELDS if name in request}
    chat["messages"] = system + [
        one for old in request["messages"] for one in as_chat_messages(old)
    ]
    chat["stop"] = request.get("stop_sequences")
    chat["continue_final_message"] = True
    if "tools" in request:
        chat["tools"] = [as_chat_tool(tool) for tool in request["tools"]]
    if choice := request.get("tool_choice"):
        spellings = {"any": "required", "tool": {"function": {"name": choice.get("name")}}}
        chat["tool_choice"] = spellings.get(choice["type"], choice["type"])
        chat["parallel_tool_calls"] = not choice.get("disable_parallel_tool_use")
    if thinking := request.get("thinking"):
        chat["chat_template_kwargs"] = {"enable_thinking": thinking["type"] != "disabled"}
    return chat


def tool_use(call: Json) -> Json:
    try:
        arguments = json.loads(call["function"]["arguments"])
    except ValueError:  # not yet written, or cut by the limit
        arguments = {}
    name = call["function"]["name"]
    return {"type": "tool_use", "id": call["id"], "name": name, "input": arguments}


def ending_of(turn: Turn) -> Json:
    stop, finish = turn.generation.stop_string, turn.generation.finish_reason
    reason = "stop_sequence" if stop else STOP_REASONS.get(finish or "")
    return {"stop_reason": reason, "stop_sequence": stop}


def whole(turn: Turn) -> Json:
    message, usage = turn.generation.message(), turn.generation.usage
    blocks = []
    if message["reasoning"]:
        blocks.append({"type": "thinking", "thinking": message["reasoning"], "signature": ""})
    if message["content"]:
        blocks.append({"type": "text", "text": message["content"]})
    return {
        "id": f"msg_{turn.number}",
        "type": "message",
        "role": "assistant",
        "model": turn.model_name,
        "content": blocks + [tool_use(call) for call in message.get("tool_calls", [])],
        **ending_of(turn),
        "usage": {
            "input_tokens": usage["prompt_tokens"],
            "output_tokens": usage["completion_tokens"],
        },
    }


def block_and_change(delta: Json) -> tuple[Json | None, Json]:
    """The empty block that a chat delta belongs in, if it tells, and what it adds to that."""
    if "tool_calls" in delta:
        (call,) = delta["tool_calls"]
        change = {"type": "input_json_delta", "partial_json": call["function"]["arguments"]}
        return tool_use(call) if "id" in call else None, change
    kind, text = ("text", delta["content"]) if "content" in delta else ("thinking", *delta.values())
    return {"type": kind, kind: ""}, {"type": f"{kind}_delta", kind: text}


def events(turn: Turn) -> Iterator[tuple[Json, int]]:
    message = whole(turn)
    usage = message["usage"]
    empty: Json = {"content": [], "stop_reason": None, "stop_sequence": None}
    start = message | empty | {"usage": usage | {"output_tokens": 0}}
    yield {"type": "message_start", "message": start}, 0
    index, current = -1, None
    for delta in turn.generation.deltas:
        block, change = block_and_change(delta)
        if block and block != current:
            if current:
                yield {"type": "content_block_stop", "index": index}, 0
            index, current = index + 1, block
            yield {"type": "content_block_start", "index": index, "content_block": block}, 0
        yield {"type": "content_block_delta", "index": index, "delta": change}, 1
    if turn.generation.finish_reason:
        if current:
            yield {"type": "content_block_stop", "index": index}, 0
        yield {"type": "message_delta", "delta": ending_of(turn), "usage": usage}, 0
        yield {"type": "message_stop"}, 0
