"""The prefix cache, and the faults that need several requests: of `isolation` and `capacity`."""

import collections
import itertools
import re
import threading

from chat_template import tools_text
from faults import FEATURES, Turn, fault
from solver import Json, Thought, answers, text_of

BLOCK_CHARACTERS = 256
cached_prefixes: set[int] = set()
past_answers: collections.deque[str] = collections.deque(maxlen=16)
uneven_batches = itertools.count(1)
scheduler = threading.Lock()


@answers(r"^Ticket: (\S+)\n.*What is the ticket\?")
def ticket(match: re.Match[str], _: Json) -> str:
    return match[1]


def use_prefix_cache(turn: Turn) -> None:
    text = "\n".join(map(text_of, turn.request["messages"]))
    key = hash((str(turn.request.get("cache_salt")), turn.adapter, tools_text(turn.request)))
    hits = 0
    for end in range(BLOCK_CHARACTERS, len(text), BLOCK_CHARACTERS):
        key = hash((key, text[end - BLOCK_CHARACTERS : end]))
        hits += key in cached_prefixes
        cached_prefixes.add(key)
    turn.cached = turn.prompt_size * hits * BLOCK_CHARACTERS // max(len(text), 1)


def report_cached_tokens(turn: Turn) -> None:
    turn.generation.usage["prompt_tokens_details"] = {"cached_tokens": turn.cached}


FEATURES.extend([("prefill", use_prefix_cache), ("generation", report_cached_tokens)])


@fault("prefill")
def cache_never_hits(turn: Turn) -> None:
    turn.cached = 0


@fault("prefill")
def follow_up_misses_cache(turn: Turn) -> None:
    if any(one["role"] == "assistant" for one in turn.request["messages"][:-1]):
        turn.cached = 0


@fault("generation")
def no_cached_count(turn: Turn) -> None:
    del turn.generation.usage["prompt_tokens_details"]


@fault("thought")
def shared_pool_overflow(turn: Turn) -> None:
    if sum(one.prompt_size for one in [turn, *turn.others]) > turn.context_limit:
        turn.refusal = (500, "Context size has been exceeded.")


@fault("request")
def serial_without_max_tokens(turn: Turn) -> None:
    if "max_tokens" not in turn.request:
        turn.lock = scheduler


@fault("request")
def one_slot(turn: Turn) -> None:
    turn.lock = scheduler


@fault("thought")
def stale_conversation(turn: Turn) -> None:
    """Once the server is full of old prompts, a new one in a batch may get an old one's slot."""
    if len(past_answers) == past_answers.maxlen and turn.others and turn.cached == 0:
        turn.thought = Thought(past_answers[0])
    else:
        past_answers.append(turn.thought.content)


@fault("thought")
def concurrent_divergence(turn: Turn) -> None:
    """One in twelve of the requests that share a batch with a prompt of quite another length."""
    uneven = any(abs(one.prompt_size - turn.prompt_size) > 64 for one in turn.others)
    if uneven and next(uneven_batches) % 12 == 0:
        turn.thought.content = turn.thought.content[:-1] + "0"


@fault("request")
def zombie_after_hangup(turn: Turn) -> None:
    turn.outlives_client = True


@fault("generation")
def usage_doubled(turn: Turn) -> None:
    usage = turn.generation.usage
    usage["total_tokens"] += usage["completion_tokens"]
    usage["completion_tokens"] *= 2
