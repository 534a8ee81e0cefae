"""Excerpts of a wire transcript for the HTML page: the start and the end of each connection."""

from __future__ import annotations

from typing import NamedTuple

from seatrial._core.json_values import Json, JsonObject, one_line, parse_json
from seatrial._core.text import shorten

_LONGEST_ENTRY = 4000  # characters
_ENTRY_OVERHEAD = 300  # the markup around one
_LONGEST_PARSED = 1_000_000
_MOST_CONNECTIONS = 60


class Line(NamedTuple):
    ms: float
    channel: str
    summary: str
    text: str
    cut: int  # characters left out of `text`


class Excerpt(NamedTuple):
    """The lines that are shown of one connection."""

    number: int
    entries: int
    opening: str  # what its first request was
    head: list[Line]
    tail: list[Line]

    @property
    def left_out(self) -> int:
        return self.entries - len(self.head) - len(self.tail)


def excerpts(records: list[JsonObject], room: int) -> tuple[list[Excerpt], int]:
    """The connections within about `room` characters, and how many more there were."""
    connections: dict[int, list[JsonObject]] = {}
    for record in records:
        connections.setdefault(record["connection"], []).append(record)
    shown = sorted(connections)[:_MOST_CONNECTIONS]
    found = []
    # The shortest go first, and leave what they do not need to the others.
    for done, number in enumerate(sorted(shown, key=lambda number: len(connections[number]))):
        entries, share = connections[number], room // (len(shown) - done)
        head = _leading_lines(entries, share * 2 // 3)
        tail = _leading_lines(entries[len(head) :][::-1], share - _size(head))[::-1]
        room -= _size(head) + _size(tail)
        opening = next((line.summary for line in head if line.channel in ("stdin", "request")), "")
        found.append(Excerpt(number, len(entries), opening, head, tail))
    return sorted(found), len(connections) - len(shown)


def _leading_lines(records: list[JsonObject], room: int) -> list[Line]:
    lines = []
    for record in records:
        if (room := room - _size([line := _line(record)])) < 0:
            break
        lines.append(line)
    return lines


def _size(lines: list[Line]) -> int:
    return sum(len(line.text) + len(line.summary) + _ENTRY_OVERHEAD for line in lines)


def _line(record: JsonObject) -> Line:
    data = record["data"].removesuffix("\n")
    # A byte that is not UTF-8 reads best as \xNN.
    text = data[:_LONGEST_ENTRY].encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    summary = _summary(data) if record["channel"] != "stderr" and len(data) <= _LONGEST_PARSED else ""
    first_line = text.strip().partition("\n")[0].removesuffix("\r")
    return Line(record["ms"], record["channel"], shorten(summary or first_line, 140), text, len(data[_LONGEST_ENTRY:]))


def _summary(data: str) -> str:
    """What a JSON-RPC message is, also in an HTTP body or an event; empty for anything else."""
    try:
        message = parse_json(data.strip().rpartition("\n")[2].removeprefix("data:"))
    except ValueError:
        return ""
    if not isinstance(message, dict):
        return ""
    number = f"#{one_line(message['id'])} " if "id" in message else ""
    if "method" in message:
        return f"{number}{message['method']} {_field(message.get('params'), 'name')}".rstrip()
    if "error" in message:
        return f"{number}error {_field(message['error'], 'code')} {_field(message['error'], 'message')}".rstrip()
    return (
        f"{number}result{' (isError)' * (_field(message['result'], 'isError') is True)}" if "result" in message else ""
    )


def _field(parent: Json, key: str) -> Json:
    return parent.get(key, "") if isinstance(parent, dict) else ""
