"""Finding strings that were cut in the middle of a character."""

from collections.abc import Iterator
from typing import NamedTuple

from seatrial._core.json_values import Json, one_line, pointer
from seatrial._core.text import shorten


class Surrogate(NamedTuple):
    pointer: str
    escape: str  # as in \ud83d
    excerpt: str


def lone_surrogates(value: Json) -> list[Surrogate]:
    """The first lone surrogate of each string and key that has one."""
    return [] if _first(one_line(value)) is None else list(_search(value, ()))


def _first(text: str) -> int | None:
    try:
        text.encode("utf-8")
    except UnicodeEncodeError as error:
        return error.start
    return None


def _search(value: Json, at: tuple[str | int, ...]) -> Iterator[Surrogate]:
    if isinstance(value, str):
        if (index := _first(value)) is not None:
            # Reversed, so that `shorten` drops a word cut at the start: it may be half of a secret.
            before = shorten(value[:index][::-1], 60)[::-1]
            escape = f"\\u{ord(value[index]):04x}"
            yield Surrogate(pointer(at), escape, before + escape)
    elif isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(key, str) and _first(key) is not None:
                yield from _search(key, at)
            else:
                yield from _search(child, (*at, key))
