"""What a process leaves behind: the end of its log, and how it ended."""

from __future__ import annotations

import itertools
import re
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import IO

from seatrial._core import limits
from seatrial._core.text import shorten, visible
from seatrial._transport.transcript import Channel

_CHUNK = 65_536
_READ_WAIT = 0.5  # for our own thread to read what already stands in the pipe
_ERROR_LINE = re.compile(
    r"[ |]{0,40}(?:[\w.$]{0,200}(?:Error|Exception)(?: \[\w+\])?(?::|$)"
    r"|panic: |fatal error: |thread '.{0,80}' .{0,20}panicked|Exception in thread |Unhandled exception|Caused by: )"
)


class ProcessLog:
    """Reads a pipe in the background, and keeps the end of it."""

    def __init__(self, pipe: IO[bytes] | None, record: Callable[[Channel, bytes], None] = lambda *_: None) -> None:
        assert pipe
        self.size = 0  # in bytes, of all that was read
        self._pipe, self._record = pipe, record
        self._kept = bytearray()
        self._lock = threading.Lock()
        self._is_taking = False  # a chunk may have left the pipe without being counted yet
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def mark(self) -> int:
        """How many bytes have been written so far, for `since`."""
        # A reply on another pipe can overtake the log lines that were written before it.
        deadline = time.perf_counter() + _READ_WAIT
        while (holds_bytes(self._pipe) or self._is_taking) and time.perf_counter() < deadline:
            time.sleep(0.001)
        return self.size

    def since(self, mark: int) -> str:
        """What has been written since `mark`, as far as it is still kept."""
        self.mark()
        with self._lock:
            written = self._kept[max(0, len(self._kept) - (self.size - mark)) :]
        return written.decode("utf-8", "replace")

    def await_end(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _read(self) -> None:
        unrecorded = b""
        with self._pipe:
            while chunk := self._take():
                if self.size <= limits.STDERR_BYTES:
                    lines, newline, unrecorded = (unrecorded + chunk).rpartition(b"\n")
                    if newline:
                        self._record("stderr", lines + newline)
        if self.size > limits.STDERR_BYTES:
            self._record("event", f"stderr held {self.size:,} bytes; only its start is recorded".encode())
        elif unrecorded:
            self._record("stderr", unrecorded)

    def _take(self) -> bytes:
        if sys.platform == "linux":
            readable = select.poll()
            readable.register(self._pipe, select.POLLIN)
            readable.poll()
            self._is_taking = True
        chunk = self._pipe.read(_CHUNK)
        with self._lock:
            self.size += len(chunk)
            self._kept += chunk
            del self._kept[: -limits.STDERR_BYTES]
        self._is_taking = False
        return chunk


def with_output(message: str, stderr: ProcessLog, stdout: ProcessLog) -> str:
    """The message, and under it the end of a process's stderr, or else of its stdout."""
    for name, log in (("stderr", stderr), ("stdout", stdout)):
        log.await_end(0.2)
        if lines := stderr_excerpt(log.since(0)).splitlines():
            return message + "".join(f"\n  {name}: {line}" for line in lines)
    return message


def stderr_excerpt(text: str, lines: int = 12) -> str:
    """At most `lines` lines of a log, without colours or blank lines: those around its last error, or else its end."""
    plain = re.sub(r"\x1b\[[0-9;]*m", "", text)
    kept = _without_deep_frames([line.rstrip() for line in plain.split("\n") if line.strip()])
    end = len(kept)
    last_first = range(end - 1, -1, -1)
    if (error := next((index for index in last_first if _ERROR_LINE.match(kept[index])), None)) is not None:
        # Python prints the stack before the error, and most others after it.
        ends_stack = any("Traceback (most recent" in line for line in kept[:error])
        end = min(end, max(lines, error + (1 if ends_stack else lines)))
    return "\n".join(visible(shorten(line, 300)) for line in kept[:end][-lines:])


def _without_deep_frames(lines: list[str]) -> list[str]:
    """The lines with only the first two frames of each Node, Java or .NET stack, which can be very long."""
    runs = itertools.groupby(lines, lambda line: bool(re.match(r"\s+at \S.*[:)]", line)))
    return [line for is_stack, run in runs for line in itertools.islice(run, 2 if is_stack else None)]


def holds_bytes(pipe: IO[bytes] | None) -> bool:
    """Whether bytes wait in a pipe. Only Linux can tell."""
    if sys.platform != "linux" or pipe is None:
        return False
    import fcntl
    import termios

    try:
        return any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))
    except (OSError, ValueError):
        return False


def describe_exit(code: int | None) -> str:
    """How a process ended, as in "exited with code 1"."""
    if code is None:
        return "closed its stdout"
    if code >= 0:
        return f"exited with code {code}"
    try:
        return f"was killed by {signal.Signals(-code).name}"
    except ValueError:
        return f"was killed by signal {-code}"
