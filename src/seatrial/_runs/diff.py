"""Comparing two snapshots under the project's settings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from seatrial._config.file import Config
from seatrial._config.flags import CheckFlags
from seatrial._config.settings import BaselineSettings, CheckSettings, Policy
from seatrial._core.errors import UsageError
from seatrial._core.findings import verdict_for, worst_of
from seatrial._core.report import Check, RunReport, joined, showing_from
from seatrial._core.rules import kind_of
from seatrial._core.text import count
from seatrial._drift.advice import for_a_pinned_server
from seatrial._drift.bump import semver_bump
from seatrial._drift.diff import diff_snapshots
from seatrial._health.regressions import new_catalog_faults
from seatrial._runs.exit_codes import Outcome, check_outcome
from seatrial._runs.grading import graded
from seatrial._snapshot.model import FullSnapshot
from seatrial._snapshot.released_masks import respelled_snapshot
from seatrial._snapshot.storage import load_piped_snapshot, load_snapshot


def run_diff(
    old: str, new: str, config: Config, flags: CheckFlags, progress: Callable[[str], None] | None = None
) -> Outcome:
    settings = flags.settings(config)
    if old == new == "-":
        raise UsageError("only one side can come from stdin", hint="Name a file or REF:PATH for the other.")
    before, after = (load_piped_snapshot() if name == "-" else load_snapshot(name) for name in (old, new))
    # A fresh snapshot holds no reasons, so those of the project's baseline speak for it.
    baseline = None if after.reasons else config.resolve(config.section("baseline", BaselineSettings).path)
    report = compare(
        respelled_snapshot(before, after, None), after, config, settings, baseline=baseline, progress=progress
    )
    return check_outcome(report, settings)


def compare(
    before: FullSnapshot,
    after: FullSnapshot,
    config: Config,
    settings: CheckSettings,
    server: str = "",
    baseline: Path | None = None,
    progress: Callable[[str], None] | None = None,
) -> RunReport:
    report = with_new_faults(all_changes(before, after, settings.policy))
    report = with_recorded_calls(report, settings, server, bool(server), progress)
    return concluded(report, config, settings, server, baseline)


def with_recorded_calls(
    report: RunReport, settings: CheckSettings, server: str, shared: bool, progress: Callable[[str], None] | None
) -> RunReport:
    """The report, judged by the traffic that the settings name. `shared` says that it also serves other servers."""
    if not settings.traffic:
        if "unused" in settings.allow:
            raise UsageError("--allow unused needs recorded calls", hint="Name a file of them with --traffic.")
        return report
    from seatrial._runs.traffic import with_traffic

    return with_traffic(report, list(map(Path, settings.traffic)), server=server, shared=shared, progress=progress)


def all_changes(before: FullSnapshot, after: FullSnapshot, policy: Policy = "default") -> RunReport:
    """The changes in the catalog and, where both sides were probed, those in the answers."""
    report = diff_snapshots(before, after, policy=policy)
    if not (before.shapes and after.shapes):
        return report
    from seatrial._behaviour.probe.changes import answer_changes

    return joined(report, RunReport(findings=tuple(answer_changes(before, after))))


def with_new_faults(report: RunReport) -> RunReport:
    """Add to a comparison the `catalog` and `client` findings that only its later snapshot has."""
    assert report.before is not None
    assert report.after is not None
    return joined(report, RunReport(findings=tuple(new_catalog_faults(report.before, report.after))))


def concluded(
    report: RunReport, config: Config, settings: CheckSettings, server: str = "", baseline: Path | None = None
) -> RunReport:
    """Apply the settings to a report, and work out the drift check and the version bump from what is left.

    `baseline` is the file that holds the reasons for `--allow accepted`, if the report's later snapshot does not.
    """
    report = graded(report, config, server)
    if report.before is not None:
        if settings.allow and report.findings:
            from seatrial._runs.allowances import with_allowed

            report = with_allowed(report, settings, baseline)
        drift = [found for found in report.findings if kind_of(found.family) == "drift"]
        summary = count(len(drift), "change") if drift else "no changes"
        if allowed := sum(bool(found.allowed) for found in drift):
            summary += f", {allowed:,} allowed"
        status = verdict_for(worst_of(found for found in drift if not found.allowed))
        check = Check(id="drift", status=status, summary=summary)
        report = replace(report, checks=(*report.checks, check), details={**report.details, "bump": semver_bump(drift)})
    if settings.policy == "strict":
        report = for_a_pinned_server(report)
    return showing_from(report, settings.min_severity)
