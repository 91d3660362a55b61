"""Replies that no client can use. Each takes the place of the server's second answer."""

import itertools
import socket
import struct
import time
from collections.abc import Callable, Iterable
from http.server import BaseHTTPRequestHandler

from faults import FAULTS, Turn

Hijack = Callable[[BaseHTTPRequestHandler], None]
TOKEN = b'data: {"choices": [{"index": 0, "delta": {"content": "%d "}}]}\n\n'


def bad_input(hijack: Hijack) -> Hijack:
    def take_over(turn: Turn) -> None:
        if turn.number == 2:
            turn.hijack = hijack

    FAULTS[hijack.__name__.replace("_", "-")] = ("request", take_over)
    return hijack


def send(handler: BaseHTTPRequestHandler, pieces: Iterable[bytes], pause: float = 0) -> None:
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
    for piece in pieces:
        handler.wfile.write(piece)
        time.sleep(pause)


@bad_input
def hangs(handler: BaseHTTPRequestHandler) -> None:
    handler.rfile.read(1)  # until the client leaves


@bad_input
def drips(handler: BaseHTTPRequestHandler) -> None:
    send(handler, (bytes([byte]) for byte in itertools.cycle(TOKEN % 1)), pause=1)


@bad_input
def never_ends(handler: BaseHTTPRequestHandler) -> None:
    send(handler, (TOKEN % number for number in itertools.count()), pause=0.01)


@bad_input
def resets(handler: BaseHTTPRequestHandler) -> None:
    send(handler, [TOKEN % 1])
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.rfile.close()
    handler.connection.close()


@bad_input
def redirects(handler: BaseHTTPRequestHandler) -> None:
    """To itself, where a client that followed would get a good answer."""
    handler.send_response(307)
    handler.send_header("Location", handler.path)
    handler.send_header("Content-Length", "0")
    handler.end_headers()


@bad_input
def sends_a_gigabyte(handler: BaseHTTPRequestHandler) -> None:
    send(handler, itertools.chain([b"data: "], itertools.repeat(b"x" * (1 << 20), 1 << 10)))


@bad_input
def nests_json(handler: BaseHTTPRequestHandler) -> None:
    send(
        handler, [b'data: {"choices": %s%s}\n\ndata: [DONE]\n\n' % (b"[" * 100_000, b"]" * 100_000)]
    )
