"""HTTP's own trials. They call no tool, and contact only the server's origin."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, cast

from seatrial._core.errors import ServerError
from seatrial._core.findings import Finding, Severity, worst_first
from seatrial._core.rules import register
from seatrial._core.text import listing
from seatrial._health.http import access, headers, sessions
from seatrial._health.http.evidence import LEGACY_SPEC, outcome_of, proof, reply_in, succeeded
from seatrial._health.http.raw_client import SIDE_BY_SIDE, UNTESTED, RawHttpClient
from seatrial._health.http.sharing import neighbour_findings, overlap_trial, second_client_finding
from seatrial._health.http.statuses import lost_session, session_lost
from seatrial._protocol.connector import Connector
from seatrial._protocol.revisions import is_modern
from seatrial._protocol.session import Session

if TYPE_CHECKING:
    from seatrial._transport.http import HttpTransport

STREAM_LEFT_OPEN = register(
    "http.stream-left-open",
    Severity.WARNING,
    why="The TypeScript SDK reads a request's stream to its end, so each request keeps a connection for ever.",
    fix="End the response after writing the reply.",
    spec=f"{LEGACY_SPEC}#sending-messages-to-the-server",
)

Trial = Callable[[RawHttpClient], Iterator[Finding]]

_STREAM_END_WAIT = 1.5


def http_findings(connector: Connector, session: Session, marker: str) -> list[Finding]:
    """The trials for the era and transport of `session`, which they leave untouched. `marker` is a light request."""
    method = "server/discover" if is_modern(session.revision) else marker
    with contextlib.ExitStack() as stack:
        visitors = []
        try:
            for _ in range(2 if _has_session(session) else 1):
                own = connector.connect_as(session.revision)
                stack.callback(own.connection.close)
                visitors.append(RawHttpClient(own, method))
        except ServerError as error:
            return [second_client_finding(error)]
        findings = list(neighbour_findings(*visitors)) if len(visitors) == 2 else []
        findings = findings or list(_run(visitors[-1]))
        if limit := visitors[-1].transport.limit:
            return [UNTESTED.finding(f"the HTTP trials stopped: the server sent {limit}")]
        return list(worst_first(findings))


def _has_session(session: Session) -> bool:
    transport = cast("HttpTransport", session.connection.transport)
    return bool(transport.session_id) or transport.name == "sse"


def _run(visitor: RawHttpClient) -> Iterator[Finding]:
    # Each trial changes one thing in this request, so if it fails as it is, they can show nothing.
    plain = visitor.settle(visitor.post())
    if lost_session(plain):
        yield session_lost(plain)
        return
    if not succeeded(plain) or (visitor.streamable and not reply_in(plain)):
        message = f"the HTTP trials did not run: a plain request gets {outcome_of(plain)}"
        yield UNTESTED.finding(message, evidence=proof(plain))
        return
    if visitor.streamable and (overlap := list(overlap_trial(visitor))):
        yield from overlap
        return
    if visitor.streamable and not visitor.modern:
        yield from sessions.get_trial(visitor)  # alone, since a server that expects only posts may die of it
    pool = ThreadPoolExecutor(SIDE_BY_SIDE)
    try:
        for findings in pool.map(lambda trial: list(trial(visitor)), _trials_for(visitor)):
            yield from findings
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # on Ctrl-C, closing the connection ends those that run
    if visitor.streamable and not plain.done.wait(_STREAM_END_WAIT):
        yield STREAM_LEFT_OPEN.finding("a request's response stays open after its reply", evidence=proof(plain))
    yield from sessions.goodbye_trial(visitor)
    if visitor.undecided:
        yield UNTESTED.finding(f"the server was too busy to test {listing(sorted(set(visitor.undecided)))}")


def _trials_for(visitor: RawHttpClient) -> list[Trial]:
    everywhere = [access.origin_trial, access.anonymous_trial, access.spelling_trial, headers.charset_trial]
    if visitor.modern:
        return [headers.mirror_trial, *everywhere, headers.accept_trial, headers.encoding_trial]
    if not visitor.streamable:
        return [*everywhere, sessions.stale_session_trial]
    of_sessions = [sessions.stale_session_trial, sessions.no_session_trial]
    return [*of_sessions, *everywhere, headers.accept_trial, headers.version_trial]
