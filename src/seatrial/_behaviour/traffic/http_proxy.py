"""Serving a host on stdio from a server over HTTP.

Messages pass as they are. The proxy does what an HTTP client would have done: it sets the headers, keeps the session,
listens on the standing stream, resumes streams, and answers with an error a request that the server never did.
"""

from __future__ import annotations

import codecs
import contextlib
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from seatrial._behaviour.traffic.formats import parse_message
from seatrial._behaviour.traffic.model import id_key, object_in, text_in
from seatrial._behaviour.traffic.recorder import Recorder
from seatrial._behaviour.traffic.stdio_proxy import STDIN, STDOUT, read_chunk, write_all
from seatrial._core.errors import SeatrialError, UnreachableError
from seatrial._core.json_values import Json, JsonObject
from seatrial._protocol.connection import encode
from seatrial._protocol.headers import mirrored_headers
from seatrial._protocol.revisions import META, METHOD_NOT_FOUND
from seatrial._transport.frames import Exchange, Frame
from seatrial._transport.http import SESSION_HEADER
from seatrial._transport.refusals import refusal_of
from seatrial._transport.relaying import RelayingHttp, RelayingSse
from seatrial._transport.server import ResolvedServer, label_of, secrets_of
from seatrial._transport.transcript import Transcript

_VERSION_HEADER = "mcp-protocol-version"
_INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}
_RENEWAL_ID = "seatrial-renewal"
_INTERNAL_ERROR = -32603
_ORDER_WAIT = 2.0  # for the server to take one message before the next may overtake it
_RETRY_SECONDS = 1.0  # before a stream is opened again, where the server names no time
_LONGEST_RETRY = 30.0
_MOST_RESUMPTIONS = 3  # in a row that fail


@dataclass
class _Request:
    """A request of the host's that has no reply yet."""

    message: JsonObject
    line: bytes
    own_transport: RelayingHttp | None = None
    over: threading.Event = field(default_factory=threading.Event)  # it is answered or cancelled


class HttpProxy:
    def __init__(self, server: ResolvedServer, recorder: Recorder, warn: Callable[[str], None]) -> None:
        self._server, self._recorder, self._warn = server, recorder, warn
        self._waiting: dict[str | float, _Request] = {}
        self._tools: dict[str, JsonObject] = {}  # for the arguments that are mirrored in headers
        self._initialize: JsonObject = {}
        self._is_modern = False
        self._idle: list[RelayingHttp] = []
        self._stream: Exchange | None = None
        self._writing, self._renewing = threading.Lock(), threading.Lock()
        self._done = threading.Event()
        self._transport = self._open(RelayingSse if server.transport == "sse" else RelayingHttp)

    def run(self) -> None:
        """Serve until the host closes stdin. Raises UnreachableError if an HTTP+SSE server hangs up first."""
        threading.Thread(target=self._read_host, daemon=True).start()
        try:
            while not self._done.wait(0.2):
                if self._transport.ended:
                    raise UnreachableError(f"{label_of(self._server)} closed its stream", hint="Connect again.")
        finally:
            self._done.set()
            busy = [request.own_transport for request in list(self._waiting.values())]
            for transport in filter(None, (*busy, *self._idle, self._transport)):
                transport.close()

    def _open(self, kind: type[RelayingHttp]) -> RelayingHttp:
        transport = kind(self._server, Transcript())
        transport.on_frame = self._from_server
        transport.open()
        return transport

    def _read_host(self) -> None:
        try:
            rest = bytearray()
            with contextlib.suppress(OSError):
                while chunk := read_chunk(STDIN):
                    *lines, last = chunk.split(b"\n")
                    for line in lines:
                        self._from_host(bytes(rest) + line)
                        rest.clear()
                    rest += last
            self._from_host(bytes(rest))
            # A stdio server answers what it has read before it exits.
            deadline = time.perf_counter() + self._server.timeout
            with self._writing:
                waiting = list(self._waiting.values())
            for request in waiting:
                if request.message["method"] != "subscriptions/listen":
                    request.over.wait(max(0.0, deadline - time.perf_counter()))
        finally:
            self._done.set()

    def _from_host(self, line: bytes) -> None:
        if not (line := line.strip()):
            return
        self._recorder.note("client", line + b"\n")
        try:
            message = parse_message(line.decode("utf-8", "replace"))
        except ValueError:
            message = None
        message = message if isinstance(message, dict) else {}
        method, params = text_in(message, "method"), object_in(message, "params")
        if method and "id" in message:
            self._is_modern = f"{META}protocolVersion" in object_in(params, "_meta")
            self._send_request(_Request(message, line))
        elif not (method == "notifications/cancelled" and self._cancel(params.get("requestId"))):
            headers = mirrored_headers(method, params) if method and self._is_modern else {}
            self._transport.send(line, headers).responded.wait(_ORDER_WAIT)
            if method == _INITIALIZED["method"]:
                self._listen()
        self._recorder.catch_up()

    def _cancel(self, id: Json) -> bool:
        """Stop waiting for a request. True if that tells the server too: since 2026-07-28, a client hangs up."""
        if request := self._waiting.pop(id_key(id), None):
            request.over.set()
            if transport := request.own_transport:
                transport.close()
        return self._is_modern and self._transport.name != "sse"

    def _send_request(self, request: _Request) -> None:
        method, params = request.message["method"], object_in(request.message, "params")
        self._waiting[id_key(request.message["id"])] = request
        headers: Mapping[str, str | None] = {}
        if method == "initialize":
            self._initialize = request.message
            self._forget_session()
        elif self._is_modern and self._transport.name != "sse":
            # Only a connection of its own can be hung up on before the response begins.
            request.own_transport = self._idle.pop() if self._idle else self._open(RelayingHttp)
            self._transport.standing_headers[_VERSION_HEADER] = str(params["_meta"][f"{META}protocolVersion"])
            tool = self._tools.get(text_in(params, "name")) if method == "tools/call" else None
            headers = mirrored_headers(method, params, tool)
        exchange = (request.own_transport or self._transport).send(request.line, headers)
        if method == "initialize":
            exchange = self._over_sse_if_refused(request, exchange)
        threading.Thread(target=self._follow, args=(request, exchange), daemon=True).start()
        if method == "initialize":
            request.over.wait(_ORDER_WAIT)

    def _over_sse_if_refused(self, request: _Request, exchange: Exchange) -> Exchange:
        exchange.responded.wait(self._server.timeout)
        if exchange.status in (400, 404, 405) and self._server.transport is None and self._transport.name != "sse":
            with contextlib.suppress(SeatrialError):
                refused, self._transport = self._transport, self._open(RelayingSse)
                refused.close()
                return self._transport.send(request.line, {})
        return exchange

    def _follow(self, request: _Request, exchange: Exchange) -> None:
        """See a request to its end."""
        exchange.done.wait()
        if self._renewed_after(exchange):
            exchange = self._transport.send(request.line, {})
            exchange.done.wait()
        if self._transport.name == "sse" and _succeeded(exchange):
            return  # the reply comes on the stream
        last_id, failures = exchange.events.last_id, 0
        pause = _pause_after(exchange, _RETRY_SECONDS)
        while last_id and not request.own_transport and failures < _MOST_RESUMPTIONS and not request.over.wait(pause):
            exchange = self._transport.request("GET", headers={"last-event-id": last_id})
            # A server may keep a resumed stream open after the reply.
            while not exchange.done.wait(_RETRY_SECONDS):
                if request.over.is_set():
                    exchange.cancel()
            failures = 0 if _succeeded(exchange) else failures + 1
            last_id, pause = exchange.events.last_id or last_id, _pause_after(exchange, pause)
        if not request.over.is_set() and not self._done.is_set():
            self._answer_failure(request, exchange)
        if request.own_transport and not request.own_transport.ended:
            self._idle.append(request.own_transport)

    def _answer_failure(self, request: _Request, exchange: Exchange) -> None:
        """Give the host the server's own error, under the request's id, or else one that says what happened."""
        frame, id = exchange.frames[-1] if exchange.frames else Frame(b""), request.message["id"]
        reply = frame.message if isinstance(frame.message, dict) else {}
        refusal = refusal_of(self._server, exchange)
        if refusal and (not reply or exchange.status in (401, 403)) and request.message["method"] != "server/discover":
            self._warn(str(refusal))
        if not isinstance(error := reply.get("error"), dict):
            cause = f"the connection failed: {exchange.error}" if exchange.error else "the server sent no reply"
            text = str(refusal or (f"{cause} ({exchange.status_line})" if exchange.status else cause))
            code = METHOD_NOT_FOUND if exchange.status in (404, 405) else _INTERNAL_ERROR
            error = {"code": code, "message": secrets_of(self._server).mask(text)}
        own = {"jsonrpc": "2.0", "id": id, "error": error}
        self._to_host(frame.raw if reply.get("id") == id and "error" in reply else encode(own), own)

    def _from_server(self, frame: Frame) -> None:
        exchange, message = frame.exchange, frame.message
        if message is None or exchange is None or not _succeeded(exchange):
            return
        if SESSION_HEADER not in exchange.request_headers and SESSION_HEADER in exchange.headers:
            self._transport.session_id = exchange.headers[SESSION_HEADER]
        self._to_host(frame.raw, message)

    def _to_host(self, raw: bytes, message: Json) -> None:
        is_reply = isinstance(message, dict) and "method" not in message
        with self._writing:
            request = self._waiting.pop(id_key(message.get("id")), None) if is_reply else None
            if request:
                self._learn(request.message["method"], object_in(message, "result"))
            if not (is_reply and message.get("id") == _RENEWAL_ID):
                # In JSON a line break can only be white space.
                line = raw.removeprefix(codecs.BOM_UTF8).strip().replace(b"\r", b"").replace(b"\n", b" ") + b"\n"
                self._recorder.note("server", line)
                try:
                    write_all(STDOUT, line)
                except OSError:
                    self._done.set()
                self._recorder.catch_up()
        if request:
            request.over.set()

    def _learn(self, method: str, result: JsonObject) -> None:
        if method == "initialize" and (version := text_in(result, "protocolVersion")):
            self._transport.standing_headers[_VERSION_HEADER] = version
        elif method == "tools/list" and isinstance(tools := result.get("tools"), list):
            self._tools |= {text_in(tool, "name"): tool for tool in tools if isinstance(tool, dict)}

    def _forget_session(self) -> None:
        self._transport.session_id = ""
        self._transport.standing_headers.pop(_VERSION_HEADER, None)
        stream, self._stream = self._stream, None
        if stream:
            stream.cancel()

    def _renewed_after(self, exchange: Exchange) -> bool:
        """Open a new session if the server has ended this one, which a host on stdio would not know to do."""
        if exchange.status != 404 or not (ended := exchange.request_headers.get(SESSION_HEADER)):
            return False
        with self._renewing:
            if self._transport.session_id == ended:
                # The old id stays until a new one comes, so that a request in between is refused and sent again too.
                message = self._initialize | {"id": _RENEWAL_ID}
                renewal = self._waiting[_RENEWAL_ID] = _Request(message, encode(message))
                opening = self._transport.send(renewal.line, {SESSION_HEADER: None, _VERSION_HEADER: None})
                if opening.responded.wait(self._server.timeout) and _succeeded(opening):
                    renewal.over.wait(self._server.timeout)
                    self._transport.send(encode(_INITIALIZED), {}).responded.wait(_ORDER_WAIT)
                    self._listen()
                self._waiting.pop(_RENEWAL_ID, None)
            return self._transport.session_id != ended

    def _listen(self) -> None:
        """Open the stream on which a server before 2026-07-28 sends what belongs to no request."""
        if self._transport.name != "sse":
            earlier, self._stream = self._stream, self._transport.request("GET")
            if earlier:
                earlier.cancel()
            threading.Thread(target=self._keep_listening, args=(self._stream,), daemon=True).start()
            self._stream.responded.wait(_ORDER_WAIT)

    def _keep_listening(self, stream: Exchange) -> None:
        last_id, pause = "", _RETRY_SECONDS
        while stream.done.wait() and (stream.holds_events or not stream.status or stream.status >= 502):
            last_id = stream.events.last_id or last_id
            pause = _pause_after(stream, _RETRY_SECONDS) if stream.holds_events else min(2 * pause + 1, _LONGEST_RETRY)
            if self._done.wait(pause) or stream is not self._stream:
                return
            stream = self._stream = self._transport.request("GET", headers={"last-event-id": last_id or None})


def _succeeded(exchange: Exchange) -> bool:
    return 200 <= exchange.status < 300


def _pause_after(exchange: Exchange, default: float) -> float:
    return default if exchange.events.retry_seconds is None else exchange.events.retry_seconds
