"""The rules for the answers themselves, whatever they used to be."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from seatrial._behaviour.probe.leaks import leak_in
from seatrial._behaviour.probe.replies import Replies
from seatrial._calls.heuristics import stack_trace_in
from seatrial._calls.model import Case, Ending, Purpose, Result
from seatrial._calls.parameters import Role
from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import one_line
from seatrial._core.rules import Evidence, rule
from seatrial._core.secrets import MASK
from seatrial._core.text import listing, shorten, visible
from seatrial._health.results import result_findings
from seatrial._protocol.failures import what_happened
from seatrial._protocol.shapes import result_problems

_ERRORS_SPEC = "2025-11-25/server/tools#error-handling"
_SECURITY_SPEC = "2025-11-25/server/tools#security-considerations"
_FAULT_WORDS = {
    "wrong-type": "a wrong type for {}",
    "missing-required": "no {}",
    "out-of-range": "{} out of range",
    "not-in-enum": "an unlisted value for {}",
}
_WITH_A_RESULT = (Ending.ANSWER, Ending.UNMARKED_ERROR, Ending.TOOL_ERROR)


def result_faults(replies: Replies) -> Iterator[Finding]:
    """What the rules for any tool's result say about each of this one's."""
    subject = replies.seen.subject
    for result in replies.distinct.values() if subject.kind == "tool" else ():
        # What a tool makes of arguments that it should have refused is the same fault over again.
        if result.ending in _WITH_A_RESULT and not (result.case.purpose is Purpose.INVALID and result.claims_success):
            for found in result_findings(subject.item, result.reply, result.call.revision or ""):
                evidence = "\n".join(filter(None, (replies.sent(result.case), found.evidence)))
                yield replace(found, witness=result.case.arguments, evidence=evidence)


def describe(case: Case) -> str:
    """The call in a message, as in "a call with no query"."""
    return f"a call with {_fault_of(case)}" if case.purpose is Purpose.INVALID else "a valid call"


def _fault_of(case: Case) -> str:
    return _FAULT_WORDS[case.label].format(visible(shorten(case.parameter, 60)))


def _lost(replies: Replies, ending: Ending) -> Iterator[Evidence]:
    for result in replies.seen.results:
        if result.ending is ending:
            message = f"on {describe(result.case)}, {what_happened(result.call)}"
            yield replies.fault(message, replies.exchange(result), result.case)


@rule(
    "response.crash",
    Severity.BREAKING,
    on=Replies,
    why="A call that ends the server takes the whole connection with it, and every other tool.",
    fix="Catch the failure in the handler, also in work that it leaves running, and reply with isError.",
    spec=_ERRORS_SPEC,
)
def crash(replies: Replies) -> Iterator[Evidence]:
    yield from _lost(replies, Ending.CRASH)
    for case, how, stderr in replies.seen.late_crashes:
        lines = [replies.sent(case), *(f"stderr: {line}" for line in stderr.splitlines())]
        yield replies.fault(f"the server {how} after it answered {describe(case)}", "\n".join(lines), case)


@rule(
    "response.hang",
    Severity.BREAKING,
    on=Replies,
    why="A client waits out its whole timeout for a call that gets no reply.",
    fix="Reply on every path, and put a deadline on what the handler waits for. If it is only slow, raise --timeout.",
    spec=_ERRORS_SPEC,
)
def hang(replies: Replies) -> Iterator[Evidence]:
    return _lost(replies, Ending.TIMEOUT)


@rule(
    "response.secret",
    Severity.BREAKING,
    on=Replies,
    why="A reply goes to the model, and into its provider's and the host's logs. A value that only looks like a token "
    "is a warning.",
    fix="Keep settings, request headers and URLs with keys out of replies and error messages. Then replace the secret.",
    spec=_SECURITY_SPEC,
)
def secret(replies: Replies) -> Iterator[Evidence]:
    for received, result in replies.distinct.items():
        if leak := leak_in(received, one_line(result.case.arguments), replies.leaks):
            masked = leak.secret.mask(received)  # which shows where it is
            start = max(0, masked.find(MASK) - 120)
            what = "the secret" if leak.is_certain else "what looks like a token,"
            message = f"its reply to {describe(result.case)} holds {what} from {leak.source}"
            found = replies.fault(message, replies.exchange(result, "..." + masked[start:] if start else masked))
            yield found if leak.is_certain else found._replace(severity=Severity.WARNING, advisory=True)


@rule(
    "response.malformed",
    Severity.BREAKING,
    on=Replies,
    why="The official clients validate each prompt and resource, and fail a request whose result has another shape.",
    fix="Give each field the type that the specification gives, and leave absent fields out instead of sending null.",
    spec="2025-11-25/schema",
)
def malformed(replies: Replies) -> Iterator[Evidence]:
    for result in replies.distinct.values() if replies.seen.subject.kind != "tool" else ():
        if result.ending in _WITH_A_RESULT and result.case.purpose is not Purpose.INVALID:
            method = result.call.method
            for path, message, fatal in result_problems(method, result.reply, result.call.revision or ""):
                if fatal:
                    place = f"the result's {shorten(path[1:])}" if path else "the result"
                    found = replies.fault(visible(f"{place} {message}"), replies.exchange(result))
                    yield found._replace(causes=(f"wire.result-shape:{method}",))


@rule(
    "response.invalid-accepted",
    Severity.WARNING,
    on=Replies,
    why="Models do send wrong arguments. A tool that answers all the same gives them a wrong answer, and no reason to "
    "try again.",
    fix="Validate arguments against the schema that you list, and reply with isError and what is wrong.",
    spec=_SECURITY_SPEC,
)
def invalid_accepted(replies: Replies) -> Iterator[Evidence]:
    if taken := [result for result in replies.seen.invalid if result.succeeded]:
        faults = listing((_fault_of(result.case) for result in taken), most=3, last="or")
        yield replies.fault(f"succeeds on a call with {faults}", replies.exchange(taken[0]), taken[0].case)


@rule(
    "response.error-as-success",
    Severity.WARNING,
    on=Replies,
    why="Without isError, clients and agents take the text of a failure for the data that they asked for.",
    fix='Set "isError": true on the result, or raise the error and let the SDK do so.',
    spec=_ERRORS_SPEC,
)
def error_as_success(replies: Replies) -> Iterator[Evidence]:
    for result in replies.distinct.values():
        if result.ending is Ending.UNMARKED_ERROR and not result.is_throttled and not _may_be_a_file(replies, result):
            message = f"reports a failure without isError, on {describe(result.case)}"
            yield replies.fault(message, replies.exchange(result), result.case)


def _may_be_a_file(replies: Replies, result: Result) -> bool:
    """Whether the answer may be the text of one of the user's files, which can start with any words."""
    paths = (result.case.origins.get(one.path) for one in replies.seen.subject.signature.having(Role.PATH))
    has_read_others = len([one for one in replies.seen.working if one.case.origins]) > 0
    return has_read_others and any(origin and origin.is_learned for origin in paths)


@rule(
    "response.stack-trace",
    Severity.WARNING,
    on=Replies,
    why="A stack trace tells every caller about the server's files and libraries, and tells a model nothing of use.",
    fix="Log the trace to stderr, and reply with one sentence on what went wrong.",
    spec=_ERRORS_SPEC,
)
def stack_trace(replies: Replies) -> Iterator[Evidence]:
    for result in replies.distinct.values():
        may_be_data = result.succeeded  # as from a tool that reads a log
        is_users_text = may_be_data and (result.case.kind != "tool" or result.case.purpose is not Purpose.VALID)
        if not is_users_text and (trace := stack_trace_in(result.reply)):
            lines = [replies.sent(result.case), *map(replies.line, trace.splitlines())]
            message = f"its reply to {describe(result.case)} holds a stack trace"
            yield replies.fault(message, "\n".join(lines), result.case)._replace(advisory=may_be_data)


@rule(
    "response.unreadable",
    Severity.WARNING,
    on=Replies,
    why="The server lists a resource, or a prompt that needs no arguments, and then refuses to give it.",
    fix="Serve what you list, or take it off the list.",
    spec="2025-11-25/server/resources#reading-resources",
)
def unreadable(replies: Replies) -> Iterator[Evidence]:
    for result in replies.seen.valid:
        # An error over arguments that we made up is no fault.
        if (
            result.failed
            and result.case.kind in ("resource", "prompt")
            and not result.case.arguments
            and not replies.seen.is_reached
        ):
            message = f"is listed, but asking for it fails: {replies.line(result.complaint, 120)}"
            yield replies.fault(message, replies.exchange(result))


# A baseline remembers these, so that only a new one fails a check.
REMEMBERED = {one.id: one for one in (invalid_accepted, error_as_success, stack_trace)}
