"""A gateway's rate limit in front of a healthy server."""

import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler

from faults import Turn, fault


def turn_away(turn: Turn, retry_after: str | None) -> None:
    def refuse(handler: BaseHTTPRequestHandler) -> None:
        handler.send_response(429)
        if retry_after is not None:
            handler.send_header("Retry-After", retry_after)
        handler.send_header("Content-Length", "0")
        handler.end_headers()

    turn.hijack = refuse


@fault("request")
def limits_one_request(turn: Turn) -> None:
    if turn.number == 2:
        turn_away(turn, "1")


@fault("request")
def limits_one_request_until_a_date(turn: Turn) -> None:
    if turn.number == 2:
        turn_away(turn, formatdate(time.time() + 3, usegmt=True))


@fault("request")
def limits_every_third_request(turn: Turn) -> None:
    if turn.number % 3 == 0:
        turn_away(turn, None)


@fault("request")
def limits_for_an_hour(turn: Turn) -> None:
    turn_away(turn, "3600")


@fault("request")
def limits_for_ever(turn: Turn) -> None:
    turn_away(turn, "0")
