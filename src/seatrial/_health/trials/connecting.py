"""The first connection, and the cause when there is none."""

from __future__ import annotations

import contextlib
import re
import time
from concurrent.futures import Future, wait
from typing import NamedTuple

from seatrial._core.errors import ServerError, UnreachableError
from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import Rule, register
from seatrial._core.text import quote_bytes, visible
from seatrial._health import stdout
from seatrial._health.evidence import failure_evidence, is_internal_error, join_lines
from seatrial._health.http.bodies import stall_fault
from seatrial._health.http.refusal import refusal_findings
from seatrial._health.messages import limit_finding
from seatrial._health.passive import http_exchange_findings
from seatrial._health.trials.server_pool import TrialConnector
from seatrial._health.trials.startup import Cause, cause_of
from seatrial._health.trials.versions import VERSION_REFUSED
from seatrial._health.trials.waiting import await_reply, in_background, stdio_of, wait_fairly, wait_for
from seatrial._protocol.connection import CLIENT_INFO, Call, Connection
from seatrial._protocol.failures import CallError, stderr_tail
from seatrial._protocol.handshake import send_initialize, versions_offered
from seatrial._protocol.revisions import LEGACY, NEWEST_LEGACY, REVISIONS
from seatrial._protocol.session import Session
from seatrial._transport.refusals import RefusedError
from seatrial._transport.stdio import StdioTransport

_STALL = 1.5  # a handshake that has been read and not answered for this long is looked into, while the wait goes on
_HTTP_STALL = 2.5
_STDIO_FIX = "Check that the command runs the server on stdio."
_HELD = 0.5
_TRIAL_WAIT = 4.0

CRASH = register(
    "startup.crash",
    Severity.BREAKING,
    why="The server exits before it answers, so no client can connect.",
    fix="Run the server's command by hand to see why it stops.",
)
REFUSED = register(
    "handshake.refused",
    Severity.BREAKING,
    why="A client cannot go on without a result from initialize or server/discover.",
    fix="Answer initialize with protocolVersion, capabilities and serverInfo.",
    spec="2025-11-25/basic/lifecycle#initialization",
)
NO_ANSWER = register(
    "handshake.no-answer",
    Severity.BREAKING,
    why="Clients give up on a server that does not answer the handshake, most of them after 30 s.",
    fix="Answer first, and load lazily. If the server is only slow, raise --timeout.",
    spec="2025-11-25/basic/lifecycle#timeouts",
)
WRONG_STREAM = register(
    "stdout.wrong-stream",
    Severity.BREAKING,
    why="Clients read messages from stdout alone, so a reply on stderr never arrives.",
    fix="Write messages to stdout. If stdout is redirected to keep logs off it, keep the original for the protocol.",
    spec="2025-11-25/basic/transports#stdio",
)


class FirstConnection(NamedTuple):
    session: Session | None
    findings: list[Finding]


def connect_first(connector: TrialConnector) -> FirstConnection:
    """Open the first session, or find why none opens. Raises UnreachableError if the server cannot be reached."""
    attempt = in_background(connector.negotiate)
    if connector.transport_name == "stdio" and (stalled := _watch(connector, attempt)):
        with connector.sibling() as unjudged:
            if findings := _diagnose(unjudged, stalled):
                return FirstConnection(None, findings)
    if connector.transport_name != "stdio" and (fault := _watch_over_http(connector, attempt)):
        return FirstConnection(None, [fault])
    try:
        return FirstConnection(attempt.result(), [])
    except CallError as error:
        return _connect_with_older_revision(connector, error.call) or FirstConnection(
            None, _failure_findings(connector, error)
        )
    except RefusedError as error:
        # A server that turns every client away was reached, and is at fault. A 401 is for the user to settle.
        findings = refusal_findings(connector.server, error)
        if any(found.severity is Severity.BREAKING for found in findings):
            return FirstConnection(None, findings)
        raise


def _watch(connector: TrialConnector, attempt: Future[Session]) -> Call | None:
    """Wait until the attempt is over, or return its initialize call once that has stalled."""
    while not wait([attempt], 0.05).done:
        call = _latest_call(connector)
        was_read = call and call.method == "initialize" and not stdio_of(call.connection).has_unread_input()
        if call and was_read and _stays_unanswered(call, _STALL) and not attempt.done():
            return call
    return None


def _watch_over_http(connector: TrialConnector, attempt: Future[Session]) -> Finding | None:
    """Wait until the attempt is over, or return the fault of a reply whose form no client takes."""
    while not wait([attempt], 0.05).done:
        call = _latest_call(connector)
        if call and not call.connection.is_over(call) and stall_fault(call) and _stays_unanswered(call, _HTTP_STALL):
            fault = stall_fault(call)
            if fault and not attempt.done() and not call.connection.is_over(call):
                return fault
    return None


def _latest_call(connector: TrialConnector) -> Call | None:
    return next((call for connection in connector.connections[-1:] for call in connection.calls[-1:]), None)


def _stays_unanswered(call: Call, seconds: float) -> bool:
    transport = call.connection.transport
    return not wait_for(call.connection, lambda: call.answered, seconds) and not transport.ended


def _diagnose(unjudged: TrialConnector, stalled: Call) -> list[Finding]:
    """Look for the faults that resemble a slow start, by trying the handshake in other ways."""
    if _has_unreadable_reply(stalled.connection):
        return stdout.stdout_findings([stalled.connection])
    framed, flushed = in_background(lambda: _try_framed(unjudged)), in_background(lambda: _try_closing_stdin(unjudged))
    while not (framed.done() and (flushed.done() or framed.result())):
        if stalled.answered:
            return []
        time.sleep(0.05)
    if (answered := framed.result() or flushed.result()) and _needs_help(unjudged, answered) and not stalled.answered:
        return [_framing_finding(answered) if framed.result() else stdout.unflushed(answered)]
    reply = re.search(r'^\{.*"result".*"serverInfo".*\}\s*$', stdio_of(stalled.connection).stderr_text(), re.MULTILINE)
    if reply and _stays_unanswered(stalled, _STALL):
        message = "the reply to initialize goes to stderr"
        return [WRONG_STREAM.finding(message, evidence=f"stderr: {quote_bytes(reply[0].strip().encode())}")]
    return []


def _has_unreadable_reply(connection: Connection) -> bool:
    noise = b"".join(frame.raw[:2000] for frame in connection.transport.frames[:200] if frame.message is None)
    return b"serverInfo" in noise.replace(b"\0", b"")


def _needs_help(unjudged: TrialConnector, helped: Call) -> bool:
    """Whether a plain handshake on a new process goes unanswered for far longer than `helped` took.

    The first process is no such control, as only a first start may be slow.
    """
    with contextlib.suppress(UnreachableError):
        call = send_initialize(unjudged.open())
        _wait_until_read(call.connection)
        return not wait_for(call.connection, lambda: call.answered, 2 * helped.seconds + _STALL)
    return False


def _try_framed(unjudged: TrialConnector) -> Call | None:
    with contextlib.suppress(UnreachableError):
        connection = unjudged.open()
        params = {"protocolVersion": NEWEST_LEGACY, "capabilities": {}, "clientInfo": CLIENT_INFO}
        call = connection.prepare("initialize", params)
        connection.write(b"Content-Length: %d\r\n\r\n%s" % (len(call.raw), call.raw))
        _wait_until_read(connection)
        if await_reply(call, _STALL).outcome == "result":
            return call
    return None


def _framing_finding(framed: Call) -> Finding:
    message = "the server answers only a request that has a Content-Length header"
    return stdout.CONTENT_LENGTH.finding(message, evidence=f"sent: {quote_bytes(framed.connection.sent[0].raw, 80)}")


def _try_closing_stdin(unjudged: TrialConnector) -> Call | None:
    with contextlib.suppress(UnreachableError):
        connection = unjudged.open()
        call = send_initialize(connection)
        _wait_until_read(connection)
        if _stays_unanswered(call, _HELD):
            stdio_of(connection).close_stdin()
            if await_reply(call, _TRIAL_WAIT).outcome == "result" or versions_offered(call):
                return call
    return None


def _wait_until_read(connection: Connection) -> None:
    transport = stdio_of(connection)
    wait_fairly(connection, lambda tick: not transport.has_unread_input() or transport.exit_code(tick), _TRIAL_WAIT)


def _connect_with_older_revision(connector: TrialConnector, refused: Call) -> FirstConnection | None:
    """Connect with an older revision, if the server refused ours in place of naming its own."""
    offered = versions_offered(refused)
    if refused.outcome != "error" or connector.server.protocol or (offered and not set(offered) & set(REVISIONS)):
        return None
    for revision in reversed(LEGACY[:-1]):
        with contextlib.suppress(ServerError):
            session = connector.connect_as(revision)
            message = f"initialize fails for {NEWEST_LEGACY}, which current clients offer, and works for {revision}"
            found = VERSION_REFUSED.finding(message, evidence=failure_evidence(refused), severity=Severity.BREAKING)
            return FirstConnection(session, [found])
        connector.connections[-1].close()
    return None


def _failure_findings(connector: TrialConnector, error: CallError) -> list[Finding]:
    call, transport = error.call, error.call.connection.transport
    if transport.limit:
        return [limit_finding(call.connection)]
    generic = (REFUSED if call.answered or call.outcome == "http" else NO_ANSWER).finding(
        error.summary,
        evidence=join_lines(failure_evidence(call), _logged_error(call)),
        fix=error.hint if call.answered and (connector.server.protocol or call.method == "server/discover") else "",
    )
    if transport.name != "stdio":
        named = [
            found for found in http_exchange_findings(connector.connections) if found.severity is Severity.BREAKING
        ]
        return named or [generic]
    timed_out = call.outcome == "timeout"
    call.connection.close()
    flaws = stdout.stdout_findings(connector.connections)
    if _has_unreadable_reply(call.connection) or stdout.was_held_back(call):
        return flaws
    if call.answered and not timed_out:
        return [generic, *flaws]
    cause = cause_of(call)
    if cause is None and timed_out and stdio_of(call.connection).left_unread:
        cause = Cause("it has not read its stdin", f"{NO_ANSWER.fix} {_STDIO_FIX}")
    elif cause is None and call.outcome == "ended" and stdio_of(call.connection).exit_code() == 0:
        cause = Cause("it seems never to start serving", _STDIO_FIX)
    with connector.sibling() as unjudged:
        was_diagnosed = timed_out and call.waited > 2 * _STALL
        framed = None if cause_of(call) or was_diagnosed else _try_framed(unjudged)
        if framed and _needs_help(unjudged, framed):
            return [_framing_finding(framed)]
    return [_explained(CRASH if call.outcome == "ended" else NO_ANSWER, error.summary, call, cause)]


def _explained(rule: Rule, summary: str, call: Call, cause: Cause | None) -> Finding:
    message = f"{summary}: {visible(cause.text)}" if cause else summary
    return rule.finding(message, evidence=failure_evidence(call), fix=cause.fix if cause else "")


def _logged_error(call: Call) -> str:
    """What a stdio server wrote to stderr up to an internal error in its handshake."""
    transport = call.connection.transport
    logged = stderr_tail(transport) if isinstance(transport, StdioTransport) and is_internal_error(call) else ""
    return "\n".join(f"stderr: {line}" for line in logged.splitlines())
