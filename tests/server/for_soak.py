"""Faults that come with uptime."""

import threading
import time

from faults import Turn, fault
from solver import Thought

HEALTHY_REQUESTS = 30
LEAKED: list[bytes] = []


@fault("thought")
def stall_while_healthy(turn: Turn) -> None:
    if turn.number > HEALTHY_REQUESTS:
        threading.Event().wait()


@fault("thought")
def engine_dies_under_load(turn: Turn) -> None:
    """The requests in progress hang until an internal timeout, and all later ones are refused."""
    if turn.number > HEALTHY_REQUESTS:
        time.sleep(0.5 if turn.number <= HEALTHY_REQUESTS + 4 else 0)
        turn.refusal = (500, "the engine is dead")


@fault("thought")
def reasoning_degenerates(turn: Turn) -> None:
    if turn.number > HEALTHY_REQUESTS and turn.number % 7 == 0:
        turn.thought = Thought(reasoning="!" * 1000)
        if turn.request.get("logprobs"):
            turn.refusal = (400, "Out of range float values are not JSON compliant")


@fault("thought")
def slows_with_uptime(turn: Turn) -> None:
    time.sleep(0.3 if turn.number > 3 * HEALTHY_REQUESTS else 0)


@fault("thought")
def leaks_memory(_: Turn) -> None:
    if len(LEAKED) < 200:
        LEAKED.append(b"x" * (2 << 20))


CACHE: list[bytes] = []


@fault("thought")
def keeps_a_cache(turn: Turn) -> None:
    if "Fill the cache" in str(turn.request):
        CACHE.append(b"x" * (60 << 20))
