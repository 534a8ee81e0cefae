"""A report for a pull request or a job summary."""

from __future__ import annotations

from collections.abc import Iterator

from seatrial._core.report import Report, RunReport
from seatrial._report.escaping import block, code, escaped, inert, table
from seatrial._report.figures import figures_for
from seatrial._report.groups import Group, grouped
from seatrial._report.outline import Context, by_server, closing_lines, sections, server_line, tally
from seatrial._report.word_diff import Piece, split_space

_Block = list[str]


def format_markdown(report: Report) -> str:
    """The report as GitHub-flavoured Markdown."""
    return _text(RunReport.of(report), None)


def render(report: RunReport, context: Context) -> str:
    return _text(report, context.fail_on)


def _text(report: RunReport, fail_on: str | None) -> str:
    summary = ": ".join(filter(None, (server_line(report), tally(report) or "nothing found")))
    blocks = [[f"## seatrial: {report.verdict}"], [f"{escaped(summary)}.", *closing_lines(report, fail_on)]]
    if report.checks:
        rows = [(escaped(check.id), check.status, escaped(check.summary)) for check in report.checks]
        blocks.append(table(("Server" if report.command == "servers" else "Check", "Status", "Summary"), rows))
    for name, own in by_server(report).items():
        if body := list(_body(own, "####" if name else "###")):
            blocks += [[f"### {escaped(name)}"], *body] if name else body
    return "\n\n".join("\n".join(map(inert, lines)) for lines in blocks) + "\n"


def _body(report: RunReport, level: str) -> Iterator[_Block]:
    for heading, findings in sections(report):
        fixes: set[str] = set()
        yield [f"{level} {heading}"]
        yield [line for group in grouped(findings) for line in _item(group, fixes)]
    for figure in (figure for check in report.checks for figure in figures_for(report, check.id)):
        yield [f"{level} {figure.title}"]
        if figure.rows:
            header, *rows = figure.rows
            cells = ([escaped(cell) for cell in row] for row in rows)
            yield table(header, cells, figure.numeric)
        if figure.lines:
            yield [f"- {escaped(line[0].upper() + line[1:])}" for line in figure.lines]
    if report.notes:
        yield [f"{level} Notes"]
        yield [f"- {escaped(note)}" for note in report.notes]


def _item(group: Group, fixes: set[str]) -> Iterator[str]:
    """A group as a list item. Its fix is left out if it is in `fixes`, and else added to them."""
    subject = f"**{group.subject}**" if group.is_fold else code(group.subject)
    source = f" ({code(group.proof_from)})" if group.is_fold else ""
    yield f"- {subject}{': ' if subject else ''}{escaped(group.message)}"
    if group.members:
        yield f"  - In: {', '.join(map(code, group.members))}{group.more_members}"
    for name, pieces in group.texts:
        yield f"  - {code(name) or 'Text'}: {''.join(map(_piece, pieces))}".rstrip()
    if witness := group.witness:
        yield f"  - {witness[0].capitalize()}{source}: {code(witness[1])}"
    if group.evidence:
        yield f"  - Evidence{source}:"
        yield from (f"    {line}" for line in block("\n".join(group.evidence), "text"))
    if group.first.repeat:
        yield f"  - Repeat: {code(group.first.repeat)}"
    if group.first.allowed:
        yield f"  - {group.first.allowed.capitalize()}: {escaped(group.first.reason)}"
    if group.fix and group.fix not in fixes:
        fixes.add(group.fix)
        yield f"  - Fix: {escaped(group.fix)}"
    yield f"  - Id: {code(group.id)}"


def _piece(piece: Piece) -> str:
    if piece.change == "same":
        return _lines(piece.text)
    words, space = split_space(piece.text)
    tag = "del" if piece.change == "removed" else "ins"
    return f"<{tag}>{_lines(words) if words.strip() else code(words)}</{tag}>{_lines(space)}"


def _lines(text: str) -> str:
    return "<br>".join(map(escaped, text.split("\n")))
