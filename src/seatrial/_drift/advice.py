"""Advice for someone who uses a server, and cannot edit it."""

from __future__ import annotations

from dataclasses import replace

from seatrial._core.findings import Finding
from seatrial._core.report import RunReport
from seatrial._core.rules import kind_of


def for_a_pinned_server(report: RunReport) -> RunReport:
    """The report with such advice in place of the fixes, which are written for a server's maintainer."""
    return replace(report, findings=tuple(replace(one, fix=_advice(one)) for one in report.findings), is_pinned=True)


def _advice(found: Finding) -> str:
    if found.family == "poisoning":
        return "Stay on the old version, unless you have read this text and trust it."
    if kind_of(found.family) == "drift" or found.family == "response":
        return "Stay on the old version, or accept the change."
    if kind_of(found.family) == "health":
        return "Tell the server's maintainers. Until they fix it, stay on a version without it, or ignore this id."
    return found.fix
