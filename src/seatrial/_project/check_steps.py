"""The steps of a check: one session judges the server's contract, its health and, if asked, its behaviour."""

from __future__ import annotations

from dataclasses import replace

from seatrial._drift.diff import diff_snapshots
from seatrial._errors import ServerError
from seatrial._findings import Check, Report, Severity, joined
from seatrial._health.passive import passive_health
from seatrial._project import state
from seatrial._project.baseline import capture_target, load_against, load_baseline
from seatrial._project.check import CheckOptions
from seatrial._project.comparison import concluded
from seatrial._project.config import in_ci
from seatrial._project.contract_doc import refresh_docs
from seatrial._project.rules import kind_of
from seatrial._project.targets import Target
from seatrial._protocol.dialer import Dialer
from seatrial._protocol.session import Session
from seatrial._snapshot.capture import list_everything, require_whole, snapshot_of
from seatrial._snapshot.model import Snapshot, identity_of
from seatrial._wire.stdio import StdioTransport


def check_with(dialer: Dialer, target: Target, options: CheckOptions) -> Report:
    state.forget_run(target)
    before = _reference(target, options)
    session = dialer.connect(prefer=before.protocol if before else None)
    listings = list_everything(session, resources=target.settings.resources)
    require_whole(session, listings)
    snapshot, behaviour = _behaviour(target, options, dialer, session, snapshot_of(session, listings), before)
    if isinstance(transport := session.connection.transport, StdioTransport):
        transport.close_stdin()
    drift = diff_snapshots(before, snapshot, policy=options.settings.policy) if before else _no_baseline(target)
    findings, checks = passive_health(dialer.connections, session, listings, snapshot)
    health = Report(findings=tuple(findings), checks=tuple(checks))
    report = replace(joined(drift, health, *behaviour), server=identity_of(snapshot), _after=snapshot, _command="check")
    if options.write_docs and target.config.has("docs") and not (options.against or options.old_server or in_ci()):
        report = joined(report, refresh_docs(target, snapshot, report))
    report = concluded(report, target.config, options.settings, target.name)
    if not options.settings.strict:
        report = _lesser_health_as_advice(report, counted={found.id for found in drift.findings})
    report = target.secrets.mask_report(report)
    state.remember_run(target, snapshot, report)
    return report


def _reference(target: Target, options: CheckOptions) -> Snapshot | None:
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


def _no_baseline(target: Target) -> Report:
    reason = f"there is no baseline at {target.baseline_path}"
    return Report(
        checks=(Check(id="drift", status="skipped", summary=reason),),
        notes=("Nothing was compared. Save a baseline with `seatrial baseline save`, and commit it.",),
    )


def _behaviour(
    target: Target, options: CheckOptions, dialer: Dialer, session: Session, snapshot: Snapshot, before: Snapshot | None
) -> tuple[Snapshot, list[Report]]:
    parts = []
    if options.settings.probe or options.call or options.old_server:
        from seatrial._project.probing import probe_for_check

        snapshot, probed = probe_for_check(target, options, dialer, session, snapshot, before)
        parts.append(probed)
    if target.config.has("scenarios"):
        from seatrial._project.scenarios import scenarios_for_check

        parts.append(scenarios_for_check(target, dialer, session, snapshot, options.rate))
    return snapshot, parts


def _lesser_health_as_advice(report: Report, counted: set[str]) -> Report:
    """What the comparison itself found counts, such as poisoning that is new since the baseline."""
    findings, hidden = (
        tuple(
            replace(found, advisory=True)
            if kind_of(found.family) == "health" and found.severity is not Severity.BREAKING and found.id not in counted
            else found
            for found in group
        )
        for group in (report.findings, report._hidden)
    )
    return replace(report, findings=findings, _hidden=hidden)
