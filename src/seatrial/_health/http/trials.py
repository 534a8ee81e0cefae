"""HTTP's own trials. They call no tool, and contact only the server's origin."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, cast

from seatrial._errors import ServerError
from seatrial._findings import Finding, Rule, Severity, worst_first
from seatrial._health.http import access, headers, sessions
from seatrial._health.http.evidence import LEGACY_SPEC, is_busy, outcome_of, proof, reply_in, succeeded
from seatrial._health.http.passive import SESSION_ID
from seatrial._health.http.statuses import SHARED_TRANSPORT
from seatrial._health.http.visitor import Visitor
from seatrial._protocol.connection import Call
from seatrial._protocol.dialer import Dialer
from seatrial._protocol.failures import CallError
from seatrial._protocol.revisions import is_modern
from seatrial._protocol.session import Listing, Session
from seatrial._text import listing
from seatrial._wire.refusals import RefusedError

if TYPE_CHECKING:
    from seatrial._wire.http import HttpTransport

STREAM_LEFT_OPEN = Rule(
    "http.stream-left-open",
    Severity.WARNING,
    why="The TypeScript SDK reads a request's stream to its end, so each request keeps a connection for ever.",
    fix="End the response after writing the reply.",
    spec=f"{LEGACY_SPEC}#sending-messages-to-the-server",
)
UNTESTED = Rule(
    "http.untested",
    Severity.INFO,
    why="A trial whose request is rate-limited or gets no response shows nothing, and must not count as a pass.",
    fix="Run vet again when the server is less busy, or against an instance without a rate limit.",
)

Trial = Callable[[Visitor], Iterator[Finding]]

_SIDE_BY_SIDE = 4  # small servers queue as few as five connections
_STREAM_END_WAIT = 1.5


def http_findings(dialer: Dialer, session: Session, listings: Mapping[str, Listing]) -> list[Finding]:
    """The trials for the era and transport of `session`, which they leave untouched."""
    if session.connection.transport.name == "stdio":
        return []
    try:
        own = dialer.connect_as(session.revision)
    except ServerError as error:
        return [_second_client_finding(error)]
    try:
        visitor = Visitor(own, _harmless_method(session, listings))
        findings = list(_run(visitor))
        if visitor.transport.session_id == cast("HttpTransport", session.connection.transport).session_id != "":
            visitor.transport.session_id = ""  # ending it would end the other client's too
            evidence = proof(visitor.transport.exchanges[0], "mcp-session-id")
            findings.append(SESSION_ID.finding("two clients get the same session id", key="shared", evidence=evidence))
        elif all(found.rule not in (UNTESTED.id, SHARED_TRANSPORT.id) for found in findings):
            findings += sessions.goodbye_trial(visitor)
        if visitor.undecided:
            findings.append(
                UNTESTED.finding(f"the server was too busy to test {listing(sorted(set(visitor.undecided)))}")
            )
        return list(worst_first(findings))
    finally:
        own.connection.close()


def _harmless_method(session: Session, listings: Mapping[str, Listing]) -> str:
    if is_modern(session.revision):
        return "server/discover"
    # Some servers know no ping, and a gateway may answer it without looking at the session.
    return "tools/list" if "tools" in listings and _is_sound(listings["tools"].pages[0]) else "ping"


def _is_sound(call: Call) -> bool:
    return call.outcome == "result" and call.exchange is not None and succeeded(call.exchange)


def _second_client_finding(error: ServerError) -> Finding:
    exchange = error.call.exchange if isinstance(error, CallError) else None
    exchange = error.exchange if isinstance(error, RefusedError) else exchange
    if exchange is None or is_busy(exchange) or "Connect" in type(exchange.error).__name__:
        return UNTESTED.finding(f"the HTTP trials did not run: {error.message.splitlines()[0]}")
    return SHARED_TRANSPORT.finding("a second client cannot connect beside the first", evidence=proof(exchange))


def _run(visitor: Visitor) -> Iterator[Finding]:
    # Each trial changes one thing in this request, so if it fails as it is, they can show nothing.
    plain = visitor.settle(visitor.post())
    if not succeeded(plain) or (visitor.streamable and not reply_in(plain)):
        yield UNTESTED.finding(
            f"the HTTP trials did not run: a plain request gets {outcome_of(plain)}", evidence=proof(plain)
        )
        return
    trials: list[Trial] = [access.origin_trial, access.anonymous_trial, access.spelling_trial, headers.charset_trial]
    if visitor.streamable:
        trials.append(headers.accept_trial)
        overlap = list(_overlap_trial(visitor))
        yield from overlap
        if overlap:
            return
    if visitor.modern:
        trials += [headers.mirror_trial, headers.encoding_trial]
    else:
        trials += [sessions.stale_session_trial, sessions.no_session_trial]
    if visitor.streamable and not visitor.modern:
        trials.insert(0, sessions.get_trial)
    with ThreadPoolExecutor(_SIDE_BY_SIDE) as pool:
        for findings in pool.map(lambda trial: list(trial(visitor)), trials):
            yield from findings
    if visitor.streamable and not plain.done.wait(_STREAM_END_WAIT):
        yield STREAM_LEFT_OPEN.finding("a request's response stays open after its reply", evidence=proof(plain))


def _overlap_trial(visitor: Visitor) -> Iterator[Finding]:
    # Without sessions these could be four clients, and all clients count their ids from the same start.
    same_id = "" if visitor.transport.session_id else "http-0"
    for exchange in [visitor.post(id=same_id) for _ in range(_SIDE_BY_SIDE)]:
        visitor.settle(exchange)
        if is_busy(exchange):
            visitor.undecided.append("overlapping requests")
        elif not (succeeded(exchange) and reply_in(exchange)):
            got = "no reply" if succeeded(exchange) else outcome_of(exchange)
            message = f"a request that is answered alone gets {got} when it overlaps others"
            yield SHARED_TRANSPORT.finding(message, evidence=proof(exchange))
            return
