"""Streamable HTTP, and the HTTP+SSE transport that it replaced."""

from __future__ import annotations

import functools
import re
import socket
import threading
import time
import weakref
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import httpx2

from seatrial._core.errors import SeatrialError, UnreachableError
from seatrial._core.secrets import MASK, is_secret_name, secrets_in_header
from seatrial._core.text import duration
from seatrial._transport.addresses import resolved, within_origin, without_secrets
from seatrial._transport.events import Event
from seatrial._transport.frames import Exchange as Exchange
from seatrial._transport.frames import Frame, decode_frame, drop_socket
from seatrial._transport.lines import LimitError, Lines, check_message_size
from seatrial._transport.refusals import RefusedError, refusal_of
from seatrial._transport.server import Server, TransportName, label_of
from seatrial._transport.transcript import Transcript
from seatrial._transport.transport import Transport
from seatrial._transport.web import client_for
from seatrial._version import __version__

if TYPE_CHECKING:
    from seatrial._transport.service import ServiceProcess

JSON = "application/json"
EVENT_STREAM = "text/event-stream"
SESSION_HEADER = "mcp-session-id"

_REDIRECTS = 5
_BODY_KEPT = 65_536
_ASIDE_FRAMES = 100
_LOG_WAIT = 0.5  # for the last of the stderr of a process that is gone
_DELETE_WAIT = 1.0  # for the DELETE that ends a session


class HttpTransport(Transport):
    name: TransportName = "streamable-http"

    def __init__(self, server: Server, transcript: Transcript) -> None:
        super().__init__(server, transcript)
        self.exchanges: list[Exchange] = []
        self.session_id = ""
        self.post_url = server.url
        self.standing_headers: dict[str, str] = {}  # the protocol version, once it is agreed
        self._standing: list[Exchange] = []
        self.process: ServiceProcess | None = None  # if we started the server
        self._closed = False
        self._sockets: list[weakref.ref[socket.socket]] = []

    def open(self) -> None:
        if self.server.service is not None:
            present, self.process = self.server.service.running()
            self.server = replace(self.server, url=present.url, auth=self.server.auth and present.auth)
            self.post_url, self.values, self.has_process = present.url, present.prepared, self.process is not None
            self.opened_at = time.perf_counter()
        try:
            # Callers own the deadlines for replies; a stream may rightly stay quiet for long.
            self._client = client_for(self.server.url, httpx2.Timeout(self.server.timeout, read=None), self.server)
        except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
            hint = "Check the proxy and certificate variables (HTTPS_PROXY, SSL_CERT_FILE)."
            raise UnreachableError(f"cannot set up HTTP: {error}", hint=hint) from None

    def send(self, data: bytes, headers: Mapping[str, str | None]) -> Exchange:
        return self.request("POST", content=data, headers=headers, url=self.post_url)

    def request(
        self,
        method: str,
        *,
        content: bytes | None = None,
        headers: Mapping[str, str | None] | None = None,
        url: str = "",
        follow: bool = True,
        aside: bool = False,
        anonymous: bool = False,
    ) -> Exchange:
        """Start any request, with a client's usual headers. A header set to None is left out."""
        return self._start(self._exchange(method, content, headers, url, aside, anonymous), follow)

    def listen(self) -> Exchange:
        """Open the standing GET stream."""
        exchange = self._exchange("GET")
        exchange.standing = True
        return self._start(exchange)

    def reconnect(self, closed: Exchange) -> Exchange:
        """Ask for the rest of an event stream whose connection has closed."""
        exchange = self._exchange("GET", headers={"last-event-id": closed.events.last_id or None})
        exchange.standing, exchange.events = closed.standing, closed.events.continued()
        return self._start(exchange)

    def _exchange(
        self,
        method: str,
        content: bytes | None = None,
        headers: Mapping[str, str | None] | None = None,
        url: str = "",
        aside: bool = False,
        anonymous: bool = False,
    ) -> Exchange:
        own = {
            name: value
            for name, value in self.server.headers.items()
            if not (anonymous and any(secrets_in_header(name, value)))
        }
        layers = (
            {"user-agent": f"seatrial/{__version__}"},
            {"accept": EVENT_STREAM if method == "GET" else f"{JSON}, {EVENT_STREAM}"},
            {"content-type": JSON if content is not None else None, SESSION_HEADER: self.session_id or None},
            self.standing_headers,
            own,
            # A server that refuses a request may leave its body unread, which would spoil the next request.
            {"connection": "close"} if aside else {},
            headers or {},
        )
        merged = {name.lower(): value for layer in layers for name, value in layer.items()}
        sent = {name: value.strip() for name, value in merged.items() if value is not None}
        exchange = Exchange(method, url or self.server.url, sent, content)
        exchange.aside, exchange.anonymous = aside, anonymous
        return exchange

    def _start(self, exchange: Exchange, follow: bool = True) -> Exchange:
        if not exchange.standing:  # `vet` tries GET by itself, and no other rule is about it
            self.exchanges.append(exchange)
        else:
            self._standing.append(exchange)
        threading.Thread(target=self._run, args=(exchange, follow), daemon=True).start()
        return exchange

    def poll(self) -> None:
        if self.process and not self.ended and self.process.is_down:
            self._end()

    def exit_code(self, wait: float = 0.0) -> int | None:
        tree = self.process and self.process.tree
        return tree.process.returncode if tree and tree.exited.wait(wait) else None

    def describe_end(self) -> str:
        if self.process is None or not self.process.check_after_lost_request():
            return super().describe_end()
        return self.process.describe_end()

    def stderr_mark(self) -> int:
        return self.process.log.mark() if self.process else 0

    def stderr_since(self, mark: int) -> str:
        if self.process and self.process.is_down:
            self.process.log.await_end(_LOG_WAIT)
        return self.process.log.since(mark) if self.process else ""

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        if self.session_id and not (self.process and self.process.is_down):
            self.request("DELETE").done.wait(min(_DELETE_WAIT, self.server.timeout))
        for exchange in (*self.exchanges, *self._standing):
            exchange.cancel()
        for reference in list(self._sockets):  # those still waiting for headers, which closing alone leaves open
            drop_socket(reference())
        self._client.close()
        self._end()

    def _run(self, exchange: Exchange, follow: bool) -> None:
        try:
            while self._attempt(exchange, follow):
                pass
        except LimitError as error:
            self._end(error)
        except Exception as error:  # whatever ends this thread must reach the caller that waits for it
            if not exchange.cancelled:
                exchange.error = error
                self.record("event", f"{type(error).__name__}: {error}".encode(errors="replace"))
                if self.process and self.process.check_after_lost_request():
                    self._end()
        finally:
            exchange.done_at = time.perf_counter()
            exchange.responded.set()
            exchange.done.set()
            self._finished(exchange)

    def _attempt(self, exchange: Exchange, follow: bool) -> bool:
        """Make the request; True if it must be made again, as when a kept connection was closed just as it was used."""
        exchange.has_new_socket = False
        try:
            return self._perform(exchange, follow)
        except (httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError):
            may_have_run = b'"method":"tools/call"' in (exchange.request_body or b"")
            if exchange.has_new_socket or exchange.status or exchange.cancelled or may_have_run:
                raise
            # From now on no connection is kept, for the sake of the calls that cannot be repeated.
            self.standing_headers["connection"] = exchange.request_headers["connection"] = "close"
            return True

    def _perform(self, exchange: Exchange, follow: bool) -> bool:
        """Make the request; True if it must be made again at a new address."""
        url = exchange.redirects[-1] if exchange.redirects else exchange.url
        head = _head(f"{exchange.method} {url}", exchange.request_headers)
        self.record("request", head + (exchange.request_body or b""))
        with self._client.stream(
            exchange.method,
            url,
            content=exchange.request_body,
            # Latin-1 both ways, so that a session id goes back as the bytes that came.
            headers=[
                (name.encode(), text.encode("latin-1", "replace")) for name, text in exchange.request_headers.items()
            ],
            auth=httpx2.Auth() if exchange.anonymous else self.server.auth or _login_in(self.server.url),
            extensions={"trace": functools.partial(self._note_socket, exchange)},
        ) as response:
            response.headers.encoding = "latin-1"
            headers = dict(response.headers.items())
            self.record("response", _head(f"HTTP {response.status_code}", headers))
            target = resolved(url, headers.get("location", ""))
            # Credentials must not leave the origin, and only 307 and 308 keep a POST's body.
            keeps_request = response.status_code in (
                (301, 302, 303, 307, 308) if exchange.method == "GET" else (307, 308)
            )
            if follow and keeps_request and within_origin(url, target) and len(exchange.redirects) < _REDIRECTS:
                exchange.redirects.append(target)
                return True
            exchange.status, exchange.headers, exchange.headers_at = response.status_code, headers, time.perf_counter()
            if response.is_success and not self.session_id and _opens_session(exchange):
                self.session_id = headers.get(SESSION_HEADER, "")
            if stream := response.extensions.get("network_stream"):
                exchange.socket = stream.get_extra_info("socket")
            exchange.responded.set()
            try:
                # A refusal of the standing stream may hold a JSON-RPC error, which is no reply to any request.
                is_refused = exchange.standing and not (response.is_success and exchange.media_type == EVENT_STREAM)
                if not (exchange.cancelled or is_refused):
                    self._read_body(exchange, response)
            finally:
                exchange.socket = None  # back in the pool, it is no longer this exchange's to drop
        return False

    def _note_socket(self, exchange: Exchange, event: str, info: Mapping[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            exchange.has_new_socket = True
            self._sockets.append(weakref.ref(info["return_value"].get_extra_info("socket")))

    def _read_body(self, exchange: Exchange, response: httpx2.Response) -> None:
        """Read a response into frames, recovering what clients would lose, so that a run can name the cause."""
        exchange.holds_events = exchange.media_type == EVENT_STREAM
        whole, lines = bytearray(), Lines()
        try:
            for chunk in response.iter_bytes():
                self._count(len(chunk))
                if not exchange.body and response.is_success and re.match(rb"\s*(event|data|id|retry|):", chunk):
                    exchange.holds_events = True
                exchange.body += chunk[: max(0, _BODY_KEPT - len(exchange.body))]
                if complete := lines.feed(chunk):
                    self.record("response", b"".join(complete))
                if exchange.holds_events:
                    for event in exchange.events.feed(chunk):
                        self._take_event(exchange, event)
                else:
                    whole += chunk
                    check_message_size(len(whole))
        finally:
            if lines.rest:
                self.record("response", lines.take_rest())
        if exchange.cancelled:
            return
        if (last := exchange.events.finish()) and last.data.strip():
            exchange.unfinished_event = True
            self._take_event(exchange, last)
        if whole or (exchange.events.ignored and not exchange.frames):
            self._take(exchange, decode_frame(bytes(whole or exchange.events.ignored)))

    def _take_event(self, exchange: Exchange, event: Event) -> None:
        if not event.data.strip():  # an empty event only primes the stream
            return
        frame = decode_frame(event.data)
        if event.name == "message":
            self._take(exchange, frame)
        elif isinstance(frame.message, dict) and "id" in frame.message and "method" not in frame.message:
            exchange.misnamed_event = event.name
            self._take(exchange, frame)

    def _take(self, exchange: Exchange, frame: Frame) -> None:
        frame.exchange = exchange
        if not exchange.aside:
            exchange.frames.append(frame)
            self._deliver(frame)
        elif len(exchange.frames) < _ASIDE_FRAMES:
            self.budget.spend_frame(frame)
            exchange.frames.append(frame)

    def _finished(self, exchange: Exchange) -> None:
        self.on_change()


class SseTransport(HttpTransport):
    """HTTP+SSE: replies arrive on one long GET, whose first event says where to post."""

    name = "sse"

    def open(self) -> None:
        super().open()
        self._endpoint: str | None = None
        self._ready = threading.Event()
        self.stream = self.request("GET")
        try:
            self._ready.wait(self.server.timeout)
            if self._endpoint is None or not within_origin(self.server.url, self._endpoint):
                raise self._why_unusable()
        except BaseException:
            self.close()
            raise
        self.post_url = self._endpoint

    def _why_unusable(self) -> SeatrialError:
        where = label_of(self.server)
        if self._endpoint is not None:
            return RefusedError(
                f"{where} asks for messages to be posted to another origin, which clients refuse",
                hint="Make the server send a relative address in its endpoint event.",
                exchange=self.stream,
                endpoint=without_secrets(self._endpoint) or "no address",
            )
        if self.limit:
            return UnreachableError(f"{where} sent {self.limit}", hint="Check that this is its MCP endpoint.")
        waited = "" if self.stream.done.is_set() else f" within {duration(self.server.timeout)}"
        return refusal_of(self.server, self.stream) or RefusedError(
            f"{where} sent no endpoint event{waited}",
            hint="If it speaks streamable HTTP, leave out --transport sse.",
            exchange=self.stream,
        )

    def _take_event(self, exchange: Exchange, event: Event) -> None:
        if event.name == "endpoint" and self._endpoint is None:
            self._endpoint = resolved(self.server.url, event.data.decode("utf-8", "replace"))
            self._ready.set()
        super()._take_event(exchange, event)

    def _take(self, exchange: Exchange, frame: Frame) -> None:
        # An accepted post's body is a courtesy ("Accepted"), not a message.
        if exchange.method == "GET" or exchange.status >= 300:
            super()._take(exchange, frame)

    def _finished(self, exchange: Exchange) -> None:
        if exchange is self.exchanges[0]:
            self._ready.set()
            self._end()
        self.on_change()


def _opens_session(exchange: Exchange) -> bool:
    return not exchange.aside and b'"method":"initialize"' in (exchange.request_body or b"")


def _login_in(url: str) -> httpx2.Auth | None:
    """The URL's own user and password, which an absolute redirect or endpoint does not repeat."""
    parsed = httpx2.URL(url)
    return httpx2.BasicAuth(parsed.username, parsed.password) if parsed.userinfo else None


def _head(first_line: str, headers: Mapping[str, str]) -> bytes:
    lines = [f"{name}: {MASK if is_secret_name(name) else value}" for name, value in headers.items()]
    return "\n".join((first_line, *lines, "", "")).encode(errors="replace")
