"""The runs of `baseline save`, `compare` and `accept`. Nothing else changes a baseline."""

from collections.abc import Sequence
from dataclasses import replace

from seatrial._config.flags import CheckFlags, Parallelism
from seatrial._config.grading import matches
from seatrial._config.targets import Target
from seatrial._core.errors import FileError, UsageError
from seatrial._core.files import read_bytes
from seatrial._core.findings import Finding
from seatrial._core.report import Check, RunReport, joined
from seatrial._core.text import suggestion
from seatrial._drift.accept import accept_changes
from seatrial._drift.diff import diff_snapshots
from seatrial._report.catalog import contents_line
from seatrial._report.outline import tally
from seatrial._runs import state
from seatrial._runs.baseline import capture_target, capture_twice, load_baseline
from seatrial._runs.diff import all_changes, compare
from seatrial._runs.exit_codes import Outcome, check_outcome
from seatrial._runs.many_servers import Progress, run_targets
from seatrial._runs.masking import masked
from seatrial._snapshot.marks import describe_mark
from seatrial._snapshot.model import FullSnapshot, identity_of
from seatrial._snapshot.storage import load_snapshot, save_snapshot

_CHECK_AGAIN = "Run `seatrial check` again first."


def run_save(
    targets: Sequence[Target],
    *,
    probe: bool | None = None,
    call: tuple[str, ...] = (),
    rate: float | None = None,
    force: bool = False,
    parallelism: Parallelism | None = None,
    progress: Progress | None = None,
) -> Outcome:
    """Capture each server afresh, and write its baseline."""

    def run(target: Target) -> Outcome:
        probes = CheckFlags(probe=probe).settings(target.config).probe
        return Outcome(_save(target, probe=probes, call=call, rate=rate, force=force), 0)

    return run_targets(targets, run, parallelism, progress)


@masked
def _save(target: Target, *, probe: bool, call: tuple[str, ...], rate: float | None, force: bool) -> RunReport:
    previous, notes = _previous(target, force)
    snapshot = capture_twice(target)
    notes += [
        f"{describe_mark(mark)} differs between two starts, so it will raise no drift." for mark in snapshot.unstable
    ]
    if previous is not None:
        shapes = {name: shape for name, shape in previous.shapes.items() if name in snapshot.tools}
        snapshot = replace(snapshot, shapes=shapes, accepted=previous.accepted)
    if probe or call:
        from seatrial._runs.probing import probe_for_baseline

        snapshot, probe_notes = probe_for_baseline(target, snapshot, call=call, rate=rate)
        notes += probe_notes
    save_snapshot(snapshot, target.baseline_path)
    state.mark_superseded(target)
    if previous is None:
        notes.append("Commit it; `seatrial check` compares the server with it.")
    elif changes := tally(all_changes(previous, snapshot)):
        notes.append(f"Changes from the baseline that it replaces: {changes}.")
    summary = f"saved {contents_line(snapshot)} to {target.baseline_path}"
    return RunReport(
        checks=(Check(id="baseline", status="pass", summary=summary),),
        server=identity_of(snapshot),
        notes=tuple(notes),
        details={"baseline": str(target.baseline_path), "unstable": list(snapshot.unstable)},
        command="save",
    )


def _previous(target: Target, force: bool) -> tuple[FullSnapshot | None, list[str]]:
    """The baseline that a save replaces, and notes.

    A file that cannot be read may be a newer baseline, or no baseline at all, so only `force` replaces it.
    """
    if not target.baseline_path.exists():
        return None, []
    try:
        return load_snapshot(target.baseline_path), []
    except FileError as error:
        if force or not read_bytes(target.baseline_path).strip():
            return None, [f"The old file could not be read: {error.message}"]
        raise FileError(error.message, hint="To replace it all the same, add --force.") from None


def run_compare(target: Target, flags: CheckFlags) -> Outcome:
    """Compare the last check's capture with the baseline."""
    settings = flags.settings(target.config)
    report = compare(load_baseline(target), state.last_capture(target), target.config, settings, target.name)
    if state.is_superseded(target) and report.findings:
        report = joined(report, RunReport(notes=(f"The last check is older than the baseline. {_CHECK_AGAIN}",)))
    return check_outcome(report, settings)


@masked
def run_accept(target: Target, ids: Sequence[str], *, reason: str, dry_run: bool, afresh: bool) -> RunReport:
    """Take all changes, or the named ones, into the baseline. The report holds those that were taken."""
    baseline = load_baseline(target)
    current = _capture_to_accept(target, baseline, afresh=afresh)
    report = all_changes(baseline, current)
    chosen = _chosen(report.findings, ids) if ids else report.findings
    if chosen:
        accepted = baseline
        if current.shapes:
            from seatrial._behaviour.probe.changes import accept_answers

            accepted = accept_answers(baseline, current, chosen)
        accepted = accept_changes(accepted, current, chosen)
        reasons = dict.fromkeys((found.id for found in chosen), reason) if reason else {}
        if not dry_run:
            save_snapshot(replace(accepted, accepted={**baseline.accepted, **reasons}), target.baseline_path)
    return replace(report, findings=chosen, details={"remaining": len(report.findings) - len(chosen)})


def _capture_to_accept(target: Target, baseline: FullSnapshot, *, afresh: bool) -> FullSnapshot:
    if afresh:
        return capture_target(target, prefer=baseline.protocol)
    last = state.last_capture(target)
    if state.is_superseded(target) and diff_snapshots(baseline, last).findings:
        raise UsageError("the last check is older than the baseline", hint=_CHECK_AGAIN)
    return last


def _chosen(findings: Sequence[Finding], patterns: Sequence[str]) -> tuple[Finding, ...]:
    for pattern in patterns:
        if not any(matches(pattern, found.id) for found in findings):
            hint = suggestion(pattern, (found.id for found in findings), "changes")
            raise UsageError(f"there is no change with the id {pattern!r}", hint=hint)
    return tuple(found for found in findings if any(matches(pattern, found.id) for pattern in patterns))
