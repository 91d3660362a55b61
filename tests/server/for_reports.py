"""Faults from public bug reports, chosen without knowledge of what any probe sends."""

import json
import random
from collections import deque
from collections.abc import Callable
from typing import Any

from chat_template import tokens_of
from faults import FEATURES, Turn, fault
from responses_api import id_of
from solver import Json, Thought
from validation import Refused
from vocabulary import VOCABULARY

# The latest responses: each one's id, and its conversation, which ends with its answer.
STORED: deque[tuple[str, list[Json]]] = deque(maxlen=64)
SOUND_TOKENS = 200  # before a long answer decays; the report gives no number


def own_messages_start(turn: Turn) -> int:
    return 1 if turn.request.get("instructions") else 0


def earlier_messages(turn: Turn) -> list[Json]:
    if turn.api != "responses" or "previous_response_id" not in turn.request:
        return []
    messages = dict(STORED.copy()).get(turn.request["previous_response_id"])
    if messages is None:
        raise Refused(404, "previous_response_id names no stored response")
    return messages


def recall_response(turn: Turn) -> None:
    at = own_messages_start(turn)
    turn.request["messages"][at:at] = map(dict, earlier_messages(turn))


def store_response(turn: Turn) -> None:
    if turn.api == "responses" and turn.request.get("store", True):
        answer = {"role": "assistant", "content": turn.generation.message()["content"] or ""}
        messages = turn.request["messages"][own_messages_start(turn) :]
        STORED.append((id_of(turn), [*messages, answer]))


FEATURES.extend([("parsing", recall_response), ("generation", store_response)])


def change_streamed_choices(turn: Turn, change: Callable[[Json], None]) -> None:
    """Changes each choice of each event on its way out."""

    def answer(handler: Any) -> None:
        send = handler.chunk

        def chunk(text: str) -> None:
            if text.startswith("data: {"):
                event = json.loads(text.removeprefix("data: "))
                for choice in event.get("choices", []):
                    change(choice)
                text = f"data: {json.dumps(event)}\n\n"
            send(text)

        turn.hijack, handler.close_connection, handler.chunk = None, False, chunk
        try:
            handler.answer(turn)
        finally:
            del handler.chunk

    if turn.streamed:
        turn.hijack = answer


@fault("parsing")
def earlier_reasoning_dropped(turn: Turn) -> None:
    """vLLM 33616: an assistant message's reasoning no longer reaches the chat template."""
    for message in turn.request["messages"]:
        message.pop("reasoning_content", None)
        message.pop("reasoning", None)


@fault("thought")
def long_answers_decay(turn: Turn) -> None:
    """vLLM 12096: with the default sampling, half of the long answers turn into random words."""
    tokens = tokens_of(turn.thought.content)
    if len(tokens) > SOUND_TOKENS and "temperature" not in turn.request and random.random() < 0.5:
        tokens[SOUND_TOKENS:] = random.choices(VOCABULARY, k=len(tokens) - SOUND_TOKENS)
        turn.thought.content = "".join(tokens)


@fault("request")
def error_not_nested(turn: Turn) -> None:
    """vLLM 12886: an error's fields are at the top of the body, not under `error`.

    Many errors come before there is a turn, so `Handler.refuse` looks for this fault by name.
    """


@fault("request")
def role_null_while_reasoning(turn: Turn) -> None:
    """SGLang 18335: a stream's `role` and `content` are null until the reasoning ends."""
    answering: set[int] = set()

    def change(choice: Json) -> None:
        if not turn.thought.reasoning or choice["index"] in answering:
            return
        if choice["delta"].keys() & {"content", "tool_calls"}:
            answering.add(choice["index"])
            choice["delta"]["role"] = "assistant"
        else:
            choice["delta"] |= {"role": None, "content": None}

    if turn.api == "chat":
        change_streamed_choices(turn, change)


@fault("parsing")
def previous_answer_lost(turn: Turn) -> None:
    """SGLang 23662: `previous_response_id` brings the instructions in place of the answer."""
    if earlier := earlier_messages(turn):
        instructions = {"role": "system", "content": turn.request.get("instructions", "")}
        turn.request["messages"][own_messages_start(turn) + len(earlier) - 1] = instructions


@fault("thought")
def call_as_plain_text(turn: Turn) -> None:
    """Ollama 7572: a call comes as bare JSON in `content`, with no `tool_calls`."""
    if calls := turn.thought.calls:
        lines = [f'{{"name": "{name}", "parameters": {arguments}}}' for name, arguments in calls]
        turn.thought = Thought("\n".join(lines), turn.thought.reasoning)


@fault("generation")
def end_token_in_text(turn: Turn) -> None:
    """llama.cpp 6873: every finished chat answer ends with `<|im_end|>`."""
    generation = turn.generation
    if turn.api == "chat" and generation.finish_reason == "stop" and not generation.stop_string:
        generation.deltas.append({"content": "<|im_end|>"})


@fault("request")
def chunk_repeats_whole_text(turn: Turn) -> None:
    """TensorRT-LLM 3280: some chunks hold all the text so far, not a delta. Here, one in ten."""
    texts: dict[int, str] = {}

    def change(choice: Json) -> None:
        holder, name = (choice["delta"], "content") if "delta" in choice else (choice, "text")
        if holder.get(name):
            texts[choice["index"]] = texts.get(choice["index"], "") + holder[name]
            if random.random() < 0.1:
                holder[name] = texts[choice["index"]]

    change_streamed_choices(turn, change)


@fault("generation")
def streamed_reasoning_missing(turn: Turn) -> None:
    """LiteLLM 8939: the reasoning's chunks arrive empty. Unstreamed, it is there."""
    if turn.streamed and turn.api == "chat":
        deltas = turn.generation.deltas
        turn.generation.deltas = [{"content": ""} if "reasoning" in one else one for one in deltas]


@fault("request")
def finish_lost_with_logprobs(turn: Turn) -> None:
    """LiteLLM 10686: a stream with logprobs has no `finish_reason`."""
    if turn.api == "chat" and turn.request.get("logprobs"):
        change_streamed_choices(turn, lambda choice: choice.pop("finish_reason", None))
