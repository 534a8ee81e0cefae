"""Frames: messages as they arrived, on a server's stdout or in an HTTP exchange.

The reader recovers each message that it can, however it was mangled, and notes the flaw. A run then goes on and names
the cause, where a client would only time out.
"""

from __future__ import annotations

import codecs
import contextlib
import json
import re
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from seatrial._core.json_values import Json, JsonLimitError, parse_json
from seatrial._transport.events import EventReader
from seatrial._transport.lines import LimitError as LimitError
from seatrial._transport.lines import Lines as Lines
from seatrial._transport.lines import check_message_size

if TYPE_CHECKING:
    from socket import socket

Flaw = Literal[
    "noise",  # text that is not JSON; the frame has no message
    "copy",  # one of our own messages, printed back; no message
    "blank",  # an empty line; no message
    "not-json-rpc",  # JSON, but no message
    "content-length",  # a header line of LSP framing, or the message that it announces
    "bom",
    "crlf",
    "not-utf8",
    "non-finite",  # a bare NaN or Infinity, read as null
    "multi-line",
    "shares-line",  # other text, or another message, stands on the message's line
    "no-newline",
]

_RECOVERY_ATTEMPTS = 200  # opening braces tried on one bad line


class Frame:
    """One message, or one piece of output that is none. `raw` is the bytes as they came."""

    __slots__ = ("at", "exchange", "flaws", "message", "raw")

    def __init__(self, raw: bytes, message: Json = None, flaws: frozenset[Flaw] = frozenset()) -> None:
        self.raw = raw
        self.message = message  # an object, a batch of them, or None
        self.flaws = flaws
        self.at = time.perf_counter()
        self.exchange: Exchange | None = None

    def __repr__(self) -> str:
        return f"Frame({self.raw[:80]!r}, flaws={sorted(self.flaws)})"


class Exchange:
    """One HTTP request, and as much of its response as has arrived. Header names are lower case."""

    def __init__(self, method: str, url: str, headers: dict[str, str], content: bytes | None) -> None:
        self.method, self.url, self.request_headers, self.request_body = method, url, headers, content
        self.aside = False  # a trial reads the response itself, and no connection gets its frames
        self.standing = False  # the GET on which a server may send its own messages, and which answers no request
        self.anonymous = False  # sent without the user's credentials
        self.sent_at = time.perf_counter()
        self.status = 0  # until the headers arrive
        self.headers: dict[str, str] = {}
        self.headers_at = self.done_at = 0.0
        self.redirects: list[str] = []  # the targets that were followed
        self.body = b""  # its start, as evidence
        self.frames: list[Frame] = []
        self.events = EventReader()
        self.holds_events = False  # whatever its Content-Type says
        self.misnamed_event = ""  # the name, other than "message", of an event that held a message
        self.unfinished_event = False  # the stream ended inside an event, which clients then discard
        self.error: Exception | None = None  # the network failed, or signing in did
        self.responded = threading.Event()  # the headers have arrived, or never will
        self.done = threading.Event()
        self.cancelled = False
        self.socket: socket | None = None
        self.has_new_socket = False

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def status_line(self) -> str:
        import httpx2

        return f"HTTP {self.status} {httpx2.codes.get_reason_phrase(self.status)}".strip()

    @property
    def never_connected(self) -> bool:
        import httpx2

        return isinstance(self.error, httpx2.ConnectError | httpx2.ConnectTimeout)

    @property
    def was_dropped(self) -> bool:
        """Whether the server took the connection, and hung up or spoke no HTTP."""
        import httpx2

        return isinstance(self.error, httpx2.RemoteProtocolError | httpx2.ReadError)

    def cancel(self) -> None:
        """Drop the connection if the response is still open."""
        if not self.done.is_set():
            self.cancelled = True
            drop_socket(self.socket)


def drop_socket(open_socket: socket | None) -> None:
    from socket import SHUT_RDWR, socket

    if open_socket is not None:
        with contextlib.suppress(OSError):
            # Not SSLSocket's own method, which takes TLS away from under the thread that reads.
            socket.shutdown(open_socket, SHUT_RDWR)


def is_message(value: Json) -> bool:
    """Whether a value is meant as JSON-RPC, however faulty."""
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, dict) and is_message(item) for item in value)
    if not isinstance(value, dict):
        return False
    return "jsonrpc" in value or ("id" in value and not value.keys().isdisjoint(("result", "error")))


def decode_frame(raw: bytes, *flaws_so_far: Flaw) -> Frame:
    """Read bytes that should be exactly one message: a line, an event's data or a body."""
    flaws = set(flaws_so_far)
    data = raw
    if data.startswith(codecs.BOM_UTF8):
        data = data[3:]
        flaws.add("bom")
    try:
        text = data.decode("utf-8")
    except UnicodeDecodeError:
        text = data.decode("utf-8", "replace")
        flaws.add("not-utf8")
    try:
        value = parse_json(text, on_constant=lambda _: flaws.add("non-finite"))
    except JsonLimitError as error:
        raise LimitError(f"a message that seatrial does not read: {error}") from None
    except MemoryError:
        raise LimitError("a message that passes this process's memory limit") from None
    except ValueError:
        flaws.discard("non-finite")
        return Frame(raw, None, frozenset(flaws | {"noise" if text.strip() else "blank"}))
    if not is_message(value):
        return Frame(raw, None, frozenset(flaws | {"not-json-rpc"}))
    return Frame(raw, value, frozenset(flaws))


def _may_end_message(rest: bytearray) -> bool:
    """Whether the bytes end in a closing brace, or in one and a would-be newline such as a NUL or a comma."""
    return bool(re.search(rb"[}\]](\0|[,;]|[\\/]n|\\r\\n)?\s*\Z", rest[-64:]))


class StdoutReader:
    """Turns the lines of a stdio server's output into frames."""

    def __init__(self) -> None:
        self.omits_newlines = False  # once known, an unfinished line need not be waited for
        self._announced = False  # a Content-Length header has been seen
        self._open: list[bytes] = []  # the lines of a JSON value that has not closed yet
        self._open_size = 0
        self._depth = 0

    def read_line(self, line: bytes) -> list[Frame]:
        """The frames that a line completes. It lacks its LF only at the stream's end, or after `completes_message`."""
        if self._open:
            return self._continue_value(line)
        frame = self._decode(line)
        if frame.message is not None:
            return [frame]
        if re.match(rb"(\xef\xbb\xbf)?content-length: *\d+\s*$", line, re.IGNORECASE):
            self._announced = self.omits_newlines = True
            return [Frame(line, None, frozenset({"content-length"}))]
        if self._announced and re.match(rb"(content-type:.*)?\s*$", line, re.IGNORECASE):
            return [Frame(line, None, frozenset({"content-length"}))]
        if "noise" not in frame.flaws:
            return [frame]
        if (recovered := self._recover(line)) is not None:
            return recovered
        if re.match(rb"(\xef\xbb\xbf)?\s*(\{\s*(\"|$)|\[\s*(\{|$))", line) and (depth := _depth_change(line)) > 0:
            self._open, self._open_size, self._depth = [line], len(line), depth
            return []
        return [frame]

    def completes_message(self, rest: bytearray) -> bool:
        """Whether an unfinished line already holds the end of a message."""
        if not _may_end_message(rest):
            return False
        whole = b"".join((*self._open, rest))
        return decode_frame(whole).message is not None or (not self._open and self._recover(whole) is not None)

    def finish(self) -> list[Frame]:
        """Give up on a value that never closed."""
        lines, self._open = self._open, []
        return [decode_frame(line) for line in lines]

    def _decode(self, raw: bytes, *flaws: Flaw) -> Frame:
        frame = decode_frame(raw, *flaws)
        if frame.message is not None:
            if self._announced:
                frame.flaws |= {"content-length"}
            elif raw.endswith(b"\r\n"):
                frame.flaws |= {"crlf"}
            elif not raw.endswith(b"\n") and "shares-line" not in flaws:
                frame.flaws |= {"no-newline"}
                self.omits_newlines = True
        return frame

    def _continue_value(self, line: bytes) -> list[Frame]:
        if line.startswith(b"{") and decode_frame(line).message is not None:
            return self.finish() + self.read_line(line)
        self._open.append(line)
        self._open_size += len(line)
        check_message_size(self._open_size)
        self._depth += _depth_change(line)
        if self._depth > 0:
            return []
        lines, self._open = self._open, []
        return [self._decode(b"".join(lines), "multi-line")]

    def _recover(self, line: bytes) -> list[Frame] | None:
        """Pick the messages out of a line that holds more than one thing."""
        if b'"jsonrpc"' not in line:
            return None
        # Latin-1 keeps each character's index equal to its byte's.
        spans = list(_message_spans(line.decode("latin-1")))
        if not spans:
            return None
        frames, position = [], 0
        for start, end in [*spans, (len(line), len(line))]:
            if (between := line[position:start]).strip():
                flaw: Flaw = "content-length" if b"content-length:" in between.lower() else "noise"
                frames.append(Frame(between, None, frozenset({flaw})))
            if end > start:
                frames.append(self._decode(line[start:end], "shares-line"))
            position = end
        self.omits_newlines = self.omits_newlines or not line.endswith(b"\n")
        return frames


def _message_spans(text: str) -> Iterator[tuple[int, int]]:
    decoder, position = json.JSONDecoder(), 0
    for _ in range(_RECOVERY_ATTEMPTS):
        if (start := text.find("{", position)) < 0:
            return
        try:
            value, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            position = max(error.pos, start + 1)
        except (ValueError, RecursionError):
            return
        else:
            if "jsonrpc" in value:
                yield start, position


def _depth_change(line: bytes) -> int:
    bare = re.sub(rb'"(?:[^"\\]++|\\.)*+"?', b"", line)
    return bare.count(b"{") + bare.count(b"[") - bare.count(b"}") - bare.count(b"]")
