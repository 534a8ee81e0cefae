"""The baseline: reading it, and the only two ways that it changes."""

import os
from collections.abc import Sequence
from dataclasses import replace

from seatrial._config.grading import matches
from seatrial._config.targets import Target
from seatrial._core.errors import FileError, UsageError
from seatrial._core.files import read_bytes
from seatrial._core.findings import Finding
from seatrial._core.report import Check, RunReport
from seatrial._core.text import suggestion
from seatrial._protocol.connector import Connector
from seatrial._report.catalog import contents_line
from seatrial._report.outline import tally
from seatrial._runs import state
from seatrial._runs.diff import all_changes
from seatrial._runs.masking import masked
from seatrial._snapshot.capture import capture_session
from seatrial._snapshot.marks import describe_mark
from seatrial._snapshot.model import FullSnapshot, identity_of
from seatrial._snapshot.storage import load_at_ref, load_snapshot, save_snapshot
from seatrial._transport.server import Server


def load_baseline(target: Target) -> FullSnapshot:
    if not target.baseline_path.exists():
        hint = "Save one with `seatrial baseline save`, and commit it."
        if not target.name and any(target.baseline_path.parent.glob(f"{target.baseline_path.stem}.*.json")):
            hint = "The baselines there belong to a list of servers: name one with --mcp-config FILE --server NAME."
        raise FileError(f"there is no baseline at {target.baseline_path}", hint=hint)
    return load_snapshot(target.baseline_path)


def load_against(target: Target, reference: str) -> FullSnapshot:
    """A snapshot file, `REF:PATH`, or the baseline as it was at a git ref."""
    if os.path.isfile(reference) or ":" in reference or reference.endswith(".json"):
        return load_snapshot(reference)
    return load_at_ref(reference, target.baseline_path)


@masked
def capture_target(target: Target, server: Server | None = None, *, prefer: str | None = None) -> FullSnapshot:
    with Connector(server or target.server, target.transcript) as connector:
        return capture_session(connector.connect(prefer=prefer), resources=target.settings.resources)


def capture_twice(target: Target) -> FullSnapshot:
    """With marks on the values that differ from one start to the next."""
    from seatrial._snapshot.unstable import mark_unstable

    first = capture_target(target)
    return mark_unstable(first, capture_target(target, prefer=first.protocol))


@masked
def save_baseline(
    target: Target, *, probe: bool = False, call: Sequence[str] = (), rate: float | None = None, force: bool = False
) -> RunReport:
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

        snapshot, probe_notes = probe_for_baseline(target, snapshot, call=tuple(call), rate=rate)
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
    """A file that cannot be read may be a newer baseline, or no baseline at all, so it is not replaced unasked."""
    if not target.baseline_path.exists():
        return None, []
    try:
        return load_snapshot(target.baseline_path), []
    except FileError as error:
        if force or not read_bytes(target.baseline_path).strip():
            return None, [f"The old file could not be read: {error.message}"]
        raise FileError(error.message, hint="To replace it all the same, add --force.") from None


@masked
def accept_into_baseline(
    target: Target, current: FullSnapshot, ids: Sequence[str], *, reason: str, dry_run: bool
) -> RunReport:
    """Take all changes, or the named ones, into the baseline. The report holds those that were taken."""
    from seatrial._drift.accept import accept_changes

    baseline = load_baseline(target)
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


def _chosen(findings: Sequence[Finding], patterns: Sequence[str]) -> tuple[Finding, ...]:
    for pattern in patterns:
        if not any(matches(pattern, found.id) for found in findings):
            hint = suggestion(pattern, (found.id for found in findings), "changes")
            raise UsageError(f"there is no change with the id {pattern!r}", hint=hint)
    return tuple(found for found in findings if any(matches(pattern, found.id) for pattern in patterns))
