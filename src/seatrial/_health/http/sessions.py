"""Trials of sessions and standing streams, which end with 2025-11-25."""

import re
import secrets
from collections.abc import Iterator

from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import register
from seatrial._core.text import duration, shorten, visible
from seatrial._health.http.bodies import BUFFERED, buffering_signs
from seatrial._health.http.evidence import LEGACY_SPEC, outcome_of, proof, succeeded
from seatrial._health.http.raw_client import RawHttpClient
from seatrial._health.http.statuses import SERVER_ERROR, crashed
from seatrial._transport.addresses import is_local

STALE_SESSION = register(
    "http.stale-session-not-404",
    Severity.WARNING,
    why="Only a 404 tells a client to start a new session. After a restart, every call fails until a manual reconnect.",
    fix="Answer 404 to a request whose session id is unknown or has ended.",
    spec=f"{LEGACY_SPEC}#session-management",
)
GET_STATUS = register(
    "http.get-not-405",
    Severity.WARNING,
    why="Clients open a GET stream after the handshake. Any answer but a stream or 405 makes them report an error, "
    "or reconnect every second for ever.",
    fix="Answer GET with an event stream that stays open, or with 405 Method Not Allowed.",
    spec=f"{LEGACY_SPEC}#listening-for-messages-from-the-server",
)
DELETE_STATUS = register(
    "http.delete",
    Severity.WARNING,
    why="Clients end a session with DELETE, and the TypeScript SDK throws on any answer but a success or 405.",
    fix="End the session and answer 200 or 204, or answer 405 Method Not Allowed.",
    spec=f"{LEGACY_SPEC}#session-management",
)

_HEADERS_WAIT = 2.0
_SHORTEST_STREAM = 0.15


def _invented(session_id: str) -> str:
    """An id that the server never issued. It keeps the form of a random one, which the server may check first."""
    if re.fullmatch(r"[0-9a-fA-F-]{16,}", session_id):
        return re.sub(r"[0-9a-fA-F]", lambda _: secrets.choice("0123456789abcdef"), session_id[:8]) + session_id[8:]
    return secrets.token_hex(32)[: max(len(session_id), 16)]


def stale_session_trial(visitor: RawHttpClient) -> Iterator[Finding]:
    transport = visitor.transport
    if transport.session_id:
        exchange = visitor.settle(visitor.post({"mcp-session-id": _invented(transport.session_id)}))
        wrong = exchange.status != 404
    elif not visitor.streamable and (found := re.search(r"(?i)session_?id=([^&]+)", transport.post_url)):
        exchange = visitor.settle(visitor.post(url=transport.post_url.replace(found[1], _invented(found[1]))))
        wrong = succeeded(exchange) or crashed(exchange)  # this transport asks for no one status
    else:
        return
    if visitor.decides(exchange, "an unknown session id") and wrong:
        message = f"an unknown session id gets {outcome_of(exchange)}, not 404"
        yield STALE_SESSION.finding(message, evidence=proof(exchange))


def no_session_trial(visitor: RawHttpClient) -> Iterator[Finding]:
    if visitor.transport.session_id:
        exchange = visitor.settle(visitor.post({"mcp-session-id": None}))
        if visitor.decides(exchange, "a request without a session id") and crashed(exchange):
            message = f"a request without a session id gets {outcome_of(exchange)}, not 400"
            yield SERVER_ERROR.finding(message, key="no-session", evidence=proof(exchange), severity=Severity.WARNING)


def get_trial(visitor: RawHttpClient) -> Iterator[Finding]:
    stream = visitor.transport.request("GET", aside=True)
    try:
        wait = min(_HEADERS_WAIT, visitor.wait)
        if not stream.responded.wait(wait):
            # A later request that overtakes it shows that the server is not merely slow.
            if visitor.settle(visitor.post()).status and not stream.responded.wait(_SHORTEST_STREAM):
                message = f"the headers of the GET stream are still held back after {duration(wait)}"
                yield BUFFERED.finding(message, evidence=proof(stream))
                return
            stream.responded.wait(visitor.wait)
        if not visitor.decides(stream, "the GET stream") or stream.status == 405:
            return
        if not stream.done.wait(_SHORTEST_STREAM):
            visitor.settle(visitor.post())  # a slow server gets longer to hang up
        evidence = proof(stream, "content-type")
        if not succeeded(stream):
            yield GET_STATUS.finding(f"GET gets {outcome_of(stream)}, not a stream or 405", evidence=evidence)
        elif stream.media_type != "text/event-stream":
            label = visible(shorten(stream.media_type, 60)) or "no Content-Type"
            message = f"GET gets {stream.status_line} with {label}, not a stream or 405"
            yield GET_STATUS.finding(message, evidence=evidence)
        elif stream.done.is_set() and stream.events.retry_seconds is None:
            yield GET_STATUS.finding("the GET stream ends at once, and sets no retry time", evidence=evidence)
        else:
            yield from buffering_signs(stream, local=is_local(visitor.server.url))
    finally:
        stream.cancel()


def goodbye_trial(visitor: RawHttpClient) -> Iterator[Finding]:
    """It ends the visitor's session, so it comes last."""
    transport = visitor.transport
    if not (session_id := transport.session_id):
        return
    goodbye = visitor.settle(transport.request("DELETE", aside=True))
    left_hanging = not goodbye.responded.is_set() and visitor.settle(visitor.post()).status
    if not (left_hanging or visitor.decides(goodbye, "the end of a session")):
        return
    transport.session_id = ""
    if succeeded(goodbye):
        after = visitor.settle(visitor.post({"mcp-session-id": session_id}))
        if visitor.decides(after, "the end of a session") and after.status != 404:
            message = f"the id of a session that DELETE has ended gets {outcome_of(after)}, not 404"
            yield STALE_SESSION.finding(message, evidence=proof(after))
    elif goodbye.status != 405:
        yield DELETE_STATUS.finding(f"DELETE gets {outcome_of(goodbye)}", evidence=proof(goodbye))
