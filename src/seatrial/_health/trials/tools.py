"""Trials that call tools: an unknown one, invalid arguments where they are safe, and under --probe valid ones."""

from __future__ import annotations

import base64
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from seatrial._calls.model import UNKNOWN_TOOL, Case, Ending, Purpose, Result
from seatrial._calls.permissions import LIFTED_BY_NAMING, Leave, is_read_only
from seatrial._calls.planner import Planner, Subject
from seatrial._calls.runner import Dispatcher
from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import JsonObject, pointer
from seatrial._core.rules import register
from seatrial._core.text import shorten, visible
from seatrial._health.evidence import exchange_evidence
from seatrial._health.http.evidence import error_code, quote_exchange
from seatrial._health.http.headers import HEADER_ENCODING, mismatch_finding
from seatrial._health.http.statuses import HEADER_MISMATCH
from seatrial._health.listings import unmet
from seatrial._health.notifications import LOG_LEVELS
from seatrial._health.results import result_findings
from seatrial._health.trials.methods import NOTIFICATION, cancel_after
from seatrial._health.trials.request_forms import OVERLAP
from seatrial._health.trials.server_pool import Era, ServerPool
from seatrial._health.trials.steps import Step
from seatrial._health.trials.waiting import pause
from seatrial._protocol.connection import Call, Headers
from seatrial._protocol.headers import mirrored_headers
from seatrial._protocol.revisions import META, METHOD_NOT_FOUND, is_modern
from seatrial._protocol.session import Session

_SPEC = "2025-11-25/server/tools#error-handling"
_MOST_TOOLS = 3  # that get invalid arguments
_MOST_READS = 3  # of resources, and of prompts
_LONGEST_REPEATED = 3.0  # a call that takes longer is not made again
_BARE = "a call that leaves out its arguments"
_FAULTS = {"wrong-type": "of the wrong type", "missing-required": "missing"}

_ResultJudge = Callable[[Result], Iterable[Finding]]

UNKNOWN_TOOL_ACCEPTED = register(
    "errors.unknown-tool-accepted",
    Severity.WARNING,
    why="Clients and models take a result without isError for a success.",
    fix="Answer a call to an unknown tool with error -32602, or with isError: true.",
    spec=_SPEC,
)
INVALID_ACCEPTED = register(
    "errors.invalid-accepted",
    Severity.WARNING,
    why="Models send wrong arguments often, and correct them only when the result says that the call failed.",
    fix="Validate arguments against the inputSchema, and report a violation with isError: true.",
    spec=_SPEC,
)


class ToolTrials:
    """The steps that call one era's tools. Those that the user named are called only with `named`, and only once."""

    def __init__(self, pool: ServerPool, era: Era, *, named: bool = False, skip: Iterable[str] = ()) -> None:
        self._era, self._options = era, pool.options
        settings = pool.options.probe_settings
        self._leave = Leave(settings.call if named else (), (*settings.skip, *skip), invalid_to_readers=True)
        self._dispatcher = Dispatcher(era.session, self._leave, pool.pace)
        self._planner = Planner(settings, pool.folders)
        self._tools = {tool["name"]: tool for tool in era.items("tools") if isinstance(tool.get("name"), str)}
        self._tokens = itertools.count(1000)
        self._accepts_invalid = False
        self.results: list[Result] = []  # of every call to a real tool
        self.valid: list[Result] = []  # of each tool's valid call, if the server survived it
        self.refused: list[Case] = []  # the unknown tool and the invalid arguments that were turned down
        self.no_invalid_call = ""  # why that trial was left out

    @property
    def working(self) -> set[str]:
        """The tools whose valid call succeeded."""
        return {result.case.name for result in self.valid if result.succeeded}

    @property
    def written(self) -> set[str]:
        """The tools that may write and have had their call."""
        return {result.case.name for result in self.results if not self._is_repeatable(self._tools[result.case.name])}

    def steps(self) -> Iterator[Step]:
        """All steps, lazily, since later ones depend on how earlier ones went."""
        if self._options.no_calls:
            return
        if "tools" in self._era.listings:
            case = Case(UNKNOWN_TOOL, {}, Purpose.UNKNOWN)
            yield self._plain_step(case, "unknown-tool", "a call to an unknown tool")._replace(
                judge=lambda calls: self._judge_unknown(Result.of(case, calls[0])), group="unknown-tool"
            )
            yield self._plain_step(replace(case, bare=True), "no-arguments", _BARE)._replace(needs=("unknown-tool",))
        yield from self._invalid_steps()
        if self._options.probe:
            yield from self._valid_steps()
            yield from self._repeated_steps()
            yield from self._read_steps()
            if is_modern(self._era.session.revision):
                yield from self._log_level_steps()
                yield from self._header_steps()

    def _valid_steps(self) -> Iterator[Step]:
        answers = self._options.probe_settings.leave.answers
        for tool in self._tools.values():
            if any(answers.get(tool["name"], ())) and not self._is_repeatable(tool):
                continue  # its one call is left to the probe, whose client has the capabilities to be asked
            for case in () if self._leave.refusal(tool) else self._planner.valid_cases(tool)[:1]:
                yield self._tool_step(case, "call", "a valid call", self._judge_valid)
                if not case.arguments and is_read_only(tool):
                    bare = self._tool_step(replace(case, bare=True), "no-arguments", _BARE, self._judge_result)
                    yield bare._replace(needs=(f"call:{case.name}", "no-arguments"))

    def steps_for(self, cases: Iterable[Case]) -> Iterator[Step]:
        """Steps that make another process's valid calls again, as far as these trials may."""
        return (self._tool_step(case, "call", "a valid call", self._judge_valid) for case in cases)

    def repeat(self, case: Case) -> Result:
        """Make a call again, in this era's own session."""
        return self._dispatcher.call(self._era.session, case)

    def _invalid_steps(self) -> Iterator[Step]:
        candidates = self._leave.tools_for_invalid_arguments(self._tools.values())
        most = _MOST_TOOLS if candidates and is_read_only(candidates[0]) else 1
        chosen = list(itertools.islice(filter(None, map(self._invalid_cases, candidates)), most))
        if not chosen:
            self.no_invalid_call = self._why_no_invalid_call(candidates)
        for case in itertools.chain(*chosen):
            step = self._tool_step(case, case.label, _describe_invalid(case), self._judge_invalid)
            yield step._replace(group="invalid-arguments", pointer=_pointer(case))
            if not case.arguments:
                step = self._tool_step(replace(case, bare=True), "no-arguments", _BARE, self._judge_result)
                yield step._replace(group="invalid-arguments", needs=("no-arguments", INVALID_ACCEPTED.id))

    def _invalid_cases(self, tool: JsonObject) -> list[Case]:
        """The first case of each kind of fault."""
        firsts = {case.label: case for case in reversed(self._planner.invalid_cases(tool))}
        return [firsts[label] for label in _FAULTS if label in firsts]

    def _why_no_invalid_call(self, candidates: list[JsonObject]) -> str:
        if candidates:
            return "no tool that is safe to call has a typed parameter"
        is_unmarked = any(self._leave.refusal(tool) in LIFTED_BY_NAMING for tool in self._tools.values())
        if is_unmarked and not any(map(is_read_only, self._tools.values())):
            return "no tool is marked read-only"
        return "there is no tool to call"

    def _repeated_steps(self) -> Iterator[Step]:
        """Overlap and cancel the slowest call, the likeliest to be still running when the next message comes."""
        if not (quick := [result for result in self._quick_reads() if result.succeeded]):
            return
        # In steps of 50 ms, so that noise does not choose among tools that are all quick.
        first = max(quick, key=lambda result: result.call.seconds // 0.05)
        one = self._tool_step(first.case, "overlap", "4 overlapping calls", self._judge_result)
        yield one._replace(send=lambda session: [call for _ in range(4) for call in one.send(session)], rule=OVERLAP)

        def cancel(session: Session) -> list[Call]:
            for call in one.send(session):
                cancel_after(call, first.call.seconds / 3)
                pause(session.connection, 1.5 * first.call.seconds)
            return []

        what = "the cancellation of a running call"
        yield Step("cancelled", what, cancel, NOTIFICATION, group="cancelled", is_allowed=one.is_allowed)

    def _quick_reads(self) -> list[Result]:
        """The valid calls that are safe and cheap to make again."""
        reading = (result for result in self.valid if is_read_only(self._tools[result.case.name]))
        return [result for result in reading if result.call.seconds < _LONGEST_REPEATED]

    def _log_level_steps(self) -> Iterator[Step]:
        """Ask for only the gravest log messages. The rules for notifications judge what comes."""
        if self._era.session.declares("logging"):
            for result in self._quick_reads()[:_MOST_TOOLS]:
                meta = {f"{META}logLevel": LOG_LEVELS[-1]}
                yield self._variant_step(result.case, "log-level", "a call with a log level", meta=meta)

    def _header_steps(self) -> Iterator[Step]:
        """Call one tool that mirrors a parameter, with headers that contradict the body, and with one in Base64."""
        if self._era.session.connection.transport.name != "streamable-http":
            return
        mirrored = (
            (case, name, value)
            for tool in (self._tools[result.case.name] for result in self._quick_reads())
            for case in self._planner.valid_cases(tool)
            for name, value in mirrored_headers(*case.request(), tool).items()
            if name.startswith("mcp-param-") and value
        )
        for case, name, value in itertools.islice(mirrored, 1):
            shown = f"Mcp-Param-{name.removeprefix('mcp-param-')}"
            other = {"true": "false", "false": "true"}.get(value, "2" if value == "1" else "1")
            faults = {f"an {shown} that differs from the body": other, f"no {shown}": None}
            for what, sent in {**faults, f"an {shown} in broken Base64": "=?base64?!?="}.items():
                step = self._variant_step(case, "param", f"a call with {what}", headers={name: sent})
                yield step._replace(judge=partial(_judge_mismatch, what, {name: sent}), needs=("param",))
            if not value.startswith("=?base64?"):
                encoded = {name: f"=?base64?{base64.b64encode(value.encode()).decode()}?="}
                step = self._variant_step(case, "param", f"a call with an {shown} in Base64", headers=encoded)
                yield step._replace(judge=partial(_judge_encoded, shown))

    def _variant_step(
        self, case: Case, key: str, what: str, meta: JsonObject | None = None, headers: Headers | None = None
    ) -> Step:
        """A call that was made before, now with other `_meta` or headers. Its result says nothing about the tool."""
        step = self._tool_step(case, key, what, lambda result: ())
        return step._replace(send=lambda session: self._send(session, case, meta, headers), record=lambda calls: None)

    def _read_steps(self) -> Iterator[Step]:
        """Read a few resources, and a few prompts that need no argument."""
        for key, field, plan in (
            ("resources", "uri", self._planner.resource),
            ("prompts", "name", self._planner.prompt),
        ):
            planned = (plan(item[field], item) for item in self._era.items(key) if isinstance(item.get(field), str))
            cases = (one.valid[0] for one in planned if isinstance(one, Subject) and not one.invalid)
            for case in itertools.islice(cases, _MOST_READS):
                method = case.request()[0]
                yield self._plain_step(case, method, method)._replace(group=method)

    def _plain_step(self, case: Case, key: str, what: str) -> Step:
        return Step(key, what, lambda session: self._send(session, case))

    def _tool_step(self, case: Case, key: str, what: str, judge: _ResultJudge) -> Step:
        repeatable = self._is_repeatable(self._tools[case.name])

        def is_allowed(session: Session) -> bool:
            if self._dispatcher.refusal(session, case):
                return False
            # The user's leave still holds for a named tool that has begun to write, but only for one call.
            return not repeatable or self._is_repeatable(session.connection.tools.get(case.name, {}))

        def results(calls: list[Call]) -> list[Result]:
            return [self._dispatcher.result(case, call) for call in calls]

        return Step(
            key,
            what,
            lambda session: self._send(session, case, {"progressToken": next(self._tokens)}),
            judge=lambda calls: [found for result in results(calls) for found in judge(result)],
            group=f"{key}:{case.name}",
            tool=case.name,
            witness=case.arguments,
            repeatable=repeatable,
            is_allowed=is_allowed,
            record=lambda calls: self.results.extend(results(calls)),
        )

    def _is_repeatable(self, tool: JsonObject) -> bool:
        """Whether the tool needs no leave from the user: it is marked read-only, or its name plainly reads."""
        return is_read_only(tool) or self._leave.refusal(tool) is not None

    def _send(
        self, session: Session, case: Case, meta: JsonObject | None = None, headers: Headers | None = None
    ) -> list[Call]:
        call = self._dispatcher.send(session, case, meta, headers)
        return [] if call is None else [call]

    def _judge_result(self, result: Result) -> Iterator[Finding]:
        tool, call = self._tools[result.case.name], result.call
        if result.case.purpose is Purpose.INVALID and result.claims_success:
            # What a tool makes of arguments that it should have refused need not fit its outputSchema.
            tool = {key: value for key, value in tool.items() if key != "outputSchema"}
        if _lacks_method(result):
            yield unmet("tools", call, Severity.BREAKING)
        elif result.ending is not Ending.RPC_ERROR and "result" in call.replies[0].message:
            yield from result_findings(tool, call.result, self._era.session.revision)

    def _judge_valid(self, result: Result) -> Iterator[Finding]:
        self.valid.append(result)
        return self._judge_result(result)

    def _judge_invalid(self, result: Result) -> Iterator[Finding]:
        case = result.case
        if _is_refusal(result):
            self.refused.append(case)
        elif result.claims_success and not self._accepts_invalid:
            self._accepts_invalid = True
            yield INVALID_ACCEPTED.finding(
                f"{_describe_invalid(case)} {_how_it_passed(result)}",
                kind="tool",
                name=case.name,
                witness=case.arguments,
                evidence=exchange_evidence(result.call, sent=_pointer(case)),
            )
        yield from self._judge_result(result)

    def _judge_unknown(self, result: Result) -> Iterator[Finding]:
        if result.claims_success:
            yield UNKNOWN_TOOL_ACCEPTED.finding(
                f"a call to an unknown tool {_how_it_passed(result)}",
                evidence=exchange_evidence(result.call),
                causes=("wire.result-shape:tools/call",),
            )
        elif _is_refusal(result):
            self.refused.append(result.case)


def _judge_mismatch(what: str, headers: Headers, calls: list[Call]) -> Iterator[Finding]:
    for call in calls:
        if call.exchange and (found := mismatch_finding(call.exchange, what, headers, key="param")):
            yield found


def _judge_encoded(header: str, calls: list[Call]) -> Iterator[Finding]:
    for call in calls:
        if call.exchange and error_code(call.exchange) == HEADER_MISMATCH:
            message = f"an {header} in Base64 is refused, as if it differed from the body"
            yield HEADER_ENCODING.finding(message, key="param", evidence=quote_exchange(call.exchange, header.lower()))


def _describe_invalid(case: Case) -> str:
    return f"a call with {visible(shorten(case.parameter, 60))} {_FAULTS[case.label]}"


def _pointer(case: Case) -> str:
    return pointer(("params", "arguments", case.parameter))


def _is_refusal(result: Result) -> bool:
    return result.ending in (Ending.TOOL_ERROR, Ending.RPC_ERROR) and not (result.is_throttled or _lacks_method(result))


def _lacks_method(result: Result) -> bool:
    """Whether the server does not know tools/call at all."""
    has_code = result.ending is Ending.RPC_ERROR and result.reply.get("code") == METHOD_NOT_FOUND
    return has_code and bool(re.match(r"(?i)(unknown )?method", result.complaint))


def _how_it_passed(result: Result) -> str:
    return "succeeds" if result.succeeded else "gets a result that tells of a failure, but has no isError"
