"""The same request in each form that clients give it: any id, any size, in pieces or together."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import Json, one_line
from seatrial._core.rules import Rule, register
from seatrial._health.evidence import exchange_evidence
from seatrial._health.language import Fixes, fix_for
from seatrial._health.stdout import UTF8_FIXES
from seatrial._health.trials.methods import send_request
from seatrial._health.trials.server_pool import Era
from seatrial._health.trials.step_runner import StepRunner
from seatrial._health.trials.steps import IDS_ECHOED, Step, must_succeed
from seatrial._health.trials.waiting import pause
from seatrial._protocol.connection import Call
from seatrial._protocol.session import Session
from seatrial._transport.server import Server

_SPEC = "2025-11-25/basic/transports#stdio"
_BEYOND_ASCII = "é€日🚢"
_TIMESTAMP = 1_785_000_000_001  # an id from Date.now(), which needs more than 32 bits
_OVERLAPPING = 24
_QUICK = 0.2
_PADDING = 1_000_000
_BETWEEN_PIECES = 0.05

REQUEST_ID = register(
    "wire.request-id",
    Severity.BREAKING,
    why="An id may be any string or integer. The official clients begin at 0, and others send words or UUIDs.",
    fix="Tell a request from a notification by whether it has an id, not by its value, and copy the id untouched.",
    spec="2025-11-25/basic#requests",
)
ENCODING = register(
    "wire.encoding",
    Severity.BREAKING,
    why="Clients write raw UTF-8. A server that reads it as anything else garbles arguments, or fails on them.",
    fix="Read stdin and write stdout as UTF-8, whatever the locale.",
    spec=_SPEC,
)
JOINED = register(
    "wire.joined-requests",
    Severity.BREAKING,
    why="A pipe has no message boundaries: messages that are sent close together arrive in one read.",
    fix="Split what is read at each newline, and handle every line.",
    spec=_SPEC,
)
SPLIT = register(
    "wire.split-request",
    Severity.BREAKING,
    why="A pipe has no message boundaries: one message may arrive in several reads, cut even inside a character.",
    fix="Collect bytes up to the newline, and only then decode and parse them.",
    spec=_SPEC,
)
LARGE = register(
    "wire.large-request",
    Severity.BREAKING,
    why="A file or an image in an argument makes a request of a megabyte or more.",
    fix="Read lines of any length, or answer an oversized request with an error and keep reading.",
    spec=_SPEC,
)
OVERLAP = register(
    "wire.overlap",
    Severity.BREAKING,
    why="Clients send requests without waiting for earlier replies, as when a model calls tools in parallel.",
    fix="Keep no shared state for the current request, and write whole messages from one writer.",
    spec="2025-11-25/basic#responses",
)
CRLF_REQUEST = register(
    "wire.crlf-request",
    Severity.WARNING,
    why="Some clients on Windows end their lines with CRLF.",
    fix="Accept both line endings.",
    spec=_SPEC,
)

_SPLIT_FIXES: Fixes = {"JavaScript": "use readline.createInterface({ input: process.stdin })"}
_LARGE_FIXES: Fixes = {
    "Go": "use bufio.Reader.ReadBytes, since bufio.Scanner stops at 64 KB",
    "Python": "raise the limit of asyncio.StreamReader, which is 64 KB",
}


def form_steps(runner: StepRunner) -> Iterator[Step]:
    """The forms of a request that apply to every transport."""
    era, transport = runner.era, runner.era.session.connection.transport
    for key, value in (("zero", 0), ("large", _TIMESTAMP), ("string", "70001"), ("string", "req-4f1c-a")):
        what = f"a request with the id {one_line(value)}"
        judge = _echoed(REQUEST_ID, key, what)
        yield Step(key, what, _with_id(era.liveness_method, value), REQUEST_ID, judge, key, (IDS_ECHOED,))
    yield encoding_step(era, transport.server)
    # A small HTTP server queues as few as five connections, and slow replies would only queue.
    # Load only ever adds time, so the quickest reply so far is the one to go by.
    calls = (*era.session.connection.calls, *runner.session.connection.calls)
    is_quick = any(call.method == era.liveness_method and call.answered and call.seconds < _QUICK for call in calls)
    number = _OVERLAPPING if transport.name == "stdio" and is_quick else 4
    yield _step(OVERLAP, f"{number} overlapping requests", _overlapping(era, number))


def pipe_steps(era: Era) -> Iterator[Step]:
    """The forms of a request that apply to stdio alone."""
    method, server = era.liveness_method, era.session.connection.transport.server
    joined, split = (fix_for(rule, server, _SPLIT_FIXES) for rule in (JOINED, SPLIT))
    yield _step(JOINED, "3 requests in one write", _joined(method), OVERLAP.id)._replace(fix=joined)
    yield _step(SPLIT, "a request that arrives in pieces", _split(method, "in-pieces"))._replace(fix=split)
    what = "a request that is cut inside a character"
    cut = _step(SPLIT, what, _split(method, f"cut-{_BEYOND_ASCII}"), "string", "utf-8")
    yield cut._replace(judge=_echoed(SPLIT, "", what, split), fix=split)
    yield _step(CRLF_REQUEST, "a request that ends in CRLF", _ending_in_crlf(method))
    padded = send_request(method, {"_meta": {"invalid.seatrial/padding": "x" * _PADDING}})
    large = _step(LARGE, "a request of 1 MB", padded, SPLIT.id)
    yield large._replace(judge=_judge_large, fix=fix_for(LARGE, server, _LARGE_FIXES))


def _step(rule: Rule, what: str, send: Callable[[Session], list[Call]], *needs: str) -> Step:
    return Step("", what, send, rule, must_succeed(rule, "", what), rule.id, (IDS_ECHOED, *needs))


def encoding_step(era: Era, server: Server) -> Step:
    what, fix = "a request with text beyond ASCII", fix_for(ENCODING, server, UTF8_FIXES)
    send, judge = _with_id(era.liveness_method, f"text-{_BEYOND_ASCII}"), _echoed(ENCODING, "utf-8", what, fix)
    causes = ("stdout.not-utf8", "wire.invalid-json:not-utf8")
    return Step("utf-8", what, send, ENCODING, judge, needs=(IDS_ECHOED, "string"), fix=fix, causes=causes)


def _with_id(method: str, value: Json) -> Callable[[Session], list[Call]]:
    return lambda session: [session.connection.send(method, id=value)]


def _echoed(rule: Rule, key: str, what: str, fix: str = "") -> Callable[[list[Call]], Iterator[Finding]]:
    def judge(calls: list[Call]) -> Iterator[Finding]:
        call = calls[0]
        reply = call.replies[0].message
        if not call.has_own_id(reply):
            call.aside = True
            changed = f"the id {one_line(reply['id'])}" if "id" in reply else "no id"
            message = f"the reply to {what} has {changed}"
            yield rule.finding(message, key=key, evidence=exchange_evidence(call, received="/id"), fix=fix)
        else:
            yield from must_succeed(rule, key, what)(calls)

    return judge


def _overlapping(era: Era, number: int) -> Callable[[Session], list[Call]]:
    methods = [
        era.liveness_method,
        *(listed.pages[0].method for listed in era.listings.values() if listed.failure is None),
    ]
    # A slow list, asked many times, would only queue.
    if era.liveness_method not in methods[1:]:
        methods = [era.liveness_method]
    return lambda session: [
        session.connection.send(methods[index] if index < len(methods) else era.liveness_method)
        for index in range(number)
    ]


def _joined(method: str) -> Callable[[Session], list[Call]]:
    def send(session: Session) -> list[Call]:
        calls = [session.connection.prepare(method) for _ in range(3)]
        session.connection.write(b"".join(call.raw + b"\n" for call in calls))
        return calls

    return send


def _split(method: str, label: str) -> Callable[[Session], list[Call]]:
    def send(session: Session) -> list[Call]:
        connection = session.connection
        call = connection.prepare(method) if label.isascii() else connection.prepare(method, id=label)
        cut = len(call.raw) // 2 if label.isascii() else call.raw.index(label[-1].encode()) + 2
        for piece in (call.raw[:cut], call.raw[cut:]):
            connection.write(piece)
            pause(connection, _BETWEEN_PIECES)
        connection.write(b"\n")
        return [call]

    return send


def _ending_in_crlf(method: str) -> Callable[[Session], list[Call]]:
    def send(session: Session) -> list[Call]:
        call = session.connection.prepare(method)
        session.connection.write(call.raw + b"\r\n")
        return [call]

    return send


def _judge_large(calls: list[Call]) -> Iterator[Finding]:
    """Accept an error for a large request, if it carries the id: a limit is the server's choice."""
    call = calls[0]
    if not call.has_own_id(call.replies[0].message):
        call.aside = True
        message = "a request of 1 MB gets an error without its id, so the client waits in vain"
        yield LARGE.finding(message, evidence=exchange_evidence(call))
