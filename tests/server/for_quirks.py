"""What some servers always do, and their clients have learnt to live with."""

from faults import Turn, fault


@fault("generation")
def sends_no_done(turn: Turn) -> None:
    turn.terminator = False


@fault("parsing")
def is_a_reasoning_model(turn: Turn) -> None:
    if "max_tokens" in turn.request:
        words = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        turn.refusal = (400, words)
    elif turn.request.get("temperature", 1) != 1:
        turn.refusal = (400, "Unsupported value: 'temperature' does not support that value.")
