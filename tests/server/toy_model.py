"""A language model with no knowledge: its next-token logits are a hash of what came before."""

import hashlib
import itertools
import math
import random
import struct
from collections.abc import Iterable

from vocabulary import VOCABULARY

Logits = dict[str, float]  # a token that is left out has UNLIKELY_LOGIT

# Real logits are about this large, which matters to a repetition penalty, as it divides them.
TOP_LOGIT = 15.0
UNLIKELY_LOGIT = -15.0
DRAWS = 72  # which give about 45 different candidates
# Drawn by Zipf's law, so that words recur.
URN = [token for rank, token in enumerate(VOCABULARY, 1) for _ in range(1 + 400 // rank)]
ZIPF_GAPS = [math.log(1 + 1 / rank) for rank in range(1, DRAWS + 1)]


def digest(data: bytes, size: int = 16) -> bytes:
    return hashlib.shake_128(data).digest(size)


def advanced(state: bytes, tokens: Iterable[str]) -> bytes:
    for token in tokens:
        state = digest(state + token.encode(errors="surrogatepass"))
    return state


def exact_logits(state: bytes) -> Logits:
    noise = digest(state, 3 * DRAWS + 2)
    draws = struct.unpack_from(f"<{DRAWS}H", noise)
    candidates = dict.fromkeys([URN[draw % len(URN)] for draw in draws])
    steepness, certainty = 1 + noise[-1] / 256, noise[-2] / 256
    gaps = [
        -steepness * gap * (byte + 1) / 128
        for gap, byte in zip(ZIPF_GAPS, noise[2 * DRAWS :], strict=False)
    ]
    if certainty > 0.75:
        gaps[0] -= 2 + 16 * (certainty - 0.75)
    return dict(zip(candidates, itertools.accumulate(gaps, initial=TOP_LOGIT), strict=False))


def log_total(logits: Logits) -> float:
    top = max(logits.values())
    return top + math.log(sum(math.exp(logit - top) for logit in logits.values()))


class ToyModel:
    """The model as one request meets it. A state stands for the prompt and the text so far."""

    def __init__(self, prompt: str, begun: list[str], adapter: str = "") -> None:
        self.prompt = prompt
        self.begun = begun
        self.opening = advanced(b"", [adapter, prompt])
        self.start = advanced(self.opening, begun)
        self.reply_length = 80 + int.from_bytes(self.opening) % 21  # with the begun text
        self.sharpness = 1.0
        self.noises: dict[bytes, float] = {}  # each one's seed, and its standard deviation

    def logits(self, state: bytes) -> Logits:
        logits = exact_logits(state)
        for seed, sigma in self.noises.items():
            gauss = random.Random(seed + state).gauss
            logits = {token: logit + gauss(0, sigma) for token, logit in logits.items()}
        if self.sharpness != 1:
            logits = {token: logit * self.sharpness for token, logit in logits.items()}
        return logits
