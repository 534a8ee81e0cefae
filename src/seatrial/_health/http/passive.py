"""Judging the HTTP exchanges that a run has made anyway."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, cast

from seatrial._core.errors import SeatrialError
from seatrial._core.findings import Finding, Severity, worst_first
from seatrial._core.rules import register
from seatrial._health.http import statuses
from seatrial._health.http.bodies import NO_REPLY, body_fault, buffering_findings
from seatrial._health.http.evidence import (
    LEGACY_SPEC,
    crash_causes,
    exchanges_of,
    is_busy,
    outcome_of,
    quote_exchange,
    reply_in,
    succeeded,
)
from seatrial._health.http.redirects import followed_redirect
from seatrial._protocol.connection import Call, Connection
from seatrial._protocol.failures import got_nothing
from seatrial._protocol.revisions import is_modern
from seatrial._transport.addresses import is_local

if TYPE_CHECKING:
    from seatrial._transport.http import Exchange, HttpTransport

SESSION_ID = register(
    "http.session-id",
    Severity.WARNING,
    why="Clients must send the id back in a header, and whoever guesses it can act in that session.",
    fix="Give each session a random id in visible ASCII, such as a UUID.",
    spec=f"{LEGACY_SPEC}#session-management",
)

# What the SDKs say when one transport object is used twice.
_REUSE = rb"(?i)already (connected|initiali[sz]ed|started)|cannot be reused"


def exchange_findings(connections: Iterable[Connection]) -> list[Finding]:
    """Judge the exchanges on the HTTP connections among these, without a further request."""
    remote = [connection for connection in connections if connection.transport.name != "stdio"]
    calls = sorted((call for connection in remote for call in connection.calls), key=lambda call: call.sent_at)
    if reuse := _shared_transport_finding(remote, calls):
        return [reuse]  # every other failed request follows from it
    findings = [found for connection in remote for found in _judge(connection)]
    if any(found.rule == statuses.SESSION_LOST.id for found in findings):
        findings = [found for found in findings if found.rule != statuses.NOTIFICATION_STATUS.id]
    return list(worst_first(findings))


def _shared_transport_finding(connections: list[Connection], calls: list[Call]) -> Finding | None:
    """A finding if the first request gets through, and later ones fail in a way that they did not cause."""
    exchanges = [
        exchange
        for exchange in exchanges_of(connections)
        if exchange.method == "POST" and exchange.status and not exchange.aside and not is_busy(exchange)
    ]
    routine = {call.exchange for call in calls if statuses.is_routine(call)}
    for exchange in exchanges[1:]:
        repeats_handshake = exchange.status == 400 and "mcp-session-id" in exchange.request_headers
        if exchange.status >= 400 and not repeats_handshake and re.search(_REUSE, exchange.body):
            message = f"a later request gets {exchange.status_line}, as the server uses one transport object for all"
            return statuses.SHARED_TRANSPORT.finding(message, evidence=quote_exchange(exchange))
    later = exchanges[1:]
    if routine.intersection(later) and exchanges[0].status < 500 and all(exchange.status == 500 for exchange in later):
        message = f"the first request is answered, and every later one gets {later[0].status_line}"
        return statuses.SHARED_TRANSPORT.finding(message, evidence=quote_exchange(later[0]))
    return None


def _judge(connection: Connection) -> Iterator[Finding]:
    transport = cast("HttpTransport", connection.transport)
    streamable, local = transport.name == "streamable-http", is_local(transport.server.url)
    for exchange in list(transport.exchanges):
        if not exchange.aside and succeeded(exchange):
            yield from followed_redirect(exchange)
            yield from buffering_findings(exchange, local=local)
    if transport.session_id:
        yield from _session_id_findings(transport.session_id)
    if not streamable:
        waited_in_vain = any(call.outcome == "timeout" for call in connection.calls)
        stream = transport.exchanges[0]
        if (fault := body_fault(stream, answered=not waited_in_vain)) and not transport.limit:
            yield fault
    for message, posted in connection.notified:
        if posted is not None and _is_evidence(posted) and not statuses.lost_session(posted):
            yield from statuses.notification_findings(message, posted, streamable=streamable)
        elif posted is not None and _was_left_hanging(posted, connection):
            yield statuses.hanging_notification(message, posted)
    for call in list(connection.calls):
        has_crashed = (
            call.outcome == "ended" and transport.exit_code() is not None
        )  # which the call's own trial reports
        if call.exchange is not None and not (call.garbled or has_crashed) and _is_evidence(call.exchange):
            yield from _call_findings(call, call.exchange)


def _is_evidence(exchange: Exchange) -> bool:
    """Whether the exchange shows the server's conduct: not our failure, the network's, or a refused login."""
    if not exchange.status:
        return exchange.was_dropped
    return not (is_busy(exchange) or exchange.status in (401, 403) or isinstance(exchange.error, SeatrialError))


def _was_left_hanging(posted: Exchange, connection: Connection) -> bool:
    """Whether a POST got no response although the server answered a later request."""
    went_on = any(call.answered and call.sent_at > posted.sent_at for call in connection.calls)
    return posted in connection.overdue and not posted.status and went_on


def _call_findings(call: Call, exchange: Exchange) -> Iterator[Finding]:
    connection, transport = call.connection, call.connection.transport
    yield from statuses.error_id_findings(call, exchange)
    if call.method == "server/discover" and call.outcome != "result":
        return  # a legacy server may refuse the probe in any way
    modern = is_modern(exchange.request_headers.get("mcp-protocol-version")) and is_modern(connection.revision)
    if modern and any(other.outcome == "result" for other in connection.calls):
        yield from statuses.modern_status_findings(exchange)
    if exchange.method == "GET" and not succeeded(exchange):
        message = f"a request's event stream ends before its reply, and resuming it gets {outcome_of(exchange)}"
        yield NO_REPLY.finding(
            message, evidence=quote_exchange(exchange, "last-event-id"), causes=crash_causes(exchange)
        )
    elif statuses.lost_session(exchange):
        if statuses.is_routine(call):
            yield statuses.session_lost(exchange)
    elif not succeeded(exchange):
        yield from statuses.refused_call_findings(call, exchange, modern=modern)
    elif transport.name == "streamable-http" and not transport.limit:
        settled = call.answered or bool(reply_in(exchange)) or not _needs_reply(call)
        if fault := body_fault(exchange, answered=settled):
            yield fault


def _needs_reply(call: Call) -> bool:
    if call.aside and got_nothing(call):
        return False  # the trial that sent it can name the cause
    if call.aside and call.exchange is not None and call.exchange.cancelled and is_modern(call.revision):
        return False  # hanging up is how a client of that era cancels
    cancelled = [
        message["params"].get("requestId")
        for message, _ in call.connection.notified
        if message["method"] == "notifications/cancelled" and isinstance(message.get("params"), dict)
    ]
    return type(call.id) in (int, str) and call.id not in cancelled and call.method != "subscriptions/listen"


def _session_id_findings(session_id: str) -> Iterator[Finding]:
    if not re.fullmatch(r"[\x21-\x7e]+", session_id):
        yield SESSION_ID.finding(
            "the session id holds characters outside visible ASCII",
            evidence=f"< mcp-session-id: {session_id[:100]!a}",
            severity=None if session_id.isascii() else Severity.BREAKING,  # the Python SDK cannot send it back
        )
    elif len(session_id) < 8 or re.fullmatch(r"[A-Za-z]*[-_]?\d{1,16}", session_id):
        message = "the session id is short, a counter or a time, and so can be guessed"
        yield SESSION_ID.finding(message, key="guessable", evidence=f"< mcp-session-id: {session_id}")
