"""A client for HTTP requests that the usual client would not send."""

from __future__ import annotations

import itertools
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, cast

from seatrial._core.findings import Severity
from seatrial._core.json_values import JsonObject
from seatrial._core.rules import register
from seatrial._health.http.evidence import is_busy, reply_in
from seatrial._protocol.connection import encode
from seatrial._protocol.headers import mirrored_headers
from seatrial._protocol.revisions import is_modern
from seatrial._protocol.session import Session

if TYPE_CHECKING:
    from seatrial._transport.http import Exchange, HttpTransport

UNTESTED = register(
    "http.untested",
    Severity.INFO,
    why="A trial whose request is rate-limited or gets no response shows nothing, and must not count as a pass.",
    fix="Run vet again when the server is less busy, or against an instance without a rate limit.",
)

PARALLEL_REQUESTS = 4  # small servers queue as few as five connections

_LONGEST_WAIT = 10.0
_POLL_SECONDS = 0.005


class RawHttpClient:
    """Sends altered requests beside a session. They only read, and no other rule judges the responses."""

    def __init__(self, session: Session, method: str) -> None:
        self.connection = session.connection
        self.transport = cast("HttpTransport", session.connection.transport)
        self.server = self.transport.server
        self.modern = is_modern(session.revision)
        self.streamable = self.transport.name == "streamable-http"
        self.wait = min(_LONGEST_WAIT, self.server.timeout)
        self.undecided: list[str] = []
        self.is_served = False  # a plain request has worked
        self._meta = {"_meta": session.handshake.message["params"]["_meta"]} if self.modern else {}
        self.method = method
        self._ids = itertools.count(1)

    def post(
        self,
        headers: Mapping[str, str | None] | None = None,
        *,
        method: str = "",
        params: JsonObject | None = None,
        id: str = "",
        url: str = "",
        anonymous: bool = False,
    ) -> Exchange:
        """Start a request that is sound but for what the arguments change."""
        method, params = method or self.method, {**self._meta, **(params or {})}
        message = {"jsonrpc": "2.0", "id": id or f"http-{next(self._ids)}", "method": method, "params": params}
        return self.transport.request(
            "POST",
            content=encode(message),
            headers={**(mirrored_headers(method, params) if self.modern else {}), **(headers or {})},
            url=url or self.transport.post_url,
            follow=not url,
            aside=True,
            anonymous=anonymous,
        )

    def try_access(
        self, headers: Mapping[str, str | None] | None = None, *, url: str = "", anonymous: bool = False
    ) -> Exchange:
        """Make the request with which this transport opens, and wait for the response."""
        if self.streamable:
            return self.wait_for_reply(self.post(headers, url=url, anonymous=anonymous))
        stream = self.transport.request(
            "GET", headers=headers, url=url, follow=not url, aside=True, anonymous=anonymous
        )
        self.wait_for_reply(stream).cancel()
        return stream

    def wait_for_reply(self, exchange: Exchange) -> Exchange:
        """Wait for the reply or the end of the response; of a standing stream, only for the headers."""
        deadline = exchange.sent_at + self.wait
        exchange.responded.wait(deadline - time.perf_counter())
        if exchange.method == "GET" and exchange.media_type == "text/event-stream":
            return exchange
        while not reply_in(exchange) and time.perf_counter() < deadline and not exchange.done.wait(_POLL_SECONDS):
            pass
        return exchange

    def is_conclusive(self, exchange: Exchange, subject: str) -> bool:
        """Whether the response shows how the server treats the request. If not, `subject` is noted as untested."""
        if is_busy(exchange) or not exchange.responded.is_set():
            self.undecided.append(subject)
            return False
        return True
