"""A report for a pull request or a job summary."""

from __future__ import annotations

from collections.abc import Iterator

from seatrial._core.report import Report, RunReport
from seatrial._report.conclusion import NextStep, conclusion, totals_lines, without_minor_info
from seatrial._report.escaping import block, code, escaped, inert, table
from seatrial._report.figures import figures_for
from seatrial._report.groups import Group, grouped
from seatrial._report.outline import Context, label_of, server_line, standing_of
from seatrial._report.review import overview, riskiest_first, sections
from seatrial._report.word_diff import Piece, split_space

_Block = list[str]


def format_markdown(report: Report) -> str:
    """The report as GitHub-flavoured Markdown."""
    return _text(RunReport.of(report), None)


def render(report: RunReport, context: Context) -> str:
    return _text(report, context)


def _text(whole: RunReport, context: Context | None) -> str:
    end = conclusion(whole, context)
    report, folded = without_minor_info(whole, context)
    summary = ": ".join(filter(None, (server_line(report), end.counts or "nothing found")))
    blocks = [[f"## seatrial: {end.verdict}"], [f"{escaped(summary)}.", *end.lines]]
    if risks := overview(report):
        rows = [(risk, code(subject), escaped(text)) for risk, subject, text in risks]
        blocks += [["### Read these first"], [f"- {risk}: {subject} {text}" for risk, subject, text in rows]]
    if end.checks:
        rows = [(escaped(check.id), check.status, escaped(check.summary)) for check in end.checks]
        blocks.append(table(("Server" if report.command == "servers" else "Check", "Status", "Summary"), rows))
    for name, own in riskiest_first(report):
        if body := list(_body(own, "####" if name else "###")):
            about = [[escaped(line)] for line in [server_line(own)] if line]
            blocks += [[f"### {escaped(name)}"], *about, *body] if name else body
    if notes := [*dict.fromkeys(report.notes), *([f"Info: {folded}."] if folded else [])]:
        blocks += [["### Notes"], [f"- {escaped(note)}" for note in notes]]
    blocks += [[f"{escaped(line)}."] for line in totals_lines(report)]
    blocks += [[_next_step(end.next_step)]] if end.next_step else []
    return "\n\n".join("\n".join(map(inert, lines)) for lines in blocks) + "\n"


def _next_step(step: NextStep) -> str:
    return f"**Next:** {escaped(step.before)}{code(step.command)}{escaped(step.after)}"


def _body(report: RunReport, level: str) -> Iterator[_Block]:
    for section in sections(report):
        fixes: set[str] = set()
        yield [f"{level} {section.heading}"]
        yield [line for group in grouped(section.findings) for line in _item(group, fixes, section.is_risk)]
    for figure in (figure for check in report.checks for figure in figures_for(report, check.id)):
        yield [f"{level} {figure.title}"]
        if figure.rows:
            header, *rows = figure.rows
            cells = ([escaped(cell) for cell in row] for row in rows)
            yield table(header, cells, figure.numeric)
        if figure.lines:
            yield [f"- {escaped(line[0].upper() + line[1:])}" for line in figure.lines]


def _item(group: Group, fixes: set[str], names_severity: bool) -> Iterator[str]:
    """A group as a list item. Its fix is left out if it is in `fixes`, and else added to them."""
    subject = f"**{group.subject}**" if group.is_fold else code(group.subject)
    source = f" ({code(group.proof_from)})" if group.is_fold else ""
    headline = f"- {subject}{': ' if subject else ''}{escaped(group.message)}"
    if rewording := group.rewording:
        yield f"{headline}: {''.join(map(_piece, rewording)).rstrip()} ({code(group.id)})"
        return
    yield headline + f" ({standing_of(group.first) or label_of(group.first)})" * names_severity
    yield from (f"  - Risk: {escaped(reason)}" for reason in group.first.risk_reasons)
    if definition := group.definition:
        if definition.description:
            yield f"  - Description: {'<br>'.join(map(escaped, definition.description))}"
        yield from (f"  - {label.capitalize()}: {escaped(text)}" for label, text in definition.facts)
        for name, kind, said in definition.parameters:
            yield f"  - Parameter {code(name)} ({escaped(kind)}){f': {escaped(said)}' if said else ''}"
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
