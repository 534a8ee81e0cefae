"""The order in which a person should read findings: risks first, and then by severity."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from seatrial._core.findings import Finding, Severity
from seatrial._core.report import RunReport
from seatrial._core.text import listing, shorten
from seatrial._report.groups import Group, grouped
from seatrial._report.outline import by_server, is_comparison, label_of, standing_of

# A word for the overview, and a heading.
_RISKS = {
    "poisoning": "Signs of poisoning",
    "hint": "Hints that claim less danger",
    "caution": "Cautions that were removed",
    "reach": "New ways to write, run commands or reach outside",
}
_HEADINGS = {
    "error": "Errors",
    **_RISKS,
    "breaking": "Breaking",
    "warning": "Warnings",
    "info": "Info",
    "allowed": "Allowed",
    "advisory": "Advisory",
}
_OVERVIEW_FROM = 3  # risks; fewer are on the first screen anyway
_OVERVIEW_LINES = 16


class Section(NamedTuple):
    key: str
    heading: str
    findings: list[Finding]

    @property
    def is_risk(self) -> bool:
        return self.key in _RISKS


class OverviewLine(NamedTuple):
    risk: str
    subject: str
    text: str


def sections(report: RunReport) -> Iterator[Section]:
    """A server's findings under headings. Only a comparison has those for risks."""
    by_key: dict[str, list[Finding]] = {}
    for found in report.findings:
        risk = _risk_of(found) if is_comparison(report) else ""
        by_key.setdefault(risk or standing_of(found) or label_of(found), []).append(found)
    for key, heading in _HEADINGS.items():
        if findings := by_key.get(key):
            findings = sorted(findings, key=lambda found: -found._risk_weight)
            yield Section(key, "Failures" if (key, report.command) == ("breaking", "vet") else heading, findings)


def _risk_of(found: Finding) -> str:
    if found.allowed:
        return ""
    return "poisoning" if found.family == "poisoning" and found.severity > Severity.INFO else found.risk


def riskiest_first(report: RunReport) -> list[tuple[str, RunReport]]:
    """Each server's name and report, in the order of the first section of each."""
    keys = list(_HEADINGS)
    return sorted(
        by_server(report).items(),
        key=lambda entry: next((keys.index(section.key) for section in sections(entry[1])), len(keys)),
    )


def overview(report: RunReport) -> list[OverviewLine]:
    """A line for each risk, so that a long review shows every kind of them on its first screen."""
    by_risk: dict[str, list[Group]] = {key: [] for key in _RISKS}
    for own in by_server(report).values():
        for section in sections(own):
            if section.is_risk:
                by_risk[section.key] += grouped(section.findings)
    sizes = [len(groups) for groups in by_risk.values()]
    if sum(sizes) < (_OVERVIEW_FROM if report.command != "servers" else 2):
        return []
    most = next(n for n in range(_OVERVIEW_LINES, 0, -1) if sum(min(size, n) for size in sizes) <= _OVERVIEW_LINES)
    return [line for risk, groups in by_risk.items() for line in _overview_lines(risk, groups, most)]


def _overview_lines(risk: str, groups: Iterable[Group], most: int) -> Iterator[OverviewLine]:
    ordered = sorted(groups, key=lambda group: -group.first._risk_weight)
    shown = ordered if len(ordered) <= most else ordered[: most - 1]
    for group in shown:
        found = group.first
        said = "; ".join(found.risk_reasons)
        text = f"{group.message}: {said}" if risk == "reach" else said or group.message
        yield OverviewLine(risk, _subject(group), shorten(text, 240))
    if rest := ordered[len(shown) :]:
        yield OverviewLine(risk, f"{len(rest):,} more", listing(dict.fromkeys(map(_subject, rest)), most=12))


def _subject(group: Group) -> str:
    return " ".join(filter(None, (group.first.target and f"[{group.first.target}]", group.subject)))
