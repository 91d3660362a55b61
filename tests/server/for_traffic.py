"""Faults that only some of a log's requests meet."""

import random

from faults import Turn, fault


@fault("thought")
def arguments_now_and_then(turn: Turn) -> None:
    """One call in twenty has JSON that its tool's schema does not allow."""
    if turn.thought.calls and random.random() < 0.05:
        turn.thought.calls = [(name, '{"days": "many"}') for name, _ in turn.thought.calls]


@fault("thought")
def json_lost_with_a_stop(turn: Turn) -> None:
    if turn.request.get("stop") and turn.request.get("response_format"):
        turn.thought.content = "Here it is: " + turn.thought.content


@fault("thought")
def answers_in_chinese(turn: Turn) -> None:
    if turn.thought.source == "rule" and turn.request.get("stream"):
        turn.thought.content = "首都是巴黎"


@fault("thought")
def refuses_one_request(turn: Turn) -> None:
    if "Atlantis" in str(turn.request["messages"]):
        turn.refusal = 500, "the template failed"
