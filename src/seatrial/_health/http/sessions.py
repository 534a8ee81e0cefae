"""Trials of sessions and standing streams, and of what a server must not share between its clients."""

import re
import secrets
from collections.abc import Iterator

from seatrial._core.errors import ServerError
from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import register
from seatrial._core.text import duration, quote_bytes, shorten, visible
from seatrial._health.http.bodies import BUFFERED, buffering_findings
from seatrial._health.http.evidence import (
    LEGACY_SPEC,
    crash_causes,
    is_busy,
    outcome_of,
    quote_exchange,
    reply_in,
    succeeded,
)
from seatrial._health.http.passive import SESSION_ID
from seatrial._health.http.raw_client import PARALLEL_REQUESTS, UNTESTED, RawHttpClient
from seatrial._health.http.statuses import (
    SHARED_TRANSPORT,
    crashed,
    lost_session,
    server_error,
    session_lost,
)
from seatrial._protocol.failures import CallError
from seatrial._transport.addresses import is_local
from seatrial._transport.refusals import RefusedError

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


def stale_session_trial(client: RawHttpClient) -> Iterator[Finding]:
    transport = client.transport
    if transport.session_id:
        exchange = client.wait_for_reply(client.post({"mcp-session-id": _invented(transport.session_id)}))
        wrong = exchange.status != 404
    elif not client.streamable and (found := re.search(r"(?i)session_?id=([^&]+)", transport.post_url)):
        exchange = client.wait_for_reply(client.post(url=transport.post_url.replace(found[1], _invented(found[1]))))
        wrong = succeeded(exchange) or crashed(exchange)  # this transport asks for no one status
    else:
        return
    if client.is_conclusive(exchange, "an unknown session id") and wrong:
        message = f"an unknown session id gets {outcome_of(exchange)}, not 404"
        yield STALE_SESSION.finding(message, evidence=quote_exchange(exchange), causes=crash_causes(exchange))


def no_session_trial(client: RawHttpClient) -> Iterator[Finding]:
    if client.transport.session_id:
        exchange = client.wait_for_reply(client.post({"mcp-session-id": None}))
        if client.is_conclusive(exchange, "a request without a session id") and crashed(exchange):
            message = f"a request without a session id gets {outcome_of(exchange)}, not 400"
            yield server_error(message, exchange, key="no-session", severity=Severity.WARNING)


def get_trial(client: RawHttpClient) -> Iterator[Finding]:
    stream = client.transport.request("GET", aside=True)
    try:
        wait = min(_HEADERS_WAIT, client.wait)
        if not stream.responded.wait(wait):
            # A later request that overtakes it shows that the server is not merely slow.
            if client.wait_for_reply(client.post()).status and not stream.responded.wait(_SHORTEST_STREAM):
                message = f"the headers of the GET stream are still held back after {duration(wait)}"
                yield BUFFERED.finding(message, evidence=quote_exchange(stream))
                return
            stream.responded.wait(client.wait)
        if not client.is_conclusive(stream, "the GET stream") or stream.status == 405:
            return
        if not stream.done.wait(_SHORTEST_STREAM):
            client.wait_for_reply(client.post())  # a slow server gets longer to hang up
        evidence = quote_exchange(stream, "content-type")
        if not succeeded(stream):
            yield GET_STATUS.finding(
                f"GET gets {outcome_of(stream)}, not a stream or 405", evidence=evidence, causes=crash_causes(stream)
            )
        elif stream.media_type != "text/event-stream":
            label = visible(shorten(stream.media_type, 60)) or "no Content-Type"
            message = f"GET gets {stream.status_line} with {label}, not a stream or 405"
            yield GET_STATUS.finding(message, evidence=evidence)
        elif stream.done.is_set() and stream.events.retry_seconds is None:
            yield GET_STATUS.finding("the GET stream ends at once, and sets no retry time", evidence=evidence)
        else:
            yield from buffering_findings(stream, local=is_local(client.server.url))
    finally:
        stream.cancel()


def delete_trial(client: RawHttpClient) -> Iterator[Finding]:
    """End the client's session with DELETE. No trial can follow this one."""
    transport = client.transport
    if not (session_id := transport.session_id):
        return
    deletion = client.wait_for_reply(transport.request("DELETE", aside=True))
    left_hanging = not deletion.responded.is_set() and client.wait_for_reply(client.post()).status
    if not (left_hanging or client.is_conclusive(deletion, "the end of a session")):
        return
    transport.session_id = ""
    if succeeded(deletion):
        after = client.wait_for_reply(client.post({"mcp-session-id": session_id}))
        if client.is_conclusive(after, "the end of a session") and after.status != 404:
            message = f"the id of a session that DELETE has ended gets {outcome_of(after)}, not 404"
            yield STALE_SESSION.finding(message, evidence=quote_exchange(after), causes=crash_causes(after))
    elif deletion.status != 405:
        yield DELETE_STATUS.finding(
            f"DELETE gets {outcome_of(deletion)}", evidence=quote_exchange(deletion), causes=crash_causes(deletion)
        )


_REPEATS = 3
_ONLY_HERE = "http-first-client"


def second_client_finding(error: ServerError) -> Finding:
    exchange = error.call.exchange if isinstance(error, CallError) else None
    exchange = error.exchange if isinstance(error, RefusedError) else exchange
    past_limit = isinstance(error, CallError) and error.call.outcome == "limit"
    if exchange is None or past_limit or is_busy(exchange) or exchange.never_connected:
        return UNTESTED.finding(f"the HTTP trials did not run: {error.message.splitlines()[0]}", causes=("wire.limit",))
    return SHARED_TRANSPORT.finding(
        "a second client cannot connect beside the first",
        evidence=quote_exchange(exchange),
        causes=crash_causes(exchange),
    )


def two_session_findings(first: RawHttpClient, second: RawHttpClient) -> Iterator[Finding]:
    """Judge whether a client's session still works once a second client has connected."""
    if first.transport.session_id == second.transport.session_id != "":
        evidence = quote_exchange(second.transport.exchanges[0], "mcp-session-id")
        first.transport.session_id = second.transport.session_id = ""  # a DELETE would end everyone's session
        yield SESSION_ID.finding("two clients get the same session id", key="shared", evidence=evidence)
        return
    if first.streamable:
        earlier = first.wait_for_reply(first.post())
        if succeeded(earlier) or is_busy(earlier):
            return
        # Workers that do not share their sessions fail either client, and only at times.
        again = [succeeded(each.wait_for_reply(each.post())) for each in (first, second) for _ in range(_REPEATS)]
        if again == [False] * _REPEATS + [True] * _REPEATS:
            message = f"once a second client has connected, the first one's requests get {outcome_of(earlier)}"
            yield SHARED_TRANSPORT.finding(message, evidence=quote_exchange(earlier), causes=crash_causes(earlier))
        elif lost_session(earlier):
            yield session_lost(earlier)
        return
    call = first.connection.send(first.method, id=_ONLY_HERE)
    call.aside = True

    def misdelivered() -> list[bytes]:
        return [frame.raw for frame in second.transport.frames if _ONLY_HERE.encode() in frame.raw]

    first.connection.wait_until(lambda: call.answered or misdelivered(), first.wait)
    if not call.answered and second.connection.request(second.method, timeout=second.wait).answered:
        fate = "go to the second" if misdelivered() else "stop"
        evidence = "\n".join(quote_bytes(raw) for raw in (call.raw, *misdelivered()))
        message = f"once a second client has connected, the first one's replies {fate}"
        yield SHARED_TRANSPORT.finding(message, evidence=evidence)


def overlap_trial(client: RawHttpClient) -> Iterator[Finding]:
    # Without sessions these could be four clients, and all clients count their ids from the same start.
    same_id = "" if client.transport.session_id else "http-0"
    for exchange in [client.post(id=same_id) for _ in range(PARALLEL_REQUESTS)]:
        client.wait_for_reply(exchange)
        if is_busy(exchange):
            client.undecided.append("overlapping requests")
        elif lost_session(exchange):
            yield session_lost(exchange)
            return
        elif not (succeeded(exchange) and reply_in(exchange)):
            got = "no reply" if succeeded(exchange) else outcome_of(exchange)
            message = f"a request that is answered alone gets {got} when it overlaps others"
            yield SHARED_TRANSPORT.finding(message, evidence=quote_exchange(exchange), causes=crash_causes(exchange))
            return
