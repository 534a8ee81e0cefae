"""The check run. This module stays light, so that the server is starting while the rest loads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from seatrial._config.file import in_ci
from seatrial._config.settings import CheckSettings
from seatrial._config.targets import Target
from seatrial._core.errors import ServerError
from seatrial._core.findings import Severity
from seatrial._core.report import Check, Report, RunReport, joined
from seatrial._core.rules import kind_of
from seatrial._drift.diff import diff_snapshots
from seatrial._health.passive import passive_health
from seatrial._protocol.connector import Connector
from seatrial._protocol.session import Session
from seatrial._runs import state
from seatrial._runs.baseline import capture_target, load_against, load_baseline
from seatrial._runs.diff import concluded
from seatrial._runs.docs import refresh_docs
from seatrial._runs.masking import masked
from seatrial._snapshot.capture import list_everything, require_whole, snapshot_of
from seatrial._snapshot.model import FullSnapshot, identity_of
from seatrial._transport.server import Server
from seatrial._transport.stdio import StdioTransport


class CheckOptions(NamedTuple):
    settings: CheckSettings = CheckSettings()
    against: str | None = None  # a git ref or a snapshot, in place of the baseline
    old_server: Server | None = None  # a live server, in place of the baseline
    call: tuple[str, ...] = ()  # tools that may be called although they are not marked read-only
    rate: float | None = None  # calls a second
    write_docs: bool = True


@masked
def run_check(target: Target, options: CheckOptions, meanwhile: Callable[[], None] = lambda: None) -> RunReport:
    """Raises SeatrialError when there is nothing whole to judge. Secrets are masked in the report.

    `meanwhile` runs while the server starts.
    """
    with Connector(target.server, target.transcript) as connector:
        if options.old_server is None and target.baseline_path.exists():
            connector.start_early()

        meanwhile()
        report = _check(target, connector, options)
    state.remember_run(target, report)
    return report


@masked
def _check(target: Target, connector: Connector, options: CheckOptions) -> RunReport:
    state.forget_run(target)
    before = _reference(target, options)
    session = connector.connect(prefer=before.protocol if before else None)
    listings = list_everything(session, resources=target.settings.resources)
    require_whole(session, listings)
    snapshot, behaviour = _behaviour(target, options, connector, session, snapshot_of(session, listings), before)
    if isinstance(transport := session.connection.transport, StdioTransport):
        transport.close_stdin()
    drift = diff_snapshots(before, snapshot, policy=options.settings.policy) if before else _no_baseline(target)
    findings, checks = passive_health(connector.connections, session, listings, snapshot)
    health = RunReport(findings=tuple(findings), checks=tuple(checks))
    report = replace(joined(drift, health, *behaviour), server=identity_of(snapshot), after=snapshot, command="check")
    if options.write_docs and target.config.has("docs") and not (options.against or options.old_server or in_ci()):
        report = joined(report, refresh_docs(target, snapshot, report))
    report = concluded(report, target.config, options.settings, target.name)
    if not options.settings.strict:
        report = _lesser_health_as_advice(report, counted={found.id for found in drift.findings})
    return report


def _reference(target: Target, options: CheckOptions) -> FullSnapshot | None:
    if options.old_server is not None:
        try:
            return capture_target(target, options.old_server)
        except ServerError as error:
            raise ServerError(f"with --against-server, {error.message}", hint=error.hint) from None
    if options.against is not None:
        return load_against(target, options.against)
    if options.settings.fail_on_drift or in_ci() or target.baseline_path.exists():
        return load_baseline(target)
    return None


def _no_baseline(target: Target) -> RunReport:
    reason = f"there is no baseline at {target.baseline_path}"
    return RunReport(
        checks=(Check(id="drift", status="skipped", summary=reason),),
        notes=("Nothing was compared. Save a baseline with `seatrial baseline save`, and commit it.",),
    )


def _behaviour(
    target: Target,
    options: CheckOptions,
    connector: Connector,
    session: Session,
    snapshot: FullSnapshot,
    before: FullSnapshot | None,
) -> tuple[FullSnapshot, list[Report]]:
    parts = []
    if options.settings.probe or options.call or options.old_server:
        from seatrial._runs.probing import probe_for_check

        snapshot, probed = probe_for_check(target, options, connector, session, snapshot, before)
        parts.append(probed)
    if target.config.has("scenarios"):
        from seatrial._runs.scenarios import scenarios_for_check

        parts.append(scenarios_for_check(target, connector, session, snapshot, options.rate))
    return snapshot, parts


def _lesser_health_as_advice(report: RunReport, counted: set[str]) -> RunReport:
    """What the comparison itself found counts, such as poisoning that is new since the baseline."""
    findings, hidden = (
        tuple(
            replace(found, advisory=True)
            if kind_of(found.family) == "health" and found.severity is not Severity.BREAKING and found.id not in counted
            else found
            for found in group
        )
        for group in (report.findings, report.hidden)
    )
    return replace(report, findings=findings, hidden=hidden)
