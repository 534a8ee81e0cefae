"""What the formats have in common: a report's parts, and which findings fail the run."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import JsonObject
from seatrial._core.report import Check, RunReport
from seatrial._core.rules import Rule, kind_of
from seatrial._core.text import count, listing, shorten

ERROR_RULE = "run.error"  # not a rule that config can ignore: there is nothing to judge
_TOGETHER = "(all servers)"  # stands for a server's name, above the findings that are about several


class Context(NamedTuple):
    """What some formats show beside the report. Mappings are by target name, which is empty for a lone server."""

    color: bool = False
    width: int | None = None
    fail_on: str = "breaking"  # the least severity that fails this run, or "never"
    baselines: Mapping[str, Path] = {}
    transcripts: Callable[[], Mapping[str, list[JsonObject]]] = dict  # with secrets masked
    rules: Callable[[], Mapping[str, Rule]] = dict  # by id
    exit_code: int = 0
    verbose: bool = False  # also show the info that has no say in the exit code
    accept_command: Callable[[str], str] = lambda _: ""  # that takes a server's changes into its baseline, if one does


def is_error(found: Finding) -> bool:
    """Whether the finding stands for a run that could not finish."""
    return found.rule == ERROR_RULE


def fails(found: Finding, fail_on: str) -> bool:
    counts = not found.advisory and fail_on != "never" and found.severity.rank >= Severity(fail_on).rank
    return counts or is_error(found)


def label_of(found: Finding) -> str:
    return "error" if is_error(found) else found.severity.value


def standing_of(found: Finding) -> str:
    """Why a finding has no say in the verdict: "allowed" or "advisory". Empty if it has."""
    return "allowed" if found.allowed else "advisory" if found.advisory else ""


def by_server(report: RunReport) -> dict[str, RunReport]:
    """Each server's own report, by its configured name. A lone server's name is empty."""
    if report.command != "servers":
        return {"": report}
    shared = tuple(found for found in report.findings if not found.target)
    return {
        row["target"]: RunReport(
            findings=tuple(found for found in report.findings if found.target == row["target"]),
            checks=tuple(Check(**check) for check in row["checks"]),
            server=row["server"],
            notes=tuple(row["notes"]),
            details=row,
            is_pinned=report.is_pinned,
            strict=report.strict and row.get("fail_on") != "breaking",
            hidden=tuple(found for found in report.hidden if found.target == row["target"]),
        )
        for row in report.details["servers"]
    } | ({_TOGETHER: RunReport(findings=shared)} if shared else {})


def fail_on_of(own: RunReport, shared: str) -> str:
    """The least severity that fails one of `by_server`'s reports."""
    return str(own.details.get("fail_on", shared))


def skipped_checks(report: RunReport) -> list[Check]:
    return [check for check in report.checks if check.status == "skipped"]


def is_comparison(report: RunReport) -> bool:
    return "bump" in report.details


def server_line(report: RunReport) -> str:
    if report.command == "servers":
        upgraded = (
            f"{shorten(name, 60)} {versions(own)}"
            for name, own in by_server(report).items()
            if _has_drift(own) and old_version(own) not in ("", own.server.get("version"))
        )
        return ", ".join(filter(None, (count(len(report.checks), "server"), listing(upgraded, most=3))))
    server = report.server
    protocol = server.get("protocol") and f"protocol {shorten(server['protocol'], 40)}"
    return ", ".join(filter(None, (f"{shorten(server.get('name', ''), 80)} {versions(report)}".strip(), protocol)))


def versions(report: RunReport) -> str:
    """The server's version, after the old one if its catalog changed."""
    old, new = shorten(old_version(report), 40), shorten(report.server.get("version", ""), 40)
    if not old or not _has_drift(report):
        return new
    return f"{new} (its version did not change)" if old == new else f"{old} -> {new or 'no version'}"


def _has_drift(report: RunReport) -> bool:
    return any(kind_of(found.family) == "drift" for found in (*report.findings, *report.hidden))


def old_version(report: RunReport) -> str:
    """The version of the server that this one was compared with, if that is known."""
    return report.before.server_version if report.before else str(report.details.get("old_version", ""))


def _counts_under_strict(found: Finding) -> bool:
    is_remark = found.family == "latency" or (found.family == "response" and found.severity is Severity.INFO)
    return not is_remark and not found._never_counts


def tally(report: RunReport) -> str:
    """The counts of findings, as in "1 breaking, 2 warnings"; empty when there are none."""
    counted = [label_of(found) for found in report.findings if not found.advisory]
    errors, breaking, warnings, infos = map(counted.count, ("error", "breaking", "warning", "info"))
    advisory = [_counts_under_strict(found) for found in report.findings if standing_of(found) == "advisory"]
    allowed = sum(bool(found.allowed) for found in report.findings)
    under_strict = "" if not any(advisory) else f", {'' if all(advisory) else 'some '}counted under --strict"
    parts = (
        (errors, count(errors, "error")),
        (breaking, count(breaking, "failure") if report.command == "vet" else f"{breaking:,} breaking"),
        (warnings, count(warnings, "warning") + (", fatal under --strict" if report.strict else "")),
        (infos, f"{infos:,} info"),
        (allowed, f"{allowed:,} allowed"),
        (len(report.hidden), f"{len(report.hidden):,} below --min-severity"),
        (len(advisory), f"{len(advisory):,} advisory{under_strict}"),
    )
    return ", ".join(text for number, text in parts if number)
