"""Trials of what a server must not share between its clients, or between their requests."""

from collections.abc import Iterator

from seatrial._core.errors import ServerError
from seatrial._core.findings import Finding
from seatrial._core.text import quote_bytes
from seatrial._health.http.evidence import is_busy, outcome_of, proof, reply_in, succeeded
from seatrial._health.http.passive import SESSION_ID
from seatrial._health.http.raw_client import SIDE_BY_SIDE, UNTESTED, RawHttpClient
from seatrial._health.http.statuses import SHARED_TRANSPORT, lost_session, session_lost
from seatrial._protocol.failures import CallError
from seatrial._transport.refusals import RefusedError

_REPEATS = 3
_ONLY_HERE = "http-first-client"


def second_client_finding(error: ServerError) -> Finding:
    exchange = error.call.exchange if isinstance(error, CallError) else None
    exchange = error.exchange if isinstance(error, RefusedError) else exchange
    past_limit = isinstance(error, CallError) and error.call.outcome == "limit"
    if exchange is None or past_limit or is_busy(exchange) or exchange.never_connected:
        return UNTESTED.finding(f"the HTTP trials did not run: {error.message.splitlines()[0]}")
    return SHARED_TRANSPORT.finding("a second client cannot connect beside the first", evidence=proof(exchange))


def neighbour_findings(first: RawHttpClient, second: RawHttpClient) -> Iterator[Finding]:
    """Whether a client's session outlives the arrival of the next."""
    if first.transport.session_id == second.transport.session_id != "":
        evidence = proof(second.transport.exchanges[0], "mcp-session-id")
        first.transport.session_id = second.transport.session_id = ""  # a DELETE would end everyone's session
        yield SESSION_ID.finding("two clients get the same session id", key="shared", evidence=evidence)
        return
    if first.streamable:
        earlier = first.settle(first.post())
        if succeeded(earlier) or is_busy(earlier):
            return
        # Workers that do not share their sessions fail either client, and only at times.
        again = [succeeded(each.settle(each.post())) for each in (first, second) for _ in range(_REPEATS)]
        if again == [False] * _REPEATS + [True] * _REPEATS:
            message = f"once a second client has connected, the first one's requests get {outcome_of(earlier)}"
            yield SHARED_TRANSPORT.finding(message, evidence=proof(earlier))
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


def overlap_trial(visitor: RawHttpClient) -> Iterator[Finding]:
    # Without sessions these could be four clients, and all clients count their ids from the same start.
    same_id = "" if visitor.transport.session_id else "http-0"
    for exchange in [visitor.post(id=same_id) for _ in range(SIDE_BY_SIDE)]:
        visitor.settle(exchange)
        if is_busy(exchange):
            visitor.undecided.append("overlapping requests")
        elif lost_session(exchange):
            yield session_lost(exchange)
            return
        elif not (succeeded(exchange) and reply_in(exchange)):
            got = "no reply" if succeeded(exchange) else outcome_of(exchange)
            message = f"a request that is answered alone gets {got} when it overlaps others"
            yield SHARED_TRANSPORT.finding(message, evidence=proof(exchange))
            return
