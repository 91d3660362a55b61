"""Faults that fail no request, and cost only time or memory."""

import threading
import time

from faults import Turn, fault

LONG_PROMPT_TOKENS = 200
LEFT_BEHIND: list[bytes] = []
no_long_prefill = threading.Event()
no_long_prefill.set()


@fault("thought")
def slow_first_token(_: Turn) -> None:
    time.sleep(0.1)


@fault("thought")
def slow_long_prompts(turn: Turn) -> None:
    time.sleep(0.1 if turn.prompt_size - turn.cached > LONG_PROMPT_TOKENS else 0)


@fault("thought")
def long_prefill_stalls_others(turn: Turn) -> None:
    """A long prompt takes no longer than it did, but no stream moves meanwhile."""

    def wait() -> None:
        no_long_prefill.wait()

    turn.before_each_token = wait
    if (tokens := turn.prompt_size - turn.cached) > LONG_PROMPT_TOKENS:
        no_long_prefill.clear()
        threading.Timer(turn.options.prefill_token_ms * tokens / 1000, no_long_prefill.set).start()


@fault("thought")
def stream_buffered(turn: Turn) -> None:
    turn.buffered = True


@fault("thought")
def slow_under_load(turn: Turn) -> None:
    turn.token_ms *= 2 if len(turn.others) > 1 else 1


@fault("thought")
def memory_per_request(_: Turn) -> None:
    LEFT_BEHIND.append(b"x" * (256 << 10))


@fault("thought")
def half_as_fast(turn: Turn) -> None:
    turn.token_ms *= 2
