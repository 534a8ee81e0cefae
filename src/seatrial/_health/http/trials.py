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
from seatrial._health.http.evidence import LEGACY_SPEC, crash_causes, outcome_of, quote_exchange, reply_in, succeeded
from seatrial._health.http.raw_client import PARALLEL_REQUESTS, UNTESTED, RawHttpClient
from seatrial._health.http.sessions import overlap_trial, second_client_finding, two_session_findings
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


def http_findings(connector: Connector, session: Session, liveness_method: str) -> tuple[list[Finding], bool]:
    """Run the trials for the era and transport of `session` on sessions of their own. Also says whether they ran."""
    method = "server/discover" if is_modern(session.revision) else liveness_method
    with contextlib.ExitStack() as stack:
        clients = []
        try:
            for _ in range(2 if _has_session(session) else 1):
                own = connector.connect_as(session.revision)
                stack.callback(own.connection.close)
                clients.append(RawHttpClient(own, method))
        except ServerError as error:
            return [second_client_finding(error)], False
        findings = list(two_session_findings(*clients)) if len(clients) == 2 else []
        findings = findings or list(_run(clients[-1]))
        if limit := clients[-1].transport.limit:
            return [
                UNTESTED.finding(f"the HTTP trials stopped: the server sent {limit}", causes=("wire.limit",))
            ], False
        return list(worst_first(findings)), clients[-1].is_served


def _has_session(session: Session) -> bool:
    transport = cast("HttpTransport", session.connection.transport)
    return bool(transport.session_id) or transport.name == "sse"


def _run(client: RawHttpClient) -> Iterator[Finding]:
    # Each trial changes one thing in this request, so if it fails as it is, they can show nothing.
    plain = client.wait_for_reply(client.post())
    if lost_session(plain):
        yield session_lost(plain)
        return
    if not succeeded(plain) or (client.streamable and not reply_in(plain)):
        message = f"the HTTP trials did not run: a plain request gets {outcome_of(plain)}"
        yield UNTESTED.finding(message, evidence=quote_exchange(plain), causes=("wire.limit", *crash_causes(plain)))
        return
    client.is_served = True
    if client.streamable and (overlap := list(overlap_trial(client))):
        yield from overlap
        return
    if client.streamable and not client.modern:
        yield from sessions.get_trial(client)  # alone, since a server that expects only posts may die of it
    threads = ThreadPoolExecutor(PARALLEL_REQUESTS)
    try:
        for findings in threads.map(lambda trial: list(trial(client)), _trials_for(client)):
            yield from findings
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # on Ctrl-C, closing the connection ends those that run
    if client.streamable and not plain.done.wait(_STREAM_END_WAIT):
        yield STREAM_LEFT_OPEN.finding(
            "a request's response stays open after its reply", evidence=quote_exchange(plain)
        )
    yield from sessions.delete_trial(client)
    if client.undecided:
        yield UNTESTED.finding(f"the server was too busy to test {listing(sorted(set(client.undecided)))}")


def _trials_for(client: RawHttpClient) -> list[Trial]:
    common = [
        access.origin_trial,
        access.anonymous_trial,
        access.token_trial,
        access.trailing_slash_trial,
        headers.charset_trial,
    ]
    if client.modern:
        return [headers.mcp_headers_trial, *common, headers.accept_trial, headers.encoding_trial]
    if not client.streamable:
        return [*common, sessions.stale_session_trial]
    of_sessions = [sessions.stale_session_trial, sessions.no_session_trial]
    return [*of_sessions, *common, headers.accept_trial, headers.version_trial]
