"""The runs that probe: with which settings, against what, and into which files."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from seatrial._behaviour.latency.settings import LatencySettings
from seatrial._behaviour.latency.timings import TIMINGS_NAME, Timings, load_timings, save_timings
from seatrial._behaviour.probe import faults, timing
from seatrial._behaviour.probe.prober import Probe
from seatrial._behaviour.probe.records import SEARCH, checked, fault_key, known_faults, shape_in
from seatrial._behaviour.probe.report import judged
from seatrial._behaviour.probe.run import make_calls, make_fixed_calls
from seatrial._behaviour.traffic import RecordedCall
from seatrial._calls.folders import scratch_folder
from seatrial._calls.model import Result
from seatrial._calls.runner import Pace, Runner
from seatrial._calls.settings import ProbeSettings
from seatrial._config.flags import CallFlags, CheckOptions
from seatrial._config.targets import Target
from seatrial._core.errors import FileError, ServerError
from seatrial._core.findings import Finding, Severity, explained_by, one_per_cause, verdict_for, worst_first, worst_of
from seatrial._core.report import Check, Report, RunReport, joined
from seatrial._core.text import count
from seatrial._health.questions import question_findings
from seatrial._health.tasks import task_findings
from seatrial._protocol.connector import Connector
from seatrial._protocol.session import Session
from seatrial._runs.traffic import recorded_sample
from seatrial._snapshot.capture import capture_server, connect_like
from seatrial._snapshot.model import FullSnapshot
from seatrial._snapshot.released_masks import respelled_snapshot

_RUN_BY_HAND = "Run the server's command by hand to see why."
_SESSION_FAMILIES = ("errors", "handshake", "http", "stdout", "wire")
_UNTIMED = Report(checks=(Check(id="latency", status="skipped", summary="latency.enabled is false"),))


def probe_for_check(
    target: Target,
    options: CheckOptions,
    connector: Connector,
    session: Session,
    snapshot: FullSnapshot,
    before: FullSnapshot | None,
) -> tuple[FullSnapshot, Report]:
    """The snapshot with its answers' shapes, and the `response` and `latency` part of the report."""
    settings, latency = options.calls.settings(target.config), target.config.section("latency", LatencySettings)
    demanded = options.settings.fail_on_low_confidence
    pace = Pace(settings.rate, settings.max_calls)
    runner = Runner(connector, session, settings.leave, pace)
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        if options.old_server is None or before is None:
            for name, record in before.shapes.items() if before else ():
                checked(name, record)
            saved = _saved_timings(target) if latency.enabled else None
            probe, old = Probe(runner, snapshot, settings, folder, progress=options.progress), None
            probe.traffic = _recorded(target, options, snapshot, before)
            make_calls(probe, before)
            before = before and respelled_snapshot(before, probe.recorded(), target.server)  # now its shapes too
            timed = timing.latency_against_saved(probe, saved, latency, demanded=demanded) if latency.enabled else None
        else:
            old_connector = stack.enter_context(Connector(options.old_server, target.transcript))
            old_session = connect_like(old_connector, before)
            old_session.list_all("tools")
            old = Probe(Runner(old_connector, old_session, settings.leave, pace), before, settings, folder, snapshot)
            probe = Probe(runner, snapshot, settings, folder, before, options.progress)
            probe.traffic = old.traffic = _recorded(target, options, snapshot, before)
            make_calls(probe, old=old)
            timed = timing.latency_against_server(probe, old, latency, demanded=demanded) if latency.enabled else None
            if old.runner.gone:
                raise ServerError(
                    f"with --against-server, {old.runner.gone.message}", hint="Check the old server's command."
                )
        after, report = judged(probe, before, old, strict=options.settings.strict)
        runner.hand_back()
    _require_verdict(probe, report)
    return after, joined(report, timed or _UNTIMED)


def probe_for_baseline(target: Target, snapshot: FullSnapshot, calls: CallFlags) -> tuple[FullSnapshot, list[str]]:
    """The snapshot with its answers' shapes, and notes. It writes the timings beside the baseline."""
    settings, latency = calls.settings(target.config), target.config.section("latency", LatencySettings)
    earlier = None
    with contextlib.suppress(FileError):  # saving again is the remedy for a damaged file
        earlier = _saved_timings(target)
    with _probed_afresh(target, settings._replace(min_coverage=None), snapshot, make_calls) as probe:
        timings = timing.timings_to_save(probe, latency, earlier) if latency.enabled else None
        after, report = judged(probe)
    shaped = sum(bool(shape_in(record) or shape_in(record.get(SEARCH, {}))) for record in after.shapes.values())
    recorded = f"recorded the shape of the answers of {shaped:,}" if shaped else "saw no JSON whose shape to record"
    notes = [f"{_reached(report)}, and {recorded}."]
    if timings and (timings.tools or earlier):
        save_timings(timings, _timings_path(target))
        notes.append(f"Saved the timings of {count(len(timings.tools), 'tool')} to {_timings_path(target)}.")
    for found in report.findings:
        if found.severity is Severity.BREAKING:
            notes.append(f"`seatrial check --probe` will fail on {found.name} ({found.rule}): {found.message}.")
        elif fault_key(found) in known_faults(after.shapes.get(found.name, {})):
            notes.append(f"Only `check --strict` will count this in {found.name} ({found.rule}): {found.message}.")
    shapes = {name: record for name, record in {**snapshot.shapes, **after.shapes}.items() if name in snapshot.tools}
    return replace(snapshot, shapes=shapes), [*notes, *report.notes]


def probe_for_docs(target: Target, snapshot: FullSnapshot, calls: CallFlags) -> tuple[FullSnapshot, Report]:
    """Probe a server for CONTRACT.md. Only the fixed calls are made, since the page must hold none of its data."""
    with _probed_afresh(target, calls.settings(target.config), snapshot, make_fixed_calls) as probe:
        after, report = judged(probe)
    note = f"{_reached(report)} with made-up arguments."
    if any(seen.subject.takes_learned_values and not seen.is_reached for seen in probe.tools.values()):
        note += " The page takes no value from an answer, so give real ones in probe.values or probe.tools."
    return replace(snapshot, shapes=after.shapes), replace(report, notes=(note,))


def _reached(report: Report) -> str:
    coverage = report.details["coverage"]
    return f"Reached {len(coverage['reached']):,} of {count(coverage['total'], 'tool')}"


def probe_for_vet(
    target: Target,
    vetted: RunReport,
    settings: ProbeSettings,
    pace: Pace,
    results: Sequence[Result] = (),
    progress: Callable[[str], None] | None = None,
) -> RunReport:
    """Vet's report, with the `response` part added. `results` are those of its trials.

    Raises ServerError if the server is lost and no finding says so.
    """
    if vetted.after is None:
        return _unprobed(vetted, "no client can connect")
    with Connector(target.server, target.transcript) as connector, scratch_folder() as folder:
        try:
            like = replace(vetted.after, client_capabilities=connector.capabilities)
            probe = _start_probe(target, settings, pace, connector, folder, like, progress)
        except ServerError as error:
            if vetted.worst is not Severity.BREAKING:
                raise ServerError(error.message, hint=_RUN_BY_HAND) from None
            return _unprobed(vetted, error.message)
        probe.follow(vetted.findings, results)
        make_calls(probe)
        _, probed = judged(probe, strict=True)  # in vet, a warning counts only under --strict anyway
    # The probe answers the server and follows its tasks, so it sees more of both than the trials do.
    seen = [*question_findings(connector.connections), *task_findings(connector.connections)]
    known = {found.id for found in vetted.findings}
    report = joined(vetted, probed, Report(findings=worst_first(found for found in seen if found.id not in known)))
    findings = one_per_cause(_with_session_faults(found, vetted) for found in report.findings)
    reached = len(probed.details["coverage"]["reached"])
    checks = tuple(_recounted(one, findings, reached) for one in report.checks)
    report = replace(report, findings=tuple(findings), checks=checks)
    _require_verdict(probe, report)
    return report


def _unprobed(vetted: RunReport, reason: str) -> RunReport:
    return joined(vetted, Report(checks=(Check(id="response", status="skipped", summary=reason),)))


def _with_session_faults(found: Finding, vetted: Report) -> Finding:
    """A lost call is put down to any fault of the whole session, since that can lose any reply."""
    if found.rule not in (faults.crash.id, faults.hang.id):
        return found
    return explained_by(found, *(one.id for one in vetted.findings if not one.name and one.family in _SESSION_FAMILIES))


def _recounted(check: Check, findings: list[Finding], reached: int) -> Check:
    """The checks that both the trials and the probe add to, restated for the findings of both."""
    if check.id not in ("results", "response", "wire"):
        return check
    if problems := [found for found in findings if found.family == check.id and found.severity is not Severity.INFO]:
        return replace(check, status=verdict_for(worst_of(problems)), summary=count(len(problems), "problem"))
    if check.id == "results" and reached:  # the probe also reaches the tools that need a capability
        return replace(check, status="pass", summary=f"{count(reached, 'tool')} called with valid arguments")
    return check if check.status == "skipped" else replace(check, status="pass")


def _start_probe(
    target: Target,
    settings: ProbeSettings,
    pace: Pace,
    connector: Connector,
    folder: str,
    like: FullSnapshot,
    progress: Callable[[str], None] | None = None,
) -> Probe:
    # Some servers set themselves up when their tools are listed, as every client does first.
    session, _, live = capture_server(connector, like, resources=target.settings.resources)
    return Probe(Runner(connector, session, settings.leave, pace), live, settings, folder, progress=progress)


@contextlib.contextmanager
def _probed_afresh(
    target: Target, settings: ProbeSettings, like: FullSnapshot, calls: Callable[[Probe], None]
) -> Iterator[Probe]:
    """A start of the server that has had its calls. Raises ServerError at the end if the server was lost."""
    with Connector(target.server, target.transcript) as connector, scratch_folder() as folder:
        probe = _start_probe(target, settings, Pace(settings.rate, settings.max_calls), connector, folder, like)
        calls(probe)
        yield probe
    if probe.runner.gone:
        hint = "Nothing was saved. `seatrial check --probe` names the call at fault."
        raise ServerError(probe.runner.gone.message, hint=hint)


def _require_verdict(probe: Probe, report: Report) -> None:
    """A run that lost its server must not pass. Where a call is to blame, that finding is the better report."""
    if probe.runner.gone and report.worst is not Severity.BREAKING:
        raise ServerError(probe.runner.gone.message, hint=_RUN_BY_HAND)


def _recorded(
    target: Target, options: CheckOptions, snapshot: FullSnapshot, before: FullSnapshot | None
) -> Mapping[str, Sequence[RecordedCall]]:
    return recorded_sample(target, options, *filter(None, (before, snapshot)))


def _timings_path(target: Target) -> Path:
    return target.own(target.baseline_path.with_name(TIMINGS_NAME))


def _saved_timings(target: Target) -> Timings | None:
    path = _timings_path(target)
    return load_timings(path) if path.exists() else None
