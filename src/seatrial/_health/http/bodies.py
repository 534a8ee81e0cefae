"""The body of a successful response: its type, its events, and whether it holds the reply."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import register
from seatrial._core.text import quote_bytes, shorten, visible
from seatrial._health.http.evidence import LEGACY_SPEC, MODERN_SPEC, quote_exchange, reply_in, succeeded
from seatrial._protocol.connection import Call
from seatrial._transport.frames import LimitError, decode_frame

if TYPE_CHECKING:
    from seatrial._transport.http import Exchange, HttpTransport

CONTENT_TYPE = register(
    "http.content-type",
    Severity.BREAKING,
    why="Clients choose their parser by the Content-Type, and the official ones refuse any but the two they know.",
    fix="Label a JSON reply application/json, and a stream of events text/event-stream.",
    spec=f"{LEGACY_SPEC}#sending-messages-to-the-server",
)
BODY = register(
    "http.body",
    Severity.BREAKING,
    why="A client that cannot parse a body or an event fails the request.",
    fix="Send exactly one JSON-RPC message in UTF-8 in each body or event, and nothing else.",
    spec=f"{LEGACY_SPEC}#sending-messages-to-the-server",
)
EVENT_FRAMING = register(
    "http.event-framing",
    Severity.BREAKING,
    why="Clients drop whatever is not a whole `message` event, so the request fails or times out.",
    fix=r'Write each message as "event: message\ndata: JSON\n\n", with the JSON on one line.',
    spec=f"{LEGACY_SPEC}#sending-messages-to-the-server",
)
NO_REPLY = register(
    "http.no-reply",
    Severity.BREAKING,
    why="The reply to a request must come in the response to its POST; clients look for it nowhere else.",
    fix="Keep the response open until the reply is written. Only notifications and replies get 202.",
    spec=f"{LEGACY_SPEC}#sending-messages-to-the-server",
)
BUFFERED = register(
    "http.sse-buffered",
    Severity.WARNING,
    why="A proxy or a compression layer that holds events back makes progress and notifications come late, or never.",
    fix="Flush each event, leave text/event-stream out of compression, and send X-Accel-Buffering: no.",
    spec=f"{MODERN_SPEC}#receiving-messages",
)


def body_fault(exchange: Exchange, *, answered: bool) -> Finding | None:
    """The one cause for which a client would lose what this response carries."""
    return next(_faults(exchange, answered), None)


def _faults(exchange: Exchange, answered: bool) -> Iterator[Finding]:
    evidence = quote_exchange(exchange, "content-type")
    if exchange.body.strip():
        yield from _type_faults(exchange, evidence)
        if exchange.holds_events:
            yield from _event_faults(exchange, answered, evidence)
        yield from _message_faults(exchange, answered, evidence)
    if exchange.status == 202 and reply_in(exchange):
        message = "a reply comes with HTTP 202 Accepted, whose body clients do not read"
        yield NO_REPLY.finding(message, key="202", evidence=evidence, fix="Send a reply with 200.")
    if not answered and exchange.done.is_set() and not exchange.cancelled:
        yield _why_no_reply(exchange, evidence)
    elif not answered and not exchange.holds_events and _is_whole_reply(exchange.body):
        message = "the body holds the whole reply, but the response never ends"
        fix = "End the response, and give a Content-Length that is the body's length in bytes."
        yield BODY.finding(message, key="open", evidence=quote_exchange(exchange, "content-length"), fix=fix)


def stall_fault(call: Call) -> Finding | None:
    """Why a client still waits for a reply, if what has come so far shows it."""
    transport, posted = cast("HttpTransport", call.connection.transport), call.exchange
    if transport.name == "sse" and posted and succeeded(posted) and _is_whole_reply(posted.body):
        message = "the reply comes in the response to the POST, where HTTP+SSE clients do not look"
        fix = "Answer the POST with 202, and send the reply as an event on the client's stream."
        return NO_REPLY.finding(message, key="inline", evidence=quote_exchange(posted), fix=fix)
    carrier = transport.exchanges[0] if transport.name == "sse" else posted
    return body_fault(carrier, answered=False) if carrier and succeeded(carrier) else None


def _is_whole_reply(body: bytes) -> bool:
    with contextlib.suppress(LimitError):
        return decode_frame(body).message is not None
    return False


def _type_faults(exchange: Exchange, evidence: str) -> Iterator[Finding]:
    wanted = "text/event-stream" if exchange.holds_events else "application/json"
    if exchange.media_type == wanted or exchange.status == 202:
        return
    if exchange.body.lstrip().startswith(b"<"):
        fix = "Check the URL's path, and that no catch-all route, login page or proxy answers in the server's place."
        yield CONTENT_TYPE.finding("the answer is a web page, not JSON-RPC", key="page", evidence=evidence, fix=fix)
    else:
        label = visible(shorten(exchange.media_type, 60))
        what = "a stream of events" if exchange.holds_events else "a reply"
        message = f"{what} is labelled {label}" if label else f"{what} has no Content-Type"
        yield CONTENT_TYPE.finding(f"{message}, where clients need {wanted}", evidence=evidence)


def _event_faults(exchange: Exchange, answered: bool, evidence: str) -> Iterator[Finding]:
    ignored = bytes(exchange.events.ignored)
    unread = [frame.raw for frame in exchange.frames if frame.message is None]
    if ignored and b"data:" not in exchange.body and re.match(rb"\s*[{\[]", ignored):
        yield EVENT_FRAMING.finding('a message in the event stream lacks its "data:"', key="bare", evidence=evidence)
    elif ignored and any(raw.lstrip().startswith((b"{", b"[")) for raw in unread):
        message = 'a message spans several lines, and only the first begins with "data:"'
        yield EVENT_FRAMING.finding(message, key="lines", evidence=evidence)
    elif exchange.misnamed_event:
        message = f'a reply comes in an event named "{visible(shorten(exchange.misnamed_event, 40))}", not "message"'
        yield EVENT_FRAMING.finding(message, key="name", evidence=evidence)
    elif any(re.search(rb"\}\n\{", raw) for raw in unread):
        yield EVENT_FRAMING.finding("no blank line separates two events", key="end", evidence=evidence)
    elif exchange.unfinished_event or (not answered and ends_inside_event(exchange)):
        yield EVENT_FRAMING.finding("an event does not end in a blank line", key="end", evidence=evidence)


def ends_inside_event(exchange: Exchange) -> bool:
    """Whether the stream went quiet after what looks like the whole of an event's data."""
    return exchange.error is None and bool(re.search(rb"(?m)^data: ?(\{.*\}|(/|http)\S*)\r?\n?\Z", exchange.body))


def _message_faults(exchange: Exchange, answered: bool, evidence: str) -> Iterator[Finding]:
    if exchange.status == 202 and not answered:
        return
    for frame in exchange.frames:
        if "bom" in frame.flaws:
            yield BODY.finding("a message begins with a byte order mark", key="bom", evidence=evidence)
        elif frame.message is not None:
            continue
        elif exchange.holds_events:
            # Clients stop reading a request's stream at its reply, and only log junk on a standing one.
            harmless = answered and (exchange.method == "GET" or frame is exchange.frames[-1])
            yield BODY.finding(
                f"an event holds {quote_bytes(frame.raw, 60)}, which is not a JSON-RPC message",
                key="event",
                evidence=evidence,
                fix='Send only JSON-RPC in events. For a keep-alive, send a comment: a line that begins with ":".',
                severity=Severity.WARNING if harmless else None,
            )
        elif frame.raw.startswith(b"{") and not frame.raw.isascii() and "noise" in frame.flaws:
            fix = "If the Content-Length is set by hand, count the body's bytes, not its characters."
            yield BODY.finding("the body is JSON that is cut off or broken", evidence=evidence, fix=fix)
        else:
            what = "JSON, but no JSON-RPC message" if "not-json-rpc" in frame.flaws else "not JSON"
            yield BODY.finding(f"the body of a reply is {what}", evidence=evidence)


def _why_no_reply(exchange: Exchange, evidence: str) -> Finding:
    if type(exchange.error).__name__ == "DecodingError":
        fix = (
            "Send a Content-Encoding only for a body that is so encoded. A proxy that unpacks it must drop the header."
        )
        evidence = quote_exchange(exchange, "content-encoding")
        return BODY.finding("the body does not match its Content-Encoding", key="encoding", evidence=evidence, fix=fix)
    if exchange.error is not None:
        fix = "Check the Content-Length, and the server's log for a crash in the middle of the response."
        return NO_REPLY.finding("the connection broke before the reply was whole", evidence=evidence, fix=fix)
    if exchange.holds_events:
        return NO_REPLY.finding("a request's event stream ends without its reply", evidence=evidence)
    return NO_REPLY.finding(f"a request gets {exchange.status_line} and no reply", evidence=evidence)


def buffering_findings(exchange: Exchange, *, local: bool) -> Iterator[Finding]:
    if exchange.media_type != "text/event-stream" or exchange.error is not None:
        return
    if exchange.headers.get("content-encoding", "identity").lower() != "identity":
        message = "the event stream is compressed, which holds events back unless each one is flushed"
        yield BUFFERED.finding(message, evidence=quote_exchange(exchange, "content-encoding"))
    # nginx obeys the header and removes it, so its absence means something only at the server itself.
    elif local and "x-accel-buffering" not in exchange.headers and "nginx" not in exchange.headers.get("server", ""):
        yield BUFFERED.finding(
            "event streams lack X-Accel-Buffering: no, so nginx in front of this server would hold events back",
            evidence=quote_exchange(exchange, "content-type"),
            fix="Send the header X-Accel-Buffering: no with each event stream.",
            severity=Severity.INFO,
        )
