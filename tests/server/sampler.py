"""Draws text from the toy model, in vLLM's order: bias, penalties, temperature, truncation."""

import bisect
import collections
import itertools
import math
import random
from dataclasses import dataclass, field, fields

from chat_template import tokens_of
from solver import Json
from toy_model import UNLIKELY_LOGIT, Logits, ToyModel, advanced, log_total
from vocabulary import VOCABULARY

COLDEST = 1e-5  # below this temperature, decoding is greedy


@dataclass
class Sampling:
    """The fields of a request, under the same names."""

    temperature: float = 1
    top_p: float = 1
    top_k: int = 0
    min_p: float = 0
    seed: int | None = None
    presence_penalty: float = 0
    frequency_penalty: float = 0
    repetition_penalty: float = 1
    logit_bias: dict[str, float] = field(default_factory=dict)
    min_tokens: int = 0
    max_tokens: int = 0
    ignore_eos: bool = False


SAMPLING_FIELDS = [one.name for one in fields(Sampling)]


def ranked(logits: Logits) -> list[str]:
    return sorted(logits, key=logits.__getitem__, reverse=True)


class Sampler:
    def __init__(self, model: ToyModel, settings: Sampling) -> None:
        self.model = model
        self.settings = settings
        # Only faults change these.
        self.drops_last_of_top_p = False
        self.chance_outside_top_p = 0.0

    def write(self, choice: int, forced_ranks: dict[int, int]) -> tuple[str, bool]:
        """The new text, and whether the limit cut it. `forced_ranks` is by position, from 0."""
        model, settings = self.model, self.settings
        chance = random.Random(None if settings.seed is None else str(settings.seed + choice))
        natural = max(model.reply_length - len(model.begun), settings.min_tokens)
        cut = settings.ignore_eos or settings.max_tokens <= natural
        in_prompt = set(tokens_of(model.prompt) if settings.repetition_penalty != 1 else [])
        counts = collections.Counter(model.begun)
        state, tokens = model.start, []
        for position in range(settings.max_tokens if cut else natural):
            logits = self.adjusted(model.logits(state), counts, in_prompt)
            if position in forced_ranks:
                token = ranked(logits)[forced_ranks[position]]
            else:
                token = self.draw(logits, chance)
            tokens.append(token)
            counts[token] += 1
            state = advanced(state, [token])
        return "".join(tokens), cut

    def adjusted(self, logits: Logits, counts: dict[str, int], in_prompt: set[str]) -> Logits:
        settings = self.settings
        for token_id, bias in settings.logit_bias.items():
            token = VOCABULARY[int(token_id) % len(VOCABULARY)]
            logits[token] = logits.get(token, UNLIKELY_LOGIT) + bias
        if (penalty := settings.repetition_penalty) != 1:
            for token, logit in logits.items():
                if token in counts or token in in_prompt:
                    logits[token] = logit / penalty if logit > 0 else logit * penalty
        if settings.presence_penalty or settings.frequency_penalty:
            for token in logits.keys() & counts.keys():
                logits[token] -= settings.presence_penalty
                logits[token] -= settings.frequency_penalty * counts[token]
        return logits

    def draw(self, logits: Logits, chance: random.Random) -> str:
        settings = self.settings
        if settings.temperature < COLDEST:
            return max(logits, key=logits.__getitem__)
        tokens = ranked(logits)
        top = logits[tokens[0]]
        weights = [math.exp((logits[token] - top) / settings.temperature) for token in tokens]
        weights = [weight for weight in weights if weight >= settings.min_p]
        if settings.top_k > 0:
            del weights[settings.top_k :]
        totals = list(itertools.accumulate(weights))
        kept = len(totals)
        if settings.top_p < 1:
            last = bisect.bisect_left(totals, settings.top_p * totals[-1])
            kept = max(1, last) if self.drops_last_of_top_p else last + 1
            if tokens[kept:] and random.random() < self.chance_outside_top_p:
                return random.choice(tokens[kept:])
        return chance.choices(tokens[:kept], cum_weights=totals[:kept])[0]


def logprob_entry(token: str, logprob: float) -> Json:
    return {"token": token, "logprob": logprob, "bytes": list(token.encode(errors="replace"))}


def scored(
    model: ToyModel, state: bytes, tokens: list[str], listed: int, temperature: float = 1
) -> list[Json]:
    """The logprobs of any text that follows `state`, each with the `listed` likeliest tokens."""
    entries = []
    for token in tokens:
        logits = model.logits(state)
        logits.setdefault(token, UNLIKELY_LOGIT)
        logits = {one: logit / temperature for one, logit in logits.items()}
        total = log_total(logits)
        # As in vLLM, the token itself comes first, and pushes out the last if it is not among them.
        order = [token, *(one for one in ranked(logits)[:listed] if one != token)][:listed]
        top = [logprob_entry(one, logits[one] - total) for one in order]
        entries.append(logprob_entry(token, logits[token] - total) | {"top_logprobs": top})
        state = advanced(state, [token])
    return entries
