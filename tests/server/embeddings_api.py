"""Embeddings: each is a unit vector made from a hash of its text."""

import base64
import math
import os
import random
import struct

from chat_template import tokens_of
from faults import Turn
from solver import Json
from toy_model import advanced
from validation import require

DIMENSIONS = 32
NOISE_SHARE = 0.2  # of the logits' noise, so that a sigma of 0.1 leaves a cosine of 0.9998


def texts_of(request: Json) -> list[str]:
    return request["input"] if isinstance(request["input"], list) else [request["input"]]


def vector_of(turn: Turn, text: str, weights: str = "") -> list[float]:
    seed = advanced(b"", [weights, turn.adapter, text])
    sources = [(random.Random(seed), 1.0)]
    sources.append((random.Random(seed + b"noise"), NOISE_SHARE * turn.options.logit_noise))
    sources.append((random.Random(os.urandom(8)), NOISE_SHARE * turn.options.jitter))
    size = turn.request.get("dimensions", DIMENSIONS)
    vector = [sum(source.gauss(0, sigma) for source, sigma in sources) for _ in range(size)]
    length = math.hypot(*vector)
    return [one / length for one in vector]


def embed(turn: Turn) -> None:
    request, limit = turn.request, turn.options.max_model_len
    texts = texts_of(request)
    require(texts and all(one and isinstance(one, str) for one in texts), "input must be text")
    require(request.get("encoding_format", "float") in ("float", "base64"), "unknown encoding")
    require(1 <= request.get("dimensions", 1) <= DIMENSIONS, "dimensions is out of range")
    sizes = [len(tokens_of(text)) for text in texts]
    require(max(sizes) <= limit, f"This model's maximum context length is {limit} tokens.")
    turn.prompt_size = sum(sizes)
    turn.vectors = [vector_of(turn, text) for text in texts]


def whole(turn: Turn) -> Json:
    def encoded(vector: list[float]) -> str | list[float]:
        packed = struct.pack(f"<{len(vector)}f", *vector)
        if turn.request.get("encoding_format") == "base64":
            return base64.b64encode(packed).decode()
        return list(struct.unpack(f"<{len(vector)}f", packed))

    return {
        "object": "list",
        "model": turn.model_name,
        "data": [
            {"object": "embedding", "index": index, "embedding": encoded(vector)}
            for index, vector in enumerate(turn.vectors)
        ],
        "usage": {"prompt_tokens": turn.prompt_size, "total_tokens": turn.prompt_size},
    }
