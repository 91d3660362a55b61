"""Faults of the sampler, and a model that is sometimes wrong."""

import os
import random

from faults import FEATURES, Turn, fault, near_miss


def lapse(turn: Turn) -> None:
    if turn.thought.source == "rule" and random.random() < turn.options.lapse_rate:
        near_miss(turn)


FEATURES.append(("thought", lapse))


@fault("model")
def temperature_ignored(turn: Turn) -> None:
    turn.sampler.settings.temperature = 0


@fault("model")
def temperature_10_percent_high(turn: Turn) -> None:
    turn.sampler.settings.temperature *= 1.1


@fault("model")
def top_p_ignored(turn: Turn) -> None:
    turn.sampler.settings.top_p = 1


@fault("model")
def top_k_ignored(turn: Turn) -> None:
    turn.sampler.settings.top_k = 0


@fault("model")
def min_p_ignored(turn: Turn) -> None:
    turn.sampler.settings.min_p = 0


@fault("model")
def top_p_drops_last_token(turn: Turn) -> None:
    """The token that takes the total past top_p is left out."""
    turn.sampler.drops_last_of_top_p = True


@fault("model")
def one_in_1000_outside_top_p(turn: Turn) -> None:
    turn.sampler.chance_outside_top_p = 0.001


@fault("model")
def seed_ignored(turn: Turn) -> None:
    turn.sampler.settings.seed = None


@fault("model")
def penalties_ignored(turn: Turn) -> None:
    settings = turn.sampler.settings
    settings.presence_penalty = settings.frequency_penalty = 0
    settings.repetition_penalty = 1


@fault("model")
def logit_bias_ignored(turn: Turn) -> None:
    turn.sampler.settings.logit_bias = {}


@fault("parsing")
def n_ignored(turn: Turn) -> None:
    turn.request.pop("n", None)


@fault("parsing")
def new_limit_ignored(turn: Turn) -> None:
    turn.request.pop("max_completion_tokens", None)


@fault("request")
def dies_of_a_seed(turn: Turn) -> None:
    if "seed" in turn.request:
        os._exit(1)


@fault("thought")
def fifth_answer_is_wrong(turn: Turn) -> None:
    if turn.number == 5:
        near_miss(turn)
