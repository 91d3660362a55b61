"""Faults of what is served beside chat: other APIs, adapters and embeddings."""

from embeddings_api import texts_of, vector_of
from faults import Turn, fault


@fault("request")
def no_completions_api(turn: Turn) -> None:
    if turn.api == "completions":
        turn.refusal = (404, "not found")


@fault("request")
def no_messages_api(turn: Turn) -> None:
    if turn.api == "messages":
        turn.refusal = (404, "not found")


@fault("request")
def adapter_is_base(turn: Turn) -> None:
    turn.adapter = ""


@fault("embedding")
def embeddings_changed(turn: Turn) -> None:
    turn.vectors = [vector_of(turn, text, weights="other") for text in texts_of(turn.request)]


@fault("embedding")
def embeddings_not_normalised(turn: Turn) -> None:
    turn.vectors = [[7.5 * one for one in vector] for vector in turn.vectors]


@fault("embedding")
def embeddings_out_of_order(turn: Turn) -> None:
    """The indexes still count up, so each names another text's vector."""
    turn.vectors = turn.vectors[1:] + turn.vectors[:1]
