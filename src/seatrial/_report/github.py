"""A report for GitHub Actions: an annotation for each finding, and the job's summary."""

from __future__ import annotations

from seatrial._core.findings import Severity
from seatrial._core.report import RunReport
from seatrial._core.text import visible
from seatrial._report import markdown
from seatrial._report.conclusion import conclusion, totals_lines
from seatrial._report.escaping import inert
from seatrial._report.groups import Group, grouped
from seatrial._report.locations import Locator
from seatrial._report.outline import Context, by_server, skipped_checks, standing_of

_LEVELS = {Severity.BREAKING: "error", Severity.WARNING: "warning", Severity.INFO: "notice"}
_SUMMARY_BYTES = 1_000_000  # GitHub drops a summary of more than 1 MiB whole


def render(report: RunReport, context: Context) -> str:
    locator = Locator(report, context)
    # GitHub shows only a step's first ten annotations of each level, so those that count come first.
    groups = sorted(grouped(report.findings), key=lambda group: group.first.advisory)
    lines = [_annotation(group, locator) for group in groups]
    for name, own in by_server(report).items():
        server = f"[{name}] " if name else ""
        plain = [f"skipped: {server}{check.id}: {check.summary}" for check in skipped_checks(own)]
        lines += [inert(visible(line)) for line in plain]
    end = conclusion(report, context)
    notes = (f"note: {note}" for note in dict.fromkeys(report.notes))
    lines += [inert(visible(line)) for line in (*notes, *totals_lines(report), end.verdict_line, *end.all_lines)]
    return "\n".join(lines) + "\n"


def step_summary(report: RunReport, context: Context) -> str:
    text = markdown.render(report, context)
    if len(data := text.encode()) <= _SUMMARY_BYTES:
        return text
    kept = data[:_SUMMARY_BYTES].decode(errors="ignore").rpartition("\n- ")[0]
    return f"{kept}\n\nThe rest does not fit in a job summary. The JSON and HTML reports have it.\n"


def _annotation(group: Group, locator: Locator) -> str:
    found = group.first
    place = locator.of(found) if locator.has_file(found) else None
    title = f"{found.rule}{f' in {found.target}' if found.target else ''}" + f" ({standing_of(found)})" * found.advisory
    properties = {**({"file": place.file, "line": str(place.line)} if place else {}), "title": f"seatrial: {title}"}
    settings = ",".join(f"{key}={_property(value)}" for key, value in properties.items())
    message = "%0A".join(map(_data, (group.headline, *group.plain_lines())))
    return f"::{'notice' if found.advisory else _LEVELS[found.severity]} {settings}::{message}"


def _data(text: str) -> str:
    return inert(visible(text)).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
