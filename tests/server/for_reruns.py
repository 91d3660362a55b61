"""Faults that come and go with no change to the server's identity."""

import importlib
import time

from faults import Turn, fault


@fault("thought")
def every_tenth_answer_wrong(turn: Turn) -> None:
    if turn.number % 10 == 0:
        turn.thought.content = "wrong"


@fault("thought")
def hangs_from_the_third_request(turn: Turn) -> None:
    if turn.number >= 3:
        time.sleep(600)


@fault("thought")
def loads_a_library_and_errs_once(turn: Turn) -> None:
    if turn.number == 1:
        importlib.import_module("sqlite3")
        turn.thought.content = "wrong"
