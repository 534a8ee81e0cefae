"""The team's own judgement: re-graded rules and ignored findings."""

import re
from dataclasses import replace
from typing import Literal, NamedTuple, Self

from seatrial._config.file import Config
from seatrial._core.errors import UsageError
from seatrial._core.findings import Finding, Severity, verdict_for, worst_first, worst_of
from seatrial._core.report import Check, RunReport
from seatrial._core.text import count, suggestion
from seatrial._core.yaml_nodes import Node

_Grade = Literal["info", "safe", "warning", "breaking", "off"]


def matches(pattern: str, text: str) -> bool:
    """`*` stands for any text, except as a step of an id's path, where it means an array's items, as in `:/tags/*`."""
    if "*" not in pattern:
        return pattern == text
    head, *path = re.split(r"(?=:/[^/])", pattern, maxsplit=1)
    pieces = head.split("*")
    if path:
        first, *rest = re.split(r"(?<!/)\*", path[0])
        pieces = [*pieces[:-1], pieces[-1] + first, *rest]
    return re.fullmatch(".*".join(map(re.escape, pieces)), text, re.DOTALL) is not None


def _covers(pattern: str, rule: str) -> bool:
    return matches(pattern, rule) or pattern == rule.partition(".")[0]


class Grades(dict[str, str]):
    """By rule id, family or pattern."""

    @classmethod
    def from_node(cls, node: Node) -> Self:
        return cls({pattern: grade.read(_Grade) for pattern, grade in node.mapping().items()})

    def of(self, rule: str) -> str | None:
        """The most specific entry wins."""
        patterns = [pattern for pattern in self if _covers(pattern, rule)]
        return self[max(patterns, key=lambda pattern: (pattern == rule, len(pattern)))] if patterns else None


class Ignore(NamedTuple):
    reason: str
    rule: str | None = None
    name: str | None = None
    id: str | None = None
    server: str | None = None

    def validate(self) -> None:
        if not (self.rule or self.name or self.id):
            raise UsageError("this entry would ignore everything", hint="Add a `rule`, a `name` or an `id`.")

    def applies_to(self, found: Finding, server: str) -> bool:
        wanted = ((self.name, found.name), (self.id, found.id), (self.server, server))
        in_place = all(pattern is None or matches(pattern, text) for pattern, text in wanted)
        return in_place and (self.rule is None or _covers(self.rule, found.rule))


class Ignores(list[Ignore]):
    @classmethod
    def from_node(cls, node: Node) -> Self:
        return cls(node.read(tuple[Ignore, ...]))


def graded(report: RunReport, config: Config, server: str = "") -> RunReport:
    """The report as the config would have it. What it ignores is counted in a note, and listed in the JSON."""
    grades, ignores = config.section("rules", Grades), config.section("ignore", Ignores)
    kept, ignored = [], []
    for found in report.findings:
        grade = grades.of(found.rule)
        reasons = [entry.reason for entry in ignores if entry.applies_to(found, server)]
        if reasons or grade == "off":
            ignored.append({"id": found.id, "reason": reasons[0] if reasons else "the rule is off"})
        else:
            kept.append(replace(found, severity=Severity(grade)) if grade else found)
    _check_unused_names(config, {found.rule for found in report.findings}, only_if=report.worst is not None)
    if ignored:
        note = f"{count(len(ignored), 'finding')} ignored by {config.path}; --format json lists them."
        report = replace(report, notes=(*report.notes, note), details={**report.details, "ignored": ignored})
    checks = tuple(_restated(check, report.findings, kept) for check in report.checks)
    return replace(report, findings=worst_first(kept), checks=checks)


def _restated(check: Check, before: tuple[Finding, ...], after: list[Finding]) -> Check:
    was, now = ([found for found in findings if found.family == check.id] for findings in (before, after))
    if was == now:
        return check
    summary = check.summary if now else f"{count(len(was), 'finding')} ignored"
    return Check(id=check.id, status=verdict_for(worst_of(now)), summary=summary)


def _check_unused_names(config: Config, seen: set[str], *, only_if: bool) -> None:
    """A mistyped rule matters only when something was found, and looking every rule up is slow."""
    if only_if and any(not any(_covers(node_text, rule) for rule in seen) for node_text, _ in _named_rules(config)):
        check_rule_names(config)


def check_rule_names(config: Config) -> None:
    from seatrial._runs.rules import all_rules

    for pattern, node in _named_rules(config):
        if not any(_covers(pattern, rule) for rule in all_rules()):
            raise node.error(f"there is no rule {pattern!r}", hint=suggestion(pattern, all_rules(), "rules"))


def _named_rules(config: Config) -> list[tuple[str, Node]]:
    named = list(config.nodes["rules"].mapping().items()) if config.has("rules") else []
    for entry in config.nodes["ignore"].items() if config.has("ignore") else ():
        if (node := entry.mapping().get("rule")) is not None and not node.is_null:
            named.append((node.text(), node))
    return named
