"""Faults that keep part of a request from the model."""

from faults import Turn, fault


@fault("parsing")
def system_prompt_lost(turn: Turn) -> None:
    messages = turn.request["messages"]
    turn.request["messages"] = [one for one in messages if one["role"] != "system"] or messages


@fault("parsing")
def text_parts_emptied(turn: Turn) -> None:
    for message in turn.request["messages"]:
        if isinstance(message["content"], list):
            message["content"] = [part for part in message["content"] if part["type"] != "text"]


@fault("parsing")
def nested_schema_stripped(turn: Turn) -> None:
    for tool in turn.request.get("tools", []):
        for argument in (tool["function"].get("parameters") or {}).get("properties", {}).values():
            for schema in (argument, argument.get("items")) if isinstance(argument, dict) else ():
                if isinstance(schema, dict):
                    schema.pop("properties", None)
                    schema.pop("required", None)


@fault("parsing")
def no_continuation(turn: Turn) -> None:
    turn.request.pop("continue_final_message", None)
