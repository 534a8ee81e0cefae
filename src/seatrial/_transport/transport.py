"""What the three transports share."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from seatrial._transport.budget import Budget
from seatrial._transport.frames import Exchange, Frame
from seatrial._transport.lines import LimitError
from seatrial._transport.server import ResolvedServer, Server, TransportName
from seatrial._transport.start_values import StartValues
from seatrial._transport.transcript import Channel, Transcript


class Transport(ABC):
    """Sends without blocking, and reports what arrives from background threads."""

    name: TransportName
    has_process = False  # we started the server, so we see its exit and its stderr

    def __init__(self, server: Server, transcript: Transcript) -> None:
        self.server = ResolvedServer.of(server)
        self.opened_at = time.perf_counter()
        self.frames: list[Frame] = []  # all that arrived, messages or not
        self.bytes_received = 0
        self.budget = Budget()
        self.limit = ""  # which limit the server passed, if any; it completes "the server sent ..."
        self.ended = False  # nothing more will arrive
        self.stopped_by_us = False  # its process did not exit by itself, so its exit code means nothing
        self.values = StartValues()
        self.on_frame: Callable[[Frame], None] = lambda frame: None
        self.on_change: Callable[[], None] = lambda: None  # the stream or one exchange has ended
        self._transcript = transcript
        self._number = transcript.new_connection()

    @abstractmethod
    def open(self) -> None:
        """Start the server or connect to it. Raises UnreachableError."""

    @abstractmethod
    def send(self, data: bytes, headers: Mapping[str, str | None]) -> Exchange | None:
        """Send one message. A header set to None is left out; stdio has neither headers nor exchanges."""

    @abstractmethod
    def close(self) -> None:
        """Hang up, and end whatever was started. Safe to repeat."""

    def poll(self) -> None:  # noqa: B027
        """Called now and then during a wait, to notice what no arriving byte announces."""

    def exit_code(self, wait: float = 0.0) -> int | None:
        """The exit code, negative for a signal. None if it still runs after `wait` seconds, or is not ours to see."""
        return None

    def describe_end(self) -> str:
        """How the connection has ended, as in "exited with code 1"."""
        return "closed the stream"

    def stderr_mark(self) -> int:
        """How many bytes the server has written to stderr so far, for `stderr_since`."""
        return 0

    def stderr_since(self, mark: int) -> str:
        """What the server has written to stderr since `stderr_mark` gave `mark`, as far as it is still kept."""
        return ""

    def stderr_text(self) -> str:
        """The end of stderr; all of it once the process has exited."""
        return self.stderr_since(0)

    def record(self, channel: Channel, data: bytes) -> None:
        self._transcript.record(self._number, channel, data)

    def _count(self, size: int) -> None:
        self.bytes_received += size
        self.budget.spend_bytes(size)

    def _deliver(self, frame: Frame) -> None:
        self.budget.spend_frame(frame)
        self.frames.append(frame)
        self.on_frame(frame)

    def _end(self, limit: LimitError | None = None) -> None:
        if limit:
            self.limit = str(limit)
            self.record("event", f"stopped reading: the server sent {limit}".encode())
        self.ended = True
        self.on_change()
