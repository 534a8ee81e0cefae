"""The rules that every message must keep, whichever trial drew it out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import JsonObject, one_line
from seatrial._core.rules import Evidence, judge, register, rule
from seatrial._core.text import listing, quote_bytes, shorten, visible
from seatrial._health.catalog.surrogates import lone_surrogates
from seatrial._health.evidence import join_lines, quote_at, quote_near
from seatrial._health.notifications import notification_findings
from seatrial._health.questions import question_findings, undeclared_request
from seatrial._health.replies import (
    calls_real_tool,
    describe_mismatches,
    revision_of,
    severity_of,
)
from seatrial._health.stdout import excerpt
from seatrial._protocol.connection import Call, Connection, Received
from seatrial._protocol.revisions import NEWEST_LEGACY, is_modern
from seatrial._protocol.shapes import message_problems
from seatrial._transport.frames import Flaw, Frame

_RESPONSES = "2025-11-25/basic#responses"
_MOST_JUDGED = 500  # of a flood on one connection
_RETIRED_CODES = (-32002, -32042)
_RESERVED_CODES = range(-32099, -32022)  # for the specification, which has not yet given them a meaning

ENVELOPE = register(
    "wire.envelope",
    Severity.BREAKING,
    why="Clients discard a message that is not valid JSON-RPC, so its request times out.",
    fix='Give a reply "jsonrpc": "2.0", the id, and either a result or an error with an integer code and a message.',
    spec=_RESPONSES,
)
OWN_MESSAGE = register(
    "wire.own-message",
    Severity.WARNING,
    why="Clients discard, or fail on, a notification or request from the server that has the wrong shape.",
    fix="Send each field in the type that the specification gives, and give a notification no id.",
    spec="2025-11-25/basic#notifications",
)
ID_CHANGED = register(
    "wire.id-changed",
    Severity.BREAKING,
    why="Clients match a reply to its request by the id's value and type, so the request times out.",
    fix="Copy the request's id into the reply untouched, in errors too.",
    spec=_RESPONSES,
)
SECOND_REPLY = register(
    "wire.second-reply",
    Severity.BREAKING,
    why="Clients act on the first reply alone. The second is an error to them, and some disconnect.",
    fix="Reply exactly once: return after sending an error, and send nothing more for a cancelled request.",
    spec=_RESPONSES,
)
UNASKED_REPLY = register(
    "wire.unasked-reply",
    Severity.BREAKING,
    why="A reply that matches no request fails a client's validation, and some hosts then disconnect.",
    fix="Never answer a message that has no id.",
    spec="2025-11-25/basic#notifications",
)
ERROR_CODE = register(
    "wire.error-code",
    Severity.WARNING,
    why="The specification keeps the codes from -32020 to -32099 for itself, and clients act on their meanings.",
    fix="Use -32602 for a missing resource, and a code outside -32768 to -32000 for an error of your own. With "
    "-32021, name what is missing in data.requiredCapabilities.",
    spec="2026-07-28/basic#error-codes",
)
LONE_SURROGATE = register(
    "wire.lone-surrogate",
    Severity.BREAKING,
    why="Half of a UTF-16 pair is no character, and the Python SDK loses the message that holds it.",
    fix="Cut strings on code points, not on UTF-16 units.",
    spec="2025-11-25/basic/transports",
)
LIMIT = register(
    "wire.limit",
    Severity.BREAKING,
    why="The output is far past what any client takes, so seatrial stopped reading it.",
    fix="Look for a loop that writes without end, or for a message that holds far too much.",
)

_BODY_FLAWS: dict[Flaw, str] = {"not-utf8": "bytes that are not UTF-8", "non-finite": "a bare NaN or Infinity"}


def message_findings(connections: Sequence[Connection]) -> Iterator[Finding]:
    """The faults of every message on these connections. Of findings that share an id, keep the first."""
    for connection in connections:
        if connection.transport.limit:
            yield limit_finding(connection)
        strays = list(connection.strays)
        for call in connection.calls:
            own = [reply for reply in call.replies if call.has_own_id(reply.message)]
            if own:
                strays += [reply for reply in call.replies if not call.has_own_id(reply.message)]
            yield from _reply_findings(call, own)
        for stray in sorted(strays, key=lambda stray: stray.frame.at)[:_MOST_JUDGED]:
            yield from _stray_findings(connection, stray)
        yield from _incoming_findings(connection)
        yield from question_findings([connection])
        yield from judge(connection)
        for frame in connection.transport.frames:
            if frame.message is not None:
                yield from judge(frame)


def limit_finding(connection: Connection) -> Finding:
    """The finding for a passed limit, which quotes the last request and the start of the last output."""
    transport, call = connection.transport, connection.calls[-1] if connection.calls else None
    output = call.exchange.body if call and call.exchange and transport.name != "sse" else b""
    if not output and transport.frames and transport.frames[-1].at > (call.sent_at if call else 0):
        output = transport.frames[-1].raw
    parts = {"sent": call.raw if call else b"", "received": output}
    evidence = "\n".join(f"{label}: {quote_bytes(data[:1000].rstrip())}" for label, data in parts.items() if data)
    return LIMIT.finding(f"the server sent {transport.limit}", evidence=evidence)


def _is_refusal(received: Received) -> bool:
    """Whether the message came with a failing HTTP status, which the HTTP rules judge."""
    exchange = received.frame.exchange
    return exchange is not None and exchange.status >= 400


def _reply_findings(call: Call, own: list[Received]) -> Iterator[Finding]:
    # A log line that quotes the reply is no reply to a client, and the stdout rules report it.
    seen = [reply for reply in own if "shares-line" not in reply.frame.flaws]
    if len(seen) > 1 and (answered := _reply_to_our_reply(call.connection, seen[1])):
        yield answered
    elif len(seen) > 1:
        evidence = "\n".join(_quoted(reply) for reply in seen[:2])
        yield SECOND_REPLY.finding(f"{call.method} gets {len(seen)} replies", evidence=evidence)
    if call.aside or not call.answered:
        return
    reply = (own or call.replies)[0]
    if not own and not _is_refusal(reply):
        changed = f"the id {visible(shorten(one_line(reply.message['id']), 60))}" if "id" in reply.message else "no id"
        message = f"the reply to {call.method}, whose id is {one_line(call.id)}, has {changed}"
        yield ID_CHANGED.finding(message, evidence=_quoted(reply))
    elif own and isinstance(reply.message["id"], float):
        message = f"the reply to {call.method}, whose id is {call.id}, has the id {reply.message['id']}"
        fix = "Keep an integer id an integer: the Python SDK loses a reply whose id has a decimal point."
        yield ID_CHANGED.finding(message, evidence=_quoted(reply), fix=fix)
    if call.method == "server/discover" and _is_refusal(reply):
        return
    whole = reply.frame.message if isinstance(reply.frame.message, list) else reply.message
    problems = [
        problem
        for problem in message_problems(whole, revision_of(call))
        if problem.pointer != "/id" and not (problem.pointer == "/result" and call.outcome == "result")
    ]
    if problems:
        yield ENVELOPE.finding(
            f"the reply to {call.method} is not valid JSON-RPC: {describe_mismatches(problems)}",
            path=problems[0].pointer,
            evidence=_quoted(reply, problems[0].pointer),
            severity=severity_of(problems),
        )
    elif (
        is_modern(call.revision)
        and is_modern(call.connection.revision)
        and call.error
        and (problem := _code_problem(call.error))
    ):
        message = f"{call.method} gets error {call.error['code']}, {problem}"
        yield ERROR_CODE.finding(message, key=str(call.error["code"]), evidence=_quoted(reply, "/error/code"))
    # The catalog and result rules point into the items and results that they own.
    if b"\\ud" in reply.frame.raw.lower() and not calls_real_tool(call) and not call.method.endswith("/list"):
        for half in lone_surrogates(reply.message)[:1]:
            message = f"the reply to {call.method} holds a lone surrogate at {visible(shorten(half.pointer))}"
            yield LONE_SURROGATE.finding(message, evidence=half.excerpt)


def _code_problem(error: JsonObject) -> str:
    code, data = error.get("code"), error.get("data")
    if code == -32021 and not (isinstance(data, dict) and isinstance(data.get("requiredCapabilities"), dict)):
        return "without an object in data.requiredCapabilities"
    if code in _RETIRED_CODES:
        return "which only older revisions have"
    return "which is reserved" if code in _RESERVED_CODES else ""


def _stray_findings(connection: Connection, stray: Received) -> Iterator[Finding]:
    exchange, at = stray.frame.exchange, stray.frame.at
    if (exchange is not None and exchange.method == "POST") or (connection.garbled_at or at) < at:
        return
    if "error" in stray.message and any(
        call.sent_at < at and not call.answered and call.outcome != "pending" for call in connection.calls
    ):
        return  # likely meant for a request that a trial reports as lost
    if answered := _reply_to_our_reply(connection, stray):
        yield answered
        return
    earlier = [sent.raw for sent in connection.sent if sent.at < at and b'"id":' not in sent.raw]
    method = re.search(rb'"method":"(notifications/[^"]+)"', earlier[-1]) if earlier else None
    if method is None:
        message = "the server sends a reply to nothing that was asked"
        yield UNASKED_REPLY.finding(
            message, evidence=_quoted(stray), causes=("wire.split-request", "wire.large-request")
        )
        return
    yield UNASKED_REPLY.finding(
        f"the server answers {method[1].decode()}, which is a notification",
        evidence=f"sent: {quote_bytes(earlier[-1])}\nreceived: {_quoted(stray)}",
        severity=Severity.WARNING if b"seatrial" in method[1] else None,  # no real client sends that one
        causes=("wire.second-reply",) if method[1] == b"notifications/cancelled" else (),
    )


def _reply_to_our_reply(connection: Connection, surplus: Received) -> Finding | None:
    """A finding if the message answers one of our replies, as a server does that takes every id for a request."""
    requests = [received for received in connection.incoming if "id" in received.message]
    for request, answer in zip(requests, connection.answers, strict=False):
        if answer.at < surplus.frame.at and request.message["id"] == surplus.message.get("id"):
            method = visible(shorten(str(request.message["method"]), 80))
            return UNASKED_REPLY.finding(
                f"the server answers the client's reply to its own {method}",
                evidence=f"sent: {quote_bytes(answer.raw)}\nreceived: {_quoted(surplus)}",
                fix="Take a message with no method for a reply, and never answer it.",
            )
    return None


def _incoming_findings(connection: Connection) -> Iterator[Finding]:
    revision = connection.revision or NEWEST_LEGACY
    notifications = []
    for received in connection.incoming[:_MOST_JUDGED]:
        message, evidence = received.message, _quoted(received, "/method")
        method = visible(shorten(str(message["method"]), 80))
        if problems := message_problems(message, revision):
            text = f"the server's {method} is not valid: {describe_mismatches(problems)}"
            yield OWN_MESSAGE.finding(text, key=method, evidence=_quoted(received, problems[0].pointer))
        elif "id" in message and method.startswith("notifications/"):
            yield OWN_MESSAGE.finding(f"the server's {method} has an id", key=method, evidence=_quoted(received))
        elif "id" in message and is_modern(revision):
            yield undeclared_request.finding(f"the server sends {method} in {revision}", key=method, evidence=evidence)
        elif "id" not in message:
            notifications.append(received)
    yield from notification_findings(connection, notifications)


def _quoted(received: Received, pointer: str = "/id") -> str:
    return quote_at(received.frame.raw, pointer)


@rule(
    "catalog.unannounced-change",
    Severity.WARNING,
    on=Connection,
    why="Clients list again after a reconnect or a refresh, and otherwise keep the first list until told of a change.",
    fix="Give the same tools each time, or send notifications/tools/list_changed.",
    spec="2025-11-25/server/tools#list-changed-notification",
)
def unannounced_change(connection: Connection) -> Iterator[Evidence]:
    if any(received.message["method"] == "notifications/tools/list_changed" for received in connection.incoming):
        return
    first: list[str] | None = None
    # A call to a real tool may change the list, and in 2026-07-28 only a listener hears of that.
    for call in takewhile(lambda call: not calls_real_tool(call), connection.calls):
        tools = call.result.get("tools") if call.method == "tools/list" and isinstance(call.result, dict) else None
        if not isinstance(tools, list) or call.aside or "cursor" in call.message.get("params", {}):
            continue
        names = sorted(str(tool.get("name")) for tool in tools if isinstance(tool, dict))
        if first is None:
            first = names
        elif names != first:
            message = f"asked again, tools/list gives other tools ({len(names)}, after {len(first)})"
            changes = {"gone": set(first) - set(names), "new": set(names) - set(first)}
            lines = [visible(f"{what}: {listing(sorted(some))}") for what, some in changes.items() if some]
            yield Evidence(
                message, evidence=join_lines(*lines, _quoted(call.replies[0], "")), causes=("catalog.endless",)
            )
            return


@rule(
    "wire.line-separator",
    Severity.WARNING,
    on=Frame,
    why="U+2028 and U+2029 are legal in JSON, but some clients split lines at them and lose the message.",
    fix="Write them as \\u2028 and \\u2029.",
)
def line_separator(frame: Frame) -> Iterator[Evidence]:
    if separator := re.search(rb"\xe2\x80[\xa8\xa9]", frame.raw):
        message = f"a message holds U+{ord(separator[0].decode()):04X} unescaped"
        yield Evidence(message, evidence=quote_near(frame.raw.rstrip(), separator.start()))


@rule(
    "wire.invalid-json",
    Severity.BREAKING,
    on=Frame,
    why="A message must be JSON in UTF-8. JavaScript refuses NaN and Infinity, and other bytes are garbled.",
    fix="Encode messages as UTF-8, and send null or a string for a number that is not finite.",
    spec="2025-11-25/basic/transports",
)
def invalid_json(frame: Frame) -> Iterator[Evidence]:
    for flaw, what in _BODY_FLAWS.items():
        if frame.exchange is not None and flaw in frame.flaws:
            yield Evidence(f"a message holds {what}", key=flaw, evidence=excerpt(frame.raw, flaw))
