"""Reading an exchange, and quoting it as proof."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING, cast

from seatrial._core.json_values import JsonObject
from seatrial._core.text import quote_bytes, shorten, visible
from seatrial._health.evidence import quote_near

if TYPE_CHECKING:
    from seatrial._protocol.connection import Connection
    from seatrial._transport.http import Exchange, HttpTransport

LEGACY_SPEC = "2025-11-25/basic/transports"
MODERN_SPEC = "2026-07-28/basic/transports/streamable-http"
_QUOTED_BYTES = 200


def succeeded(exchange: Exchange) -> bool:
    return 200 <= exchange.status < 300


def is_busy(exchange: Exchange) -> bool:
    """Whether the status is a rate limit or an overload, which says nothing about this request."""
    return exchange.status in (429, 503)


def reply_in(exchange: Exchange) -> JsonObject:
    """The first JSON-RPC reply in the response; empty if there is none."""
    messages = (frame.message for frame in list(exchange.frames) if isinstance(frame.message, dict))
    return next((message for message in messages if "result" in message or "error" in message), {})


def error_code(exchange: Exchange) -> int | None:
    error = reply_in(exchange).get("error")
    code = error.get("code") if isinstance(error, dict) else None
    return code if isinstance(code, int) else None


def outcome_of(exchange: Exchange) -> str:
    """What came back, as in "HTTP 400 Bad Request"."""
    if exchange.status:
        return exchange.status_line
    return "no response" if exchange.error is None else "a dropped connection"


def exchanges_of(connections: Iterable[Connection]) -> list[Exchange]:
    """The exchanges of these connections, in the order in which they were sent."""
    transports = (cast("HttpTransport", connection.transport) for connection in connections)
    return sorted((exchange for each in transports for exchange in each.exchanges), key=lambda sent: sent.sent_at)


def first_unanswered(connections: Iterable[Connection]) -> tuple[str, str]:
    """The first request that a server left unanswered as it went down, and the evidence for that."""
    exchanges = exchanges_of(connections)
    first = [(None, exchanges[0])]  # if it has answered nothing
    answered, unanswered = ([pair for pair in pairwise(exchanges) if pair[0].status and not pair[1].status] or first)[
        -1
    ]
    method = re.search(rb'"method":"([\w/]+)"', unanswered.request_body or b"")
    evidence = "\n".join(quote_exchange(exchange) for exchange in (answered, unanswered) if exchange)
    return method[1].decode() if method else unanswered.method, evidence


def quote_exchange(exchange: Exchange, *headers: str) -> str:
    """The request and the response, with those of their headers that matter."""

    def lines(mark: str, values: dict[str, str]) -> list[str]:
        return [f"{mark} {name}: {visible(shorten(values[name]))}" for name in headers if name in values]

    path = "/" + exchange.url.partition("//")[2].partition("?")[0].partition("/")[2]
    asked = f"> {exchange.method} {visible(path)} {quote_bytes(exchange.request_body or b'', 90)}".rstrip()
    answer = [f"< {outcome_of(exchange)}", *lines("<", exchange.headers)]
    if exchange.body.strip():
        answer.append(f"< {quote_bytes(exchange.body)}")
    if len(exchange.body) > _QUOTED_BYTES:  # the id, a missing blank line and a cut all show at the end
        answer.append(f"< {quote_near(exchange.body, len(exchange.body))}")
    if exchange.error is not None:
        answer.append(f"< ({visible(shorten(str(exchange.error)))})")
    sent = {name: value for name, value in exchange.request_headers.items() if name not in exchange.headers}
    return "\n".join([asked, *lines(">", sent), *answer])


def crash_causes(exchange: Exchange) -> tuple[str, ...]:
    """The findings that would explain a dropped connection: those of a request that brings the server down."""
    dropped = not exchange.status and exchange.error is not None
    return ("errors.crash", "wire.notification", "wire.request-") if dropped else ()
