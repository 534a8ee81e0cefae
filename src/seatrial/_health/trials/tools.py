"""Calls to tools: one that does not exist, invalid arguments where they are safe, and under probe valid ones."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator

from seatrial._calls.permissions import is_named, is_read_only, tools_for_invalid_arguments, why_not_callable
from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import Json, JsonObject, one_line
from seatrial._core.rules import register
from seatrial._core.text import shorten, visible
from seatrial._health.evidence import exchange_evidence
from seatrial._health.listings import unmet
from seatrial._health.options import VetOptions
from seatrial._health.results import result_findings
from seatrial._health.trials.methods import NOTIFICATION, send_and_cancel, send_request
from seatrial._health.trials.request_forms import OVERLAP
from seatrial._health.trials.server_pool import Era
from seatrial._health.trials.steps import Step
from seatrial._health.trials.waiting import pause
from seatrial._protocol.connection import Call
from seatrial._protocol.revisions import METHOD_NOT_FOUND
from seatrial._protocol.session import Session, needs_input
from seatrial._schema.examples import Example, invalid_arguments, valid_arguments

UNKNOWN_TOOL = "seatrial_no_such_tool"
_SPEC = "2025-11-25/server/tools#error-handling"
_MOST_TOOLS = 3  # that get invalid arguments
_MOST_READS = 3  # of resources, and of prompts
_LONGEST_REPEATED = 3.0  # a call that takes longer is not made again
_FILE_TROUBLE = rb"(?i)no such file|ENOENT|FileNotFound|read-only file|permission denied|unable to open"
_BARE = "a call that leaves out its arguments"
_FAULTS = {"wrong-type": "of the wrong type", "missing-required": "missing"}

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
    """The steps for one era's tools. `folder` holds any path that an argument needs."""

    def __init__(self, era: Era, options: VetOptions, folder: str) -> None:
        self._era, self._options, self._folder = era, options, folder
        named = [tool for tool in era.items("tools") if isinstance(tool.get("name"), str)]
        self._tools = [tool for tool in named if not is_named(tool, options.skip)]
        self._tokens = itertools.count(1000)
        self._accepts_invalid = False
        self._succeeded: list[tuple[JsonObject, Json, Call]] = []
        self.refusing: list[str] = []  # the tools that refused invalid arguments
        self.no_invalid_call = ""  # why that trial was left out
        self.without_files: dict[str, Call] = {}  # the valid calls that failed over a file, by tool
        self.results = 0  # of valid calls
        self.left_out: list[str] = []  # under probe, each tool that was not called, and why

    def steps(self, *, writing: bool) -> Iterator[Step]:
        """Later steps depend on how earlier ones went. A tool that may write gets one call, and only if `writing`."""
        if self._options.no_calls:
            return
        if "tools" in self._era.listings:
            call = send_request("tools/call", {"name": UNKNOWN_TOOL, "arguments": {}})
            yield Step("unknown-tool", "a call to an unknown tool", call, judge=_unknown_refused, group="unknown-tool")
            bare = send_request("tools/call", {"name": UNKNOWN_TOOL})
            yield Step("no-arguments", _BARE, bare, needs=("unknown-tool",))
        yield from self._invalid_steps(writing)
        if self._options.probe:
            yield from self.valid_steps(writing=writing)
            yield from self._repeated_steps()
            yield from self._read_steps()

    def valid_steps(self, *, writing: bool) -> Iterator[Step]:
        for tool in self._tools:
            if reason := why_not_callable(tool, self._options.call if writing else ()):
                self.left_out.append(f"{tool['name']} {reason}")
                continue
            examples = valid_arguments(tool.get("inputSchema"), values=self._options.values, folder=self._folder)
            if not examples:
                self.left_out.append(f"{tool['name']} has no arguments that are valid and harmless")
                continue
            yield self._step(tool, "call", "a valid call", examples[0].value, self._judge_valid(tool))
            if not examples[0].value and is_read_only(tool):
                bare = self._step(tool, "no-arguments", _BARE, None, self._judge_result(tool))
                yield bare._replace(needs=(f"call:{tool['name']}", "no-arguments"))

    @property
    def working(self) -> set[str]:
        """The tools whose valid call succeeded."""
        return {tool["name"] for tool, _, _ in self._succeeded}

    def _invalid_steps(self, writing: bool) -> Iterator[Step]:
        if not self._tools:
            self.no_invalid_call = "there is no tool to call"
            return
        candidates = tools_for_invalid_arguments(self._tools, self._options.call if writing else ())
        faulty = ((tool, examples) for tool in candidates if (examples := self._invalid_examples(tool)))
        chosen = list(itertools.islice(faulty, _MOST_TOOLS if candidates and is_read_only(candidates[0]) else 1))
        if not chosen:
            safe = "no tool that is safe to call has a typed parameter"
            self.no_invalid_call = safe if candidates else "no tool is marked read-only"
        for tool, examples in chosen:
            for example in examples:
                what = f"a call with {visible(shorten(example.parameter, 60))} {_FAULTS[example.label]}"
                step = self._step(tool, example.label, what, example.value, self._judge_invalid(tool, what))
                yield step._replace(group="invalid-arguments")
                if not example.value:
                    step = self._step(tool, "no-arguments", _BARE, None, self._judge_result(tool))
                    yield step._replace(group="invalid-arguments", needs=("no-arguments", INVALID_ACCEPTED.id))

    def _invalid_examples(self, tool: JsonObject) -> list[Example]:
        examples = invalid_arguments(tool.get("inputSchema"), values=self._options.values, folder=self._folder)
        firsts = (next((example for example in examples if example.label == label), None) for label in _FAULTS)
        return [example for example in firsts if example is not None]

    def _repeated_steps(self) -> Iterator[Step]:
        """The slowest call is the likeliest to be still running when the next message comes."""
        repeatable = [seen for seen in self._succeeded if is_read_only(seen[0]) and seen[2].seconds < _LONGEST_REPEATED]
        if not repeatable:
            return
        # In steps of 50 ms, so that noise does not choose among tools that are all quick.
        tool, arguments, first = max(repeatable, key=lambda seen: seen[2].seconds // 0.05)
        one = self._step(tool, "overlap", "4 overlapping calls", arguments, self._judge_result(tool))
        yield one._replace(send=lambda session: [call for _ in range(4) for call in one.send(session)], rule=OVERLAP)

        def cancel(session: Session) -> list[Call]:
            send_and_cancel(session, "tools/call", self._params(tool, arguments), first.seconds / 3)
            pause(session.connection, 1.5 * first.seconds)
            return []

        yield Step("cancelled", "the cancellation of a running call", cancel, NOTIFICATION, group="cancelled")

    def _read_steps(self) -> Iterator[Step]:
        uris = [uri for item in self._era.items("resources") if isinstance(uri := item.get("uri"), str)]
        for uri in [uri for uri in uris if not re.match(r"(?i)https?:", uri)][:_MOST_READS]:
            yield Step("resources/read", "resources/read", send_request("resources/read", {"uri": uri}), group="read")
        plain = [item for item in self._era.items("prompts") if '"required": true' not in one_line(item)]
        for prompt in plain[:_MOST_READS]:
            yield Step(
                "prompts/get", "prompts/get", send_request("prompts/get", {"name": prompt.get("name")}), group="get"
            )

    def _step(
        self, tool: JsonObject, key: str, what: str, arguments: Json, judge: Callable[[list[Call]], Iterator[Finding]]
    ) -> Step:
        def send(session: Session) -> list[Call]:
            return [session.connection.send("tools/call", self._params(tool, arguments))]

        name, repeatable = tool["name"], is_read_only(tool) or why_not_callable(tool, self._options.call) is not None
        return Step(
            key,
            what,
            send,
            judge=judge,
            group=f"{key}:{name}",
            tool=name,
            witness=arguments or {},
            repeatable=repeatable,
        )

    def _params(self, tool: JsonObject, arguments: Json) -> JsonObject:
        given = {} if arguments is None else {"arguments": arguments}
        return {"name": tool["name"], **given, "_meta": {"progressToken": next(self._tokens)}}

    def _judge_result(self, tool: JsonObject) -> Callable[[list[Call]], Iterator[Finding]]:
        def judge(calls: list[Call]) -> Iterator[Finding]:
            for call in calls:
                if call.outcome == "result" and "result" in call.replies[0].message:
                    yield from result_findings(tool, call.result, self._era.session.revision)
                elif _lacks_method(call):
                    yield unmet("tools", call, Severity.BREAKING)

        return judge

    def _judge_valid(self, tool: JsonObject) -> Callable[[list[Call]], Iterator[Finding]]:
        def judge(calls: list[Call]) -> Iterator[Finding]:
            self.results += calls[0].outcome == "result" and not needs_input(calls[0])
            if needs_input(calls[0]):
                self.left_out.append(f"{tool['name']} to its end, since it asks for input")
            if _succeeded(calls[0]):
                self._succeeded.append((tool, calls[0].message["params"]["arguments"], calls[0]))
            elif re.search(_FILE_TROUBLE, calls[0].replies[0].frame.raw):
                self.without_files[tool["name"]] = calls[0]
            return self._judge_result(tool)(calls)

        return judge

    def _judge_invalid(self, tool: JsonObject, what: str) -> Callable[[list[Call]], Iterator[Finding]]:
        def judge(calls: list[Call]) -> Iterator[Finding]:
            call = calls[0]
            if not _succeeded(call):
                self.refusing.append(tool["name"])
            elif not self._accepts_invalid:
                self._accepts_invalid = True
                yield INVALID_ACCEPTED.finding(
                    f"{what} {_how_it_passed(call)}",
                    kind="tool",
                    name=tool["name"],
                    witness=call.message["params"]["arguments"],
                    evidence=exchange_evidence(call),
                )
            # What a tool makes of arguments that it should have refused need not fit its outputSchema.
            judged = {key: value for key, value in tool.items() if key != "outputSchema" or not _succeeded(call)}
            yield from self._judge_result(judged)(calls)

        return judge


def _succeeded(call: Call) -> bool:
    failed = isinstance(call.result, dict) and call.result.get("isError")
    return call.outcome == "result" and not failed and not needs_input(call)


def _lacks_method(call: Call) -> bool:
    error = call.error or {}
    return error.get("code") == METHOD_NOT_FOUND and bool(re.match(r"(?i)(unknown )?method", str(error.get("message"))))


def _how_it_passed(call: Call) -> str:
    reports_failure = re.search(r"(?i)error|invalid|unknown|not found|required|must be", one_line(call.result)[:500])
    return "gets a result that tells of a failure, but has no isError" if reports_failure else "succeeds"


def _unknown_refused(calls: list[Call]) -> Iterator[Finding]:
    if _succeeded(calls[0]):
        message = f"a call to an unknown tool {_how_it_passed(calls[0])}"
        yield UNKNOWN_TOOL_ACCEPTED.finding(
            message, evidence=exchange_evidence(calls[0]), causes=("wire.result-shape:tools/call",)
        )
