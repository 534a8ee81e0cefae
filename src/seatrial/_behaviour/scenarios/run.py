"""Running scenarios, one finding for each that fails."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from seatrial._behaviour.assertions import Answer
from seatrial._behaviour.requests import NoAnswerError, Replayer, Request, failure_evidence, failures
from seatrial._behaviour.scenarios.file import Scenario, Step
from seatrial._behaviour.scenarios.references import resolved
from seatrial._behaviour.scenarios.workspace import Workspace
from seatrial._calls.model import Result
from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import Json
from seatrial._core.report import Check, Report
from seatrial._core.rules import Rule, register
from seatrial._core.text import count
from seatrial._protocol.capabilities import HOST
from seatrial._protocol.tasks import runs_only_as_task
from seatrial._snapshot.model import Snapshot

FAILED = register(
    "scenario.failed",
    Severity.BREAKING,
    why="A call that the project wrote down gave an error, or an answer that its assertions rule out.",
    fix="Fix the server or, if the new answer is intended, the scenario.",
)
NOT_RUN = register(
    "scenario.not-run",
    Severity.BREAKING,
    why="The tool is gone, the server crashed or hung, or a step lacks a value from an earlier one.",
    fix="Fix the cause, or set `skip: true` on the scenario.",
)


@dataclass
class StepError(Exception):
    rule: Rule
    message: str
    evidence: str
    line: int = 0  # of the assertion, where one is to blame
    fix: str = ""
    lost_server: bool = False
    finding: Finding | None = None  # of the step's `free_of`
    index: int = 0


def run_scenarios(scenarios: Sequence[Scenario], replayer: Replayer, wanted: Sequence[str] = HOST) -> Report:
    """In the order given, on one start of the server, so that each sees what the earlier ones did.

    Only a change of client capabilities starts it again. Those `wanted` are for the scenarios that need some.
    """
    scenarios = _with_capabilities(scenarios, replayer, wanted)
    findings: list[Finding] = []
    notes: list[str] = []
    outcomes = []
    for scenario, key in zip(scenarios, _keys(scenarios), strict=True):
        found = None if scenario.skip else _run(scenario, key, replayer, notes)
        findings += [found] if found else []
        status = "skipped" if scenario.skip else "fail" if found else "pass"
        outcomes.append({"name": _name(scenario), "key": key, "file": scenario.source, "status": status})
    skipped = sum(scenario.skip for scenario in scenarios)
    ran = len(scenarios) - skipped
    summary = f"{ran - len(findings):,} of {count(ran, 'scenario')} passed" + (f"; {skipped:,} skipped" * bool(skipped))
    check = Check(id="scenario", status="fail" if findings else "pass", summary=summary)
    if not ran:
        check = Check(id="scenario", status="skipped", summary="every scenario has `skip: true`")
    return Report(findings=tuple(findings), checks=(check,), notes=tuple(notes), details={"scenarios": outcomes})


def _with_capabilities(scenarios: Sequence[Scenario], replayer: Replayer, wanted: Sequence[str]) -> list[Scenario]:
    """The scenarios, each with capabilities.

    A file that names none gets none, as version 0.1 gave it, unless one of its scenarios cannot pass in that way.
    """
    steps = [(one.source, step) for one in scenarios if one.capabilities is None and not one.skip for step in one.steps]
    shown = replayer.snapshot
    needy = {source for source, step in steps if _needs_capabilities(step, shown)}
    if any(source not in needy for source, _ in steps):
        with contextlib.suppress(NoAnswerError):  # each scenario will report it
            replayer.declare(())
        needy |= {source for source, step in steps if _lists(shown, step) and not _lists(replayer.snapshot, step)}
    return [
        one._replace(capabilities=tuple(wanted) if one.source in needy else ()) if one.capabilities is None else one
        for one in scenarios
    ]


def _needs_capabilities(step: Step, snapshot: Snapshot) -> bool:
    is_task = step.request.kind == "tool" and runs_only_as_task(snapshot.tools.get(step.request.name, {}))
    is_about_questions = any(assertion.path.root == "asked" for assertion in step.assertions)
    return step.request.answers is not None or is_about_questions or (is_task and step.expect == "success")


def _lists(snapshot: Snapshot, step: Step) -> bool:
    return step.request.name in (snapshot.tools if step.request.kind == "tool" else snapshot.prompts)


def _name(scenario: Scenario) -> str:
    return scenario.id if scenario.is_workflow else scenario.steps[0].request.name


def _keys(scenarios: Sequence[Scenario]) -> list[str]:
    """What tells apart the findings of one tool. An id or a title outlasts the edits that move a line."""
    seen: Counter[tuple[str, str]] = Counter()
    keys = []
    for scenario in scenarios:
        title = "-".join(re.findall(r"\w+", scenario.title.lower()))[:60]
        key = "" if scenario.is_workflow else scenario.id or title
        seen[_name(scenario), key] += 1
        keys.append(key if (number := seen[_name(scenario), key]) == 1 else f"{key}#{number}")
    return keys


def _run(scenario: Scenario, key: str, replayer: Replayer, notes: list[str]) -> Finding | None:
    with Workspace(replayer.runner, scenario.unique) as workspace:
        error = first_failure(scenario, replayer, workspace, notes)
    if error is None:
        return None
    step, label = scenario.steps[error.index], _label(scenario, error.index)
    return error.rule.finding(
        f"{label}: {error.message}" if label else error.message,
        kind="workflow" if scenario.is_workflow else step.request.kind,
        name=_name(scenario),
        key=key,
        evidence=f"{scenario.source}:{error.line or step.line}\n{error.evidence}".rstrip(),
        fix=error.fix,
    )


def _label(scenario: Scenario, index: int) -> str:
    return f"step {index + 1} ({scenario.steps[index].request.name})" if scenario.is_workflow else scenario.title


def first_failure(
    scenario: Scenario, replayer: Replayer, workspace: Workspace, notes: list[str], results: list[Result] | None = None
) -> StepError | None:
    """Take the steps until one fails. `results` gets the result of each that was sent."""
    run = _Run(scenario, replayer, workspace, [], [] if results is None else results)
    for index, step in enumerate(scenario.steps):
        try:
            if (answer := run.take(index)) is None:
                notes.append(
                    f"The workflow {scenario.id} passes, as {step.promised_by} no longer promises what it tests."
                )
                break
            run.answers.append(answer)
        except StepError as error:
            if not step.optional or error.lost_server:
                error.index = index
                return error
            notes.append(
                f"In the workflow {scenario.id}, the optional {_label(scenario, index)} failed: {error.message}."
            )
            run.answers.append(None)
    return None


class _Run(NamedTuple):
    scenario: Scenario
    replayer: Replayer
    workspace: Workspace
    answers: list[Answer | None]
    results: list[Result]

    def take(self, index: int) -> Answer | None:
        """One step's answer, or None if what it tests is no longer promised. Raises StepError."""
        step, replayer = self.scenario.steps[index], self.replayer
        replayer.last = None
        try:
            replayer.declare(self.scenario.capabilities or ())
            self.workspace.plant(self.scenario.plant if index == 0 else {})
            if (request := self._request(step, replayer.with_variables)) is None:
                return None
            shown = self._request(step, str) or request  # with the names of the variables, and not their values
            assertions = [
                one._replace(value=self._value(one.value, replayer.with_variables)) for one in step.assertions
            ]
            with self.workspace.watching(step.untouched) as touched:
                answer = replayer.ask(request, is_filled=True)
        except NoAnswerError as error:
            raise _not_run(error) from None
        finally:
            self.results.extend(filter(None, [replayer.last]))
        failed = [(f"the call made, changed or removed {path}", 0) for path in touched]
        if failed := failed + failures(answer, step.expect, assertions):
            (reason, line), *others = failed
            raise StepError(FAILED, reason, failure_evidence(shown, answer, others), line)
        if step.free_of:
            self._require_no_finding(step.free_of)
        return answer

    def _value(self, written: Json, fill: Callable[[str], str]) -> Json:
        ids = [earlier.id for earlier in self.scenario.steps[: len(self.answers)]]
        return resolved(self.workspace.filled(written), ids, self.answers, fill)

    def _request(self, step: Step, fill: Callable[[str], str]) -> Request | None:
        name, args = self._value([step.request.name, step.request.args], fill)
        tool = self.replayer.snapshot.tools.get(name) if step.request.kind == "tool" else None
        if tool and (step.promised_by or "].rows[" in str(step.request.args)):
            from seatrial._behaviour.scenarios.judging import is_promised, with_schema_types

            args = with_schema_types(args, step.request.args, tool)
            if step.promised_by and not is_promised(step.promised_by, tool, args):
                return None
        request = step.request._replace(name=str(name), args=args)
        if (given := request.answers) is None:
            return request
        return request._replace(answers=given._replace(form=self._value(given.form, fill)))

    def _require_no_finding(self, rule: str) -> None:
        from seatrial._behaviour.scenarios.judging import finding_in

        try:
            found = finding_in(rule, self.results, self.replayer)
        except NoAnswerError as error:
            raise _not_run(error) from None
        if found:
            raise StepError(FAILED, f"{found.message} ({rule})", found.evidence, fix=found.fix, finding=found)


def _not_run(error: NoAnswerError) -> StepError:
    return StepError(NOT_RUN, error.message, error.evidence, fix=error.hint, lost_server=error.lost_server)
