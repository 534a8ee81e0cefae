"""What the formats have in common: a report's parts, which findings fail the run, and the closing lines."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import JsonObject
from seatrial._core.report import Check, RunReport
from seatrial._core.rules import Rule
from seatrial._core.text import count, shorten

ERROR_RULE = "run.error"  # not a rule that config can ignore: there is nothing to judge
_NOT_HEALTH = ("response", "latency")  # of the families with advisory findings, those that --strict need not count


class Context(NamedTuple):
    """What some formats show beside the report. Mappings are by target name, which is empty for a lone server."""

    color: bool = False
    width: int | None = None
    fail_on: str = "breaking"  # the least severity that fails this run, or "never"
    baselines: Mapping[str, Path] = {}
    transcripts: Callable[[], Mapping[str, list[JsonObject]]] = dict  # with secrets masked
    rules: Callable[[], Mapping[str, Rule]] = dict  # by id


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
    return {
        row["target"]: RunReport(
            findings=tuple(found for found in report.findings if found.target == row["target"]),
            checks=tuple(Check(**check) for check in row["checks"]),
            server=row["server"],
            notes=tuple(row["notes"]),
            details=row,
            strict=report.strict and row.get("fail_on") != "breaking",
            hidden=tuple(found for found in report.hidden if found.target == row["target"]),
        )
        for row in report.details["servers"]
    }


def fail_on_of(own: RunReport, shared: str) -> str:
    """The least severity that fails one of `by_server`'s reports."""
    return str(own.details.get("fail_on", shared))


def skipped_checks(report: RunReport) -> list[Check]:
    return [check for check in report.checks if check.status == "skipped"]


def sections(report: RunReport) -> Iterator[tuple[str, list[Finding]]]:
    """The findings under headings, worst first."""
    headings = {"error": "Errors", "breaking": "Breaking", "warning": "Warnings", "info": "Info"}
    headings |= {"allowed": "Allowed", "advisory": "Advisory"}
    if report.command == "vet":
        headings["breaking"] = "Failures"
    for label, heading in headings.items():
        if chosen := [found for found in report.findings if (standing_of(found) or label_of(found)) == label]:
            yield heading, chosen


def server_line(report: RunReport) -> str:
    if report.command == "servers":
        return count(len(report.checks), "server")
    server = report.server
    name = shorten(" ".join(server[key] for key in ("name", "version") if server.get(key)), 120)
    return ", ".join(filter(None, (name, server.get("protocol") and f"protocol {shorten(server['protocol'], 40)}")))


def tally(report: RunReport) -> str:
    """The counts of findings, as in "1 breaking, 2 warnings"; empty when there are none."""
    counted = [label_of(found) for found in report.findings if not found.advisory]
    errors, breaking, warnings, infos = map(counted.count, ("error", "breaking", "warning", "info"))
    advisory = [found.family not in _NOT_HEALTH for found in report.findings if standing_of(found) == "advisory"]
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


def verdict_line(report: RunReport) -> str:
    counts = tally(report)
    return f"Verdict: {report.verdict}{f' ({counts})' if counts else ''}"


def closing_lines(report: RunReport, fail_on: str | None) -> Iterator[str]:
    """What follows the verdict: why the exit code differs from it, if it does, and the version bump."""
    if fail_on is not None:
        levels = [(own, fail_on_of(own, fail_on)) for own in by_server(report).values()]
        failed = [level for own, level in levels if any(fails(one, level) for one in (*own.findings, *own.hidden))]
        if bool(failed) != (report.verdict == "fail"):
            level = (failed or [level for own, level in levels if own.verdict == "fail"] or [fail_on])[0]
            yield f"The run {'fails' if failed else 'passes'}, since --fail-on is {level}."
    if (bump := report.details.get("bump", "none")) != "none":
        yield f"These changes call for a {bump} version bump."
