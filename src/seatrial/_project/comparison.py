"""Two snapshots as the project judges them."""

from __future__ import annotations

from dataclasses import replace

from seatrial._drift.bump import semver_bump
from seatrial._drift.diff import diff_snapshots
from seatrial._findings import Check, Report, joined, showing_from, verdict_for, worst_of
from seatrial._project.config import Config
from seatrial._project.grading import graded
from seatrial._project.rules import kind_of
from seatrial._project.settings import CheckSettings, Policy
from seatrial._snapshot.model import Snapshot
from seatrial._text import count


def compare(before: Snapshot, after: Snapshot, config: Config, settings: CheckSettings, server: str = "") -> Report:
    return concluded(all_changes(before, after, settings.policy), config, settings, server)


def all_changes(before: Snapshot, after: Snapshot, policy: Policy = "default") -> Report:
    """Those in the contract and, where both sides were probed, those in the answers."""
    report = diff_snapshots(before, after, policy=policy)
    if not (before._shapes and after._shapes):
        return report
    from seatrial._behaviour.probe.changes import answer_changes

    return joined(report, Report(findings=tuple(answer_changes(before, after))))


def concluded(report: Report, config: Config, settings: CheckSettings, server: str = "") -> Report:
    """Apply the config, and restate what follows from the findings that are left."""
    report = graded(report, config, server)
    if report._before is not None:
        drift = [found for found in report.findings if kind_of(found.family) == "drift"]
        summary = count(len(drift), "change") if drift else "no changes"
        check = Check(id="drift", status=verdict_for(worst_of(drift)), summary=summary)
        report = replace(report, checks=(*report.checks, check), details={**report.details, "bump": semver_bump(drift)})
    return showing_from(report, settings.min_severity)
