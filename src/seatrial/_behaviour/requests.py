"""Making a call that a user wrote down, and judging its answer."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from seatrial._behaviour.assertions import Answer, Assertion
from seatrial._calls.forms import Answers
from seatrial._calls.model import Case, Ending, Purpose, Result
from seatrial._calls.names import subject_entity
from seatrial._calls.runner import Runner
from seatrial._core.errors import SeatrialError, UsageError
from seatrial._core.json_values import Json, JsonObject, map_strings, one_line, strings_in
from seatrial._core.secrets import is_secret_name, looks_like_token, secrets_in_setting
from seatrial._core.text import shorten, suggestion
from seatrial._core.yaml_nodes import Node
from seatrial._protocol.capabilities import checked_names, declaration
from seatrial._protocol.failures import CallError, evidence_for
from seatrial._protocol.session import failure_of
from seatrial._snapshot.capture import capture_session
from seatrial._snapshot.model import Snapshot
from seatrial._transport.start_values import StartValues

Kind = Literal["tool", "prompt", "resource"]
Expect = Literal["success", "error", "either"]

_VARIABLE = r"\$\{env:([A-Za-z_]\w*)\}"


class NoAnswerError(SeatrialError):
    """A request could not be made, or got neither a result nor an error."""

    def __init__(self, message: str, *, hint: str = "", evidence: str = "", lost_server: bool = False) -> None:
        super().__init__(message, hint=hint)
        self.evidence = evidence
        self.lost_server = lost_server


class Request(NamedTuple):
    kind: Kind
    name: str
    args: JsonObject
    answers: Answers | None = None  # to what the server asks during the call

    @property
    def shown(self) -> str:
        return f"{self.name} {shorten(one_line(self.args), 300)}" if self.args else self.name


class Replayer:
    """Sends requests for what the server lists, as the user wrote them."""

    def __init__(self, runner: Runner, snapshot: Snapshot, timeout: float | None = None) -> None:
        self.runner, self.snapshot, self._timeout = runner, snapshot, timeout
        self.last: Result | None = None  # of the last request that was sent

    @property
    def start_values(self) -> StartValues:
        """The port and folder of the start that gave the last answer."""
        return self.runner.session.connection.transport.values

    def declare(self, capabilities: Sequence[str]) -> None:
        """Go on as a client with these capabilities, on a new start if they are others. Raises NoAnswerError."""
        if (declared := declaration(capabilities)) == self.runner.session.connection.capabilities:
            return
        self.runner.restart(declared)
        self._require_server()
        try:
            self.snapshot = capture_session(self.runner.session, resources=False)
        except CallError as error:
            raise NoAnswerError(error.summary, hint=error.hint, lost_server=True) from None

    def ask(self, request: Request, *, afresh: bool = False, is_filled: bool = False) -> Answer:
        """The answer, or NoAnswerError. `afresh` starts the server again first.

        A request that `is_filled` has its variables already, so text that looks like one is sent as it is.
        """
        case = self._case(request, (lambda value: value) if is_filled else self.with_variables)
        if afresh:
            self.runner.restart()
        result = self.runner.run(case, self._timeout)
        self._require_server()
        if result.sent is None:
            raise NoAnswerError(f"{request.name} {result.reason}")
        self.last, call = result, result.call
        if result.ending is Ending.RPC_ERROR:
            return Answer(call.method, {"error": result.reply}, is_error=True, asked=call.asked)
        if failure := failure_of(call):
            evidence = evidence_for(call)
            raise NoAnswerError(failure.summary, hint=failure.hint, evidence=evidence, lost_server=not call.answered)
        return Answer(call.method, result.reply, not result.claims_success, call.asked, subject_entity(request.name))

    def _require_server(self) -> None:
        if (gone := self.runner.gone) is not None:
            reason, _, evidence = gone.message.partition("\n")
            raise NoAnswerError(reason, hint=gone.hint, evidence=evidence, lost_server=True)

    def with_variables(self, value: Json) -> Json:
        """`${env:NAME}` keeps a secret or a local path out of a file. Plain `${NAME}` is too common in real data."""

        def value_of(match: re.Match[str]) -> str:
            name = match[1]
            if name not in os.environ:
                raise NoAnswerError(f"the environment variable {name} is not set", hint="Set it.")
            self.runner.session.connection.transport.server.known_secrets.extend(
                secrets_in_setting(name, os.environ[name])
            )
            return os.environ[name]

        return map_strings(value, lambda text: re.sub(_VARIABLE, value_of, text))

    def _case(self, request: Request, fill: Callable[[Json], Json]) -> Case:
        answers = request.answers and request.answers._replace(form=fill(request.answers.form))
        if request.kind == "resource":
            return Case(fill(request.name), {}, Purpose.WRITTEN, kind="resource", answers=answers)
        # An unknown name gets an error too, which would pass for an expected one.
        listed = self.snapshot.tools if request.kind == "tool" else self.snapshot.prompts
        if request.name not in listed:
            hint = suggestion(request.name, listed, f"{request.kind}s")
            raise NoAnswerError(f"the server has no {request.kind} {request.name!r}", hint=hint)
        args = fill(request.args)
        if request.kind == "prompt":  # whose arguments are all text
            args = {name: value if isinstance(value, str) else one_line(value) for name, value in args.items()}
        return Case(request.name, args, Purpose.WRITTEN, kind=request.kind, answers=answers)


def capabilities_in(node: Node) -> tuple[str, ...]:
    """The client capabilities that a file names."""
    try:
        return checked_names(node.read(tuple[str, ...]))
    except UsageError as error:
        raise node.error(error.message, hint=error.hint) from None


def variables_in(value: Json) -> dict[str, str]:
    """The value of each `${env:NAME}` that is set."""
    names = (name for _, text in strings_in(value) for name in re.findall(_VARIABLE, text))
    return {name: os.environ[name] for name in names if name in os.environ}


def secret_in_argument(name: str, text: str) -> str | None:
    """A password or a credential that is written out. A store's `key` and a page's token are neither."""
    value = text.removeprefix("Bearer ")
    if (
        not is_secret_name(name)
        or re.search(r"(?i)^key$|page|next|cursor|contin", name)
        or re.search(r"\$\{|^\$", value)
    ):
        return None
    is_password = re.search("(?i)passw|secret", name) and re.fullmatch(r"\S{4,}", value)
    return value if is_password or looks_like_token(value) else None


def implied_outcome(assertions: Sequence[Assertion]) -> Expect:
    """A call must succeed, unless an assertion looks for its error."""
    return "either" if any(assertion.asks_for_error for assertion in assertions) else "success"


def failures(answer: Answer, expect: Expect, assertions: Sequence[Assertion]) -> list[tuple[str, int]]:
    """What is wrong with an answer, each with its assertion's line. The wrong outcome is the one cause of the rest."""
    if answer.is_error and expect == "success":
        return [(f"the call gave an error: {shorten(answer.text, 200) or 'it has no message'}", 0)]
    if not answer.is_error and expect == "error":
        return [("the call should give an error, but succeeded", 0)]
    return [(reason, assertion.line) for assertion in assertions if (reason := assertion.failure(answer))]


def failure_evidence(request: Request, answer: Answer, others: Sequence[tuple[str, int]]) -> str:
    """What was sent, what came back, and what else is wrong with it."""
    data = answer.text if answer.is_error else answer.forms()[0]
    lines = [f"sent: {request.shown}", f"{'error' if answer.is_error else 'answer'}: {shorten(one_line(data), 400)}"]
    return "\n".join([*lines, *(f"also, on line {line}: {reason}" for reason, line in others)])
