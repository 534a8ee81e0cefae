"""A report for a pull request or a job summary."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from seatrial._findings import Finding, Report, Severity
from seatrial._report.figures import figures_for
from seatrial._report.markup import block, code, escaped, table
from seatrial._report.outline import Group, bump_line, findings_of, grouped, server_line, tally, witness_line
from seatrial._report.page import inert
from seatrial._report.words import Piece

_HEADINGS = {Severity.BREAKING: "Breaking", Severity.WARNING: "Warnings", Severity.INFO: "Info"}


def format_markdown(report: Report) -> str:
    """The report as GitHub-flavoured Markdown."""
    summary = ": ".join(filter(None, (server_line(report), tally(report) or "nothing found")))
    blocks = [[f"## seatrial: {report.verdict}"], [f"{escaped(summary)}."]]
    if report.checks:
        rows = [(escaped(check.id), check.status, escaped(check.summary)) for check in report.checks]
        blocks.append(table(("Server" if report._command == "servers" else "Check", "Status", "Summary"), rows))
    if report._command == "servers":
        for check in report.checks:
            if findings := findings_of(report, check.id):
                blocks += [[f"### {escaped(check.id)}"], *_sections(findings, "####")]
    else:
        blocks += _sections(report.findings, "###")
    for figure in (figure for check in report.checks for figure in figures_for(report, check.id)):
        blocks += [[f"### {figure.title}"], *([escaped(line)] for line in figure.lines)]
        if figure.rows:
            blocks.append(table(figure.rows[0], ([escaped(cell) for cell in row] for row in figure.rows[1:])))
    if report.notes:
        blocks += [["### Notes"], [f"- {escaped(note)}" for note in report.notes]]
    if bump := bump_line(report):
        blocks.append([bump])
    return "\n\n".join("\n".join(map(inert, lines)) for lines in blocks) + "\n"


def _sections(findings: Iterable[Finding], level: str) -> Iterator[list[str]]:
    groups = grouped(findings)
    for severity, heading in _HEADINGS.items():
        if chosen := [group for group in groups if group.first.severity is severity]:
            yield [f"{level} {heading}"]
            yield [line for group in chosen for line in _item(group)]


def _item(group: Group) -> Iterator[str]:
    found = group.first
    subject = f"**{group.subject}**" if group.members else code(group.subject)
    yield f"- {subject}{': ' if subject else ''}{escaped(found.message)}"
    if group.members:
        yield f"  - In: {escaped(group.members)}"
    if group.words:
        yield f"  - Text: {''.join(map(_piece, group.words))}".rstrip()
    if witness := witness_line(found):
        yield f"  - {witness[0].capitalize()}: {code(witness[1])}"
    if found.evidence:
        yield "  - Evidence:"
        yield from (f"    {line}" for line in block(found.evidence, "text"))
    if found.fix and found.severity is not Severity.INFO:
        yield f"  - Fix: {escaped(found.fix)}"
    yield f"  - Id: {code(group.id)}"


def _piece(piece: Piece) -> str:
    words = escaped(piece.text.rstrip(" ") or piece.text)
    # The space keeps pieces of code, and halves of an address, from joining up.
    return {"same": f"{words} ", "removed": f"<del>{words}</del> ", "added": f"<ins>{words}</ins> "}[piece.change]
