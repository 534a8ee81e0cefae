"""A report for a terminal or a log."""

from __future__ import annotations

from collections.abc import Iterable

from seatrial._core.findings import Finding, Severity
from seatrial._core.report import Check, Report, RunReport
from seatrial._core.text import count, visible
from seatrial._report.figures import Figure, figures_for
from seatrial._report.groups import Group, grouped
from seatrial._report.outline import Context, by_server, closing_lines, label_of, server_line, standing_of, tally
from seatrial._report.page import Span, Style, TerminalText
from seatrial._report.word_diff import Piece, marked

_STATUS: dict[str, tuple[str, Style]] = {
    "pass": ("[ok]", "green"),
    "warn": ("[warn]", "yellow"),
    "fail": ("[fail]", "red"),
    "skipped": ("[skip]", "dim"),
}
_SEVERITY_STYLE: dict[Severity, Style] = {Severity.BREAKING: "red", Severity.WARNING: "yellow", Severity.INFO: "cyan"}
_CHANGE_STYLE: dict[str, Style] = {"same": "", "removed": "removed", "added": "added"}
_VET_LABEL = {Severity.BREAKING: "fail", Severity.WARNING: "warn", Severity.INFO: "info"}
_STATUS_WIDTH = 7
_MOST_OF_ONE_RULE = 10  # under a vet check


def format_terminal(report: Report, *, color: bool = False, width: int | None = None) -> str:
    """The report as plain text, or with colour, and wrapped to `width` columns if that is given."""
    return _text(RunReport.of(report), TerminalText(color=color, width=width), None)


def render(report: RunReport, context: Context) -> str:
    return _text(report, TerminalText(color=context.color, width=context.width), context.fail_on) + "\n"


def _text(report: RunReport, page: TerminalText, fail_on: str | None) -> str:
    if heading := server_line(report):
        page.add((heading, "bold"))
        page.gap()
    if report.command == "vet":
        _by_check(page, report)
    elif report.command == "servers":
        _by_server(page, report)
    else:
        _by_finding(page, report)
    page.gap()
    for note in report.notes:
        page.add(("note: ", "dim"), note, hang=6)
    page.gap()
    counts = tally(report)
    page.add("Verdict: ", (report.verdict, _STATUS[report.verdict][1]), f" ({counts})" if counts else "")
    for line in closing_lines(report, fail_on):
        page.add(line)
    return page.text()


def _by_check(page: TerminalText, report: RunReport) -> None:
    known = {check.id for check in report.checks}
    for check in report.checks:
        _check(page, report, check)
        _vet_details(page, [found for found in report.findings if found.family == check.id])
    _vet_details(page, [found for found in report.findings if found.family not in known])


def _vet_details(page: TerminalText, findings: list[Finding]) -> None:
    shown: dict[str, int] = {}
    left_out: dict[str, int] = {}
    fixes: set[str] = set()
    for group in grouped(findings):
        rule = group.first.rule
        shown[rule] = shown.get(rule, 0) + 1
        if shown[rule] <= _MOST_OF_ONE_RULE:
            _group(page, group, _VET_LABEL[group.first.severity], _STATUS_WIDTH, fixes)
        else:
            left_out[rule] = left_out.get(rule, 0) + len(group.findings)
    for rule, number in left_out.items():
        more = count(number, "more finding")
        page.add((f"and {more} of {rule}; --format json has them all", "dim"), indent=_STATUS_WIDTH)


def _by_finding(page: TerminalText, report: RunReport) -> None:
    add_findings(page, report.findings)
    page.gap()
    for check in report.checks:
        _check(page, report, check)


def _by_server(page: TerminalText, report: RunReport) -> None:
    for name, own in by_server(report).items():
        if own.findings:
            page.add((name, "bold"))
            add_findings(page, own.findings, indent=2)
            page.gap()
    for check in report.checks:
        _check(page, report, check, with_figures=False)


def add_findings(page: TerminalText, findings: Iterable[Finding], indent: int = 0) -> None:
    fixes: set[str] = set()
    for group in grouped(sorted(findings, key=lambda found: found.advisory)):
        _group(page, group, f"{label_of(group.first):<8}", indent, fixes)


def _check(page: TerminalText, report: RunReport, check: Check, *, with_figures: bool = True) -> None:
    label, style = _STATUS[check.status]
    width = min(32, max(len(visible(other.id)) for other in report.checks)) + 2
    name = f"{visible(check.id)}  ".ljust(width)
    page.add((label, style), " " * (_STATUS_WIDTH - len(label)), name, check.summary, hang=_STATUS_WIDTH + width)
    for figure in figures_for(report, check.id) if with_figures else ():
        _figure(page, figure)


def _figure(page: TerminalText, figure: Figure) -> None:
    rows = [[visible(cell) for cell in row] for row in figure.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(widths[column]) if column in figure.numeric else cell.ljust(widths[column])
            for column, cell in enumerate(row)
        )
        hang = _STATUS_WIDTH + sum(width + 2 for width in widths[:-1])
        page.add(("  ".join(cells).rstrip(), "dim"), indent=_STATUS_WIDTH, hang=hang, wrap=not figure.numeric)
    for line in figure.lines:
        page.add((line, "dim"), indent=_STATUS_WIDTH, hang=_STATUS_WIDTH + 2)


def _group(page: TerminalText, group: Group, label: str, indent: int, fixes: set[str]) -> None:
    """Add a group's lines. Its fix is left out if it is in `fixes`, and else added to them."""
    found, inner = group.first, indent + len(label) + 2
    subject: list[Span] = [(group.subject, "bold"), "  "] if group.subject else []
    advisory: Span = (f" ({standing_of(found)})" if found.advisory else "", "dim")
    style = "dim" if found.advisory else _SEVERITY_STYLE[found.severity]
    page.add((label, style), "  ", *subject, group.message, advisory, indent=indent, hang=inner)
    if group.members:
        page.add(("in: ", "dim"), ", ".join(group.members), group.more_members, indent=inner, hang=inner + 4)
    for name, pieces in group.texts:
        _word_diff(page, name or "text", pieces, inner)
    source = f" ({group.proof_from})" if group.is_fold else ""
    if witness := group.witness:
        page.add((f"{witness[0]}{source}: ", "dim"), witness[1], indent=inner, wrap=False)
    if group.evidence and source:
        page.add((f"evidence{source}:", "dim"), indent=inner)
    for line in group.evidence:
        page.add(("| ", "dim"), line, indent=inner, wrap=False)
    if found.repeat:
        page.add(("repeat: ", "dim"), found.repeat, indent=inner, wrap=False)
    if found.allowed:
        page.add((f"{found.allowed}: ", "dim"), found.reason, indent=inner, hang=inner + 2)
    if group.fix and group.fix not in fixes:
        fixes.add(group.fix)
        page.add(("fix: ", "dim"), group.fix, indent=inner, hang=inner + 5)
    page.add((f"id: {group.id}", "dim"), indent=inner, wrap=False)


def _word_diff(page: TerminalText, label: str, pieces: list[Piece], indent: int) -> None:
    """Add a word diff. Its later lines stand behind a bar, so that none can pass for a line of the report."""
    lines: list[list[Span]] = [[(f"{label}: ", "dim")]]
    for piece in pieces:
        text, style = marked(piece), _CHANGE_STYLE[piece.change]
        first, *others = text.split("\n") if piece.text.strip() or piece.change == "same" else [text]
        lines[-1].append((first, style))
        lines += [[("    | ", "dim"), (line, style)] for line in others]
    for spans in lines:
        if any(span[0].strip() for span in spans[1:]):
            page.add(*spans, indent=indent, hang=indent + 6)
