"""Logprobs, and the faults that only they reveal."""

import math
import random
import re

from faults import FEATURES, Turn, fault
from solver import STORY_WORDS, Json, answers

OPENINGS = (
    r"^(?:Describe a \w+ in winter|Write a poem about|Write Python code for|Give one fact about"
    r"|Invent a sum about|Say in French|Begin a story about|List three uses of)"
)


@answers(OPENINGS)
def open_ended(match: re.Match[str], _: Json) -> str:
    return " ".join(random.Random(match.string).choices(STORY_WORDS, k=100))


def set_logprobs(turn: Turn, best: float) -> None:
    """The chosen token has probability `best`, and each alternative half of what is left."""
    if not turn.request.get("logprobs"):
        return
    turn.generation.logprobs = []
    for delta in turn.generation.deltas:
        token = delta.get("content") or delta.get("reasoning") or ""
        chosen = {"token": token, "logprob": math.log(best)}
        others = [
            {"token": f"<{rank}>", "logprob": math.log((1 - best) / 2**rank)}
            for rank in range(1, turn.request.get("top_logprobs", 0))
        ]
        turn.generation.logprobs.append(chosen | {"top_logprobs": [chosen, *others]})


FEATURES.append(("generation", lambda turn: set_logprobs(turn, 0.8)))


@fault("thought")
def speculation_changes_output(turn: Turn) -> None:
    """The same wrong draft token is accepted each time, so the server agrees with itself."""
    words = turn.thought.content.split(" ")
    if len(words) >= 100:
        words[random.Random(turn.prompt).randrange(4, 40)] = "drafted"
        turn.thought.content = " ".join(words)


@fault("generation")
def logits_flattened(turn: Turn) -> None:
    """The text stays the same, as it often does under coarse quantisation."""
    set_logprobs(turn, 0.6)


@fault("generation")
def logprobs_ignored(turn: Turn) -> None:
    turn.generation.logprobs = None


@fault("thought")
def logprobs_refused(turn: Turn) -> None:
    if turn.request.get("logprobs"):
        turn.refusal = (400, "logprobs are not supported")


@fault("generation")
def logprobs_zero_after_first(turn: Turn) -> None:
    """As llama-server gives them under speculative decoding."""
    for position in (turn.generation.logprobs or [])[1:]:
        position.update(logprob=0, top_logprobs=[])


@fault("generation")
def logprobs_end_after_first(turn: Turn) -> None:
    if turn.generation.logprobs:
        turn.generation.logprobs[1:] = []
