"""Applying the user's re-graded rules and ignored findings to a report."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from seatrial._config.file import Config
from seatrial._config.grading import Grades, Ignores, covers
from seatrial._core.errors import FileError
from seatrial._core.findings import Finding, Severity, verdict_for, worst_first, worst_of
from seatrial._core.report import Check, RunReport
from seatrial._core.rules import kind_of
from seatrial._core.text import count, suggestion
from seatrial._core.yaml_nodes import Node
from seatrial._runs.exit_codes import LOW_CONFIDENCE_RULE
from seatrial._runs.rules import all_rules, names_a_rule


def graded(report: RunReport, config: Config, server: str = "") -> RunReport:
    """Apply `rules` and `ignore` to a report. What is ignored is counted in a note, and listed in the JSON."""
    grades, ignores = config.section("rules", Grades), config.section("ignore", Ignores)
    kept, ignored = [], []
    for found in report.findings:
        grade = grades.of(found.rule)
        reasons = [entry.reason for entry in ignores if entry.applies_to(found, server)]
        if reasons or grade == "off":
            ignored.append({"id": found.id, "reason": reasons[0] if reasons else "the rule is off"})
        else:
            kept.append(_regraded(found, Severity(grade), is_named=found.rule in grades) if grade else found)
    if report.worst:  # otherwise a mistyped rule can have changed nothing, and is only worth a warning
        check_rule_names(config)
    if ignored:
        note = f"{count(len(ignored), 'finding')} ignored by {config.path}; --format json lists them."
        report = replace(report, notes=(*report.notes, note), details={**report.details, "ignored": ignored})
    checks = tuple(_restated(check, report.findings, kept) for check in report.checks)
    return replace(report, findings=worst_first(kept), checks=checks)


def _regraded(found: Finding, severity: Severity, *, is_named: bool) -> Finding:
    """A finding that the user has graded counts, even if it was advisory.

    That latency could not be judged depends on the machine's load, so it counts only if its own rule is named.
    """
    return replace(
        found, severity=severity, advisory=found.advisory and found.rule == LOW_CONFIDENCE_RULE and not is_named
    )


def raised_by_settings(findings: Iterable[Finding], config: Config) -> set[str]:
    """The ids of the findings whose grade asks for attention: a warning or worse, and no lower than their own.

    A grade that quietens a health finding, as `client: info` does, must not make it fail a check.
    """
    grades = config.section("rules", Grades)
    graded_findings = ((found, grades.of(found.rule)) for found in findings)
    return {
        found.id
        for found, grade in graded_findings
        if grade and grade != "off" and Severity(grade) >= max(found.severity, Severity.WARNING)
    }


def _restated(check: Check, before: tuple[Finding, ...], after: list[Finding]) -> Check:
    was, now = ([found for found in findings if found.family == check.id] for findings in (before, after))
    if was == now:
        return check
    summary = check.summary if now else f"{count(len(was), 'finding')} ignored"
    return Check(id=check.id, status=verdict_for(worst_of(now)), summary=summary)


class UnknownRuleError(FileError):
    """The settings name a rule that does not exist."""


def check_rule_names(config: Config) -> None:
    for error in unknown_rules(config):
        raise error


def unknown_rules(config: Config) -> Iterator[UnknownRuleError]:
    for pattern, node in _named_rules(config):
        if not kind_of(pattern.removesuffix(".*")) and not names_a_rule(partial(covers, pattern)):
            message = node.error(f"there is no rule {pattern!r}").message
            yield UnknownRuleError(message, hint=suggestion(pattern, all_rules(), "rules"))


def _named_rules(config: Config) -> Iterator[tuple[str, Node]]:
    for nodes in (config.shared.nodes, *config.own_nodes.values()):
        yield from nodes["rules"].mapping().items() if "rules" in nodes else ()
        for entry in nodes["ignore"].items() if "ignore" in nodes else ():
            if (node := entry.mapping().get("rule")) is not None and not node.is_null:
                yield node.text(), node
