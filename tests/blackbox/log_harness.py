"""Requests as a gateway would log them."""

import json
import random

FORECAST = {
    "type": "function",
    "function": {
        "name": "forecast",
        "parameters": {
            "$defs": {"Days": {"type": "integer"}},
            "properties": {"days": {"$ref": "#/$defs/Days", "minimum": 0}},
            "required": ["days"],
        },
    },
}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
AS_JSON = {"type": "json_schema", "json_schema": {"name": "place", "schema": SCHEMA}}


def asking(text, **fields):
    return {"model": "logged", "messages": [{"role": "user", "content": text}], **fields}


def call_request(number):
    return asking(f"Plan trip {number}.", tools=[FORECAST], tool_choice="required")


def rare_request(number):
    return asking(f"Name place {number}.", response_format=AS_JSON, stop=["\n\n\n"])


def usual_request(number):
    """One of 24 shapes, none of which has both a schema and a stop string."""
    chance = random.Random(number)
    request = chance.choice(
        [
            asking(f"Tell me of ship {number}.", max_tokens=12, temperature=0.8),
            asking(f"Tell me of boat {number}.", max_tokens=12, temperature=0),
            asking(f"{number}. What is the capital of France?", temperature=0.8),
            asking(f"{number}. What is the capital of Japan?", stop=["\n\n\n"]),
            asking(f"{number}. What is the capital of Japan? 日本の首都はどこですか。"),
            asking(f"Name place {number}.", response_format=AS_JSON),
            call_request(number),
        ]
    )
    if chance.random() < 0.5:
        request["messages"].insert(0, {"role": "system", "content": "Be brief."})
    return request | ({"stream": True} if chance.random() < 0.5 else {})


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def mixed_log(count):
    return lines(rare_request(n) if n % 100 == 50 else usual_request(n) for n in range(count))
