"""The test server's model: it reads each probe's prompt and works out the right answer."""

import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

CAPITALS = {"France": "Paris", "Japan": "Tokyo", "England": "London", "Germany": "Berlin"}
STORY_WORDS = re.findall(r"\w+", "the a old quiet small went saw found over under near and then it")


@dataclass
class Thought:
    """What the model would generate if nothing cut it short."""

    content: str = ""
    reasoning: str = ""
    calls: list[tuple[str, str]] = field(default_factory=list)  # name, arguments as JSON text


Rule = Callable[[re.Match[str], Json], str | Thought]
RULES: list[tuple[re.Pattern[str], Rule]] = []


def answers(pattern: str) -> Callable[[Rule], Rule]:
    """Registers a rule for the prompts whose last user message holds the pattern."""

    def register(rule: Rule) -> Rule:
        RULES.append((re.compile(pattern, re.DOTALL), rule))
        return rule

    return register


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part.get("text", "") for part in content)


def images_of(message: Json) -> list[Json]:
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    return [part for part in parts if part["type"] == "image_url"]


def instance_of(schema: Json) -> Any:
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {name: instance_of(inner) for name, inner in schema.get("properties", {}).items()}
    return {"boolean": True, "integer": 1, "number": 1, "array": []}.get(schema["type"], "text")


@answers(r"capital of (\w+)\?")
def capital(match: re.Match[str], request: Json) -> str | Thought:
    if "Use find_capital" in match.string and request.get("tool_choice") != "none":
        return Thought(calls=[call("find_capital", country=match[1])])
    return CAPITALS[match[1]]


@answers(r"keys name and age.* (\w+) is (\d+) years old")
def person(match: re.Match[str], _: Json) -> str:
    return json.dumps({"name": match[1], "age": int(match[2])})


@answers(r"(?:write nothing else: |and nothing else:\n)(.*)")
def copy(match: re.Match[str], _: Json) -> str:
    return match[1]


@answers(r"Write a long, detailed story")
def story(match: re.Match[str], _: Json) -> str:
    return " ".join(random.Random(match.string).choices(STORY_WORDS, k=400))


def question_of(request: Json) -> str:
    """What the user said last."""
    users = [one for one in request["messages"] if one["role"] == "user"]
    return text_of((users or request["messages"])[-1])


def call(name: str, /, **arguments: Any) -> tuple[str, str]:
    return name, json.dumps(arguments, ensure_ascii=False)


def free_answer(request: Json) -> Thought:
    question = question_of(request)
    for pattern, rule in RULES:
        if match := pattern.search(question):
            answer = rule(match, request)
            return Thought(answer) if isinstance(answer, str) else answer
    if schema := request.get("response_format", {}).get("json_schema"):
        return Thought(json.dumps(instance_of(schema["schema"])))
    return Thought("Hello there.")


def forced_tool(request: Json) -> Json | None:
    choice = request.get("tool_choice")
    tools: list[Json] = [one["function"] for one in request.get("tools", [])]
    if isinstance(choice, dict):
        return next(one for one in tools if one["name"] == choice["function"]["name"])
    return tools[0] if choice == "required" else None


def solve(request: Json, thinks: bool = False) -> Thought:
    thought = free_answer(request)
    if not thought.calls and (tool := forced_tool(request)):
        thought = Thought(calls=[call(tool["name"], **instance_of(tool["parameters"]))])
    if request.get("chat_template_kwargs", {}).get("enable_thinking", thinks):
        # As real ones do, it quotes the question, thinks at some length, and then leaves a gap.
        rambling = " ".join(random.Random(0).choices(STORY_WORDS, k=70))
        thought.reasoning = f"The user says: {question_of(request)[-90:]} So, {rambling}."
        thought.content = thought.content and "\n\n" + thought.content
    return thought
