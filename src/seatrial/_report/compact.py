"""A report as one line for each finding, for grep and for hooks."""

from __future__ import annotations

from seatrial._core.report import RunReport
from seatrial._report.conclusion import conclusion
from seatrial._report.groups import ungrouped
from seatrial._report.outline import (
    Context,
    by_server,
    label_of,
    skipped_checks,
    standing_of,
)
from seatrial._report.page import TerminalText


def render(report: RunReport, context: Context) -> str:
    page = TerminalText()
    for name, own in by_server(report).items():
        server = f"[{name}] " if name else ""
        for found in own.findings:
            label = standing_of(found) or label_of(found)
            page.add(f"{label} {found.rule} {server}{ungrouped(found).headline}")
        for check in skipped_checks(own):
            page.add(f"skipped {check.id} {server}{check.summary}")
    end = conclusion(report, context)
    page.add(" ".join((f"{end.verdict_line}.", *end.lines)))
    return page.text() + "\n"
