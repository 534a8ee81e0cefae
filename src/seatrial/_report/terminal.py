"""A report for a terminal or a log."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from seatrial._core.findings import Finding, Severity
from seatrial._core.report import Check, Report, RunReport
from seatrial._core.text import count, visible
from seatrial._drift.bump import DRIFT_FAMILIES
from seatrial._report.conclusion import NextStep, conclusion, totals_lines, without_minor_info
from seatrial._report.definitions import Definition
from seatrial._report.figures import Figure, figures_for
from seatrial._report.groups import Group, grouped
from seatrial._report.outline import Context, label_of, server_line, skipped_checks, standing_of
from seatrial._report.page import Span, Style, TerminalText
from seatrial._report.review import overview, riskiest_first, sections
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
_MOST_ROWS_OF_A_PASS = 6
_MOST_OF_ONE_RULE = 10  # under a vet check


def format_terminal(report: Report, *, color: bool = False, width: int | None = None) -> str:
    """The report as plain text, or with colour, and wrapped to `width` columns if that is given."""
    return _text(RunReport.of(report), TerminalText(color=color, width=width), None)


def render(report: RunReport, context: Context) -> str:
    return _text(report, TerminalText(color=context.color, width=context.width), context) + "\n"


def _text(whole: RunReport, page: TerminalText, context: Context | None) -> str:
    end = conclusion(whole, context)
    report, folded = without_minor_info(replace(whole, checks=end.checks), context)
    is_brief = context is not None and not context.verbose
    if heading := server_line(report):
        page.add((heading, "bold"))
        page.gap()
    _overview(page, report)
    if report.command == "vet":
        _by_check(page, report, is_brief)
    elif report.command == "servers":
        _by_server(page, report)
    else:
        _by_finding(page, report, is_brief)
    page.gap()
    if folded:
        page.add(("info: ", "dim"), folded, hang=6)
    for note in dict.fromkeys(report.notes):
        page.add(("note: ", "dim"), note, hang=6)
    page.gap()
    for line in totals_lines(report):
        page.add(line, hang=2)
    page.add("Verdict: ", (end.verdict, _STATUS[end.verdict][1]), f" ({end.counts})" if end.counts else "")
    for line in end.lines:
        page.add(line)
    if end.next_step:
        _next_step(page, end.next_step)
    return page.text()


def _next_step(page: TerminalText, step: NextStep) -> None:
    if not step.command or page.width is None or len(str(step)) <= page.width:
        page.add(str(step), hang=2)
        return
    # A command that is broken across lines cannot be pasted.
    page.add(f"Next: {step.before}", hang=2)
    page.add((step.command, "bold"), indent=2, wrap=False)
    if rest := step.after.lstrip(" ."):
        page.add(rest, indent=2)


def _overview(page: TerminalText, report: RunReport) -> None:
    if lines := overview(report):
        page.add(("Read these first", "bold"))
        for risk, subject, text in lines:
            page.add((f"{risk:<9}  ", "yellow"), (subject, "bold"), "  " * bool(subject), text, indent=2, hang=13)
        page.gap()


def _by_check(page: TerminalText, report: RunReport, is_brief: bool) -> None:
    known = {check.id for check in report.checks}
    skipped: dict[str, list[str]] = {}
    for check in skipped_checks(report):
        skipped.setdefault(check.summary, []).append(check.id)
    # Checks that were skipped for one reason share a line.
    shared = {summary: ids for summary, ids in skipped.items() if len(ids) > 2}
    for check in report.checks:
        if check.id not in shared.get(check.summary, ()):
            _check(page, report, check)
            _figures(page, report, check, is_brief)
        _vet_details(page, [found for found in report.findings if found.family == check.id])
    _vet_details(page, [found for found in report.findings if found.family not in known])
    for summary, ids in shared.items():
        page.add(_STATUS["skipped"], f" {', '.join(ids)}: {summary}", hang=_STATUS_WIDTH)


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


def _by_finding(page: TerminalText, report: RunReport, is_brief: bool) -> None:
    _findings(page, report)
    page.gap()
    for check in report.checks:
        _check(page, report, check)
        _figures(page, report, check, is_brief)


def _by_server(page: TerminalText, report: RunReport) -> None:
    fixes: set[str] = set()
    for name, own in riskiest_first(report):
        if own.findings:
            page.add((name, "bold"), (f"  {server_line(own).removeprefix(f'{name} ')}", "dim"))
            _findings(page, own, indent=2, fixes=fixes)
            page.gap()
    for check in report.checks:
        _check(page, report, check)


def add_findings(page: TerminalText, findings: Iterable[Finding]) -> None:
    _findings(page, RunReport(findings=tuple(findings)))


def _findings(page: TerminalText, report: RunReport, indent: int = 0, fixes: set[str] | None = None) -> None:
    """Add the findings in the order of a review. They get headings when that is not the order of their severity."""
    fixes = set() if fixes is None else fixes
    parts = list(sections(report))
    has_headings = len(parts) > 1 and any(section.is_risk for section in parts)
    for section in parts:
        if has_headings:
            if section is not parts[0]:
                page.gap()
            page.add((section.heading, "bold"), indent=indent)
        for group in grouped(section.findings):
            _group(page, group, f"{label_of(group.first):<8}", indent, fixes)


def _check(page: TerminalText, report: RunReport, check: Check) -> None:
    label, style = _STATUS[check.status]
    width = min(32, max(len(visible(other.id)) for other in report.checks)) + 2
    name = f"{visible(check.id)}  ".ljust(width)
    page.add((label, style), " " * (_STATUS_WIDTH - len(label)), name, check.summary, hang=_STATUS_WIDTH + width)


def _figures(page: TerminalText, report: RunReport, check: Check, is_brief: bool) -> None:
    """Add a check's figures. A brief report spares the reader the long tables of a check that passed."""
    for figure in figures_for(report, check.id):
        is_long = len(figure.rows) > _MOST_ROWS_OF_A_PASS or check.id == "client"
        if is_brief and is_long and check.status == "pass":
            page.add(("--verbose shows the table", "dim"), indent=_STATUS_WIDTH)
        else:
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
    headline: list[Span] = [(label, style), "  ", *subject, group.message, advisory]
    if group.rewording or (found.family in DRIFT_FAMILIES and len(list(group.plain_lines())) == 1):
        words: list[Span] = [(marked(piece), _CHANGE_STYLE[piece.change]) for piece in group.rewording]
        page.add(*headline, ": " * bool(words), *words, (f"  id: {group.id}", "dim"), indent=indent, hang=inner)
        return
    page.add(*headline, indent=indent, hang=inner)
    for reason in found.risk_reasons:
        page.add(("risk: ", "yellow"), reason, indent=inner, hang=inner + 6)
    if definition := group.definition:
        _definition(page, definition, inner)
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


def _definition(page: TerminalText, definition: Definition, indent: int) -> None:
    for line in definition.description:
        page.add(("| ", "dim"), line, indent=indent, hang=indent + 2)
    for label, text in definition.facts:
        page.add((f"{label}: ", "dim"), text, indent=indent, hang=indent + 2)
    for name, kind, said in definition.parameters:
        page.add(("parameter: ", "dim"), name, (f" ({kind})", "dim"), f"  {said}", indent=indent, hang=indent + 2)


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
