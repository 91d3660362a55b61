"""From a thought to the tokens that a server sends: stop strings, token limits and usage."""

from dataclasses import dataclass

from chat_template import prompt_tokens, tokens_of
from solver import Json, Thought


@dataclass
class Generation:
    deltas: list[Json]  # one for each token
    finish_reason: str | None
    usage: Json
    logprobs: list[Json] | None = None  # one for each delta
    stop_string: str | None = None  # that ended it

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


def until_stop(request: Json, thought: Thought) -> tuple[Thought, str | None]:
    """A stop string ends the generation wherever it falls, in the thinking too."""
    found, least = None, request.get("min_tokens", 0)
    protected = len("".join(tokens_of(thought.content)[:least])) if least else 0
    for stop in request.get("stop", []):
        if stop in thought.reasoning:
            thought, found = Thought(reasoning=thought.reasoning.split(stop)[0]), stop
        elif (at := thought.content.find(stop, protected)) >= 0:
            thought, found = Thought(thought.content[:at], thought.reasoning), stop
    return thought, found


def generate(request: Json, thought: Thought, prompt_size: int | None = None) -> Generation:
    thought, stop = until_stop(request, thought)
    deltas: list[Json] = [{"reasoning": token} for token in tokens_of(thought.reasoning)]
    deltas += [{"content": token} for token in tokens_of(thought.content)]
    for index, (name, arguments) in enumerate(thought.calls):
        deltas += call_deltas(index, name, arguments)

    endless = request.get("ignore_eos") and "max_tokens" in request and not stop
    least = request["max_tokens"] if endless else request.get("min_tokens", 0)
    if not thought.unfinished:
        deltas += [{"content": " more"}] * (least - len(deltas))
    limit = request.get("max_tokens", len(deltas))
    cut = endless or thought.unfinished or len(deltas) > limit
    finish = "length" if cut else "tool_calls" if thought.calls else "stop"
    deltas = deltas[:limit]
    usage: Json = {
        "prompt_tokens": prompt_size or prompt_tokens(request),
        "completion_tokens": max(len(deltas), 0 if cut else 1),
    }
    usage["total_tokens"] = sum(usage.values())
    usage["completion_tokens_details"] = {
        "reasoning_tokens": sum("reasoning" in delta for delta in deltas)
    }
    return Generation(deltas, finish, usage, stop_string=None if cut else stop)
