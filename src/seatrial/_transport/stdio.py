"""A server as a child process."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
from collections.abc import Mapping
from queue import SimpleQueue
from typing import IO

from seatrial._transport.frames import StdoutReader
from seatrial._transport.launch import Launch
from seatrial._transport.lines import LimitError, Lines
from seatrial._transport.logs import ProcessLog, describe_exit, holds_bytes
from seatrial._transport.server import Server
from seatrial._transport.transcript import Transcript
from seatrial._transport.transport import Transport

_CHUNK = 65_536
_NEWLINE_WAIT = 1.0  # a message and its newline may be two writes, but not this far apart
_EXIT_WAIT = 1.0  # for a server to exit after its stdin closes, and again after SIGTERM
_PACE_WAIT = 2.0  # for a server to read one write before it gets the next
_PACE_PAUSE = 0.02  # in its place, where the system does not say what has been read
_DRAIN_WAIT = 2.0  # for the last output of a process that is gone


class StdioTransport(Transport):
    name = "stdio"
    has_process = True

    def __init__(self, server: Server, transcript: Transcript) -> None:
        super().__init__(server, transcript)
        self.stdin_closed_at: float | None = None
        self.left_unread = False  # input still waited in the pipe when stdin was closed
        self.reads_stdout = True  # turn off to close our end of the pipe at the next output, as a dead client has
        self.paced = False  # each write waits until the one before has been read, so that none arrive together
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._queued = self._written = 0
        self._lines = Lines()
        self._reader = StdoutReader()
        self._reading = threading.Lock()
        self._rest_since: float | None = None
        self._closed = False

    def open(self) -> None:
        self.launch = Launch(self.server)
        self.tree, self.values = self.launch.tree, self.launch.values
        self.opened_at = time.perf_counter()
        self.record("event", b"process started")
        self.log = ProcessLog(self.tree.process.stderr, self.record)
        self._drain = threading.Thread(target=self._read_stdout, daemon=True)
        for thread in (self._drain, threading.Thread(target=self._write_stdin, daemon=True)):
            thread.start()

    def send(self, data: bytes, headers: Mapping[str, str | None]) -> None:
        self.write(data + b"\n")

    def write(self, data: bytes) -> None:
        """Queue raw bytes for one write. A server that never reads cannot block the caller."""
        self.record("stdin", data)
        self._queued += len(data)
        self._outbox.put(data)

    def close_stdin(self) -> None:
        if self.stdin_closed_at is None:
            self.tree.descendants()  # while they are still its children
            self.left_unread = self.has_unread_input()
            self.stdin_closed_at = time.perf_counter()
            self.record("event", b"stdin closed")
            self._outbox.put(None)

    def has_unread_input(self) -> bool:
        """Whether bytes still wait in the pipe, as they do while a server boots. macOS cannot tell."""
        return self._written < self._queued or holds_bytes(self.tree.process.stdin)

    def exit_code(self, wait: float = 0.0) -> int | None:
        return self.tree.process.returncode if self.tree.exited.wait(wait) else None

    def describe_end(self) -> str:
        return describe_exit(self.exit_code(_EXIT_WAIT))

    def stderr_mark(self) -> int:
        return self.log.mark()

    def stderr_since(self, mark: int) -> str:
        # A dying server's stdout ends a moment before its exit is seen and the last of its stderr is read.
        if self.exit_code(_EXIT_WAIT if self.ended and not self.limit else 0) is not None:
            self.log.await_end(_EXIT_WAIT if self.ended else 0.2)
        return self.log.since(mark)

    def poll(self) -> None:
        since = self._rest_since
        if since is not None and time.perf_counter() - since > min(_NEWLINE_WAIT, self.server.timeout / 2):
            with self._reading:
                if self._rest_since == since:
                    self._rest_since = None
                    with contextlib.suppress(LimitError):  # the reading thread meets it again, and reports it
                        self._take_unfinished_message()
        # A child may hold the pipe open after the server has crashed. A launcher that exits 0 may have meant to.
        if not self.ended and self.exit_code() and time.perf_counter() - self.tree.exited_at > _EXIT_WAIT:
            self._end()

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        try:
            self.close_stdin()
            assert self.stdin_closed_at is not None
            deadline = self.stdin_closed_at + _EXIT_WAIT
            while not (self.limit or self._awaits_reply()) and (left := deadline - time.perf_counter()) > 0:
                if self.exit_code(min(left, 0.05)) is not None:
                    break
            if self.exit_code() is None:
                self.stopped_by_us = True
                self.tree.terminate()
                self.exit_code(_EXIT_WAIT)
        finally:
            self.launch.close()
        self._drain.join(_DRAIN_WAIT)
        self.log.await_end(_DRAIN_WAIT)
        ending = "was ended by seatrial" if self.stopped_by_us else describe_exit(self.exit_code())
        self.record("event", f"process {ending}".encode())

    def _awaits_reply(self) -> bool:
        """Whether the server has sent a request since its stdin was closed, and so waits for what cannot come."""
        last = self.frames[-1] if self.frames else None
        is_request = last is not None and isinstance(last.message, dict) and {"id", "method"} <= last.message.keys()
        return bool(last and is_request and self.stdin_closed_at and last.at > self.stdin_closed_at)

    def _write_stdin(self) -> None:
        assert self.tree.process.stdin
        with contextlib.suppress(OSError), self.tree.process.stdin as pipe:
            while (data := self._outbox.get()) is not None:
                if self.paced:
                    _await_reading(pipe)
                view = memoryview(data)
                while view:
                    written = pipe.write(view)  # type: ignore[arg-type, unused-ignore]
                    if sys.platform == "win32":
                        with contextlib.suppress(OSError):
                            os.fsync(pipe.fileno())  # which there returns once the server has read it all
                    self._written += written
                    view = view[written:]

    def _read_stdout(self) -> None:
        assert self.tree.process.stdout
        limit = None
        with self.tree.process.stdout as pipe:
            try:
                while (chunk := pipe.read(_CHUNK)) and self.reads_stdout:
                    self._count(len(chunk))
                    with self._reading:
                        self._take_chunk(chunk)
                with self._reading:
                    if self._lines.rest:
                        self._take_line(self._lines.take_rest())
                    for frame in self._reader.finish():
                        self._deliver(frame)
            except LimitError as error:
                limit = error
                self._lines.take_rest()
        self._rest_since = None
        self._end(limit)

    def _take_chunk(self, chunk: bytes) -> None:
        for line in self._lines.feed(chunk):
            self._take_line(line)
        if self._reader.omits_newlines:
            self._take_unfinished_message()
        self._rest_since = time.perf_counter() if self._lines.rest else None

    def _take_unfinished_message(self) -> None:
        rest = self._lines.rest
        if self._reader.completes_message(rest):
            self._take_line(self._lines.take_rest())

    def _take_line(self, line: bytes) -> None:
        self.record("stdout", line)
        for frame in self._reader.read_line(line):
            self._deliver(frame)


def _await_reading(pipe: IO[bytes]) -> None:
    """Give the server time to read what is in the pipe."""
    if sys.platform not in ("linux", "win32"):
        time.sleep(_PACE_PAUSE)
    deadline = time.perf_counter() + _PACE_WAIT
    while holds_bytes(pipe) and time.perf_counter() < deadline:
        time.sleep(0.001)
