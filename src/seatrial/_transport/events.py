"""Server-sent events from bytes, which stay bytes so that bad ones can be reported."""

import codecs
from typing import NamedTuple

from seatrial._transport.lines import Lines, check_message_size

_FIELDS = (b"", b"data", b"event", b"id", b"retry")  # a comment has no name


class Event(NamedTuple):
    name: str
    data: bytes


class EventReader:
    def __init__(self) -> None:
        self.last_id = ""
        self.retry_seconds: float | None = None
        self.ignored = bytearray()  # the lines that are no field, as when a message lacks its "data:"
        self._lines = Lines()
        self._id = ""
        self._after_cr = False
        self._at_start = True
        self._name = ""
        self._data = bytearray()

    def continued(self) -> "EventReader":
        """A reader for the stream's next connection, which keeps its last id and its retry time."""
        reader = EventReader()
        reader.last_id = reader._id = self.last_id
        reader.retry_seconds = self.retry_seconds
        return reader

    def feed(self, chunk: bytes) -> list[Event]:
        if not chunk:
            return []
        # A line ends in CR, LF or both, and the pair may be split between two chunks.
        text = chunk.removeprefix(b"\n") if self._after_cr else chunk
        self._after_cr = chunk.endswith(b"\r")
        lines = self._lines.feed(text.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
        return [event for line in lines if (event := self._read(line[:-1]))]

    def finish(self) -> Event | None:
        """The event that the stream's end cut short. Clients discard it."""
        if rest := self._lines.take_rest():
            self._read(rest)
        self._id = self.last_id  # a resumed stream must repeat that event
        return self._read(b"")

    def _read(self, line: bytes) -> Event | None:
        if self._at_start:
            line, self._at_start = line.removeprefix(codecs.BOM_UTF8), False
        if not line:
            event = Event(self._name or "message", bytes(self._data[:-1])) if self._data else None
            self.last_id, self._name, self._data = self._id, "", bytearray()
            return event
        field, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if field == b"data":
            self._data += value + b"\n"
            check_message_size(len(self._data))
        elif field == b"event":
            self._name = value.decode("utf-8", "replace")
        elif field == b"id" and b"\0" not in value:
            self._id = value.decode("utf-8", "replace")
        elif field == b"retry" and value.isdigit() and len(value) < 10:
            self.retry_seconds = int(value) / 1000
        elif field not in _FIELDS:
            self.ignored += line + b"\n"
            check_message_size(len(self.ignored))
        return None
