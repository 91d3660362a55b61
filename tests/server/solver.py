"""The test server's model: it reads each probe's prompt and works out the right answer."""

import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from schema_instances import instance_of

Json = dict[str, Any]

CAPITALS = {"France": "Paris", "Japan": "Tokyo", "England": "London", "Germany": "Berlin"}
STORY_WORDS = re.findall(r"\w+", "the a old quiet small went saw found over under near and then it")


@dataclass
class Thought:
    """What the model would generate if nothing cut it short."""

    content: str = ""
    reasoning: str = ""
    calls: list[tuple[str, str]] = field(default_factory=list)  # name, arguments as JSON text
    source: Literal["rule", "schema", "toy model"] = "rule"
    unfinished: bool = False  # the toy model writes no further than the token limit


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
    return "".join(part.get("text") or part.get("refusal") or "" for part in content)


def images_of(message: Json) -> list[Json]:
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    return [part for part in parts if part["type"] == "image_url"]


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


def answer_by_rule(request: Json) -> Thought | None:
    question = question_of(request)
    for pattern, rule in RULES:
        if match := pattern.search(question):
            try:
                answer = rule(match, request)
            except Exception:  # the prompt only looks like a probe's
                continue
            return Thought(answer) if isinstance(answer, str) else answer
    return None


def free_answer(request: Json, begun: str) -> Thought:
    """One from the toy model has no content yet."""
    thought = answer_by_rule(request)
    forbidden = thought and thought.calls and request.get("tool_choice") == "none"
    if thought and not forbidden and thought.content.startswith(begun):
        thought.content = thought.content.removeprefix(begun)
        return thought
    form = request.get("response_format", {})
    if form.get("json_schema") or form.get("type") == "json_object":
        schema = form.get("json_schema", {}).get("schema") or {"properties": {"answer": {}}}
        text = json.dumps(instance_of(schema), ensure_ascii=False)
        return Thought(text.removeprefix(begun), source="schema")
    return Thought(source="toy model")


def forced_tools(request: Json) -> list[Json]:
    """The reply must call one of these, if there are any."""
    choice = request.get("tool_choice")
    tools: list[Json] = [one["function"] for one in request.get("tools", [])]
    if not isinstance(choice, dict):
        return tools if choice == "required" else []
    allowed: Json = choice.get("allowed_tools", {"mode": "required", "tools": [choice]})
    names = [one["function"]["name"] for one in allowed["tools"] if allowed["mode"] == "required"]
    return [one for one in tools if one["name"] in names]


def solve(request: Json, thinks: bool = False, begun: str = "") -> Thought:
    thought = free_answer(request, begun)
    if tools := forced_tools(request):
        names = [one["name"] for one in tools]
        thought.calls = [one for one in thought.calls if one[0] in names]
        if not thought.calls:
            arguments = instance_of({"type": "object"} | (tools[0].get("parameters") or {}))
            thought = Thought(calls=[call(names[0], **arguments)], source="schema")
    if request.get("parallel_tool_calls") is False:
        del thought.calls[1:]
    if request.get("chat_template_kwargs", {}).get("enable_thinking", thinks) and not begun:
        # As real ones do, it quotes the question, thinks at some length, and then leaves a gap.
        rambling = " ".join(random.Random(0).choices(STORY_WORDS, k=70))
        thought.reasoning = f"The user says: {question_of(request)[-90:]} So, {rambling}."
        thought.content = thought.content and "\n\n" + thought.content
    return thought
