"""A report for a terminal or a log."""

from __future__ import annotations

from collections.abc import Iterable

from seatrial._findings import Check, Finding, Report, Severity
from seatrial._report.figures import figures_for
from seatrial._report.outline import Group, bump_line, findings_of, grouped, server_line, tally, witness_line
from seatrial._report.page import Page, Span, Style
from seatrial._report.words import marked
from seatrial._text import count, shorten

_STATUS: dict[str, tuple[str, Style]] = {
    "pass": ("[ok]", "green"),
    "warn": ("[warn]", "yellow"),
    "fail": ("[fail]", "red"),
    "skipped": ("[skip]", "dim"),
}
_SEVERITY_STYLE: dict[Severity, Style] = {Severity.BREAKING: "red", Severity.WARNING: "yellow", Severity.INFO: "cyan"}
_VET_LABEL = {Severity.BREAKING: "fail", Severity.WARNING: "warn", Severity.INFO: "info"}
_STATUS_WIDTH = 7
_MOST_EVIDENCE_LINES = 40
_MOST_OF_ONE_RULE = 10  # under a vet check


def format_terminal(report: Report, *, color: bool = False, width: int | None = None) -> str:
    """The report as plain text, or with colour, and wrapped to `width` columns if that is given."""
    page = Page(color=color, width=width)
    if heading := server_line(report):
        page.add((heading, "bold"))
        page.gap()
    if report._command == "vet":
        _by_check(page, report)
    elif report._command == "servers":
        _by_server(page, report)
    else:
        _by_finding(page, report)
    page.gap()
    for note in report.notes:
        page.add(("note: ", "dim"), note, hang=6)
    page.gap()
    counts = tally(report)
    page.add("Verdict: ", (report.verdict, _STATUS[report.verdict][1]), f" ({counts})" if counts else "")
    if bump := bump_line(report):
        page.add(bump)
    return page.text()


def _by_check(page: Page, report: Report) -> None:
    known = {check.id for check in report.checks}
    for check in report.checks:
        _check_line(page, check, report.checks)
        _figures(page, report, check.id)
        _vet_details(page, findings_of(report, check.id))
    _vet_details(page, [found for found in report.findings if found.family not in known])


def _vet_details(page: Page, findings: list[Finding]) -> None:
    shown: dict[str, int] = {}
    fixes: set[str] = set()
    for group in grouped(findings):
        shown[group.first.rule] = shown.get(group.first.rule, 0) + 1
        if shown[group.first.rule] <= _MOST_OF_ONE_RULE:
            _group(page, group, _VET_LABEL[group.first.severity], _STATUS_WIDTH, fixes)
    for rule, number in shown.items():
        if number > _MOST_OF_ONE_RULE:
            more = count(number - _MOST_OF_ONE_RULE, "more finding")
            page.add((f"and {more} of {rule}; --format json has them all", "dim"), indent=_STATUS_WIDTH)


def _by_finding(page: Page, report: Report) -> None:
    add_findings(page, report.findings)
    page.gap()
    for check in report.checks:
        _check_line(page, check, report.checks)
        _figures(page, report, check.id)


def _by_server(page: Page, report: Report) -> None:
    for check in report.checks:
        if findings := findings_of(report, check.id):
            page.add((check.id, "bold"))
            add_findings(page, findings, indent=2)
            page.gap()
    for check in report.checks:
        _check_line(page, check, report.checks)


def add_findings(page: Page, findings: Iterable[Finding], indent: int = 0) -> None:
    fixes: set[str] = set()
    for group in grouped(findings):
        _group(page, group, f"{group.first.severity:<8}", indent, fixes)


def _check_line(page: Page, check: Check, checks: Iterable[Check]) -> None:
    label, style = _STATUS[check.status]
    width = min(32, max(len(other.id) for other in checks)) + 2
    page.add(
        (label, style),
        " " * (_STATUS_WIDTH - len(label)),
        f"{check.id}  ".ljust(width),
        check.summary,
        hang=_STATUS_WIDTH + width,
    )


def _figures(page: Page, report: Report, check_id: str) -> None:
    for figure in figures_for(report, check_id):
        for line in figure.lines:
            page.add((line, "dim"), indent=_STATUS_WIDTH, hang=_STATUS_WIDTH + 2)
        widths = [max(map(len, column)) for column in zip(*figure.rows, strict=True)]
        for row in figure.rows:
            cells = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
            page.add((cells, "dim"), indent=_STATUS_WIDTH, hang=_STATUS_WIDTH + sum(widths[:-1]) + 2 * len(widths[:-1]))


def _group(page: Page, group: Group, label: str, indent: int, fixes: set[str]) -> None:
    """A fix is said once: `fixes` holds those that were."""
    found, inner = group.first, indent + len(label) + 2
    subject: list[Span] = [(shorten(group.subject, 200), "bold"), "  "] if group.subject else []
    page.add((label, _SEVERITY_STYLE[found.severity]), "  ", *subject, found.message, indent=indent, hang=inner)
    if group.members:
        page.add(("in: ", "dim"), group.members, indent=inner)
    if group.words:
        styles: dict[str, Style] = {"same": "", "removed": "removed", "added": "added"}
        spans: list[Span] = [(marked(piece), styles[piece.change]) for piece in group.words]
        page.add(("text: ", "dim"), *spans, indent=inner)
    if witness := witness_line(found):
        page.add(
            (f"{witness[0]}{f' ({found.name})' if group.members else ''}: ", "dim"),
            witness[1],
            indent=inner,
            wrap=False,
        )
    lines = found.evidence.split("\n") if found.evidence else []
    for line in lines[:_MOST_EVIDENCE_LINES]:
        page.add(("| ", "dim"), shorten(line, 500), indent=inner, wrap=False)
    if len(lines) > _MOST_EVIDENCE_LINES:
        page.add((f"| and {count(len(lines) - _MOST_EVIDENCE_LINES, 'more line')}", "dim"), indent=inner)
    if found.fix and found.severity is not Severity.INFO and found.fix not in fixes:
        fixes.add(found.fix)
        page.add(("fix: ", "dim"), found.fix, indent=inner, hang=inner + 5)
    page.add((f"id: {group.id}", "dim"), indent=inner, wrap=False)
