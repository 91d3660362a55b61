"""Answers that call tools, and the faults of tool parsers."""

import json
import re
from collections.abc import Callable
from typing import Any

from faults import Turn, fault
from solver import Json, Thought, answers, call, text_of


def tool_results(request: Json) -> list[Json]:
    return [json.loads(text_of(one)) for one in request["messages"] if one["role"] == "tool"]


@answers(r"^Call get_forecast")
def forecasts(match: re.Match[str], _: Json) -> Thought:
    wishes = re.findall(r"for (\w+) for (\d+) days", match.string)
    return Thought(calls=[call("get_forecast", city=city, days=int(n)) for city, n in wishes])


@answers(r"^Look up the door code of (\w+)")
def door_code(match: re.Match[str], request: Json) -> str | Thought:
    results = tool_results(request)
    return (
        results[0]["door_code"]
        if results
        else Thought(calls=[call("get_door_code", person=match[1])])
    )


@answers(r"^Call save_note once\.([^\n]*)\n(.*)")
def note(match: re.Match[str], _: Json) -> Thought:
    text = json.loads(match[2]) if "JSON string" in match[1] else match[2]
    return Thought(calls=[call("save_note", text=text)])


@answers(r"^Call add_product with code (\d+), quantity (\d+), price ([\d.]+) and fragile (\w+)")
def product(match: re.Match[str], _: Json) -> Thought:
    quantity, price, fragile = map(json.loads, match.groups()[1:])
    arguments = {"code": match[1], "quantity": quantity, "price": price, "fragile": fragile}
    return Thought(calls=[call("add_product", **arguments)])


@answers(r"^Call ship_order .* name (\w+) and zip (\d+)\. The items are (\d+) and (\d+)")
def order(match: re.Match[str], _: Json) -> Thought:
    customer = {"name": match[1], "zip": match[2]}
    items = [int(match[3]), int(match[4])]
    return Thought(calls=[call("ship_order", customer=customer, items=items)])


@answers(r"^Call (get_\w+)\.$")
def bare_call(match: re.Match[str], _: Json) -> Thought:
    return Thought(calls=[call(match[1])])


def change_arguments(turn: Turn, change: Callable[[Any], Any]) -> None:
    turn.thought.calls = [
        call(name, **{key: change(value) for key, value in json.loads(arguments).items()})
        for name, arguments in turn.thought.calls
    ]


def is_cut_call(turn: Turn) -> bool:
    return turn.generation.finish_reason == "length" and "tool_calls" in turn.generation.message()


@fault("generation")
def cut_call_looks_complete(turn: Turn) -> None:
    if turn.streamed and is_cut_call(turn):
        turn.generation.finish_reason = "tool_calls"


@fault("generation")
def cut_call_leaks_markup(turn: Turn) -> None:
    if not turn.streamed and is_cut_call(turn):
        function = turn.generation.message()["tool_calls"][0]["function"]
        text = f'<tool_call>\n{{"name": "{function["name"]}", "arguments": {function["arguments"]}'
        turn.generation.deltas = [{"content": text}]


@fault("generation")
def required_call_missing(turn: Turn) -> None:
    if turn.request.get("tool_choice") == "required":
        turn.generation.deltas = [{"content": "Hello there."}]


@fault("thought")
def second_call_loses_arguments(turn: Turn) -> None:
    if turn.streamed:
        turn.thought.calls[1:] = [(name, "") for name, _ in turn.thought.calls[1:]]


@fault("thought")
def argument_type_changes(turn: Turn) -> None:
    if turn.streamed:
        change_arguments(turn, lambda value: str(value) if type(value) is int else value)


@fault("thought")
def strings_are_parsed(turn: Turn) -> None:
    def guess(value: Any) -> Any:
        try:
            return json.loads(value)
        except (TypeError, ValueError):
            return value

    change_arguments(turn, guess)


@fault("thought")
def crlf_becomes_lf(turn: Turn) -> None:
    change_arguments(turn, lambda one: one.replace("\r\n", "\n") if isinstance(one, str) else one)


@fault("request")
def no_tools(turn: Turn) -> None:
    if "tools" in turn.request:
        turn.refusal = (400, "this model does not support tools")


@fault("thought")
def arguments_escaped_twice(turn: Turn) -> None:
    def escaped(match: re.Match[str]) -> str:
        return json.dumps(match[0])[1:-1].replace("\\", "\\\\")

    if turn.streamed:
        turn.thought.calls = [
            (name, re.sub(r"[^\x00-\x7f]", escaped, text)) for name, text in turn.thought.calls
        ]


@fault("thought")
def harmony_leak(turn: Turn) -> None:
    if turn.thought.content and any(one["role"] == "tool" for one in turn.request["messages"]):
        turn.thought.content = "<|channel|>final<|message|>" + turn.thought.content


@fault("generation")
def tool_index_always_zero(turn: Turn) -> None:
    for delta in turn.generation.deltas if turn.streamed else []:
        for part in delta.get("tool_calls", []):
            part["index"] = 0
