"""Takes a turn through its stages, with the faults that are switched on."""

import copy
import os

from chat_template import UNTEMPLATED, prompt_tokens, rendered, split_begun, tokens_of
from faults import FAULTS, FEATURES, Turn
from generation import generate
from sampler import SAMPLING_FIELDS, Sampler, Sampling
from toy_model import ToyModel
from validation import check, require, tidied


def damage(stage: str, turn: Turn) -> None:
    for when, change in [*FEATURES, *(FAULTS[name] for name in turn.options.fault)]:
        if when == stage:
            change(turn)


def parse(turn: Turn) -> None:
    """Raises Refused, or one of MALFORMED."""
    turn.request = tidied(turn.request)
    echoes = turn.api == "completions" and turn.request.get("echo")
    check(turn.request, least_tokens=0 if echoes else 1)
    damage("parsing", turn)
    if "max_completion_tokens" in turn.request:
        turn.request["max_tokens"] = turn.request.pop("max_completion_tokens")
    turn.context_limit = turn.options.max_model_len
    turn.prompt_size = prompt_tokens(turn.request)
    defaults = dict(turn.options.default)
    if "max_tokens" in defaults:  # a default must not put a prompt over the limit
        defaults["max_tokens"] = min(defaults["max_tokens"], turn.room)
    turn.request = tidied(defaults | turn.request)
    most = turn.request.get("max_tokens", turn.room)
    require(turn.request.get("min_tokens", 0) <= most, "min_tokens is above the token limit")


def sampler_for(turn: Turn) -> Sampler:
    request = turn.request
    model = ToyModel(rendered(request), tokens_of(split_begun(request)[1]), turn.adapter)
    if request.get(UNTEMPLATED):  # there the begun text is the prompt
        model.prompt, model.begun = "".join(model.begun), []
    if turn.options.logit_noise:
        model.noises[b"quantisation"] = turn.options.logit_noise
    if turn.options.jitter:
        model.noises[os.urandom(8)] = turn.options.jitter
    settings = Sampling(**{name: request[name] for name in SAMPLING_FIELDS if name in request})
    settings.max_tokens = min(request.get("max_tokens", turn.room), turn.room)
    return Sampler(model, settings)


def think(turn: Turn) -> None:
    damage("request", turn)
    if turn.prompt_size + turn.request.get("max_tokens", 1) > turn.context_limit:
        message = f"This model's maximum context length is {turn.context_limit} tokens."
        turn.refusal = (400, message)
        turn.request["max_tokens"] = min(turn.request.get("max_tokens", 1), turn.context_limit)
    damage("prefill", turn)
    turn.sampler = sampler_for(turn)
    damage("model", turn)
    turn.further_choices = [copy.copy(turn) for _ in range(1, turn.request.get("n", 1))]
    for index, choice in enumerate([turn, *turn.further_choices]):
        choice.index = index
        choice.solve(choice.request, turn.options.thinking)
        damage("thought", choice)
        choice.generation = generate(choice.request, choice.thought, choice.prompt_size)
        damage("generation", choice)
