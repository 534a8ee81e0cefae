"""Running scenarios, one finding for each that fails."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from seatrial._behaviour.assertions import Answer
from seatrial._behaviour.requests import NoAnswerError, Replayer, failure_evidence, failures
from seatrial._behaviour.scenarios.file import Scenario, Step
from seatrial._behaviour.scenarios.references import resolved
from seatrial._core.findings import Finding, Severity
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
class _StepError(Exception):
    rule: Rule
    message: str
    evidence: str
    line: int = 0  # of the assertion, where one is to blame
    fix: str = ""
    lost_server: bool = False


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
    answers: list[Answer | None] = []
    for index, step in enumerate(scenario.steps):
        try:
            answers.append(_take(scenario, index, answers, replayer))
        except _StepError as error:
            label = f"step {index + 1} ({step.request.name})" if scenario.is_workflow else scenario.title
            if step.optional and not error.lost_server:
                notes.append(f"In the workflow {scenario.id}, the optional {label} failed: {error.message}.")
                answers.append(None)
                continue
            return error.rule.finding(
                f"{label}: {error.message}" if label else error.message,
                kind="workflow" if scenario.is_workflow else step.request.kind,
                name=_name(scenario),
                key=key,
                evidence=f"{scenario.source}:{error.line or step.line}\n{error.evidence}".rstrip(),
                fix=error.fix,
            )
    return None


def _take(scenario: Scenario, index: int, answers: list[Answer | None], replayer: Replayer) -> Answer:
    step, ids = scenario.steps[index], [earlier.id for earlier in scenario.steps[:index]]
    try:
        replayer.declare(scenario.capabilities or ())
        name, args = resolved([step.request.name, step.request.args], ids, answers)
        request = step.request._replace(name=str(name), args=args)
        if (given := request.answers) is not None:
            request = request._replace(answers=given._replace(form=resolved(given.form, ids, answers)))
        assertions = [
            assertion._replace(value=resolved(replayer.with_variables(assertion.value), ids, answers))
            for assertion in step.assertions
        ]
        answer = replayer.ask(request)
    except NoAnswerError as error:
        raise _StepError(
            NOT_RUN, error.message, error.evidence, fix=error.hint, lost_server=error.lost_server
        ) from None
    if failed := failures(answer, step.expect, assertions):
        (reason, line), *others = failed
        raise _StepError(FAILED, reason, failure_evidence(request, answer, others), line)
    return answer
