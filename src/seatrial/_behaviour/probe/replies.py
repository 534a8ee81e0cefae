"""One call, and how it came out."""

from __future__ import annotations

from typing import Literal, NamedTuple

from seatrial._calls.answers import is_error, text_of
from seatrial._calls.heuristics import asks_to_slow_down, reads_as_failure
from seatrial._calls.planner import Subject, Trial
from seatrial._core.json_values import one_line
from seatrial._protocol.connection import Call
from seatrial._protocol.failures import what_happened
from seatrial._protocol.session import needs_input

# "disguised" is an error that came as a success, and "throttled" one that asks for fewer calls.
Outcome = Literal["answer", "error", "disguised", "throttled", "crash", "hang"]
LOST: tuple[Outcome, ...] = ("crash", "hang")


class Reply(NamedTuple):
    trial: Trial
    call: Call
    outcome: Outcome


def reply_of(subject: Subject, trial: Trial, call: Call) -> Reply:
    return Reply(trial, call, _outcome(subject, call))


def _outcome(subject: Subject, call: Call) -> Outcome:
    status = call.exchange.status if call.exchange else 0
    if status == 429:
        return "throttled"
    if not call.answered:
        return "hang" if call.outcome == "timeout" else "error" if 400 <= status < 500 else "crash"
    failed = call.outcome == "error" or is_error(call.result) or needs_input(call)
    if not failed and not (subject.kind == "tool" and reads_as_failure(call.result)):
        return "answer"
    return "throttled" if asks_to_slow_down(complaint_in(call)) else "error" if failed else "disguised"


def complaint_in(call: Call) -> str:
    """What a failed call says went wrong."""
    if call.error is not None:
        return str(call.error.get("message", ""))
    if not call.answered:
        return what_happened(call)
    if needs_input(call):
        return "it keeps asking for input"
    structured = call.result.get("structuredContent") if isinstance(call.result, dict) else None
    return text_of(call.result) or ("" if structured is None else one_line(structured))


class Observation:
    """All that one subject answered."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.replies: list[Reply] = []
        self.deaths: list[tuple[Trial, str, str]] = []  # after it had answered: the call, the exit and the last words

    def valid(self, *outcomes: Outcome) -> list[Reply]:
        return [r for r in self.replies if r.trial.wrong is None and (not outcomes or r.outcome in outcomes)]

    def firsts(self) -> list[Reply]:
        """The first reply to each of the valid calls."""
        firsts: dict[str, Reply] = {}
        for reply in self.valid():
            firsts.setdefault(reply.trial.label, reply)
        return list(firsts.values())
