"""Pairing the requests and replies that pass through a proxy, and appending each exchange to a file."""

from __future__ import annotations

import json
import os
import stat
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from seatrial._behaviour.traffic.credentials import Masker
from seatrial._behaviour.traffic.formats import parse_message
from seatrial._behaviour.traffic.model import (
    LONGEST_LINE,
    TRAFFIC_FORMAT,
    Outcome,
    id_key,
    object_in,
    outcome_of,
    server_info_in,
    text_in,
)
from seatrial._core import limits
from seatrial._core.json_values import Json, JsonObject
from seatrial._transport.lines import LimitError, Lines
from seatrial._transport.server import ResolvedServer

Side = Literal["client", "server"]

_MOST_WAITING = 1_000
_CLOSE_WAIT = 2.0  # for a write that another thread is in the middle of
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


class _Request(NamedTuple):
    message: JsonObject
    at: float


class Recorder:
    """Watches both directions of a connection. No method raises: a fault is told once, through `warn`.

    A proxy calls `note` before it passes bytes on, which keeps them in order, and `catch_up` when it has time.
    """

    def __init__(self, path: Path, server: ResolvedServer, *, keep_results: bool, warn: Callable[[str], None]) -> None:
        self._file = _AppendedFile(path)
        self._masker = Masker(server)
        self._keep_results = keep_results
        self._warn = warn
        self._has_warned = False
        self._noted: deque[tuple[Side, bytes, float]] = deque()
        self._lines = {"client": Lines(), "server": Lines()}
        self._waiting: dict[str | float, _Request] = {}
        self._server: JsonObject = {}
        self._lock = threading.Lock()
        self._guarded(self._file.open)

    def note(self, sender: Side, chunk: bytes) -> None:
        self._noted.append((sender, chunk, time.time()))

    def catch_up(self) -> None:
        with self._lock:
            while self._noted:
                self._guarded(self._take, *self._noted.popleft())

    def close(self) -> None:
        """Record the requests that still wait for a reply."""
        if self._lock.acquire(timeout=_CLOSE_WAIT):
            self._lock.release()
            for sender in ("client", "server"):
                self.note(sender, b"\n")
            self.catch_up()
            with self._lock:
                while self._waiting:
                    self._guarded(self._give_up, next(iter(self._waiting)))

    def _guarded(self, step: Callable[..., None], *args: object) -> None:
        try:
            step(*args)
        except Exception as error:  # the host's connection matters more than any recording
            if not self._has_warned:
                self._has_warned = True
                cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
                self._warn(f"cannot record to {self._file.path}: {cause}. The connection goes on, with a gap there.")

    def _take(self, sender: Side, chunk: bytes, at: float) -> None:
        try:
            lines = self._lines[sender].feed(chunk)
        except LimitError as error:
            self._lines[sender].take_rest()
            raise LimitError(f"the {sender} sent {error}") from None
        for line in lines:
            try:
                value = parse_message(line.decode("utf-8", "replace").lstrip("\ufeff"))
            except ValueError:
                continue
            for message in value if isinstance(value, list) else (value,):
                if isinstance(message, dict):
                    self._guarded(self._from_client if sender == "client" else self._from_server, message, at)

    def _from_client(self, message: JsonObject, at: float) -> None:
        method = text_in(message, "method")
        if method and "id" in message:
            earlier = self._waiting.pop(key := id_key(message["id"]), None)
            self._waiting[key] = _Request(message, at)
            if earlier:
                self._write(earlier, "unanswered")
            elif len(self._waiting) > _MOST_WAITING:
                self._give_up(next(iter(self._waiting)))
        elif method == "notifications/cancelled":
            self._give_up(id_key(object_in(message, "params").get("requestId")), "cancelled")

    def _from_server(self, message: JsonObject, at: float) -> None:
        is_reply = "result" in message or "error" in message
        if is_reply and (request := self._waiting.pop(id_key(message.get("id")), None)):
            if info := server_info_in(message, request.message["method"]):
                self._server = {key: text_in(info, key) for key in ("name", "version")}
            outcome = outcome_of(message)
            kept = ("error" if outcome == "error" else "result",) if self._keep_results else ()
            reply = {key: message.get(key) for key in kept}
            self._write(request, outcome, {"ms": round((at - request.at) * 1000, 1)}, reply)

    def _give_up(self, key: str | float, outcome: Outcome = "unanswered") -> None:
        if request := self._waiting.pop(key, None):
            self._write(request, outcome)

    def _write(
        self, request: _Request, outcome: Outcome, timing: JsonObject | None = None, reply: JsonObject | None = None
    ) -> None:
        record = {
            "format": TRAFFIC_FORMAT,
            "at": datetime.fromtimestamp(request.at, UTC).isoformat(timespec="milliseconds"),
            "server": self._server,
            "method": request.message["method"],
            "params": object_in(request.message, "params"),
            "outcome": outcome,
            **(timing or {}),
        }
        try:
            line = self._line(record | (reply or {}))
        except ValueError:  # the request is worth keeping without a reply that could not be read back
            line = self._line(record)
        self._file.append(line.encode() + b"\n")

    def _line(self, record: JsonObject) -> str:
        line = _encode(record)
        if secrets := self._masker.secrets_for(record, line):
            masked: Json = {
                key: secrets.mask_json(record[key]) for key in ("params", "result", "error") if key in record
            }
            # These are matched with a snapshot's, so they are masked as a snapshot is.
            masked["server"] = secrets.mask_contract(record["server"])
            if record["method"] == "tools/call" and "name" in record["params"]:
                masked["params"]["name"] = secrets.mask_contract(record["params"]["name"])
            line = _encode(record | masked)
        if len(line) >= LONGEST_LINE:
            raise ValueError(f"an exchange is longer than the limit of {LONGEST_LINE // limits.MIB} MiB")
        if len(line) > limits.JSON_VALUES:
            parse_message(line)
        return line


class _AppendedFile:
    """A file that several processes append to. Each line is one write, which the system puts whole at the end."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor: int | None = None
        self._is_mid_line = False

    def open(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = _open_for_appending(self.path)
        status = os.fstat(descriptor)
        if stat.S_ISREG(status.st_mode):
            if status.st_size:
                with self.path.open("rb") as file:
                    if not b'{"'.startswith(file.read(2)):
                        raise OSError("it holds something other than traffic")
                    file.seek(-1, os.SEEK_END)
                    self._is_mid_line = file.read(1) != b"\n"
            if status.st_mode & 0o077:
                self.path.chmod(0o600)
        self._descriptor = descriptor

    def append(self, line: bytes) -> None:
        if self._descriptor is not None:
            data = b"\n" + line if self._is_mid_line else line
            self._is_mid_line = os.write(self._descriptor, data) < len(data)
            if self._is_mid_line:
                raise OSError("there was room for only part of a line")


def _open_for_appending(path: Path) -> int:
    if sys.platform == "win32":  # where O_APPEND is a seek and then a write, between which another process may write
        import _winapi
        import msvcrt

        append_and_read_attributes, share_all, open_always = 0x84, 7, 4
        handle = _winapi.CreateFile(str(path), append_and_read_attributes, share_all, 0, open_always, 0, 0)
        return msvcrt.open_osfhandle(handle, os.O_WRONLY | os.O_NOINHERIT)
    # A pipe that nobody reads must not hold the connection up.
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o600)
