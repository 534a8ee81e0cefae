"""The check run: start the server, compare it with a reference, and judge what it did on the way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from seatrial._config.file import in_ci
from seatrial._config.flags import CallFlags, CheckFlags, CheckOptions, Parallelism
from seatrial._config.targets import Target
from seatrial._core.errors import ServerError, UsageError
from seatrial._core.findings import Severity
from seatrial._core.report import Check, Report, RunReport, joined, showing_from
from seatrial._core.rules import kind_of
from seatrial._drift.diff import diff_snapshots
from seatrial._health.passive import passive_health
from seatrial._protocol.connector import Connector
from seatrial._protocol.session import Session
from seatrial._runs import state
from seatrial._runs.baseline import (
    capability_notes,
    capture_target,
    load_baseline,
    load_unless_new,
    settling_for,
    with_unlisted_baselines,
)
from seatrial._runs.diff import concluded, with_new_faults, with_recorded_calls
from seatrial._runs.docs import refresh_docs
from seatrial._runs.exit_codes import Outcome, check_outcome
from seatrial._runs.grading import raised_by_settings
from seatrial._runs.many_servers import Progress, run_targets, shard_of
from seatrial._runs.masking import masked
from seatrial._snapshot.capture import capture_server
from seatrial._snapshot.model import FullSnapshot, identity_of
from seatrial._snapshot.released_masks import respelled_snapshot
from seatrial._transport.server import ResolvedServer, as_server, secrets_of
from seatrial._transport.stdio import StdioTransport

_AS_SET = CallFlags()


def run_check(
    targets: Sequence[Target],
    flags: CheckFlags,
    *,
    against: str | None = None,
    against_server: str | None = None,
    calls: CallFlags = _AS_SET,
    write_docs: bool = True,
    parallelism: Parallelism | None = None,
    progress: Progress | None = None,
) -> Outcome:
    """Check each server. For a lone one, raises SeatrialError when there is nothing whole to judge."""
    if against_server is not None and (against or len(targets) > 1):
        hint = "Leave out --against, or pick a server with --server."
        raise UsageError("--against-server compares one server with one other", hint=hint)
    if flags.probe is False and calls.asks_for_probe:
        raise UsageError("--no-probe rules out --call and --min-coverage", hint="Leave one of them out.")
    if against_server is not None and flags.probe is None:
        flags = flags._replace(probe=True)

    for target in shard_of(targets, parallelism.shard if parallelism else None):
        state.forget_run(target)
    if flags.goldens or (len(targets) > 1 and any(flags.settings(target.config).goldens for target in targets)):
        from seatrial._runs.golden import chosen_goldens, goldens_folder, has_goldens

        if not any(map(has_goldens, folders := [goldens_folder(target) for target in targets])):
            chosen_goldens(folders, None)  # raises, since a server of a list that has none is only skipped

    def run(target: Target) -> Outcome:
        settings, origin = flags.settings(target.config), state.current_origin(target)
        old_server = None if against_server is None else _old_server(target.server, against_server)
        report = _check(target, CheckOptions(settings, against, old_server, calls, write_docs, progress))
        state.remember_run(target, report, origin)
        return check_outcome(report, settings)

    def rejudge(target: Target, report: RunReport, added: set[str]) -> Outcome:
        settings = flags.settings(target.config)
        if not settings.strict:
            earlier = {found.id for found in (*report.findings, *report.hidden)} - added
            report = _with_lesser_health_advisory(report, earlier | raised_by_settings(report.findings, target.config))
        return check_outcome(showing_from(report, settings.min_severity), settings)

    return with_unlisted_baselines(run_targets(targets, run, parallelism, progress, rejudge=rejudge), targets)


def _old_server(new: ResolvedServer, line: str) -> ResolvedServer:
    """The server of --against-server. It gets the new one's variables and directory, and they share their secrets."""
    given = ResolvedServer.of(as_server(line))
    new.known_secrets.extend(secrets_of(given).values)
    if given.url:
        shared = (
            "timeout",
            "protocol",
            "capabilities",
            "roots",
            "headers",
            "client_cert",
            "client_key",
            "known_secrets",
        )
        return replace(given, **{name: getattr(new, name) for name in shared})
    old = replace(new, command=given.command, args=given.args)
    # If we start the new one for a URL, the old one serves that too, on a port of its own.
    return old if new.command else replace(old, url="", transport=None, auth=None)


@masked
def _check(target: Target, options: CheckOptions) -> RunReport:
    with target.connector() as connector:
        return _check_connected(target, options, connector)


def _check_connected(target: Target, options: CheckOptions, connector: Connector) -> RunReport:
    before = _reference(target, options)
    settling = settling_for(target, before)
    session, listings, snapshot = capture_server(
        connector, before, resources=target.settings.resources, settling=settling
    )
    if before and options.old_server is None:
        before = respelled_snapshot(before, snapshot, target.server)
    snapshot, behaviour = _behaviour(target, options, connector, session, snapshot, before)
    is_new = before is None and options.against is not None
    if is_new:
        before = replace(snapshot, tools={}, prompts={}, resources={}, resource_templates={}, instructions="", apps={})
    if isinstance(transport := session.connection.transport, StdioTransport):
        transport.close_stdin()
    policy = options.settings.policy
    drift = with_new_faults(diff_snapshots(before, snapshot, policy=policy)) if before else _no_baseline(target)
    refusal = connector.refusal if before and not is_new else None  # the reference shows that it used to take them
    findings, checks = passive_health(connector.connections, session, listings, snapshot, refusal)
    notes = capability_notes(target, snapshot, is_baseline=not (connector.refusal or options.old_server))
    notes += (f"It had no baseline at {options.against}, so all that it offers is new.",) * is_new
    health = RunReport(findings=tuple(findings), checks=tuple(checks), notes=notes)
    report = replace(joined(drift, health, *behaviour), server=identity_of(snapshot), after=snapshot, command="check")
    counted = {found.id for found in drift.findings} | raised_by_settings(report.findings, target.config)
    report = with_recorded_calls(report, options.settings, target.name, bool(target.other_names), options.progress)
    report = concluded(report, target.config, options.settings, target.name, target.baseline_path)
    if not options.settings.strict:
        report = _with_lesser_health_advisory(report, counted)
    has_passed = report.verdict != "fail" and not check_outcome(report, options.settings).code
    if options.write_docs and has_passed and not (options.against or options.old_server):
        report = joined(report, refresh_docs(target, snapshot, report))
    return report


def _reference(target: Target, options: CheckOptions) -> FullSnapshot | None:
    if options.old_server is not None:
        try:
            return capture_target(target, options.old_server)
        except ServerError as error:
            raise ServerError(f"with --against-server, {error.message}", hint=error.hint) from None
    if options.against is not None:
        return load_unless_new(target, options.against)
    # Under the strict policy an added tool fails, so a whole server that nobody has pinned must not pass.
    is_demanded = options.settings.fail_on_drift or options.settings.policy == "strict" or target.baseline_is_named
    if is_demanded or in_ci() or target.baseline_path.exists():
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
    if options.old_server and not options.settings.probe:
        return snapshot, [Report(notes=("No tool was called, so only what the two servers list was compared.",))]
    parts = []
    if options.settings.goldens:  # first, since each was recorded on a start that nothing had touched
        from seatrial._runs.golden import goldens_for_check

        parts.append(goldens_for_check(target, connector, session, snapshot, options.calls.rate))
    if options.settings.probe or options.calls.asks_for_probe:
        from seatrial._runs.probing import probe_for_check

        snapshot, probed = probe_for_check(target, options, connector, session, snapshot, before)
        parts.append(probed)
    if target.config.has("scenarios"):
        from seatrial._runs.scenarios import scenarios_for_check

        parts.append(scenarios_for_check(target, connector, session, snapshot, options.calls.rate))
    return snapshot, parts


def _with_lesser_health_advisory(report: RunReport, counted: set[str]) -> RunReport:
    """Make the health findings below breaking advisory, except for those whose ids are in `counted`."""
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
