"""Carrying the mock's messages over stdio, or over streamable HTTP on loopback."""

from __future__ import annotations

import contextlib
import json
import re
import socketserver
import sys
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from typing import BinaryIO

from seatrial._core import limits
from seatrial._core.errors import UsageError
from seatrial._core.json_values import Json
from seatrial._mock.answers import INVALID_PARAMS
from seatrial._mock.server import HEADER_MISMATCH, INVALID_REQUEST, PARSE_ERROR, MockServer, error_message
from seatrial._protocol.revisions import METHOD_NOT_FOUND, UNSUPPORTED_VERSION

_HOST, _PATH = "127.0.0.1", "/mcp"
_LOOPBACK = r"(?i)(?:https?://)?(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?"
_TOO_LONG = f"The message is longer than the limit of {limits.MESSAGE_BYTES // limits.MIB} MiB"
# By error code. Before 2026-07-28, an error in a well-formed request comes with 200.
_STATUSES = {PARSE_ERROR: 400, INVALID_REQUEST: 400}
_MODERN_STATUSES = {
    **_STATUSES,
    INVALID_PARAMS: 400,
    HEADER_MISMATCH: 400,
    UNSUPPORTED_VERSION: 400,
    METHOD_NOT_FOUND: 404,
}


def serve_stdio(server: MockServer, stdin: BinaryIO, stdout: BinaryIO) -> None:
    """Answer each line until either pipe is closed."""
    with contextlib.suppress(OSError):
        while line := stdin.readline(limits.MESSAGE_BYTES + 1):
            if len(line) > limits.MESSAGE_BYTES:
                while line and not line.endswith(b"\n"):
                    line = stdin.readline(limits.MIB)
                message: Json = error_message(None, INVALID_REQUEST, _TOO_LONG)
            else:
                message = server.respond(line).message if line.strip() else None
            if message is not None:
                stdout.write(_encoded(message) + b"\n")
                stdout.flush()


def serve_http(server: MockServer, port: int, on_ready: Callable[[str], None]) -> None:
    """Serve until a signal ends the process. `on_ready` is given the URL."""
    try:
        listener = _Listener(server, port)
    except OSError as error:
        hint = "Name another port, or 0 for any that is free."
        raise UsageError(f"cannot listen on {_HOST}:{port}: {error.strerror}", hint=hint) from None
    with listener:
        on_ready(f"http://{_HOST}:{listener.server_address[1]}{_PATH}")
        listener.serve_forever()


def _encoded(message: Json) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode()


class _Listener(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128
    allow_reuse_address = sys.platform != "win32"  # there it would share a port that is in use

    def __init__(self, mock: MockServer, port: int) -> None:
        self.mock = mock
        super().__init__((_HOST, port), _Handler)


class _Handler(BaseHTTPRequestHandler):
    server: _Listener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # the client has left
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_POST(self) -> None:
        try:
            body = self._body()
        except ValueError:
            self._refuse(400, "The body's length cannot be read")
        else:
            if refusal := self._refusal(body):
                self._refuse(*refusal)
            else:
                self._answer(body or b"")

    do_GET = do_DELETE = do_PUT = do_PATCH = do_OPTIONS = do_POST

    def _refusal(self, body: bytes | None) -> tuple[int, str] | None:
        # Either header would name another site if a web page reached this port, with or without DNS rebinding.
        if not all(re.fullmatch(_LOOPBACK, self.headers.get(name, _HOST)) for name in ("Host", "Origin")):
            return 403, "The mock serves only localhost"
        if self.path.partition("?")[0].rstrip("/") not in ("", _PATH):
            return 404, f"The mock is at {_PATH}"
        if self.command != "POST":
            return 405, "The mock takes only POST"
        if self.headers.get_content_type() != "application/json":
            return 415, "The Content-Type must be application/json"
        return (413, _TOO_LONG) if body is None else None

    def _body(self) -> bytes | None:
        """The request's body, or None if it is too long. Raises ValueError for a length that is no number."""
        if "chunked" not in self.headers.get("Transfer-Encoding", "").lower():
            size = int(self.headers.get("Content-Length", 0))
            return self.rfile.read(size) if 0 <= size <= limits.MESSAGE_BYTES else None
        body = bytearray()
        while size := int(self.rfile.readline(100).partition(b";")[0], 16):
            if not 0 < size <= limits.MESSAGE_BYTES - len(body):
                return None
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline(100)
        return bytes(body)

    def _answer(self, body: bytes) -> None:
        reply = self.server.mock.respond(body, {name.lower(): value for name, value in self.headers.items()})
        if reply.stays_open:
            self._send_head(
                200, {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no", "Connection": "close"}
            )
            self.wfile.write(b"data: " + _encoded(reply.message) + b"\n\n")
            self.rfile.read(1)  # until the client closes the stream
        elif reply.message is None:
            self._send_head(202, {"Content-Length": "0"})
        else:
            code = reply.message.get("error", {}).get("code") if isinstance(reply.message, dict) else None
            self._send((_MODERN_STATUSES if reply.is_modern else _STATUSES).get(code or 0, 200), reply.message, {})

    def _refuse(self, status: int, reason: str) -> None:
        self._send(status, error_message(None, INVALID_REQUEST, reason), {"Allow": "POST", "Connection": "close"})

    def _send(self, status: int, message: Json, headers: dict[str, str]) -> None:
        body = _encoded(message)
        self._send_head(status, {"Content-Type": "application/json", "Content-Length": str(len(body)), **headers})
        self.wfile.write(body)

    def _send_head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
