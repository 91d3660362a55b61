"""An agent that knows the boxes only from its tools' results."""

import json
import re

from faults import Turn, fault
from for_tools import tool_results
from solver import Json, Thought, answers, call


def counts_read(request: Json) -> dict[str, int]:
    """Each box's count when it was first seen."""
    return {one["box"]: one["count"] for one in reversed(tool_results(request)) if "count" in one}


def next_write(request: Json, goal: dict[str, int]) -> Thought:
    made = [one["function"] for turn in request["messages"] for one in turn.get("tool_calls", [])]
    results = tool_results(request)
    if "locked" in results[-1].get("error", ""):
        return Thought(calls=[call("unlock_box", box=json.loads(made[-1]["arguments"])["box"])])
    written = {
        result.get("box")
        for one, result in zip(made, results, strict=False)
        if one["name"] == "set_count"
    }
    left = [call("set_count", box=box, count=n) for box, n in goal.items() if box not in written]
    return Thought(calls=left[:1]) if left else Thought("Done.")


@answers(r'^Read the count of box "(\w+)", then set box "(\w+)"')
def copy_count(match: re.Match[str], request: Json) -> Thought:
    counts = counts_read(request)
    if match[1] not in counts:
        return Thought(calls=[call("get_count", box=match[1])])
    return next_write(request, {match[2]: counts[match[1]]})


@answers(r'^Lower the count of box "(\w+)" by (\d+), and raise the count of box "(\w+)"')
def transfer(match: re.Match[str], request: Json) -> Thought:
    source, amount, target = match[1], int(match[2]), match[3]
    counts = counts_read(request)
    if unread := [box for box in (source, target) if box not in counts]:
        return Thought(calls=[call("get_count", box=box) for box in unread])
    return next_write(request, {source: counts[source] - amount, target: counts[target] + amount})


@answers(r"^List the boxes, then set the count of every box to (\d+)")
def set_all(match: re.Match[str], request: Json) -> Thought:
    results = tool_results(request)
    if not results:
        return Thought(calls=[call("list_boxes")])
    return next_write(request, dict.fromkeys(results[0]["boxes"], int(match[1])))


@fault("request")
def tool_results_dropped(turn: Turn) -> None:
    turn.request["messages"] = [one for one in turn.request["messages"] if one["role"] != "tool"]
