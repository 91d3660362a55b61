"""From a thought to the tokens that a server sends: stop strings, token limits and usage."""

import re
from dataclasses import dataclass

from solver import Json, Thought, images_of, text_of

TEMPLATE_TOKENS = 4  # for each message
IMAGE_TOKENS = 64


def tokens_of(text: str) -> list[str]:
    return re.findall(r"\s*\w+|\s*[^\w\s]|\s+", text)


def prompt_tokens(request: Json) -> int:
    return sum(
        TEMPLATE_TOKENS + len(tokens_of(text_of(one))) + IMAGE_TOKENS * len(images_of(one))
        for one in request["messages"]
    )


@dataclass
class Generation:
    deltas: list[Json]  # one for each token
    finish_reason: str | None
    usage: Json
    logprobs: list[Json] | None = None  # one for each delta

    def message(self) -> Json:
        message: Json = {"role": "assistant"}
        for name in ("content", "reasoning"):
            message[name] = "".join(delta.get(name, "") for delta in self.deltas) or None
        for delta in self.deltas:
            for part in delta.get("tool_calls", []):
                calls = message.setdefault("tool_calls", [])
                if "id" in part:
                    function = dict(part["function"])
                    calls.append({"id": part["id"], "type": "function", "function": function})
                else:
                    calls[part["index"]]["function"]["arguments"] += part["function"]["arguments"]
        return message


def call_deltas(index: int, name: str, arguments: str) -> list[Json]:
    opening = {
        "id": f"call_{index}",
        "type": "function",
        "function": {"name": name, "arguments": ""},
    }
    parts: list[Json] = [
        opening,
        *({"function": {"arguments": one}} for one in tokens_of(arguments)),
    ]
    return [{"tool_calls": [{"index": index, **part}]} for part in parts]


def until_stop(request: Json, thought: Thought) -> Thought:
    """A stop string ends the generation wherever it falls, in the thinking too."""
    for stop in request.get("stop", []):
        if stop in thought.reasoning:
            thought = Thought(reasoning=thought.reasoning.split(stop)[0])
        elif stop in thought.content:
            thought = Thought(thought.content.split(stop)[0], thought.reasoning)
    return thought


def generate(request: Json, thought: Thought, prompt_size: int | None = None) -> Generation:
    thought = until_stop(request, thought)
    deltas: list[Json] = [{"reasoning": token} for token in tokens_of(thought.reasoning)]
    deltas += [{"content": token} for token in tokens_of(thought.content)]
    for index, (name, arguments) in enumerate(thought.calls):
        deltas += call_deltas(index, name, arguments)

    limit = request.get("max_tokens", len(deltas))
    finish = "length" if len(deltas) > limit else "tool_calls" if thought.calls else "stop"
    if request.get("ignore_eos") and "max_tokens" in request:
        deltas += [{"content": " more"}] * (limit - len(deltas))
        finish = "length"
    deltas = deltas[:limit]
    usage: Json = {
        "prompt_tokens": prompt_size or prompt_tokens(request),
        "completion_tokens": max(1, len(deltas)),
    }
    usage["total_tokens"] = sum(usage.values())
    usage["completion_tokens_details"] = {
        "reasoning_tokens": sum("reasoning" in delta for delta in deltas)
    }
    return Generation(deltas, finish, usage)
