"""The status of a response, judged by what was posted."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import JsonObject, one_line
from seatrial._core.rules import register
from seatrial._core.text import shorten, visible
from seatrial._health.http.evidence import (
    LEGACY_SPEC,
    MODERN_SPEC,
    crash_causes,
    error_code,
    outcome_of,
    quote_exchange,
    reply_in,
    succeeded,
)
from seatrial._protocol.connection import Call
from seatrial._protocol.revisions import LEGACY, METHOD_NOT_FOUND, UNSUPPORTED_VERSION

if TYPE_CHECKING:
    from seatrial._transport.http import Exchange

NOTIFICATION_STATUS = register(
    "http.notification-not-202",
    Severity.BREAKING,
    why="Codex drops the connection when a notification gets 200, and the TypeScript SDK opens its GET stream only "
    "after a 202.",
    fix="Answer a POST that holds a notification with 202 Accepted and no body.",
    spec=f"{LEGACY_SPEC}#sending-messages-to-the-server",
)
SERVER_ERROR = register(
    "http.server-error",
    Severity.BREAKING,
    why="A 5xx status or a dropped connection fails the request, and tells the client nothing that it can act on.",
    fix="Look for the exception in the server's log. Catch it, and answer with a JSON-RPC error.",
)
SHARED_TRANSPORT = register(
    "http.shared-transport",
    Severity.BREAKING,
    why="A transport object serves one session, or without sessions one request. Shared, it fails whoever comes next.",
    fix="Make a new transport and server object for each session, or for each request if there are no sessions.",
    spec=f"{LEGACY_SPEC}#streamable-http",
)
ACCEPT = register(
    "http.accept-406",
    Severity.BREAKING,
    why="Clients list both JSON and event streams in Accept, in any order. A 406 to that shuts them out.",
    fix="Pass the Accept header through any adapter or proxy, and parse it as a list rather than compare it.",
    spec=f"{LEGACY_SPEC}#sending-messages-to-the-server",
)
SESSION_LOST = register(
    "http.session-lost",
    Severity.BREAKING,
    why="A server that does not know a session that it has just issued fails every request after the handshake.",
    fix="Keep sessions where every worker sees them, route by Mcp-Session-Id, or issue no session ids at all.",
    spec=f"{LEGACY_SPEC}#session-management",
)
STATUS = register(
    "http.status",
    Severity.WARNING,
    why="Clients read the status first: they drop a result under an error status, and take a 404 for a lost session.",
    fix="Send results and JSON-RPC errors with 200, but for the errors to which 2026-07-28 gives 400 or 404.",
    spec=f"{MODERN_SPEC}#protocol-version-header",
)
ERROR_ID = register(
    "http.error-wrong-id",
    Severity.INFO,
    why="Some clients wait for a reply with their own id, and so never fall back to an older revision.",
    fix="Copy the request's id into the error, or send null when it was not read.",
    spec=f"{MODERN_SPEC}#backward-compatibility",
)

HEADER_MISMATCH = -32020
_MODERN_STATUS = {METHOD_NOT_FOUND: 404, HEADER_MISMATCH: 400, -32021: 400, UNSUPPORTED_VERSION: 400}
_ROUTINE = ("initialize", "server/discover", "ping")


def crashed(exchange: Exchange) -> bool:
    return exchange.status >= 500 or (not exchange.status and exchange.error is not None)


def lost_session(exchange: Exchange) -> bool:
    names_session = b"session" in exchange.body.lower() and exchange.status in (400, 404)
    if not _in_session(exchange):
        return names_session and exchange.request_headers.get("mcp-protocol-version") in LEGACY
    return names_session or (exchange.status == 404 and not reply_in(exchange))


def _in_session(exchange: Exchange) -> bool:
    return "mcp-session-id" in exchange.request_headers or "session" in exchange.url.partition("?")[2].lower()


def session_lost(exchange: Exchange) -> Finding:
    message, fix = f"a request gets {exchange.status_line} in the session that the server has just issued", ""
    if not _in_session(exchange):
        message = "the server demands a session id, but issued none"
        fix = "Send Mcp-Session-Id with the result of initialize, and let it through any proxy."
    return SESSION_LOST.finding(message, evidence=quote_exchange(exchange), fix=fix, causes=(SHARED_TRANSPORT.id,))


def server_error(message: str, exchange: Exchange, *, key: str = "", severity: Severity | None = None) -> Finding:
    causes = (SHARED_TRANSPORT.id, SESSION_LOST.id, *crash_causes(exchange))
    return SERVER_ERROR.finding(message, key=key, evidence=quote_exchange(exchange), severity=severity, causes=causes)


def notification_findings(message: JsonObject, exchange: Exchange, *, streamable: bool) -> Iterator[Finding]:
    method, evidence = visible(message["method"]), quote_exchange(exchange)
    if succeeded(exchange):
        if streamable and exchange.status != 202:
            yield NOTIFICATION_STATUS.finding(
                f"a notification gets {exchange.status_line}, not 202 Accepted",
                evidence=evidence,
                severity=Severity.WARNING if exchange.status == 204 else None,
            )
        elif streamable and exchange.body.strip():
            text = "a notification gets 202 Accepted, but with a body"
            yield NOTIFICATION_STATUS.finding(text, evidence=evidence, severity=Severity.WARNING)
    elif method == "notifications/initialized":
        text = f"{method} gets {outcome_of(exchange)}, on which the TypeScript SDK gives up the connection"
        yield NOTIFICATION_STATUS.finding(text, evidence=evidence, causes=crash_causes(exchange))
    elif crashed(exchange):
        text = f"{method} gets {outcome_of(exchange)}"
        yield server_error(text, exchange, key="notification", severity=Severity.WARNING)


def hanging_notification(message: JsonObject, exchange: Exchange) -> Finding:
    method = visible(message["method"])
    return NOTIFICATION_STATUS.finding(
        f"{method} gets no response at all, and clients wait for one",
        key="hangs",
        evidence=quote_exchange(exchange),
        severity=None if method == "notifications/initialized" else Severity.WARNING,
    )


def is_routine(call: Call) -> bool:
    """Whether this is a request that every client makes, and that no server has a reason to refuse."""
    params = call.message.get("params", {})
    if not isinstance(params, dict) or len(call.raw) > 10_000 or type(call.id) not in (int, str):
        return False
    return call.method in _ROUTINE or (call.method == "tools/list" and params.keys() <= {"_meta"})


def refused_call_findings(call: Call, exchange: Exchange, *, modern: bool) -> Iterator[Finding]:
    """Judge a request whose status is not a success."""
    reply, method, evidence = reply_in(exchange), visible(shorten(call.method, 60)), quote_exchange(exchange)
    text = f"{method} gets {outcome_of(exchange)}"
    if "result" in reply and reply.get("error") is None:
        message = f"a result comes with {exchange.status_line}, so clients drop it"
        yield STATUS.finding(message, key="result", evidence=evidence, severity=Severity.BREAKING)
    elif exchange.status == 406:
        yield not_acceptable(exchange)
    elif crashed(exchange) and not reply:
        severity = None if is_routine(call) or call.method == "tools/call" else Severity.WARNING
        yield server_error(f"{text} and no JSON-RPC reply", exchange, severity=severity)
    elif crashed(exchange):
        if is_routine(call) and reply.get("id") != call.id:  # the catch-all around the handler, not the handler
            yield server_error(text, exchange)
        elif not modern:
            yield STATUS.finding(f"a JSON-RPC error comes with {exchange.status_line}", key="5xx", evidence=evidence)
    elif exchange.status == 404 and reply and "mcp-session-id" in exchange.request_headers:
        message = "a JSON-RPC error comes with HTTP 404, which tells clients that their session is gone"
        yield STATUS.finding(message, key="404", evidence=evidence)
    elif is_routine(call) and not reply:
        fix = "Accept what clients send, and answer with a JSON-RPC error what cannot be accepted."
        message = f"{text} and no JSON-RPC reply"
        yield STATUS.finding(message, key="refused", evidence=evidence, fix=fix, severity=Severity.BREAKING)


def not_acceptable(exchange: Exchange) -> Finding:
    message = f"HTTP 406 although the request says Accept: {visible(exchange.request_headers.get('accept', ''))}"
    return ACCEPT.finding(message, evidence=quote_exchange(exchange, "accept"))


def modern_status_findings(exchange: Exchange) -> Iterator[Finding]:
    code = error_code(exchange)
    # Once a stream has begun, its status can no longer change.
    if code in _MODERN_STATUS and exchange.status != _MODERN_STATUS[code] and not exchange.holds_events:
        message = f"error {code} comes with {exchange.status_line}, where 2026-07-28 demands {_MODERN_STATUS[code]}"
        yield STATUS.finding(message, key="modern", evidence=quote_exchange(exchange))


def error_id_findings(call: Call, exchange: Exchange) -> Iterator[Finding]:
    reply = reply_in(exchange)
    if exchange.status >= 400 and reply.get("id") not in (None, call.id):
        made_up = visible(shorten(one_line(reply["id"]), 40))
        yield ERROR_ID.finding(f"a refusal carries the made-up id {made_up}", evidence=quote_exchange(exchange))
