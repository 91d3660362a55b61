"""Eyes for the test server: it decodes each PNG and measures what is drawn in it."""

import base64
import functools
import re
import struct
import zlib
from dataclasses import dataclass

from faults import Turn, fault
from solver import Json, answers, images_of

WHITE = b"\xff\xff\xff"
COLOURS = {(1, 0, 0): "red", (0, 1, 0): "green", (0, 0, 1): "blue", (1, 1, 0): "yellow"}
# Each digit in five columns of seven rows.
GLYPHS = {
    "1": "..#.. .##.. ..#.. ..#.. ..#.. ..#.. .###.",
    "2": ".###. #...# ....# ...#. ..#.. .#... #####",
    "3": ".###. #...# ....# ..##. ....# #...# .###.",
    "4": "...#. ..##. .#.#. #..#. ##### ...#. ...#.",
    "5": "##### #.... ####. ....# ....# #...# .###.",
    "6": ".###. #.... #.... ####. #...# #...# .###.",
    "7": "##### ....# ...#. ..#.. .#... .#... .#...",
    "8": ".###. #...# #...# .###. #...# #...# .###.",
    "9": ".###. #...# #...# .#### ....# ....# .###.",
}


@dataclass
class Shape:
    """The box around some ink. The right and bottom edges lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int


def decode_png(data: bytes) -> list[bytes]:
    """The rows of an 8-bit RGB image with no filters. Every checksum must hold."""
    assert data.startswith(b"\x89PNG\r\n\x1a\n")
    chunks, at = {}, 8
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at : at + 4])
        assert zlib.crc32(data[at + 4 : end]) == int.from_bytes(data[end : end + 4])
        chunks[data[at + 4 : at + 8]], at = data[at + 8 : end], end + 4
    width, height, *form = struct.unpack(">IIBBBBB", chunks[b"IHDR"])
    assert (form, chunks[b"IEND"]) == ([8, 2, 0, 0, 0], b"")
    pixels, stride = zlib.decompress(chunks[b"IDAT"]), 1 + 3 * width
    assert pixels[::stride] == bytes(height)
    return [pixels[start + 1 : start + stride] for start in range(0, len(pixels), stride)]


def stretches(marks: bytes) -> list[tuple[int, int]]:
    return [run.span() for run in re.finditer(rb"[^\xff]+", marks)]


class Image:
    def __init__(self, url: str) -> None:
        self.rows = decode_png(base64.b64decode(url.removeprefix("data:image/png;base64,")))

    def pixel(self, x: float, y: float) -> bytes:
        return self.rows[int(y)][3 * int(x) : 3 * int(x) + 3]

    def black_shapes(self) -> list[Shape]:
        """Cuts the image along its white rows, and each band along its white columns."""
        reds = [row[::3] for row in self.rows]
        shapes = []
        for top, bottom in stretches(bytes(0 if 0 in row else 255 for row in reds)):
            darkest = functools.reduce(int.__and__, map(int.from_bytes, reds[top:bottom]))
            for left, right in stretches(darkest.to_bytes(len(reds[0]))):
                shapes.append(Shape(left, top, right, bottom))
        return shapes

    def colour(self) -> str:
        middle = len(self.rows) / 2
        red, green, blue = (int(one > 127) for one in self.pixel(middle, middle))
        return COLOURS[red, green, blue]

    def position(self) -> str:
        (shape,) = self.black_shapes()
        side = len(self.rows)
        margins = {
            "left": shape.left,
            "top": shape.top,
            "right": side - shape.right,
            "bottom": side - shape.bottom,
        }
        return min(margins, key=margins.__getitem__)

    def digit(self, shape: Shape) -> str:
        dot = (shape.bottom - shape.top) / 7
        middle = (shape.left + shape.right) / 2
        seen = " ".join(
            "".join(
                "." if self.pixel(middle + x * dot, shape.top + (y + 0.5) * dot) == WHITE else "#"
                for x in range(-2, 3)
            )
            for y in range(7)
        )
        return min(GLYPHS, key=lambda digit: sum(map(str.__ne__, GLYPHS[digit], seen)))


def images_in(request: Json) -> list[Image]:
    return [Image(part["image_url"]["url"]) for part in images_of(request["messages"][-1])]


@answers(r"^What colour is the square(?: in the (first|second) image)?\? Answer with one word")
def colour(match: re.Match[str], request: Json) -> str:
    return images_in(request)[-1 if match[1] == "second" else 0].colour().capitalize()


@answers(r"^How many black circles")
def count(_: re.Match[str], request: Json) -> str:
    return str(len(images_in(request)[0].black_shapes()))


@answers(r"^Is the black square at the top")
def position(_: re.Match[str], request: Json) -> str:
    return images_in(request)[0].position()


@answers(r"^What number is written in the image")
def number(_: re.Match[str], request: Json) -> str:
    image = images_in(request)[0]
    return "".join(map(image.digit, image.black_shapes()))


@fault("request")
def second_image_dropped(turn: Turn) -> None:
    content = turn.request["messages"][-1]["content"]
    if len(images_of(turn.request["messages"][-1])) > 1 and "image_url" in content[1]:
        del content[1]


@fault("thought")
def images_garbled_under_load(turn: Turn) -> None:
    """With enough requests in progress, one that has the same text lends its image."""
    twins = [one for one in turn.others if one.prompt == turn.prompt]
    if len(twins) >= 3 and images_of(turn.request["messages"][-1]):
        turn.solve(twins[0].request)


@fault("request")
def no_vision(turn: Turn) -> None:
    if any(map(images_of, turn.request["messages"])):
        turn.refusal = (400, "this is not a multimodal model")
