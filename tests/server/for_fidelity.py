"""Logprobs, and the faults that only they reveal."""

import math
import random

from chat_template import tokens_of
from faults import FEATURES, Turn, fault
from sampler import COLDEST, scored
from solver import Json

FAR_DOWN = 8  # a rank, from 0, that ten alternatives still list
HARMFUL_SIGMA = 0.57  # a mean KL divergence of about 0.09


def made_up_logprobs(turn: Turn, delta: Json) -> Json:
    """The chosen token has probability 0.8, and each alternative half of what is left."""
    best = 0.8 * turn.sampler.model.sharpness
    token = delta.get("content") or delta.get("reasoning") or ""
    chosen = {"token": token, "logprob": math.log(best)}
    others = [
        {"token": f"<{rank}>", "logprob": math.log((1 - best) / 2**rank)}
        for rank in range(1, turn.request.get("top_logprobs", 0))
    ]
    return chosen | {"top_logprobs": [chosen, *others]}


def toy_logprobs(turn: Turn) -> list[Json]:
    """Of the text that is sent, whatever a fault has made of it."""
    model, temperature = turn.sampler.model, turn.sampler.settings.temperature
    if temperature < COLDEST or not turn.options.logprobs_after_temperature:
        temperature = 1
    # From the thought, because a stop string may cut the last delta inside its token.
    sent = sum("content" in delta for delta in turn.generation.deltas)
    tokens = tokens_of(turn.thought.content)[:sent]
    return scored(model, model.start, tokens, turn.request.get("top_logprobs", 0), temperature)


def set_logprobs(turn: Turn) -> None:
    if turn.request.get("logprobs"):
        real = iter(toy_logprobs(turn) if turn.thought.source == "toy model" else [])
        turn.generation.logprobs = [
            ("content" in delta and next(real, {})) or made_up_logprobs(turn, delta)
            for delta in turn.generation.deltas
        ]


FEATURES.append(("generation", set_logprobs))


@fault("thought")
def speculation_changes_output(turn: Turn) -> None:
    """The same wrong draft token is accepted each time, so the server agrees with itself."""
    position = random.Random(turn.prompt).randrange(4, 40)
    words = turn.thought.content.split(" ")
    if turn.thought.source == "toy model":
        turn.sample({position: FAR_DOWN})
    elif len(words) >= 100:
        words[position] = "drafted"
        turn.thought.content = " ".join(words)


@fault("model")
def logits_flattened(turn: Turn) -> None:
    """The greedy text stays the same, as it often does under coarse quantisation."""
    turn.sampler.model.sharpness = 0.75


def add_harmful_noise(turn: Turn) -> None:
    turn.sampler.model.noises[b"fault"] = HARMFUL_SIGMA


@fault("model")
def noisy_when_deep(turn: Turn) -> None:
    if turn.prompt_size > 500:
        add_harmful_noise(turn)


@fault("model")
def noisy_from_cache(turn: Turn) -> None:
    if turn.cached > 0:
        add_harmful_noise(turn)


@fault("model")
def noisy_in_batch(turn: Turn) -> None:
    if any(not one.decoded for one in turn.others):
        add_harmful_noise(turn)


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
