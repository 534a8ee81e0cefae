"""`--traffic`: what recorded calls say about the changes in a report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from seatrial._behaviour.traffic import RecordedCall, ServerCalls, TrafficReader, sample_calls
from seatrial._behaviour.traffic.credentials import without_credentials
from seatrial._behaviour.traffic.impact import Impact, Totals, impact_of
from seatrial._config.flags import CheckOptions
from seatrial._config.targets import Target
from seatrial._core.findings import Finding, Severity, worst_first
from seatrial._core.report import Check, RunReport, joined
from seatrial._core.text import count
from seatrial._snapshot.model import Snapshot

_BAR_WIDTH = 30
# A model reads these whether or not it calls the tool, and a host acts on the hints.
_READ_BY_MODELS = ("description", "title", "metadata")
_ABOUT_CALLS = ("tool.removed", "tool.renamed")


def recorded_sample(
    target: Target, options: CheckOptions, *snapshots: Snapshot, most: int = 5
) -> dict[str, list[RecordedCall]]:
    """For each tool of the snapshots, up to `most` of the calls in the `--traffic` files. Empty without such files."""
    if not options.traffic:
        return {}
    calls = _calls(options.traffic, snapshots, target.name, bool(target.other_names), options.progress)
    return sample_calls(calls, most)


def with_traffic(
    report: RunReport,
    paths: Sequence[Path],
    *,
    server: str = "",
    shared: bool = False,
    progress: Callable[[str], None] | None = None,
) -> RunReport:
    """Give each change to a tool its count of broken calls, and one of them as its witness.

    `server` is the server's name in the settings, and `shared` says that the files also serve others.
    """
    before, after = report.before, report.after
    assert after is not None
    calls = _calls(paths, (before or after, after), server, shared, progress)
    totals = impact_of(report.findings if before else (), before or after, after, calls)
    if before is None:
        skipped = Check(id="traffic", status="skipped", summary="there is no baseline to compare the calls with")
        return joined(report, RunReport(checks=(skipped,), notes=tuple(calls.notes())))
    impacts = totals.impacts
    findings = (_counted(found, impacts[found.id]) if found.id in impacts else found for found in report.findings)
    # Calls that never worked say nothing of what is in use.
    unused = [
        found.id
        for found in report.findings
        if totals.calls and found.id in impacts and _is_unused(found, impacts[found.id])
    ]
    figures = {"calls": totals.calls, "broken": totals.broken, "invalid": totals.invalid, "unused": unused}
    own = RunReport(checks=(_check(totals),), notes=tuple(calls.notes()), details={"traffic": figures})
    return joined(replace(report, findings=worst_first(findings)), own)


def _calls(
    paths: Sequence[Path],
    snapshots: Sequence[Snapshot],
    server: str,
    shared: bool,
    progress: Callable[[str], None] | None,
) -> ServerCalls:
    def show(share: float) -> None:
        if progress:
            progress(f"Reading traffic [{'#' * round(share * _BAR_WIDTH):<{_BAR_WIDTH}}] {share:.0%}")

    return ServerCalls(TrafficReader(paths, show), *snapshots, name=server, shared=shared)


def _counted(found: Finding, impact: Impact) -> Finding:
    if found.family == "output":
        return found
    if not impact.is_known and not impact.broken and found.family == "input":
        return _with_evidence(found, "the new schema cannot be used to judge the recorded calls")
    found = replace(found, traffic={"calls": impact.calls, "broken": impact.broken})
    calls = f"{count(impact.calls, 'recorded call')} to this tool"
    if impact.witness is not None:
        severity = Severity.BREAKING if impact.is_proved else found.severity
        found = replace(found, witness=without_credentials(impact.witness.arguments), severity=severity)
        return _with_evidence(found, f"breaks {impact.broken:,} of {calls}, such as {impact.witness.place}")
    if impact.affected:
        return _with_evidence(found, f"may affect {impact.affected:,} of {calls}")
    if found.severity is Severity.BREAKING or found.rule in ("input.undecided", "input.closed"):
        return _with_evidence(found, f"breaks 0 of {calls}")
    return found


def _with_evidence(found: Finding, line: str) -> Finding:
    return replace(found, evidence=f"{found.evidence}\n{line}".lstrip("\n"))


def _is_unused(found: Finding, impact: Impact) -> bool:
    """Whether the change concerns only those who call the tool, and no recorded call meets it."""
    if found.rule.partition(".")[2] in _READ_BY_MODELS:
        return False
    if found.family == "input":
        return impact.is_known and not impact.broken and not impact.affected
    return not impact.calls and (found.family == "output" or found.rule in (*_ABOUT_CALLS, "tool.task-support"))


def _check(totals: Totals) -> Check:
    if not totals.calls:
        summary = f"none of {count(totals.invalid, 'recorded call')} was valid before, so they show nothing"
        return Check(id="traffic", status="skipped", summary=summary)
    summary = f"this release breaks {totals.broken:,} of {count(totals.calls, 'call')}"
    if totals.invalid:
        summary += f"; {totals.invalid:,} more {'was' if totals.invalid == 1 else 'were'} invalid before"
    if not all(impact.is_known for impact in totals.impacts.values()):
        return Check(id="traffic", status="warn", summary=f"{summary}; some could not be judged")
    # The findings decide the verdict, since they may yet be allowed or ignored.
    return Check(id="traffic", status="warn" if totals.broken else "pass", summary=summary)
