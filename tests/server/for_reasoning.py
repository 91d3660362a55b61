"""The sums in JSON of the `reasoning` step, and the faults of reasoning parsers."""

import json
import re

from faults import Turn, fault
from for_preflight import schema_ignored, wants_json
from solver import Json, Thought, answers


@answers(r"^What is (\d+) \+ (\d+)\? Answer in JSON")
def addition(match: re.Match[str], request: Json) -> str:
    total = int(match[1]) + int(match[2])
    if schema := request.get("response_format", {}).get("json_schema"):
        return json.dumps(dict.fromkeys(schema["schema"]["properties"], total))
    return str(total)


@fault("thought")
def schema_lost_without_thinking(turn: Turn) -> None:
    if turn.thinking is False:
        schema_ignored(turn)


@fault("thought")
def answer_in_reasoning(turn: Turn) -> None:
    if turn.thinking is False and wants_json(turn):
        turn.thought = Thought(reasoning=turn.thought.content)


@fault("thought")
def json_turns_thinking_off(turn: Turn) -> None:
    if wants_json(turn):
        turn.thought.reasoning = ""


@fault("thought")
def reasoning_leak_after_tool(turn: Turn) -> None:
    after_tool = turn.request["messages"][-1]["role"] == "tool"
    if turn.streamed and after_tool and turn.request.get("tool_choice") == "auto":
        turn.thought = Thought(turn.thought.reasoning + turn.thought.content)


@fault("request")
def thinking_switch_ignored(turn: Turn) -> None:
    turn.request.pop("chat_template_kwargs", None)


@fault("generation")
def no_reasoning_count(turn: Turn) -> None:
    del turn.generation.usage["completion_tokens_details"]


@fault("request")
def reasoning_field_renamed(turn: Turn) -> None:
    turn.reasoning_field = "reasoning_content"
