"""The runs of `baseline save`, `compare` and `accept`. Nothing else changes a baseline."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from seatrial._config.flags import CallFlags, CheckFlags, Parallelism
from seatrial._config.grading import matches
from seatrial._config.targets import Target
from seatrial._core.errors import FileError, SeatrialError, UsageError
from seatrial._core.files import ConflictError, read_bytes
from seatrial._core.findings import Finding
from seatrial._core.report import Check, RunReport, joined
from seatrial._core.text import listing, shorten, suggestion
from seatrial._drift.accept import accept_changes
from seatrial._drift.acceptances import Reasons, with_reason
from seatrial._drift.diff import diff_snapshots
from seatrial._report.catalog import contents_line
from seatrial._report.outline import tally, versions
from seatrial._report.review import sections
from seatrial._runs import state
from seatrial._runs.baseline import (
    capability_notes,
    capture_target,
    capture_twice,
    load_against,
    load_baseline,
    with_unlisted_baselines,
)
from seatrial._runs.diff import all_changes, compare
from seatrial._runs.docs import refresh_written_docs
from seatrial._runs.exit_codes import Outcome, check_outcome
from seatrial._runs.many_servers import Progress, run_targets
from seatrial._runs.masking import masked
from seatrial._snapshot.conflicts import Conflict, read_conflict
from seatrial._snapshot.model import SECTIONS, FullSnapshot, identity_of, items_of
from seatrial._snapshot.released_masks import respelled_snapshot
from seatrial._snapshot.storage import load_snapshot, save_snapshot
from seatrial._snapshot.unstable import describe_mark

_CHECK_AGAIN = "Run `seatrial check` again first."


def run_save(
    targets: Sequence[Target],
    *,
    probe: bool | None = None,
    calls: CallFlags,
    force: bool = False,
    missing: bool = False,
    parallelism: Parallelism | None = None,
    progress: Progress | None = None,
) -> Outcome:
    """Capture each server afresh, and write its baseline. With `missing`, only those that have none."""

    def run(target: Target) -> Outcome:
        if missing and target.baseline_path.exists():
            return Outcome(_kept(target), 0)
        probes = CheckFlags(probe=probe).settings(target.config).probe
        return Outcome(_save(target, probe=probes, calls=calls, force=force), 0)

    return with_unlisted_baselines(run_targets(targets, run, parallelism, progress), targets)


def _kept(target: Target) -> RunReport:
    baseline = load_baseline(target)
    return RunReport(
        checks=(Check(id="baseline", status="pass", summary=f"kept {target.baseline_path} as it is"),),
        server=identity_of(baseline),
        details={"baseline": str(target.baseline_path), "unstable": list(baseline.unstable)},
        command="save",
        after=baseline,
    )


@masked
def _save(target: Target, *, probe: bool, calls: CallFlags, force: bool) -> RunReport:
    previous, notes = _previous(target, force)
    snapshot = capture_twice(target)
    if isinstance(previous, Conflict):
        previous = previous.resolved(snapshot)
        notes.append("Resolved the merge conflict, with the reasons and shapes of both sides. Mark it with `git add`.")
    if previous is not None:
        previous = respelled_snapshot(previous, snapshot, target.server)
    notes += [
        f"{describe_mark(mark)} differs between two starts, so it will raise no drift." for mark in snapshot.unstable
    ]
    notes += capability_notes(target, snapshot, is_baseline=False)
    if not any(items_of(snapshot, section) for section in SECTIONS):
        notes.append(
            "The server listed nothing. If it fills its lists late, raise baseline.settle_seconds and save again."
        )
    if previous is not None:
        shapes = {name: shape for name, shape in previous.shapes.items() if name in snapshot.tools}
        snapshot = replace(snapshot, shapes=shapes, accepted=previous.accepted, acceptances=previous.acceptances)
    if probe or calls.asks_for_probe:
        from seatrial._runs.probing import probe_for_baseline

        snapshot, probe_notes = probe_for_baseline(target, snapshot, calls)
        notes += probe_notes
    save_snapshot(snapshot, target.baseline_path)
    state.mark_superseded(target)
    notes += refresh_written_docs(target, snapshot)
    replaced = None if previous is None else all_changes(previous, snapshot)
    notes += _what_was_replaced(replaced, is_listed=bool(target.other_names))
    summary = f"saved {contents_line(snapshot)} to {target.baseline_path}"
    return RunReport(
        checks=(Check(id="baseline", status="pass", summary=summary),),
        server=identity_of(snapshot),
        notes=tuple(notes),
        details={"baseline": str(target.baseline_path), "unstable": list(snapshot.unstable)}
        | ({} if replaced is None else {"replaced": [found.id for found in replaced.findings]}),
        command="save",
        after=snapshot,
    )


def _what_was_replaced(changes: RunReport | None, *, is_listed: bool) -> list[str]:
    if changes is None:
        return ["Commit the baseline; `seatrial check` compares the server with it."]
    if not changes.findings:
        return ["It replaces a baseline with the same catalog."]
    ids = listing((shorten(found.id, 100) for section in sections(changes) for found in section.findings), most=8)
    version = f" for version {versions(changes)}" if versions(changes) else ""
    approved = f"Changes from the baseline that it replaces: {tally(changes)}. Now approved{version}: {ids}."
    return [approved, *(["To pin new servers and approve nothing else, use --missing."] if is_listed else [])]


def _previous(target: Target, force: bool) -> tuple[FullSnapshot | Conflict | None, list[str]]:
    """The baseline that a save replaces, and notes.

    A file that cannot be read may be a newer baseline, or no baseline at all, so only `force` replaces it.
    """
    if not target.baseline_path.exists():
        return None, []
    try:
        try:
            return load_snapshot(target.baseline_path), []
        except ConflictError as conflict:
            return read_conflict(target.baseline_path, conflict.text), []
    except FileError as error:
        if force or not read_bytes(target.baseline_path).strip():
            return None, [f"The old file could not be read: {error.message}"]
        raise FileError(error.message, hint="To replace it all the same, add --force.") from None


def run_compare(targets: Sequence[Target], flags: CheckFlags) -> Outcome:
    """Compare each server's capture from the last check with its baseline."""
    return run_targets(targets, lambda target: _compare(target, flags), None, None)


def _compare(target: Target, flags: CheckFlags) -> Outcome:
    settings = flags.settings(target.config)
    baseline, last = load_baseline(target), state.last_capture(target)
    then, now = state.last_origin(target), state.current_origin(target)
    if then and (then.settings != now.settings or not then.same_work(now)):
        raise _foreign_capture(then, now)
    report = compare(_respelled(target, baseline, last), last, target.config, settings, target.name)
    if state.is_superseded(target) and report.findings:
        report = joined(report, RunReport(notes=(f"The last check is older than the baseline. {_CHECK_AGAIN}",)))
    elif then and then.commit != now.commit:
        report = joined(report, RunReport(notes=(f"The last check was made at another commit. {_CHECK_AGAIN}",)))
    return check_outcome(report, settings)


class Pending(NamedTuple):
    """The changes that one server's baseline can take."""

    baseline: FullSnapshot
    report: RunReport  # from the baseline to a capture or, if `is_taken`, from a ref to the baseline
    is_taken: bool = False  # the baseline has the changes, and lacks only their reason


def pending_changes(
    targets: Sequence[Target], ids: Sequence[str], against: str | None
) -> dict[Target, Pending | SeatrialError]:
    """What each server has to accept, or why that is not known. Raises UsageError for an id that none of them has."""
    pending: dict[Target, Pending | SeatrialError] = {}
    for target in targets:
        try:
            pending[target] = _pending(target) if against is None else _without_reason(target, against)
        except SeatrialError as error:
            pending[target] = error
    if len(known := [one for one in pending.values() if isinstance(one, Pending)]) == len(targets):
        listed = [found.id for one in known for found in one.report.findings]
        for pattern in ids:
            if not any(matches(pattern, id) for id in listed):
                raise UsageError(
                    f"there is no change with the id {pattern!r}", hint=suggestion(pattern, listed, "changes")
                )
    return pending


@masked
def _pending(target: Target) -> Pending:
    baseline = load_baseline(target)
    current, notes = _capture_to_accept(target, baseline)
    baseline = _respelled(target, baseline, current)
    return Pending(baseline, joined(all_changes(baseline, current), RunReport(notes=notes)))


def _without_reason(target: Target, against: str) -> Pending:
    before, baseline = load_against(target, against), load_baseline(target)
    before = respelled_snapshot(before, baseline, None)
    report, reasons = all_changes(before, baseline), Reasons(before, baseline, baseline)
    lacking = tuple(found for found in report.findings if not reasons.of(found))
    return Pending(baseline, replace(report, findings=lacking), is_taken=True)


@masked
def run_accept(
    target: Target, pending: Pending | SeatrialError, ids: Sequence[str], *, reason: str, dry_run: bool
) -> RunReport:
    """Take all changes, or the named ones, into the baseline. The report holds those that were taken."""
    if isinstance(pending, SeatrialError):
        raise pending
    accepted, report, is_taken = pending
    assert report.before is not None
    assert report.after is not None
    if is_taken and not reason.strip() and not dry_run:
        raise UsageError("--against gives a reason to changes that have none", hint="Add --reason TEXT.")
    named = {found.id for found in report.findings if not ids or any(matches(one, found.id) for one in ids)}
    chosen = tuple(found for found in report.findings if found.id in named)
    left = [found for found in report.findings if found.id not in named]
    notes = report.notes
    if chosen and not is_taken:
        accepted = _with_changes(accepted, report.after, chosen)
        if not left:  # it now stands for this version, which the next review names as the old one
            accepted = replace(accepted, server_version=report.after.server_version or accepted.server_version)
    if chosen and not dry_run:
        if reason.strip():
            accepted = with_reason(report.before, accepted, chosen, reason, left if is_taken else ())
        save_snapshot(accepted, target.baseline_path)
        notes += refresh_written_docs(target, accepted)
    return replace(report, findings=chosen, notes=notes, details={"remaining": len(left)})


def _with_changes(baseline: FullSnapshot, current: FullSnapshot, chosen: Sequence[Finding]) -> FullSnapshot:
    if current.shapes:
        from seatrial._behaviour.probe.changes import accept_answers

        baseline = accept_answers(baseline, current, chosen)
    return accept_changes(baseline, current, chosen)


def _respelled(target: Target, baseline: FullSnapshot, capture: FullSnapshot) -> FullSnapshot:
    """The baseline with today's masks, by the server's settings if this run can know those of the last check."""
    then = state.last_origin(target)
    server = None
    if target.is_overridden or not (then and then.is_overridden):
        with contextlib.suppress(SeatrialError):  # its variables need not be set
            server = target.server
    return respelled_snapshot(baseline, capture, server)


def _capture_to_accept(target: Target, baseline: FullSnapshot) -> tuple[FullSnapshot, tuple[str, ...]]:
    """The last check's capture if it belongs to this server, baseline and revision, or else a fresh one; and notes."""
    then, now = state.last_origin(target), state.current_origin(target)
    is_near = then is None or ((then.settings, then.baseline) == (now.settings, now.baseline) and then.same_work(now))
    if target.is_overridden:
        return _recaptured(target, baseline, may_reuse=is_near and then is not None), ()
    if then is None or (is_near and (then.is_overridden or then.same_revision(now))):
        return _last_capture(target, baseline), ()
    foreign = _foreign_capture(then, now)
    if then.is_overridden or target.definition is None:
        raise foreign
    try:
        return _recaptured(target, baseline, may_reuse=is_near), (f"Captured afresh, since {foreign.message}.",)
    except SeatrialError:
        if not is_near:
            raise
        # A job that commits between `check` and `accept` may lack the server's variables by then.
        return _last_capture(target, baseline), (
            "The server could not be started, so the last check's snapshot is used.",
        )


def _last_capture(target: Target, baseline: FullSnapshot) -> FullSnapshot:
    last = state.last_capture(target)
    if state.is_superseded(target) and diff_snapshots(_respelled(target, baseline, last), last).findings:
        raise UsageError("the last check is older than the baseline", hint=_CHECK_AGAIN)
    return last


def _recaptured(target: Target, baseline: FullSnapshot, *, may_reuse: bool) -> FullSnapshot:
    """A fresh capture. If the last check saw the same catalog, it keeps the answers that that check probed."""
    fresh = capture_target(target, like=baseline)
    if may_reuse and not state.is_superseded(target):
        with contextlib.suppress(FileError):
            last = state.last_capture(target)
            if last.shapes and not diff_snapshots(replace(last, unstable=baseline.unstable), fresh).findings:
                return replace(fresh, shapes=last.shapes)
    return fresh


def _foreign_capture(then: state.Origin, now: state.Origin) -> UsageError:
    if then.settings != now.settings:
        difference = "with other settings for the server"
    elif not then.same_revision(now):
        difference = "on another branch" if then.branch != now.branch else "at another commit"
    else:
        difference = "against another baseline"
    return UsageError(f"the last check was made {difference}", hint=_CHECK_AGAIN)
