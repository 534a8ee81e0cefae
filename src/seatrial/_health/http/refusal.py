"""Rules for a server that refuses the first connection."""

from collections.abc import Iterator

from seatrial._core.findings import Finding, Severity
from seatrial._core.report import Report
from seatrial._core.rules import register
from seatrial._core.text import shorten, visible
from seatrial._health.http.access import challenge_findings
from seatrial._health.http.bodies import BUFFERED, body_fault, ends_inside_event
from seatrial._health.http.evidence import LEGACY_SPEC, quote_exchange, succeeded
from seatrial._health.http.redirects import unfollowed_redirect
from seatrial._health.http.statuses import not_acceptable, server_error
from seatrial._transport.refusals import RefusedError, misses_endpoint, refuses_host
from seatrial._transport.server import ResolvedServer, secrets_of
from seatrial._transport.transcript import Transcript

HOST_REFUSED = register(
    "http.host-refused",
    Severity.BREAKING,
    why="A guard against DNS rebinding that lists only localhost turns away every client that comes through a proxy.",
    fix="Add the public host name to the allowed hosts (allowed_hosts in the Python SDK, allowedHosts in TypeScript).",
    spec=f"{LEGACY_SPEC}#security-warning",
)
SSE_ENDPOINT = register(
    "http.sse-endpoint",
    Severity.BREAKING,
    why="Over HTTP+SSE a client can send nothing until an endpoint event names an address in the same origin.",
    fix=r'Begin the stream with "event: endpoint\ndata: /messages?sessionId=ID\n\n", and flush it.',
    spec="2024-11-05/basic/transports#http-with-sse",
)

_METADATA_WAIT = 5.0


def refusal_findings(server: ResolvedServer, error: RefusedError) -> list[Finding]:
    """The findings for a refused connection, masked. Empty when the fault may be the user's or the network's."""
    return list(secrets_of(server).mask_report(Report(findings=tuple(_findings(server, error)))).findings)


def _findings(server: ResolvedServer, error: RefusedError) -> Iterator[Finding]:
    exchange = error.exchange
    if error.endpoint:
        message = f"the endpoint event names {visible(shorten(error.endpoint))}, which is another origin"
        yield SSE_ENDPOINT.finding(message, evidence=quote_exchange(exchange), fix="Send a relative address.")
    elif misses_endpoint(server, exchange):
        message = f"a POST to the address in the endpoint event gets {exchange.status_line}"
        fix = "Send the address bare, not as JSON, and with any prefix under which the server is mounted."
        yield SSE_ENDPOINT.finding(message, evidence=quote_exchange(exchange), fix=fix)
    elif refuses_host(exchange):
        yield HOST_REFUSED.finding(
            "the server refuses the host name in its URL", evidence=quote_exchange(exchange, "host")
        )
    elif exchange.status == 401:
        yield from _challenge_findings(server, error)
    elif exchange.status == 406:
        yield not_acceptable(exchange)
    elif exchange.status == 500:
        yield server_error(f"the first request gets {exchange.status_line}", exchange)
    elif succeeded(exchange):
        yield _why_no_endpoint(error)
    elif not exchange.status and exchange.cancelled:
        fix = "Flush the headers and the endpoint event at once, and switch off buffering in any proxy."
        yield SSE_ENDPOINT.finding("not even the stream's headers arrive", evidence=quote_exchange(exchange), fix=fix)
    else:
        yield from unfollowed_redirect(exchange, given=True)


def _challenge_findings(server: ResolvedServer, error: RefusedError) -> Iterator[Finding]:
    from seatrial._transport.http import HttpTransport

    transport = HttpTransport(server, Transcript())
    transport.open()
    try:
        yield from challenge_findings(transport, error.exchange, min(_METADATA_WAIT, server.timeout))
    finally:
        transport.close()


def _why_no_endpoint(error: RefusedError) -> Finding:
    stream = error.exchange
    if "content-encoding" in stream.headers and not stream.body:
        message = "the event stream is compressed, and its endpoint event never comes out"
        return BUFFERED.finding(
            message, evidence=quote_exchange(stream, "content-encoding"), severity=Severity.BREAKING
        )
    if (not stream.holds_events or ends_inside_event(stream)) and (fault := body_fault(stream, answered=False)):
        return fault
    return SSE_ENDPOINT.finding("the event stream brings no endpoint event", evidence=quote_exchange(stream))
