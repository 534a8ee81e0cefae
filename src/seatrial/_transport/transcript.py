"""Every byte of a run, in order."""

import itertools
import json
import time
from typing import Literal, NamedTuple

from seatrial._core import limits
from seatrial._core.json_values import JsonObject
from seatrial._core.secrets import Secrets

TRACE_FORMAT = "seatrial-trace/1"

Channel = Literal["stdin", "stdout", "stderr", "request", "response", "event"]


class Entry(NamedTuple):
    seconds: float  # since the run began
    connection: int
    channel: Channel
    data: bytes  # whole lines, so that no secret is split between two entries


class Transcript:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._began = time.perf_counter()
        self._connections = itertools.count(1)
        self._room = limits.TRANSCRIPT_BYTES

    def new_connection(self) -> int:
        return next(self._connections)

    def record(self, connection: int, channel: Channel, data: bytes) -> None:
        if self._room < 0:
            return
        self._room -= len(data) + 200  # an entry's own weight, which adds up in a flood of short lines
        if self._room < 0:
            channel, data = "event", b"the transcript is full, and the rest of the run is left out"
        self.entries.append(Entry(time.perf_counter() - self._began, connection, channel, data))

    def records(self, secrets: Secrets) -> list[JsonObject]:
        """The entries with secrets masked. A byte that is not UTF-8 becomes a surrogate from U+DC80 up."""
        return [
            {
                "ms": round(entry.seconds * 1000, 1),
                "connection": entry.connection,
                "channel": entry.channel,
                "data": secrets.mask(entry.data.decode("utf-8", "surrogateescape")),
            }
            for entry in list(self.entries)
        ]

    def as_json_lines(self, secrets: Secrets) -> str:
        return "".join(json.dumps(record) + "\n" for record in [{"format": TRACE_FORMAT}, *self.records(secrets)])
