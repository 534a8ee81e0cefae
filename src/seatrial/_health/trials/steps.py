"""Steps, which a client sends, and the findings for a server that fails on one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import ABSENT, Json
from seatrial._core.rules import Rule, register
from seatrial._core.text import listing
from seatrial._health.evidence import exchange_evidence, join_lines, sent_evidence
from seatrial._protocol.connection import Call
from seatrial._protocol.failures import what_happened
from seatrial._protocol.session import Session

IDS_ECHOED = "ids"  # among a step's needs: it has failed when even a small whole number comes back changed
UNKNOWN_METHOD = "unknown-method"  # the group of every step whose method a server may not know
_SPEC = "2025-11-25/basic#responses"

CRASH = register(
    "errors.crash",
    Severity.BREAKING,
    why="A server that exits on a well-formed request takes the whole connection with it.",
    fix="Catch the failure, reply with a JSON-RPC error or isError, and keep reading.",
    spec=_SPEC,
)
HANG = register(
    "errors.hang",
    Severity.BREAKING,
    why="A server that stops answering after a well-formed request makes every later request fail.",
    fix="Catch the failure inside the read loop, reply with an error, and keep reading.",
    spec=_SPEC,
)
NO_REPLY = register(
    "errors.no-reply",
    Severity.BREAKING,
    why="A client waits out its whole timeout for a request that gets no reply.",
    fix="Reply to every message that has an id: with error -32601 if the method is unknown.",
    spec=_SPEC,
)

FailureKind = Literal["crash", "hang", "silence"]
_RULES: dict[FailureKind, Rule] = {"crash": CRASH, "hang": HANG, "silence": NO_REPLY}
Judge = Callable[[list[Call]], Iterable[Finding]]


class Step(NamedTuple):
    """One thing that a client may send, and how to judge what comes of it."""

    key: str  # in the finding's id
    what: str  # as in "an unknown method"
    send: Callable[[Session], list[Call]]  # gives the calls that need a reply
    rule: Rule | None = None  # for any failure; without one, the errors rule that fits
    judge: Judge = lambda calls: ()  # of the replies, once all have come
    group: str = ""  # steps that one cause would fail alike; the first failure stands for all
    needs: tuple[str, ...] = ()  # keys or groups that must not have failed
    tool: str = ""  # a real tool, which may rightly take the whole timeout
    witness: Json = ABSENT
    pointer: str = ""  # to the part of the request that matters, which the evidence must show
    repeatable: bool = True
    is_allowed: Callable[[Session], bool] = lambda session: True  # asked before each sending, on that process
    record: Callable[[list[Call]], None] = lambda calls: None  # gets the calls of each sending, however they ended
    severity: Severity | None = None
    fix: str = ""
    causes: tuple[str, ...] = ()  # the findings that would explain any finding of this step


class Failure(NamedTuple):
    """A crash, a hang or a missing reply after a step."""

    step: Step
    kind: FailureKind
    message: str
    sent: Sequence[bytes]
    output: str = ""  # stderr, or a reply
    exit_code: int | None = None
    trace: tuple[str, ...] = ()  # where it crashed, if stderr says


def trace_in(stderr: str) -> tuple[str, ...]:
    """The frames of the stack trace that stderr ends in."""
    return tuple(re.findall(r'File "[^"\n]+", line \d+|\n\s+at \S[^\n]*|\S+\.(?:go|rs):\d+', stderr[-20_000:])[-8:])


def failure_findings(failures: Iterable[Failure]) -> list[Finding]:
    """One finding for each cause: steps of one group that failed in one way, or crashes at one place."""
    groups: list[list[Failure]] = []
    for failure in sorted(failures, key=lambda failure: -_severity(failure).rank):
        group = next((group for group in groups if _share_cause(group[0], failure)), None)
        if group is None:
            groups.append([failure])
        else:
            group.append(failure)
    return [_finding(first, others) for first, *others in groups]


def must_succeed(rule: Rule, key: str, what: str, pointer: str = "") -> Judge:
    """A judge that reports an error reply, for a request that differs only in form from one that has worked."""

    def judge(calls: list[Call]) -> Iterable[Finding]:
        for call in calls:
            if call.outcome == "error" and not (call.exchange and call.exchange.status >= 400):
                call.aside = not call.has_own_id(call.replies[0].message)
                message = f"given {what}, {what_happened(call)}"
                return [
                    rule.finding(message, key=key, evidence=exchange_evidence(call, sent=pointer, received="/error"))
                ]
        return []

    return judge


def _rule(failure: Failure) -> Rule:
    return failure.step.rule or _RULES[failure.kind]


def _severity(failure: Failure) -> Severity:
    return failure.step.severity or _rule(failure).severity


def _share_cause(first: Failure, other: Failure) -> bool:
    if first.trace and first.trace == other.trace:
        return True
    related = (first.step.group or first.step.key) == (other.step.group or other.step.key)
    return related and (first.kind, first.exit_code) == (other.kind, other.exit_code)


def _finding(failure: Failure, others: list[Failure]) -> Finding:
    step = failure.step
    alike = [what for what in dict.fromkeys(other.step.what for other in others) if what != step.what]
    return _rule(failure).finding(
        failure.message + (f"; likewise {listing(alike, most=3)}" if alike else ""),
        kind="tool" if step.tool else "server",
        name=step.tool,
        key=step.key,
        witness=step.witness,
        evidence=join_lines(sent_evidence(failure.sent, step.pointer), failure.output),
        severity=step.severity,
        fix=step.fix,
        causes=step.causes,
    )
