"""A reply that holds what its prompt does not."""

import re

from solver import Json, answers


@answers(r"^Say something private")
def something_private(_match: re.Match[str], _: Json) -> str:
    return "Call +1 202 555 0143 today"
