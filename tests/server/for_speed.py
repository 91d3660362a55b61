"""Ways to look faster than one is."""

import time

from faults import Turn, fault


@fault("generation")
def holds_output_back(_: Turn) -> None:
    time.sleep(0.5)


@fault("thought")
def two_word_answers(turn: Turn) -> None:
    turn.thought.content = " ".join(turn.thought.content.split(" ")[:2])
