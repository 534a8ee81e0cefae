"""What is wrong with the answers themselves, whatever they used to be."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from seatrial._behaviour.probe.leaks import leak_in, possible_leaks
from seatrial._behaviour.probe.replies import LOST, Observation, Reply, complaint_in
from seatrial._calls.answers import is_error
from seatrial._calls.folders import Folders
from seatrial._calls.heuristics import stack_trace_in
from seatrial._calls.planner import Trial
from seatrial._core.findings import Finding, Severity, worst_first
from seatrial._core.json_values import one_line
from seatrial._core.rules import Rule, register
from seatrial._core.secrets import MASK, Secrets
from seatrial._core.text import listing, shorten, visible
from seatrial._health.results import result_findings
from seatrial._protocol.connection import Call
from seatrial._protocol.failures import evidence_for, what_happened
from seatrial._protocol.session import needs_input
from seatrial._protocol.shapes import result_problems
from seatrial._transport.server import Server, secrets_of

_ERRORS_SPEC = "2025-11-25/server/tools#error-handling"

CRASH = register(
    "response.crash",
    Severity.BREAKING,
    why="A call that ends the server takes the whole connection with it, and every other tool.",
    fix="Catch the failure in the handler, also in work that it leaves running, and reply with isError.",
    spec=_ERRORS_SPEC,
)
HANG = register(
    "response.hang",
    Severity.BREAKING,
    why="A client waits out its whole timeout for a call that gets no reply.",
    fix="Reply on every path, and put a deadline on what the handler waits for. If it is only slow, raise --timeout.",
    spec=_ERRORS_SPEC,
)
SECRET = register(
    "response.secret",
    Severity.BREAKING,
    why="A reply goes to the model, and into its provider's and the host's logs. A value that only looks like a token "
    "is a warning.",
    fix="Keep settings, request headers and URLs with keys out of replies and error messages. Then replace the secret.",
    spec="2025-11-25/server/tools#security-considerations",
)
MALFORMED = register(
    "response.malformed",
    Severity.BREAKING,
    why="The official clients validate each prompt and resource, and fail a request whose result has another shape.",
    fix="Give each field the type that the specification gives, and leave absent fields out instead of sending null.",
    spec="2025-11-25/schema",
)
INVALID_ACCEPTED = register(
    "response.invalid-accepted",
    Severity.WARNING,
    why="Models do send wrong arguments. A tool that answers all the same gives them a wrong answer, and no reason to "
    "try again.",
    fix="Validate arguments against the schema that you list, and reply with isError and what is wrong.",
    spec="2025-11-25/server/tools#security-considerations",
)
ERROR_AS_SUCCESS = register(
    "response.error-as-success",
    Severity.WARNING,
    why="Without isError, clients and agents take the text of a failure for the data that they asked for.",
    fix='Set "isError": true on the result, or raise the error and let the SDK do so.',
    spec=_ERRORS_SPEC,
)
STACK_TRACE = register(
    "response.stack-trace",
    Severity.WARNING,
    why="A stack trace tells every caller about the server's files and libraries, and tells a model nothing of use.",
    fix="Log the trace to stderr, and reply with one sentence on what went wrong.",
    spec=_ERRORS_SPEC,
)
UNREADABLE = register(
    "response.unreadable",
    Severity.WARNING,
    why="The server lists a resource, or a prompt that needs no arguments, and then refuses to give it.",
    fix="Serve what you list, or take it off the list.",
    spec="2025-11-25/server/resources#reading-resources",
)

# A baseline remembers these, so that only a new one fails a check.
STANDING = {rule.id: rule for rule in (INVALID_ACCEPTED, ERROR_AS_SUCCESS, STACK_TRACE)}

_FAULT_WORDS = {
    "wrong-type": "a wrong type for {}",
    "missing-required": "no {}",
    "out-of-range": "{} out of range",
    "not-in-enum": "an unlisted value for {}",
}


def describe(trial: Trial) -> str:
    """As in "a call with no query"."""
    if trial.wrong is None:
        return "a valid call"
    return f"a call with {_FAULT_WORDS[trial.label].format(visible(shorten(trial.wrong, 60)))}"


class Judge:
    """Judges the answers of one server. Evidence is masked before it is cut, so that no half of a secret is left."""

    def __init__(self, server: Server, folders: Folders, given_secrets: Iterable[str] = ()) -> None:
        self.secrets = Secrets([*secrets_of(server).values, *given_secrets])
        self._known: dict[tuple[Observation, int, int], list[Finding]] = {}
        self._leaks = possible_leaks(server)
        self._folders = folders

    def faults(self, seen: Observation) -> list[Finding]:
        state = (seen, len(seen.replies), len(seen.deaths))
        if state not in self._known:
            self._known[state] = self._faults(seen)
        return self._known[state]

    def _faults(self, seen: Observation) -> list[Finding]:
        answered = [reply for reply in seen.replies if reply.call.answered]
        found = [*self._losses(seen), *self._accepted(seen), *self._unreadable(seen)]
        judged: set[str] = set()
        for reply in answered:
            received = _received(reply.call)
            if received not in judged:
                judged.add(received)
                found += [*self._in_text(seen, reply, received), *self._in_result(seen, reply)]
        # Of two findings with one id, the one that can count comes first.
        return list(worst_first(sorted(found, key=lambda finding: finding.advisory)))

    def evidence(self, reply: Reply, received: str = "") -> str:
        call = reply.call
        answer = f"received: {self.line(received or _received(call))}" if call.answered else evidence_for(call)
        return "\n".join(filter(None, (self._sent(reply.trial), answer)))

    def line(self, text: str, limit: int = 300) -> str:
        return visible(shorten(self.secrets.mask(self._folders.masked(text)), limit))

    def _sent(self, trial: Trial) -> str:
        return f"sent: {self.line(one_line(trial.arguments))}"

    def _finding(self, rule: Rule, seen: Observation, message: str, evidence: str, key: str = "") -> Finding:
        return rule.finding(message, kind=seen.subject.kind, name=seen.subject.name, evidence=evidence, key=key)

    def _losses(self, seen: Observation) -> Iterator[Finding]:
        for reply in seen.replies:
            if reply.outcome in LOST:
                message = f"on {describe(reply.trial)}, {what_happened(reply.call)}"
                yield self._finding(CRASH if reply.outcome == "crash" else HANG, seen, message, self.evidence(reply))
        for trial, ending, last_words in seen.deaths:
            lines = [self._sent(trial), *(f"stderr: {line}" for line in last_words.splitlines())]
            yield self._finding(
                CRASH, seen, f"the server {ending} after it answered {describe(trial)}", "\n".join(lines)
            )

    def _accepted(self, seen: Observation) -> Iterator[Finding]:
        if taken := [reply for reply in seen.replies if reply.trial.wrong is not None and reply.outcome == "answer"]:
            faults = (describe(reply.trial).removeprefix("a call with ") for reply in taken)
            message = f"succeeds on a call with {listing(faults, most=3, last='or')}"
            yield self._finding(INVALID_ACCEPTED, seen, message, self.evidence(taken[0]))

    def _unreadable(self, seen: Observation) -> Iterator[Finding]:
        """An error over arguments that we made up is no fault."""
        for reply in seen.valid("error"):
            if seen.subject.kind in ("resource", "prompt") and not reply.trial.arguments:
                message = f"is listed, but asking for it fails: {self.line(complaint_in(reply.call), 120)}"
                yield self._finding(UNREADABLE, seen, message, self.evidence(reply))

    def _in_text(self, seen: Observation, reply: Reply, received: str) -> Iterator[Finding]:
        if leak := leak_in(received, one_line(reply.trial.arguments), self._leaks):
            masked = leak.secret.mask(received)
            start = max(0, masked.find(MASK) - 120)
            excerpt = "..." + self.secrets.mask(masked)[start:] if start else masked
            what = "the secret" if leak.is_certain else "what looks like a token,"
            message = f"its reply to {describe(reply.trial)} holds {what} from {leak.source}"
            found = self._finding(SECRET, seen, message, self.evidence(reply, excerpt))
            yield found if leak.is_certain else replace(found, severity=Severity.WARNING, advisory=True)
        if reply.outcome == "disguised":
            message = f"reports a failure without isError, on {describe(reply.trial)}"
            yield self._finding(ERROR_AS_SUCCESS, seen, message, self.evidence(reply))
        is_data = reply.outcome == "answer"
        if (seen.subject.kind == "tool" or not is_data) and (trace := stack_trace_in(reply.call.replies[0].message)):
            lines = [self._sent(reply.trial), *map(self.line, self.secrets.mask(trace).splitlines())]
            message = f"its reply to {describe(reply.trial)} holds a stack trace"
            # In a sound answer it may be the very data that was asked for, as from a log.
            yield replace(self._finding(STACK_TRACE, seen, message, "\n".join(lines)), advisory=is_data)

    def _in_result(self, seen: Observation, reply: Reply) -> Iterator[Finding]:
        call, subject = reply.call, seen.subject
        if call.outcome != "result" or needs_input(call):
            return
        revision = call.revision or ""
        if subject.kind == "tool":
            # What a tool makes of arguments that it should have refused is the same fault over again.
            if reply.trial.wrong is None or is_error(call.result):
                yield from result_findings(subject.item, self.secrets.mask_contract(call.result), revision)
        elif reply.trial.wrong is None:
            for path, message, fatal in result_problems(call.method, call.result, revision):
                if fatal:
                    place = f"the result's {shorten(path[1:])}" if path else "the result"
                    yield self._finding(MALFORMED, seen, visible(f"{place} {message}"), self.evidence(reply))


def _received(call: Call) -> str:
    return one_line(call.result if call.error is None else call.error)
